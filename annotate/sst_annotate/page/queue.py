"""Which phrase a judge gets next. All of it can be worked out again from the store and the treebank."""

import random
import sqlite3
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sst_annotate.jobs.gold import Check
from sst_annotate.jobs.selection import Items, Selection, votes_wanted
from sst_annotate.page.external_votes import Elsewhere
from sst_annotate.page.judges import Judge
from sst_toolkit import arrays
from sst_toolkit.arrays import Keys, Mask, to_numpy
from sst_toolkit.scheme import Scheme
from sst_toolkit.treebank.reader import Treebank
from sst_toolkit.trees.phrases import format_ids, parse_ids

MAX_ITEMS = 1_000_000


class Question(NamedTuple):
    phrase_id: str
    text: str
    gold: int | None


class Backlog:
    """Items and then gold checks, each known by its position. Early items are finished before later ones begin.

    Attributes:
        postponed: How many items are left for a later run, as they serve as checks or lie past `MAX_ITEMS`.
    """

    def __init__(
        self,
        store: sqlite3.Connection,
        elsewhere: Elsewhere,
        selection: Selection,
        items: Items,
        checks: Sequence[Check] = (),
        gold_share: float = 0,
    ) -> None:
        self._store, self._elsewhere, self._selection = store, elsewhere, selection
        self.scheme = elsewhere.bank.scheme
        check_keys = parse_ids([check.phrase_id for check in checks])
        self._items = items[~np.isin(items.keys, check_keys)][:MAX_ITEMS]
        self.postponed = len(items) - len(self._items)
        self._checks, self._gold_share = checks, gold_share
        self._keys = np.concatenate([self._items.keys, check_keys])
        self._by_key = np.argsort(self._keys)
        self._sorted_keys = self._keys[self._by_key]
        self._source_classes = _source_classes(elsewhere.bank, selection, self._items)
        self._wanted = self._items.wanted.astype(np.int16)
        self._free = np.ones(len(self._keys), bool)
        self._seen: dict[int, NDArray[np.int64]] = {}
        self._spent_before = len(elsewhere.collected)
        self.recount()

    def pick(self, judge: Judge, done: int) -> Question | None:
        """Choose for a judge who has given `done` answers. Once the ticket is stored, call `update`."""
        available, count = self._available(judge), len(self._items)
        if not available[:count].any() or self._budget_left() == 0:
            return None
        position = int(available.argmax())
        if available[count:].any() and self._check_is_due(judge, done):
            position = count + int(random.choice(np.flatnonzero(available[count:])))
        self._seen[judge.id] = np.append(self._seen[judge.id], position)
        if position >= count:
            return Question(*self._checks[position - count])
        text = self._items.text_pool[self._items.text_index[position]].as_py()
        return Question(f"p{self._keys[position]:016x}", text, None)

    def lacking(self) -> dict[str, int]:
        return {"missing": int(self._wanted.sum()), "unfinished_phrases": int(np.count_nonzero(self._wanted))}

    def left_for(self, judge: Judge) -> int:
        """About how many more questions the judge could be given, if nobody else took any."""
        available, count = self._available(judge), len(self._items)
        items = int(np.count_nonzero(available[:count]))
        checks = min(int(np.count_nonzero(available[count:])), int(items * self._gold_share / (1 - self._gold_share)))
        budget = self._budget_left()
        return items + checks if budget is None else min(items + checks, budget)

    def _budget_left(self) -> int | None:
        """What remains after held phrases, this run's answers, and earlier ones that had not been collected."""
        if self._selection.budget is None:
            return None
        [taken] = self._store.execute(
            "SELECT (SELECT count(*) FROM tickets) - count(*) FROM tickets WHERE state IN ('lapsed', 'undone')"
        ).fetchone()
        return max(self._selection.budget - int(taken) + self._spent_before, 0)

    def update(self, phrase_ids: Sequence[str]) -> None:
        """Take note that these phrases' tickets or votes have changed."""
        for phrase_id, position in zip(phrase_ids, self._positions(parse_ids(phrase_ids)).tolist(), strict=True):
            if not 0 <= position < len(self._items):
                continue
            tickets = self._store.execute(
                "SELECT state, value, name FROM tickets JOIN judges ON judge = judges.id "
                "WHERE phrase_id = ? AND state != 'undone' AND gold IS NULL",
                [phrase_id],
            ).fetchall()
            tickets = [ticket for ticket in tickets if not self._elsewhere.is_excluded(ticket["name"])]
            values = self._elsewhere.values(self._keys[position])
            values += [ticket["value"] for ticket in tickets if ticket["state"] == "voted"]
            self._wanted[position] = self._votes_wanted(phrase_id, values)
            self._free[position] = self._wanted[position] > sum(ticket["state"] == "open" for ticket in tickets)

    def forget(self, judge_ids: Iterable[int]) -> None:
        """Take note that these judges hold other phrases than those picked for them."""
        for judge_id in judge_ids:
            self._seen.pop(judge_id, None)

    def recount(self) -> None:
        self._seen.clear()
        self.update([row["phrase_id"] for row in self._store.execute("SELECT DISTINCT phrase_id FROM tickets")])

    def follow(self, elsewhere: Elsewhere) -> None:
        """Take note of a change to the treebank. The items stay those that were chosen at the start."""
        before, self._elsewhere = self._elsewhere, elsewhere
        self._seen.clear()
        self.update(format_ids(elsewhere.differences(before)).to_pylist())
        if elsewhere.bank.card.aggregation.excluded != before.bank.card.aggregation.excluded:
            self.recount()

    def _check_is_due(self, judge: Judge, done: int) -> bool:
        """Keeps each judge within one check of the share, at moments that cannot be foreseen."""
        query = "SELECT count(gold) FROM tickets WHERE judge = ? AND state = 'voted'"
        return self._store.execute(query, [judge.id]).fetchone()[0] + random.random() < self._gold_share * (done + 1)

    def _available(self, judge: Judge) -> Mask:
        if judge.id not in self._seen:
            query = "SELECT phrase_id FROM tickets WHERE judge = ? AND state IN ('open', 'voted')"
            here = parse_ids([row["phrase_id"] for row in self._store.execute(query, [judge.id])])
            positions = self._positions(np.concatenate([here, self._elsewhere.voted_on_by(judge.name)]))
            self._seen[judge.id] = positions[positions >= 0]
        available = np.zeros_like(self._free) if self._elsewhere.is_excluded(judge.name) else self._free.copy()
        available[self._seen[judge.id]] = False
        return available

    def _positions(self, keys: Keys) -> NDArray[np.int64]:
        found = arrays.find(self._sorted_keys, keys)
        found[found >= 0] = self._by_key[found[found >= 0]]
        return found

    def _votes_wanted(self, phrase_id: str, values: list[int]) -> int:
        scheme = self.scheme
        if phrase_id in self._source_classes:
            values = self._source_classes[phrase_id] + scheme.vote_classes(np.array(values, np.int64)).tolist()
            scheme = Scheme.categories(scheme.classes)
        return _remembered_votes_wanted(tuple(sorted(values)), scheme, self._selection)


_remembered_votes_wanted = lru_cache(maxsize=50_000)(votes_wanted)


def _source_classes(bank: Treebank, selection: Selection, items: Items) -> dict[str, list[int]]:
    """The votes that came with the chosen documents as counts for each class."""
    if selection.unit_in(bank) != "documents":
        return {}
    rows = bank.table("documents", selection.split, ["phrase_id", "source_counts"])
    counts = to_numpy(rows["source_counts"]).reshape(len(rows), len(bank.scheme.classes))
    chosen = np.flatnonzero(counts.any(axis=1) & np.isin(parse_ids(rows["phrase_id"]), items.keys))
    classes = np.arange(counts.shape[1])
    return {rows["phrase_id"][row].as_py(): classes.repeat(counts[row]).tolist() for row in chosen.tolist()}
