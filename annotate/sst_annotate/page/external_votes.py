"""What the treebank knows that the page's store does not: votes from elsewhere, and who is excluded."""

import numpy as np
import pyarrow as pa

from sst_annotate.jobs.page_store import open_store
from sst_toolkit.arrays import Keys, to_arrow, to_numpy, whole
from sst_toolkit.treebank.reader import Treebank
from sst_toolkit.trees.phrases import parse_ids
from sst_toolkit.votes.hashing import hash_keys, occurrence_numbers
from sst_toolkit.votes.pseudonyms import Workers


class Elsewhere:
    """A snapshot. Votes that were collected from the page are left out, as the store has the last word on them.

    Attributes:
        collected: The ids of those votes.
    """

    def __init__(self, bank: Treebank) -> None:
        self.bank = bank
        votes = bank.table("votes", columns=["phrase_id", "worker", "value", "vote_id", "gold"])
        with open_store(bank) as store:
            tickets = np.fromiter((row["id"] for row in store.execute("SELECT id FROM tickets")), np.uint64)
        ids = to_numpy(votes["vote_id"])
        ours = np.isin(ids, tickets)
        self.collected = ids[ours]
        self._workers = Workers(bank)
        votes = votes.filter(to_arrow(~ours))

        keys = parse_ids(votes["phrase_id"])
        workers = whole(votes["worker"].cast(pa.string())).dictionary_encode()
        self._numbers = {pseudonym: number for number, pseudonym in enumerate(workers.dictionary.to_pylist())}
        self._all_keys = keys
        self._worker = np.where(to_numpy(workers.is_valid()), to_numpy(workers.indices), -1)

        excluded = [self._numbers[name] for name in bank.card.aggregation.excluded if name in self._numbers]
        counted = np.flatnonzero(to_numpy(votes["gold"].is_null()) & ~np.isin(self._worker, excluded))
        counted = counted[np.argsort(keys[counted])]
        self._keys, self._values = keys[counted], to_numpy(votes["value"])[counted]

    def values(self, key: np.uint64) -> list[int]:
        """The votes on a phrase that count towards its label."""
        return self._values[self._keys.searchsorted(key) : self._keys.searchsorted(key, "right")].tolist()

    def voted_on_by(self, name: str) -> Keys:
        number = self._numbers.get(self._workers.find(name))
        return self._all_keys[:0] if number is None else self._all_keys[self._worker == number]

    def is_excluded(self, name: str) -> bool:
        return self._workers.find(name) in self.bank.card.aggregation.excluded

    def differences(self, other: "Elsewhere") -> Keys:
        """The phrases whose counted votes are not the same in both snapshots."""
        ours, theirs = (hash_keys(snapshot._keys, snapshot._values) for snapshot in (self, other))
        ours, theirs = (hash_keys(answers, occurrence_numbers(answers)) for answers in (ours, theirs))
        return np.union1d(self._keys[~np.isin(ours, theirs)], other._keys[~np.isin(theirs, ours)])
