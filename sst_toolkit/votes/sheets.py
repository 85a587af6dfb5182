"""Votes from tables as plain arrays: those of a file that is being read, and those that are stored."""

from dataclasses import dataclass, fields
from enum import StrEnum
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from sst_toolkit.arrays import Ints, Keys, Mask, is_in_texts, isin, to_numpy
from sst_toolkit.errors import SstError
from sst_toolkit.io.files import StrPath
from sst_toolkit.trees.phrases import parse_ids
from sst_toolkit.votes.hashing import first_rows
from sst_toolkit.votes.ledger import REPLACED, Ledger
from sst_toolkit.votes.rows import assignment_keys, has_reason, vote_ids, where, worker_keys
from sst_toolkit.votes.tickets import ticket_keys

SOURCE = "table"
MAX_COPIES = 1 << 20


class Unnamed(StrEnum):
    """What to make of votes that may be further judgements, or may be stored ones revised."""

    ASK = "ask"
    NEW = "new"
    REVISED = "revised"

    @classmethod
    def parse(cls, choice: str) -> "Unnamed":
        if choice not in set(cls):
            raise SstError(f"there is no choice {choice!r} for unnamed votes", hint=f"Choose from {', '.join(cls)}.")
        return cls(choice)


class _Columns:
    """A dataclass of equally long arrays."""

    phrases: Keys

    def __len__(self) -> int:
        return len(self.phrases)

    def __getitem__(self, rows: Mask | Ints) -> Self:
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))  # type: ignore[arg-type]


@dataclass
class SheetRows(_Columns):
    """The answered rows of the tables that one command reads, file after file.

    Attributes:
        workers: The hash of each row's pseudonym, or 0.
        jobs: The job on each row's ticket, or 0.
        assignments: The block on its ticket. Without one it is 0, until the row's batch is known.
        files: The number of its file.
        repeats: How many rows before it are the same in all else, and yet are known to be other judgements.
        ids: Its `vote_id`, which the rules fill in.
    """

    phrases: Keys
    values: Ints
    workers: Keys
    jobs: Keys
    assignments: Keys
    files: Ints
    lines: Ints
    repeats: Ints
    ids: Keys

    @classmethod
    def of(cls, phrases: Keys, values: ArrayLike, lines: ArrayLike) -> Self:
        workers, jobs, assignments, ids = np.zeros((4, len(phrases)), np.uint64)
        values, lines = np.asarray(values, np.int16), np.asarray(lines, np.int64)
        files, repeats = np.zeros((2, len(phrases)), np.int32)
        return cls(phrases, values, workers, jobs, assignments, files, lines, repeats, ids)

    @classmethod
    def concat(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, column.name) for part in parts]) for column in fields(cls)))


@dataclass
class StoredRows(_Columns):
    """Every answer that came from a table, whether it stands or not. A vote's latest answer precedes its former ones.

    Attributes:
        is_latest: Whether no later answer replaced it.
        has_ticket: Whether it is known by a ticket.
    """

    phrases: Keys
    values: Ints
    workers: Keys
    assignments: Keys
    ids: Keys
    is_latest: Mask
    has_ticket: Mask

    @classmethod
    def of(cls, ledger: Ledger) -> Self:
        history = ledger.history()
        history = where(history, is_in_texts(history["source"], [SOURCE]))
        phrases, ids, assignments = parse_ids(history["phrase_id"]), vote_ids(history), assignment_keys(history)
        is_latest = ~has_reason(history, REPLACED)
        has_ticket = ids - ticket_keys(assignments, phrases) < MAX_COPIES
        rows = cls(phrases, to_numpy(history["value"]), worker_keys(history), assignments, ids, is_latest, has_ticket)
        # An id with no latest answer gave way to a vote with a name or a ticket, which now speaks for it.
        latest, former = rows[is_latest], np.flatnonzero(~is_latest)
        former = former[isin(ids[former], latest.ids)]
        of_latest = first_rows(latest.ids, ids[former])
        rows.workers[former] = latest.workers[of_latest]
        return rows[np.concatenate([np.flatnonzero(is_latest), former])]


def doubt(cause: str, path: StrPath, line: int | None = None, *, hint: str = "") -> SstError:
    """The question that is asked wherever votes could be either lost or doubled."""
    usual = "Pass --unnamed new if they are further judgements, or --unnamed revised if they correct the stored ones."
    return SstError(cause, path=path, line=line or None, hint=hint or usual)
