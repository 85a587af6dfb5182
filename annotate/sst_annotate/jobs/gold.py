"""Gold checks: phrases whose class is known, mixed into a job to test its judges. Their answers label nothing."""

import math
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from sst_annotate.jobs.items import read_texts
from sst_annotate.jobs.selection import Selection
from sst_toolkit.arrays import to_numpy
from sst_toolkit.errors import SstError, excerpt
from sst_toolkit.io.files import StrPath
from sst_toolkit.io.tables import read_table
from sst_toolkit.scheme import Scheme
from sst_toolkit.treebank.judged import without_model
from sst_toolkit.treebank.reader import Treebank
from sst_toolkit.trees.phrases import parse_ids, phrase_id
from sst_toolkit.votes.hashing import hash_keys, occurrence_numbers

_TEXT_COLUMNS = ("phrase", "text")
_CLASS_COLUMNS = ("label", "class", "gold")
_FILE_HINT = "A file of gold checks has the columns phrase and label, where a label is the name of a class."
_USUAL_SHARE = 0.1
_CHECKS_PER_CLASS = 50
_UNANIMOUS_VOTES = 3


class Check(NamedTuple):
    phrase_id: str
    text: str
    label: int


def share_of_checks(gold: StrPath | None, gold_share: float | None) -> float:
    """The share of judgements that are checks: as asked, or else a tenth if there is a file of them."""
    share = (_USUAL_SHARE if gold else 0.0) if gold_share is None else gold_share
    if not 0 <= share <= 0.5:
        raise SstError(f"the share of gold checks is from 0 to 0.5, not {share}", hint="For one in ten, give 0.1.")
    return share


def without_checks(selection: Selection, share: float) -> Selection:
    """The same selection, with what is left of its budget once the checks are paid for."""
    if selection.budget is None:
        return selection
    return replace(selection, budget=math.floor(selection.budget * (1 - Fraction(str(share)))))


def choose_checks(bank: StrPath, selection: Selection, path: StrPath | None = None) -> list[Check]:
    """The checks in a table of `phrase` and `label`, shuffled.

    With no table, up to 50 a class are drawn from the treebank: from items on which three or more judges were
    unanimous, or failing those, from items that were labelled by their source.
    """
    bank = Treebank.open(bank)
    checks = _draw_checks(bank, selection) if path is None else _read_checks(path, bank.scheme)
    lots = hash_keys(selection.seed % 2**64, parse_ids([check.phrase_id for check in checks]))
    return [checks[index] for index in np.argsort(lots)]


def _read_checks(path: StrPath, scheme: Scheme) -> list[Check]:
    table = read_table(path, expect=(*_TEXT_COLUMNS, *_CLASS_COLUMNS))
    texts, names = table.column(*_TEXT_COLUMNS, hint=_FILE_HINT), table.column(*_CLASS_COLUMNS, hint=_FILE_HINT)
    checks: dict[str, Check] = {}
    for row, (text, name) in enumerate(zip(map(str.strip, texts), names, strict=True)):
        label = scheme.parse_class(name)
        if not text:
            raise table.error(row, "this check has no phrase", _FILE_HINT)
        if label is None:
            raise table.error(row, f"there is no class {excerpt(name)}", f"Choose from {', '.join(scheme.classes)}.")
        if checks.setdefault(text, Check(phrase_id(text), text, label)).label != label:
            raise table.error(row, f"{excerpt(text)} has another label further up", "Keep one of the two rows.")
    if not checks:
        raise SstError("the file holds no checks", path=path, hint=_FILE_HINT)
    return list(checks.values())


def _draw_checks(bank: Treebank, selection: Selection) -> list[Check]:
    unit = selection.unit_in(bank)
    parts = []
    for shard in without_model(bank).shards(unit, columns=["phrase_id", "label", "n_votes", "distribution"]):
        votes, labels = to_numpy(shard["n_votes"]), to_numpy(shard["label"])
        top_share = to_numpy(shard["distribution"]).reshape(len(shard), -1).max(axis=1)
        unanimous = (votes >= _UNANIMOUS_VOTES) & (top_share >= 0.9)
        parts.append((parse_ids(shard["phrase_id"]), labels, unanimous, (votes == 0) & (labels >= 0)))
    keys, labels, unanimous, from_source = map(np.concatenate, zip(*parts, strict=True))
    rows = np.flatnonzero(unanimous if unanimous.any() else from_source)
    if not len(rows):
        cause = "the treebank has no labels yet that could serve as gold checks"
        raise SstError(cause, path=bank.path, hint=f"Write some and pass --gold FILE. {_FILE_HINT}")
    rows = rows[np.unique(hash_keys(selection.seed % 2**64, keys[rows]), return_index=True)[1]]
    # A tenth at most, so that a small treebank keeps most of its phrases for the job itself.
    per_class = min(_CHECKS_PER_CLASS, 1 + len(rows) // (10 * len(bank.scheme.classes)))
    rows = np.sort(rows[occurrence_numbers(labels[rows].astype(np.uint64)) < per_class])
    chosen = np.zeros(rows[-1] + 1, bool)
    chosen[rows] = True
    texts = read_texts(bank, unit, None, chosen).to_pylist()
    return [Check(f"p{keys[row]:016x}", text, int(labels[row])) for row, text in zip(rows, texts, strict=True)]
