"""Relabelling a treebank from its stored votes."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from sst_annotate.aggregation.dawid_skene import dawid_skene
from sst_annotate.aggregation.median import median
from sst_annotate.aggregation.worker_model import worker_model
from sst_toolkit.arrays import Ints, to_numpy
from sst_toolkit.errors import SstError, excerpt
from sst_toolkit.io.files import StrPath
from sst_toolkit.io.names import name_key
from sst_toolkit.progress import Progress, silent
from sst_toolkit.scheme import Scheme
from sst_toolkit.treebank.editing import edit_treebank
from sst_toolkit.treebank.reader import Treebank
from sst_toolkit.votes.aggregation import Estimates, Judgements, majority, mean
from sst_toolkit.votes.pseudonyms import Workers

Method = Callable[[Judgements, Scheme], Estimates]

_SLIDER_METHODS: dict[str, Method] = {"mean": mean, "median": median, "worker-model": worker_model}
_CLASS_METHODS: dict[str, Method] = {"majority": majority, "shares": majority, "dawid-skene": dawid_skene}
_METHODS = _SLIDER_METHODS | _CLASS_METHODS


def estimate(judgements: Judgements, scheme: Scheme, method: str) -> Estimates:
    """Apply a method: `mean`, `median` or `worker-model` for sliders; `majority`, `shares` or `dawid-skene` for any."""
    return _METHODS[_method_name(method, scheme)](judgements, scheme)


def aggregate(
    bank: StrPath,
    *,
    method: str | None = None,
    exclude: Iterable[str] = (),
    include: Iterable[str] = (),
    progress: Progress = silent,
) -> dict[str, Any]:
    """Relabel a treebank, and return what changed. It keeps the method and the exclusions for later imports.

    Args:
        method: One that `estimate` knows. By default, the treebank's present one.
        exclude: Workers whose votes should stay stored but stop counting, by pseudonym or real id.
        include: Excluded workers whose votes should count again.
    """
    with edit_treebank(bank) as edit:
        present = edit.bank.card.aggregation
        excluded = (set(present.excluded) | _pseudonyms(exclude, edit.workers)) - _pseudonyms(include, edit.workers)
        method = _method_name(method or present.method, edit.bank.scheme)
        chosen = replace(present, method=method, excluded=tuple(sorted(excluded)))
        before = _labels(edit.bank)
        after = _labels(edit.commit(aggregation=chosen, aggregator=estimate, progress=progress))
        counted = Judgements.from_votes(edit.ledger.votes, excluded=chosen.excluded)
    return {
        "method": method,
        "excluded": list(chosen.excluded),
        "votes": len(counted.value),
        "items": len(counted.keys),
        "labels_changed": int(np.count_nonzero(before != after)),
    }


def _method_name(name: str, scheme: Scheme) -> str:
    offered = _METHODS if scheme.is_slider else _CLASS_METHODS
    spelled = name_key(name.replace("–", "-"))
    for known in offered:
        if name_key(known) == spelled:
            return known
    cause = f"there is no method {excerpt(name)} for {'a slider' if scheme.is_slider else 'categories'}"
    raise SstError(cause, hint=f"Choose from {', '.join(offered)}.")


def _pseudonyms(names: Iterable[str], workers: Workers) -> set[str]:
    found = set()
    for name in [names] if isinstance(names, str) else names:
        if (pseudonym := workers.find(name)) is None:
            raise SstError(f"the treebank has no worker {excerpt(name)}", hint="`sst quality --names` lists them.")
        found.add(pseudonym)
    return found


def _labels(bank: Treebank) -> Ints:
    return np.concatenate(
        [to_numpy(bank.table(config, columns=["label"])["label"]) for config in ("phrases", "documents")]
    )
