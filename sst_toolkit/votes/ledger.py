"""The record of votes. A vote that stops counting is moved aside with a reason, and only erasure deletes one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from sst_toolkit.arrays import Keys, Mask, isin, to_arrow, to_numpy
from sst_toolkit.progress import Notes
from sst_toolkit.trees.phrases import distinct, parse_ids
from sst_toolkit.votes.hashing import first_rows, occurrence_numbers
from sst_toolkit.votes.rows import (
    VOTES,
    WITHDRAWN_VOTES,
    answer_keys,
    assignment_keys,
    by_workers,
    has_reason,
    no_rows,
    vote_ids,
    where,
    with_column,
    with_ids,
    with_reason,
    with_workers,
    worker_keys,
)

# A replaced answer gives way to another under the same id. Every other reason bars the id, whatever its value.
REPLACED = "replaced"
REJECTED = "rejected"
WITHDRAWN = "withdrawn"
ERASED = "erased"
# These two also bar the worker's later votes.
WORKER_WITHDRAWN = "worker withdrawn"
WORKER_ERASED = "worker erased"

_STALE = "votes left out because they were withdrawn before (import with --restore to count them)"
_BY_OWNER = "votes left out because `sst withdraw` took them or their worker out"


@dataclass
class Ledger:
    """A treebank's votes: those that stand, those that were withdrawn, and those that must never come back.

    Attributes:
        erased: Kept only in the private folder, so that a file which still holds them can be recognised.
        removed_phrases: Phrases whose texts were removed from the treebank. No vote on them is taken.
        undo_corrections: Let an answer that was replaced count again when it is added.
    """

    votes: pa.Table = field(default_factory=lambda: no_rows(VOTES))
    withdrawn: pa.Table = field(default_factory=lambda: no_rows(WITHDRAWN_VOTES))
    erased: pa.Table = field(default_factory=lambda: no_rows(WITHDRAWN_VOTES))
    removed_phrases: Keys = field(default_factory=lambda: np.empty(0, np.uint64))
    undo_corrections: bool = False

    def history(self) -> pa.Table:
        """Every answer that is known, the standing ones first. Those have an empty reason."""
        return pa.concat_tables([with_reason(self.votes, ""), self.withdrawn, self.erased])

    def published_workers(self) -> set[str]:
        return _workers(self.votes) | _workers(self.withdrawn)

    def stopped_workers(self) -> set[str]:
        """The pseudonyms of those who were withdrawn or erased as a whole."""
        return _workers(_because(self.withdrawn, WORKER_WITHDRAWN)) | self.erased_workers()

    def erased_workers(self) -> set[str]:
        return _workers(_because(self.erased, WORKER_ERASED))

    def add(self, incoming: pa.Table, notes: Notes, *, place: Callable[[int], str] = lambda row: "") -> None:
        """Store the votes that are new. `place` says where a row came from.

        A known `vote_id` with a new value is a corrected answer, and replaces the stored one. An answer that was
        withdrawn stays so, whichever download it comes back in.
        """
        answers, ids = answer_keys(incoming), vote_ids(incoming)
        is_new = np.ones(len(incoming), bool)

        def leave_out(chosen: Mask, what: str) -> None:
            if len(rows := np.flatnonzero(chosen & is_new)):
                notes.add(what, len(rows), where=place(int(rows[0])))
                is_new[rows] = False

        leave_out(self._is_erased(incoming), "votes left out because they, their worker or their text were erased")
        leave_out(
            isin(answers, answer_keys(self.votes)) | (occurrence_numbers(answers) > 0), "votes that were already stored"
        )
        leave_out(isin(ids, vote_ids(_because(self.withdrawn, WITHDRAWN, WORKER_WITHDRAWN))), _BY_OWNER)
        leave_out(isin(ids, vote_ids(_because(self.withdrawn, REJECTED))), _STALE)
        if self.undo_corrections:
            self.withdrawn = where(self.withdrawn, ~isin(answer_keys(self.withdrawn), answers[is_new]))
        leave_out(isin(answers, answer_keys(self.withdrawn)), _STALE)

        is_first_answer = is_new & ~isin(ids, vote_ids(self.votes))
        self.votes = pa.concat_tables([self.votes, where(incoming, is_new)])
        outdated = occurrence_numbers(vote_ids(self.votes)[::-1])[::-1] > 0
        if outdated.any():
            first = int(np.argmax(is_new & isin(ids, vote_ids(self.votes)[outdated])))
            notes.add("answers replaced by a corrected one (see withdrawn_votes)", outdated.sum(), where=place(first))
            self.move_aside(outdated, REPLACED)
        notes.add(_BY_OWNER, self._stop_late_votes(ids[is_first_answer]))

    def rename(self, named: pa.Table) -> int:
        """Give stored answers the workers of these equal ones, and return how many changed hands."""
        found = first_rows(answer_keys(named), answer_keys(self.votes))
        is_renamed = (found >= 0) & (worker_keys(self.votes) != np.append(worker_keys(named), np.uint64(0))[found])
        self.votes = with_workers(self.votes, named, np.where(is_renamed, found, -1))
        self._stop_late_votes(vote_ids(self.votes)[is_renamed])
        return int(is_renamed.sum())

    def change_ids(self, old: Keys, new: Keys, assignments: Keys) -> None:
        """Know these votes by other ids from now on, with all their answers."""

        def changed(votes: pa.Table) -> pa.Table:
            found = first_rows(old, vote_ids(votes))
            is_changed = found >= 0
            return with_ids(
                votes,
                np.where(is_changed, new[found], vote_ids(votes)),
                np.where(is_changed, assignments[found], assignment_keys(votes)),
            )

        self.votes, self.withdrawn, self.erased = map(changed, (self.votes, self.withdrawn, self.erased))

    def reject(self, rejected: pa.Table) -> int:
        """Withdraw these votes, stored or not, and return how many of them stood."""
        rejected = where(rejected, ~self._is_erased(rejected) & ~by_workers(rejected, self.erased_workers()))
        stood = isin(vote_ids(self.votes), vote_ids(rejected))
        self.move_aside(stood, REJECTED)
        # A rejection must outlast the undoing of a withdrawal.
        held = has_reason(self.withdrawn, WITHDRAWN, WORKER_WITHDRAWN) & isin(
            vote_ids(self.withdrawn), vote_ids(rejected)
        )
        self.change_reason(held, REJECTED)
        answers = answer_keys(rejected)
        unseen = ~isin(answers, answer_keys(self.withdrawn)) & (occurrence_numbers(answers) == 0)
        self.withdrawn = pa.concat_tables([self.withdrawn, with_reason(where(rejected, unseen), REJECTED)])
        return int(np.count_nonzero(stood))

    def restore(self, chosen: Mask) -> int:
        """Let these rows of `withdrawn` stand again, and return their number. Of two under one id, the later does."""
        returning, self.withdrawn = where(self.withdrawn, chosen), where(self.withdrawn, ~chosen)
        self.votes = pa.concat_tables([self.votes, returning.drop_columns("reason")])
        outdated = occurrence_numbers(vote_ids(self.votes)[::-1])[::-1] > 0
        self.move_aside(outdated, REPLACED)
        return len(returning) - int(outdated.sum())

    def move_aside(self, chosen: Mask, reason: str) -> None:
        """Withdraw these rows of `votes`."""
        if chosen.any():
            self.withdrawn = pa.concat_tables([self.withdrawn, with_reason(where(self.votes, chosen), reason)])
            self.votes = where(self.votes, ~chosen)

    def change_reason(self, chosen: Mask, reason: str) -> None:
        """Give these rows of `withdrawn` another reason."""
        if chosen.any():
            others = where(self.withdrawn, ~chosen)
            self.withdrawn = pa.concat_tables([others, with_reason(where(self.withdrawn, chosen), reason)])

    def erase(self, ids: Keys, reason: str = ERASED) -> int:
        """Take every answer under these ids out of what is published, and return how many rows that is."""
        standing, withdrawn = isin(vote_ids(self.votes), ids), isin(vote_ids(self.withdrawn), ids)
        former = withdrawn & has_reason(self.withdrawn, REPLACED)
        self.erased = pa.concat_tables(
            [
                self.erased,
                with_reason(where(self.votes, standing), reason),
                with_reason(where(self.withdrawn, withdrawn & ~former), reason),
                where(self.withdrawn, former),
            ]
        )
        self.votes, self.withdrawn = where(self.votes, ~standing), where(self.withdrawn, ~withdrawn)
        return int(standing.sum() + withdrawn.sum())

    def erase_phrases(self, phrases: Keys) -> int:
        """Erase the votes on these phrases, take no more, and return how many rows left what is published."""
        self.removed_phrases = distinct(np.concatenate([self.removed_phrases, phrases]))
        history = self.history()
        return self.erase(vote_ids(history)[isin(parse_ids(history["phrase_id"]), phrases)])

    def mark_checks(self, checks: Keys, expected: Sequence[int]) -> None:
        """Give the answers to these gold checks their expected class."""

        def marked(votes: pa.Table) -> pa.Table:
            found, is_marked = first_rows(checks, parse_ids(votes["phrase_id"])), to_numpy(votes["gold"].is_valid())
            if not (is_unmarked := (found >= 0) & ~is_marked).any():
                return votes
            gold = np.where(is_unmarked, np.array(expected, np.int16)[found], to_numpy(votes["gold"]))
            return with_column(votes, "gold", to_arrow(gold, valid=is_marked | is_unmarked))

        if len(checks):
            self.votes, self.withdrawn = marked(self.votes), marked(self.withdrawn)

    def _is_erased(self, votes: pa.Table) -> Mask:
        is_erased = isin(vote_ids(votes), vote_ids(self.erased))
        if len(self.removed_phrases):
            is_erased |= isin(parse_ids(votes["phrase_id"]), self.removed_phrases)
        return is_erased

    def _stop_late_votes(self, ids: Keys) -> int:
        """Take out those of these votes whose worker was withdrawn or erased before they came."""
        if not (stopped := self.stopped_workers()):
            return 0
        late = isin(vote_ids(self.votes), ids) & by_workers(self.votes, stopped)
        to_erase = vote_ids(self.votes)[late & by_workers(self.votes, self.erased_workers())]
        self.move_aside(late, WORKER_WITHDRAWN)
        self.erase(to_erase, WORKER_ERASED)
        return int(late.sum())


def _because(votes: pa.Table, *reasons: str) -> pa.Table:
    return where(votes, has_reason(votes, *reasons))


def _workers(votes: pa.Table) -> set[str]:
    return set(filter(None, votes["worker"].unique().to_pylist()))
