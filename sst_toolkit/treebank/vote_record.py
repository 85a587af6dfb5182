"""A treebank's votes, with what its private folder holds on them: the register, the jobs and the erasures."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from sst_toolkit.arrays import Keys, isin, to_arrow
from sst_toolkit.io.files import StrPath, atomic_file
from sst_toolkit.progress import Notes
from sst_toolkit.treebank.card import Card
from sst_toolkit.treebank.private import Owner, find_owner, read_owner, register_id, write_owner
from sst_toolkit.treebank.reader import Treebank
from sst_toolkit.treebank.writer import ShardWriter
from sst_toolkit.votes.jobs import JobRecords, read_keys, read_private_table
from sst_toolkit.votes.joining import join_ledger
from sst_toolkit.votes.ledger import WORKER_ERASED, Ledger
from sst_toolkit.votes.pseudonyms import Workers, private_folder
from sst_toolkit.votes.rows import WITHDRAWN_VOTES, by_workers, has_reason, vote_ids, where

_ERASED_VOTES = "erased-votes-v1.parquet"
_REMOVED_PHRASES = "removed-phrases-v1.parquet"


def known_keys(bank: Treebank) -> Keys:
    """The key of every phrase and document, sorted."""
    shards = [*bank.card.shards_of("phrases"), *bank.card.shards_of("documents")]
    return np.sort(np.concatenate([np.empty(0, np.uint64), *map(bank.shard_keys, shards)]))


class VoteRecord:
    """Nothing is written before `stage`. A first build, which has no `bank`, takes over a private folder that is left.

    Attributes:
        stored_in: The treebank as it was.
        owner: The private folder's stamp. A first build gets it with its card.
    """

    def __init__(self, folder: StrPath, bank: Treebank | None) -> None:
        self.folder, self.stored_in, self._private = Path(folder), bank, private_folder(folder)
        self.owner = find_owner(bank) if bank else read_owner(self._private)
        self.ledger = Ledger(bank.table("votes"), bank.table("withdrawn_votes")) if bank else Ledger()
        self._stored = replace(self.ledger)
        self._read_erasures()
        self.workers = Workers(folder, self.ledger.published_workers())
        self.jobs = JobRecords(folder)

    def erase_phrases(self, phrases: Keys) -> int:
        """Erase the votes on phrases that leave the treebank for good, and return their number."""
        return self.ledger.erase_phrases(phrases)

    def absorb(self, bank: Treebank, notes: Notes) -> dict[str, str]:
        """Take in another treebank's votes, workers, gold checks and erasures. Returns its pseudonyms' new names."""
        other, register = VoteRecord(bank.path, bank), register_id(bank.card)
        pseudonyms = sorted({*other.workers.names, *other.workers.unknown, *bank.card.aggregation.excluded})
        names = [other.workers.names.get(pseudonym) for pseudonym in pseudonyms]
        renames = self.workers.enrol_others(register, pseudonyms, names)
        ours = self.owner.register if self.owner else ""
        join_ledger(self.ledger, other.ledger, self.workers, renames, (ours, register), notes, str(bank.path))
        self.jobs.jobs |= other.jobs.jobs
        self.jobs.checks |= other.jobs.checks
        self.jobs.edits |= {key: max(time, self.jobs.edits.get(key, 0)) for key, time in other.jobs.edits.items()}
        return renames

    def stage(self, writer: ShardWriter, card: Card) -> Card:
        """Stage the votes and save the private records. Returns the card to commit."""
        self.owner = Owner(card.id, self.owner.register if self.owner else card.id)
        # They go first: after a crash, a spare name is harmless and a pseudonym without one is not.
        if not writer.dry_run:
            self.save_private()
        for config, rows, stored in (
            ("votes", self.ledger.votes, self._stored.votes),
            ("withdrawn_votes", self.ledger.withdrawn, self._stored.withdrawn),
        ):
            if self.stored_in and rows is stored:
                writer.keep_all(self.stored_in, config)
            else:
                writer.add(config, "train", rows)
        if self.owner.register == card.id or not (card.register or self.ledger.published_workers()):
            return card
        return replace(card, register=self.owner.register)

    def save_private(self) -> None:
        ledger, stored, tables = self.ledger, self._stored, {}
        if not ledger.erased.equals(stored.erased):
            tables[_ERASED_VOTES] = ledger.erased
        if not np.array_equal(ledger.removed_phrases, stored.removed_phrases):
            tables[_REMOVED_PHRASES] = pa.table({"key": to_arrow(ledger.removed_phrases)})
        if self.owner and (tables or self.workers.is_changed or self.jobs.is_changed or self._private.is_dir()):
            write_owner(self.folder, self.owner)
        self.workers.save()
        self.jobs.save()
        for name, table in tables.items():
            with atomic_file(self._private / name) as stream:
                pq.write_table(table, stream)
        stored.erased, stored.removed_phrases = ledger.erased, ledger.removed_phrases

    def _read_erasures(self) -> None:
        """An erasure is saved before its commit, so one whose votes or phrases are still there never took place."""
        ledger = self.ledger
        if (path := self._private / _ERASED_VOTES).exists():
            self._stored.erased = erased = read_private_table(path, WITHDRAWN_VOTES)
            published = np.concatenate([vote_ids(ledger.votes), vote_ids(ledger.withdrawn)])
            still_here = has_reason(erased, WORKER_ERASED) & by_workers(erased, ledger.published_workers())
            ledger.erased = where(erased, ~isin(vote_ids(erased), published) & ~still_here)
        if (path := self._private / _REMOVED_PHRASES).exists():
            self._stored.removed_phrases = removed = read_keys(path)
            ledger.removed_phrases = removed[~isin(removed, known_keys(self.stored_in))] if self.stored_in else removed
