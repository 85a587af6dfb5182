"""Bringing a platform's submissions into a treebank's votes: once each, and none that was rejected."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sst_annotate.jobs.records import JobRecords
from sst_annotate.platforms.answers import Status, Submission
from sst_annotate.platforms.sheet import UNKNOWN_HINT
from sst_toolkit import arrays
from sst_toolkit.arrays import Keys, to_arrow, to_numpy
from sst_toolkit.errors import SstError, excerpt, place
from sst_toolkit.formats.vote_tables import read_values
from sst_toolkit.io.files import StrPath
from sst_toolkit.io.tables import Table
from sst_toolkit.progress import Notes
from sst_toolkit.scheme import Scheme
from sst_toolkit.treebank.editing import VoteRecord
from sst_toolkit.trees.phrases import PHRASE_ID, parse_ids, text_keys
from sst_toolkit.votes.hashing import hash_keys, occurrence_numbers
from sst_toolkit.votes.ledger import make_votes


@dataclass(frozen=True)
class SubmissionImport:
    """The import of one results file.

    Attributes:
        known: The sorted keys of all that may be voted on.
        separate: Whether the file comes from another server, whose assignment numbers mean other assignments.
    """

    path: StrPath
    platform: str
    record: VoteRecord
    jobs: JobRecords
    scheme: Scheme
    known: Keys
    notes: Notes
    separate: bool = False
    restore: bool = False

    def run(self, submissions: Sequence[Submission]) -> None:
        if self.platform == "mturk":
            submissions = self._set_apart(submissions)
        submissions = self._newest(submissions)
        standing, rejected, cancelled = ([s for s in submissions if s.status is status] for status in Status)
        votes = self._votes(standing, self.notes)
        refused = self._votes([self._valid_part(submission) for submission in rejected], Notes())
        ledger, where = self.record.ledger, place(self.path)
        if self.restore:
            self.notes.add("rejected votes restored", ledger.restore(to_numpy(votes["vote_id"])), where=where)
        for what, group in {"rejected": rejected, "cancelled": cancelled}.items():
            if group:
                count = sum(len(submission.answers) for submission in group)
                self.notes.add(f"{what} answers left out", count, where=place(self.path, group[0].line))
        if rejected or cancelled:
            stored = np.isin(to_numpy(ledger.votes["assignment"]), self._keys([*rejected, *cancelled]))
            stood = ledger.reject(pa.concat_tables([refused, ledger.votes.filter(to_arrow(stored))]))
            self.notes.add("stored votes withdrawn, as they are now rejected or cancelled", stood, where=where)
        ledger.add(votes, self.notes, where=where)

    def _keys(self, submissions: Sequence[Submission]) -> Keys:
        return text_keys(f"{self.platform} {submission.name}" for submission in submissions)

    def _set_apart(self, submissions: Sequence[Submission]) -> list[Submission]:
        """Keep another server's assignment with the same number from passing for the correction of a stored one."""
        stored, workers = self.record.ledger.votes, self.record.workers
        assignments, rows = np.unique(to_numpy(stored["assignment"]), return_index=True)
        found = arrays.find(assignments, self._keys(submissions))
        owners = stored["worker"].take(to_arrow(rows[found[found >= 0]])).to_pylist()
        result = list(submissions)
        for index, owner in zip(np.flatnonzero(found >= 0), owners, strict=True):
            submission = result[index]
            if owner in workers.names and (pseudonym := workers.pseudonyms([submission.worker])[0]) not in (
                owner,
                None,
            ):
                if not self.separate:
                    cause = f"this assignment is stored as the work of {excerpt(workers.names[owner])}"
                    hint = "If this file is from another server, pass --unnamed new each time you import it."
                    raise SstError(cause, path=self.path, line=submission.line, hint=hint)
                result[index] = submission._replace(name=f"{submission.name} {pseudonym}")
        return result

    def _newest(self, submissions: Sequence[Submission]) -> list[Submission]:
        """Drop what a download that was read before has corrected, so that the order of downloads does not matter."""
        edits, kept = self.jobs.edits, []
        for key, submission in zip(self._keys(submissions).tolist(), submissions, strict=True):
            if (submission.edited or 0) < edits.get(key, 0):
                self.notes.add(
                    "outdated answers left out", len(submission.answers), where=place(self.path, submission.line)
                )
                continue
            if submission.edited:
                edits[key] = submission.edited
            kept.append(submission)
        return kept

    def _valid_part(self, submission: Submission) -> Submission:
        """A rejected submission may be nonsense, which is no reason to refuse the file."""
        answers = [
            answer
            for answer in submission.answers
            if self.scheme.parse_vote(answer.value) is not None
            and PHRASE_ID.fullmatch(answer.phrase_id.strip().lower())
        ]
        return submission._replace(answers=answers)

    def _votes(self, submissions: Sequence[Submission], notes: Notes) -> pa.Table:
        sizes = [len(submission.answers) for submission in submissions]
        owner = np.repeat(np.arange(len(submissions)), np.array(sizes, np.int64))
        answers = [answer for submission in submissions for answer in submission.answers]
        table = Table(self.path, [], [], np.array([s.line for s in submissions], np.int64)[owner].tolist())
        rows, values = read_values(table, [answer.value for answer in answers], self.scheme, notes)
        owner, ids = owner[rows], [answers[row].phrase_id.strip().lower() for row in rows]
        valid = [cell if PHRASE_ID.fullmatch(cell) else "p" + 16 * "0" for cell in ids]
        phrases = parse_ids(valid)
        for stray in np.flatnonzero(arrays.find(self.known, phrases) < 0):
            if submissions[owner[stray]].status is Status.SUBMITTED:
                raise table.error(rows[stray], f"the treebank has no phrase {excerpt(ids[stray])}", UNKNOWN_HINT)
        assignments = self._keys(submissions)[owner]
        # Numbered within a row of the file, so that a row that comes twice gives the same ids.
        repeats = occurrence_numbers(hash_keys(owner, phrases))
        workers = self.record.workers.pseudonyms(submission.worker for submission in submissions)
        seconds = [
            s.seconds / size if s.seconds is not None and size else None
            for s, size in zip(submissions, sizes, strict=True)
        ]
        return make_votes(
            phrases,
            values,
            vote_ids=hash_keys(assignments, phrases, repeats),
            source=self.platform,
            workers=[workers[index] for index in owner.tolist()],
            assignments=assignments,
            seconds=[seconds[index] for index in owner.tolist()],
        )
