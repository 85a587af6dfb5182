"""What one run of the page asks about: its items, gold checks and practice phrases."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pyarrow as pa

from sst_annotate.jobs.audit import record_audit
from sst_annotate.jobs.gold import Check, choose_checks, share_of_checks, without_checks
from sst_annotate.jobs.items import Items
from sst_annotate.jobs.selection import Selection, select, votes_wanted
from sst_annotate.page.settings import MAX_PRACTICE, PageSettings
from sst_toolkit import arrays
from sst_toolkit.arrays import Keys, to_numpy
from sst_toolkit.io.files import StrPath
from sst_toolkit.progress import Progress, silent
from sst_toolkit.scheme import Scheme
from sst_toolkit.treebank.reader import Treebank
from sst_toolkit.trees.phrases import parse_ids
from sst_toolkit.votes.hashing import occurrence_numbers

MAX_ITEMS = 1_000_000
_MAX_REMEMBERED = 50_000


@dataclass(frozen=True)
class Work:
    """Making one may take long but needs no store, so it can be done beside the judges.

    Attributes:
        postponed: How many items are left for a later run, as they serve as checks or lie past `MAX_ITEMS`.
        source_classes: The votes that came with a document as counts for each class.
    """

    scheme: Scheme
    selection: Selection
    items: Items
    postponed: int
    source_classes: dict[str, list[int]]
    checks: list[Check]
    gold_share: float
    practice: list[Check] = field(default_factory=list)
    _remembered: dict[tuple[object, ...], int] = field(default_factory=dict)

    @classmethod
    def of(cls, bank: Treebank, selection: Selection, settings: PageSettings, progress: Progress = silent) -> Self:
        share = share_of_checks(settings.gold, settings.gold_share)
        checks = choose_checks(bank, selection, settings.gold) if share else []
        items, postponed = _choose(bank, without_checks(selection, share), checks, progress)
        record_audit(bank, items)
        return cls(bank.scheme, selection, items, postponed, _source_classes(bank, selection, items), checks, share)

    def with_practice(self, bank: Treebank, gold: StrPath | None) -> Self:
        """Practice goes through the classes in turn. It leaves at least half of the checks unseen."""
        phrases = self.checks or choose_checks(bank, self.selection, gold)
        turns = occurrence_numbers(np.array([check.label for check in phrases], np.uint64))
        count = min(MAX_PRACTICE, len(phrases) // 2 if self.checks else len(phrases))
        return replace(self, practice=[phrases[index] for index in np.argsort(turns, kind="stable")[:count]])

    def revised(self, bank: Treebank, new_phrases: Keys, *, budget_left: int | None, has_learnt: bool) -> Self:
        """After a change to the treebank. New phrases join the end, unless a guide chooses afresh among all.

        Args:
            has_learnt: There are new votes or predictions, so the model is worth asking again.
        """
        selection, guide = self.selection, self.items.guide
        if guide:
            model = selection.model if has_learnt else guide.proposal.predictions
            selection = replace(selection, budget=budget_left, model=model)
        items, postponed = _choose(bank, without_checks(selection, self.gold_share), self.checks, silent)
        if not guide:
            added = items[arrays.isin(items.keys, new_phrases) & ~arrays.isin(items.keys, self.items.keys)]
            items, postponed = _joined(self.items, added), self.postponed
        elif has_learnt:
            record_audit(bank, items)
        sources = _source_classes(bank, self.selection, items)
        return replace(self, items=items, postponed=postponed, source_classes=sources)

    @property
    def is_guided(self) -> bool:
        return self.items.guide is not None

    def votes_wanted(self, phrase_id: str, values: list[int]) -> int:
        scheme = self.scheme
        if (from_source := self.source_classes.get(phrase_id)) is not None:
            values = from_source + scheme.vote_classes(np.array(values, np.int64)).tolist()
            scheme = Scheme.categories(scheme.classes)
        # Only these two rules look at the values.
        votes = sorted(values) if self.selection.adaptive or self.selection.disputed else [1] * len(values)
        if (case := (scheme.ticks, *votes)) not in self._remembered:
            if len(self._remembered) >= _MAX_REMEMBERED:
                self._remembered.clear()
            self._remembered[case] = votes_wanted(votes, scheme, self.selection)
        return self._remembered[case]


def _choose(bank: Treebank, selection: Selection, checks: list[Check], progress: Progress) -> tuple[Items, int]:
    """The items of this run, and how many are postponed."""
    lacking = select(bank, selection, live=True, progress=progress)
    items = lacking[~arrays.isin(lacking.keys, parse_ids([check.phrase_id for check in checks]))][:MAX_ITEMS]
    return items, len(lacking) - len(items)


def _joined(first: Items, second: Items) -> Items:
    return Items(
        np.concatenate([first.keys, second.keys]),
        np.concatenate([first.wanted, second.wanted]),
        np.concatenate([first.text_index, len(first.text_pool) + np.arange(len(second))]),
        pa.concat_arrays([first.text_pool, second.texts]),
    )


def _source_classes(bank: Treebank, selection: Selection, items: Items) -> dict[str, list[int]]:
    if selection.unit_in(bank) != "documents":
        return {}
    rows = bank.table("documents", selection.split, ["phrase_id", "source_counts"])
    counts = to_numpy(rows["source_counts"]).reshape(len(rows), len(bank.scheme.classes))
    chosen = np.flatnonzero(counts.any(axis=1) & np.isin(parse_ids(rows["phrase_id"]), items.keys))
    classes = np.arange(counts.shape[1])
    return {rows["phrase_id"][row].as_py(): classes.repeat(counts[row]).tolist() for row in chosen.tolist()}
