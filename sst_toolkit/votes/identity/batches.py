"""Comparing a table that has no tickets with what is stored, a *batch* at a time.

A batch is what one person is known to have sent: a worker's votes, a block of tickets, or an unnamed table.
"""

from dataclasses import dataclass

import numpy as np

from sst_toolkit import arrays
from sst_toolkit.arrays import Ints, Keys, Mask, isin
from sst_toolkit.trees.phrases import distinct
from sst_toolkit.votes.hashing import first_rows, hash_keys, occurrence_numbers
from sst_toolkit.votes.sheets import StoredRows

# Fewer equal votes than this are as likely to be agreement as a copy, unless they are most of what there is.
TELLING_VOTES = 5


def numbered(keys: Keys) -> Keys:
    """Keys that are all different, and the same in any order of the rows."""
    return hash_keys(keys, occurrence_numbers(keys))


def signature(phrases: Keys, values: Ints) -> int:
    """A key for a table's votes, in any order."""
    return int(hash_keys(hash_keys(phrases, values).sum(), len(phrases))[0])


@dataclass(frozen=True)
class Likeness:
    """How a table compares with each batch that has one of its phrases.

    Attributes:
        votes: The number of the table's votes.
        sizes: The number of each batch's votes.
        common: Votes that both have on the same phrases.
        equal: The table's votes that the batch has, or had before a correction.
        covered: The batch's votes that the table has.
    """

    votes: int
    batches: Ints
    sizes: Ints
    common: Ints
    equal: Ints
    covered: Ints

    def resembles(self, share: float, among: Mask) -> Mask:
        """Whether that share of the smaller of the two is equal, on evidence enough."""
        overlaps_exactly = (self.equal >= self.common) & (self.equal >= TELLING_VOTES)
        is_alike = among & (overlaps_exactly | (self.equal >= share * np.minimum(self.votes, self.sizes)))
        is_inside = is_alike & (self.equal >= share * self.sizes)
        small_ones_add_up = self.equal[is_inside].sum() >= share * self.votes
        return (is_alike & (self.equal >= TELLING_VOTES)) | (is_inside & small_ones_add_up)

    def best(self, among: Mask) -> int:
        """The position of the one that has the most equal votes, and then the fewest others."""
        return int(np.lexsort((self.sizes, -self.equal, ~among))[0])


class Batches:
    """The stored votes from tables, by phrase. One comparison costs as much as there are votes on its phrases.

    Attributes:
        keys: Each batch's worker, or else its assignment.
        is_unnamed: Whether it is a table that had neither names nor tickets.
    """

    def __init__(self, stored: StoredRows) -> None:
        self._stored = stored = stored[np.argsort(stored.phrases, kind="stable")]
        owners = np.where(stored.workers != 0, stored.workers, stored.assignments)
        self.keys, first, self._batch = np.unique(owners, return_index=True, return_inverse=True)
        self.workers = stored.workers[first]
        self.is_unnamed = (self.workers == 0) & ~stored.has_ticket[first]
        self.sizes = np.bincount(self._batch[stored.is_latest], minlength=len(self.keys))
        answers = hash_keys(stored.phrases, stored.values)
        self._answers = hash_keys(answers, occurrence_numbers(hash_keys(answers, self._batch)))
        self._places = hash_keys(stored.phrases, occurrence_numbers(hash_keys(stored.phrases, self._batch)))
        sums = np.zeros(len(self.keys), np.uint64)
        np.add.at(sums, self._batch[stored.is_latest], answers[stored.is_latest])
        self.signatures = hash_keys(sums, self.sizes)

    def compare(self, phrases: Keys, values: Ints) -> Likeness:
        rows = self._rows_on(phrases)
        batches, batch = np.unique(self._batch[rows], return_inverse=True)
        is_common = self._stored.is_latest[rows] & isin(self._places[rows], numbered(phrases))
        is_equal = isin(self._answers[rows], numbered(hash_keys(phrases, values)))
        is_covered = is_equal.copy()
        is_covered[is_equal] = occurrence_numbers(self._stored.ids[rows[is_equal]]) == 0
        counts = (np.bincount(batch[chosen], minlength=len(batches)) for chosen in (is_common, is_equal, is_covered))
        return Likeness(len(phrases), batches, self.sizes[batches], *counts)

    def match(self, batch: int, phrases: Keys, values: Ints, *, corrections: bool) -> Keys:
        """The id of the batch's vote that each of these repeats, or else corrects. It is 0 where there is none."""
        rows = self._rows_on(phrases)
        rows = rows[self._batch[rows] == batch]
        stored = self._stored[rows]
        ids = np.append(stored.ids, np.uint64(0))[first_rows(self._answers[rows], numbered(hash_keys(phrases, values)))]
        if corrections:
            spare = stored[stored.is_latest & ~isin(stored.ids, ids)]
            corrected = first_rows(numbered(spare.phrases), numbered(phrases[ids == 0]))
            ids[ids == 0] = np.append(spare.ids, np.uint64(0))[corrected]
        return ids

    def further_ids(self, batch: int, phrases: Keys) -> Keys:
        """Ids for votes that a batch gains."""
        on_phrases = self._stored[self._rows_on(phrases)]
        stored = on_phrases.phrases[(on_phrases.assignments == self.keys[batch]) & on_phrases.is_latest]
        numbers = occurrence_numbers(np.concatenate([stored, phrases]))[len(stored) :]
        return hash_keys(self.keys[batch], phrases, numbers)

    def _rows_on(self, phrases: Keys) -> Ints:
        wanted = distinct(phrases)
        starts, ends = (np.searchsorted(self._stored.phrases, wanted, side) for side in ("left", "right"))
        return arrays.ranges(starts, ends - starts)
