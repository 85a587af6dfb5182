"""The record of votes. A vote that stops counting is moved aside with a reason, never deleted."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from sst_toolkit import arrays
from sst_toolkit.arrays import Keys, Mask, isin
from sst_toolkit.progress import Notes
from sst_toolkit.treebank.schema import SCHEMAS, columns_of, empty_table, make_table
from sst_toolkit.trees.phrases import format_ids
from sst_toolkit.votes.hashing import hash_keys, occurrence_numbers

REJECTED = "rejected"
REPLACED = "replaced"


def make_votes(
    phrases: Keys,
    values: ArrayLike,
    *,
    vote_ids: Keys,
    source: str,
    workers: Sequence[str | None] | None = None,
    assignments: Keys | None = None,
    seconds: Sequence[float | None] | None = None,
    gold: Sequence[int | None] | None = None,
) -> pa.Table:
    """Rows of the `votes` config. All of it is published, so none may hold a worker's real id.

    Args:
        phrases: The key of the phrase or document of each vote.
        values: Slider positions from 1, or category indices from 0.
        vote_ids: What identifies each judgement in any download, whatever its value.
        source: The kind of file or platform.
        workers: Pseudonyms.
        assignments: What identifies the submission that each vote was part of.
        seconds: The time taken for each.
        gold: The expected class, for an answer to a gold check. Such answers never label a phrase.
    """
    columns = {
        "phrase_id": format_ids(phrases),
        "value": arrays.to_arrow(np.asarray(values, np.int16)),
        "vote_id": arrays.to_arrow(vote_ids),
        "source": _repeat(source, len(phrases)),
    }
    for name, cells in {"worker": workers, "assignment": assignments, "seconds": seconds, "gold": gold}.items():
        kind = SCHEMAS["votes"].field(name).type
        columns[name] = pa.nulls(len(phrases), kind) if cells is None else pa.array(cells, kind)
    return make_table("votes", columns)


@dataclass
class Ledger:
    """A treebank's votes: those that stand, and those that were withdrawn.

    Attributes:
        undo_corrections: Let an answer that was replaced count again when it is added.
    """

    votes: pa.Table = field(default_factory=lambda: empty_table("votes"))
    withdrawn: pa.Table = field(default_factory=lambda: empty_table("withdrawn_votes"))
    undo_corrections: bool = False

    def add(self, incoming: pa.Table, notes: Notes, *, where: str = "") -> int:
        """Store the votes that are new, and return their number.

        A known `vote_id` with a new value is a corrected answer, and replaces the stored one. An answer that was
        withdrawn stays so, whichever download it comes back in.
        """
        rejected = self.withdrawn.filter(arrays.to_arrow(self._reason_is(REJECTED)))
        answers = answer_keys(incoming)
        if self.undo_corrections:
            returning = self._reason_is(REPLACED) & isin(answer_keys(self.withdrawn), answers)
            self.withdrawn = _where(self.withdrawn, ~returning)
        known = isin(answers, answer_keys(self.votes)) | (occurrence_numbers(answers) > 0)
        stale = ~known & (isin(answers, answer_keys(self.withdrawn)) | isin(_ids(incoming), _ids(rejected)))
        notes.add("votes that were already stored", np.count_nonzero(known), where=where)
        notes.add(
            "votes left out because they were withdrawn before (import with --restore to count them)",
            np.count_nonzero(stale),
            where=where,
        )

        fresh = _where(incoming, ~known & ~stale)
        self.votes = pa.concat_tables([self.votes, fresh])
        outdated = occurrence_numbers(_ids(self.votes)[::-1])[::-1] > 0
        notes.add("answers replaced by a corrected one (see withdrawn_votes)", np.count_nonzero(outdated), where=where)
        self.move_aside(outdated, REPLACED)
        return len(fresh)

    def reject(self, rejected: pa.Table) -> int:
        """Withdraw these votes, stored or not, and return how many of them stood."""
        stood = isin(_ids(self.votes), _ids(rejected))
        self.move_aside(stood, REJECTED)
        unseen = ~isin(answer_keys(rejected), answer_keys(self.withdrawn)) & (
            occurrence_numbers(answer_keys(rejected)) == 0
        )
        self._record(_where(rejected, unseen), REJECTED)
        return int(np.count_nonzero(stood))

    def restore(self, vote_ids: Keys) -> int:
        """Take back the rejection of these votes, and return how many stand again."""
        chosen = self._reason_is(REJECTED) & isin(_ids(self.withdrawn), vote_ids)
        votes = make_table("votes", columns_of(_where(self.withdrawn, chosen)))
        self.withdrawn = _where(self.withdrawn, ~chosen)
        return self.add(votes, Notes())

    def _reason_is(self, reason: str) -> Mask:
        return np.array([cell == reason for cell in self.withdrawn["reason"].to_pylist()], bool)

    def move_aside(self, chosen: Mask, reason: str) -> None:
        if chosen.any():
            self._record(_where(self.votes, chosen), reason)
            self.votes = _where(self.votes, ~chosen)

    def _record(self, votes: pa.Table, reason: str) -> None:
        rows = make_table("withdrawn_votes", columns_of(votes) | {"reason": _repeat(reason, len(votes))})
        self.withdrawn = pa.concat_tables([self.withdrawn, rows])


def _repeat(text: str, times: int) -> pa.Array:
    return pa.repeat(arrays.strings([text])[0], times)


def _ids(votes: pa.Table) -> Keys:
    return arrays.to_numpy(votes["vote_id"])


def answer_keys(votes: pa.Table) -> Keys:
    """A key for each vote that changes when its value does."""
    return hash_keys(_ids(votes), arrays.to_numpy(votes["value"]))


def _where(votes: pa.Table, chosen: Mask) -> pa.Table:
    return votes.filter(arrays.to_arrow(chosen))
