"""Which stored votes a table with neither tickets nor names holds. What is not plain is left to the owner.

Two judges who agree leave the same rows, so only votes that are all the same are taken for stored ones.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from sst_toolkit.arrays import Ints, Keys, Mask, find
from sst_toolkit.io.files import StrPath
from sst_toolkit.votes.hashing import groups, hash_keys, occurrence_numbers
from sst_toolkit.votes.identity.batches import TELLING_VOTES, Batches, Likeness, numbered, signature
from sst_toolkit.votes.sheets import SheetRows, Unnamed, doubt

# The share of equal votes from which a table may be a stored one: one that named nobody, and any other.
HALF = 0.5
NEARLY_ALL = 0.9


@dataclass
class UnnamedRules:
    """The files of one command. They are different judges, so no two of them are the same batch.

    Attributes:
        taken: The assignments that a new batch cannot have.
        revises: For each file, the batch that it was when an earlier build read it, or 0.
        old_sheets: The sorted phrases of the spreadsheet jobs that went out without tickets.
        claimed: The batches that one of these files has been found to be.
    """

    batches: Batches
    choice: Unnamed
    paths: Sequence[StrPath]
    describe: Callable[[int], str]
    taken: set[int]
    revises: Sequence[int]
    old_sheets: Keys
    claimed: Mask = field(init=False)

    def __post_init__(self) -> None:
        self.claimed = np.zeros(len(self.batches.keys), bool)
        self._last_of: dict[int, int] = {}

    def identify(self, rows: SheetRows, *, all_new: bool) -> None:
        """Fill in the rows' ids and assignments. With `all_new`, even a table that is stored counts again."""
        stored = defaultdict(list)
        for batch in [] if all_new else np.flatnonzero(self.batches.is_unnamed).tolist():
            stored[int(self.batches.signatures[batch])].append(batch)
        others = []
        # Unchanged files go first, so that no file which merely resembles one of them is asked about.
        for file in groups(rows.files):
            if same := stored.get(signature(rows.phrases[file], rows.values[file])):
                self._take(rows, file, same.pop(), corrections=False)
            else:
                others.append(file)
        for file in sorted(others, key=lambda file: not self.revises[rows.files[file[0]]]):
            self._identify_file(rows, file)

    def _identify_file(self, rows: SheetRows, rest: Ints) -> None:
        """A file may be several batches merged, so they are taken out of it one by one."""
        found: list[int] = []
        while len(rest) and self.choice != Unnamed.NEW:
            likeness = self.batches.compare(rows.phrases[rest], rows.values[rest])
            is_left = ~np.isin(likeness.batches, found)
            if (batch := self._plain(likeness, is_left, not found)) is not None:
                rest = self._take(rows, rest, batch, corrections=False)
            elif (batch := self._doubtful(rows.files[rest[0]], likeness, is_left, not found)) is not None:
                rest = self._take(rows, rest, batch, corrections=True)
            else:
                break
            found.append(batch)
        phrases = rows.phrases[rest]
        if grown := [batch for batch in found if self.batches.is_unnamed[batch]]:
            rows.ids[rest] = self.batches.further_ids(grown[0], phrases)
            rows.assignments[rest] = self.batches.keys[grown[0]]
        elif len(rest):
            key = self._new_key(signature(phrases, rows.values[rest]))
            # Format version 1 numbered its own sheets the first way. With its ids, a merge counts such a vote once.
            places = (
                [numbered(phrases)]
                if (find(self.old_sheets, phrases) >= 0).any()
                else [phrases, occurrence_numbers(phrases)]
            )
            rows.ids[rest], rows.assignments[rest] = hash_keys(key, *places), key

    def _plain(self, likeness: Likeness, is_left: Mask, is_whole: bool) -> int | None:
        """An unnamed batch that these votes are a part of, or that is a part of them."""
        is_open = is_left & self.batches.is_unnamed[likeness.batches] & ~self.claimed[likeness.batches]
        # What a table has gained may equal a part of another judge's, so only a whole table is taken for a part.
        holds_all = is_open & (likeness.equal == likeness.votes) & is_whole
        is_held = likeness.resembles(HALF, is_open & (likeness.covered == likeness.sizes))
        for chosen in (holds_all, is_held):
            if chosen.any():
                return int(likeness.batches[likeness.best(chosen)])
        return None

    def _doubtful(self, file: int, likeness: Likeness, is_left: Mask, is_whole: bool) -> int | None:
        """A batch that these votes may be, if the owner says that they are."""
        is_unnamed, is_claimed = self.batches.is_unnamed[likeness.batches], self.claimed[likeness.batches]
        is_open = is_left & is_unnamed & ~is_claimed
        is_alike = likeness.resembles(HALF, is_open) | (is_open & is_whole & (likeness.equal >= HALF * likeness.votes))
        is_this_file = is_alike & (self.batches.keys[likeness.batches] == self.revises[file])
        if is_this_file.any():
            return int(likeness.batches[likeness.best(is_this_file)])
        # A longer and a shorter version of one table may be given together, and are no two judges.
        is_nested = (likeness.equal == np.minimum(likeness.votes, likeness.sizes)) & (likeness.sizes != likeness.votes)
        is_alike |= is_left & is_unnamed & is_claimed & is_nested & (likeness.equal >= TELLING_VOTES)
        is_alike |= likeness.resembles(NEARLY_ALL, is_left & ~is_unnamed)
        if not is_alike.any():
            return None
        best = likeness.best(is_alike)
        batch = int(likeness.batches[best])
        if self.choice == Unnamed.REVISED:
            return batch
        worker = int(self.batches.workers[batch])
        cause = (
            f"these votes have no tickets and name no worker, and {likeness.equal[best]:,} of them equal those stored "
            f"for {self.describe(worker)}, so they could be doubled"
        )
        raise doubt(cause, self.paths[file])

    def _take(self, rows: SheetRows, rest: Ints, batch: int, *, corrections: bool) -> Ints:
        """Give the rows that are a batch's votes their ids, and return the others."""
        rows.ids[rest] = self.batches.match(batch, rows.phrases[rest], rows.values[rest], corrections=corrections)
        rows.assignments[rest] = self.batches.keys[batch]
        self.claimed[batch] = True
        return rest[rows.ids[rest] == 0]

    def _new_key(self, content: int) -> np.uint64:
        key = self._last_of.get(content, content)
        while key in self.taken:
            key = int(hash_keys(np.uint64(key))[0])
        self.taken.add(key)
        self._last_of[content] = key
        return np.uint64(key)
