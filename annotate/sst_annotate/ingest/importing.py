"""Bringing votes into a treebank, from results files and from the built-in page."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from sst_annotate.aggregation.relabel import estimate
from sst_annotate.ingest.submissions import SubmissionImport
from sst_annotate.ingest.unnamed import unnamed_votes, withdraw_renamed
from sst_annotate.jobs.export import STAMP_NAME
from sst_annotate.jobs.page_store import pending_votes, withdraw_undone
from sst_annotate.jobs.records import JobRecords, read_stamped
from sst_annotate.jobs.selection import Selection
from sst_annotate.platforms import label_studio, mturk, sheet
from sst_annotate.platforms.answers import Submission
from sst_toolkit import arrays
from sst_toolkit.arrays import Keys, to_arrow, to_numpy
from sst_toolkit.errors import SstError, place
from sst_toolkit.formats.vote_tables import VOTE_COLUMNS, add_votes
from sst_toolkit.io.files import StrPath, as_paths
from sst_toolkit.io.tables import Table, iter_tables
from sst_toolkit.progress import Notes, Progress, silent
from sst_toolkit.treebank.editing import Edit, edit_treebank
from sst_toolkit.treebank.reader import Treebank
from sst_toolkit.trees.phrases import distinct, parse_ids, text_keys
from sst_toolkit.votes.hashing import hash_keys, occurrence_numbers
from sst_toolkit.votes.identity import Unnamed
from sst_toolkit.votes.ledger import answer_keys

_COLUMNS = (*VOTE_COLUMNS, *mturk.COLUMNS, *label_studio.COLUMNS)
# Few enough for a batch's cells to stay in the processor's cache.
_BATCH_ROWS = 500
_PLATFORMS = {"mturk": mturk, "label-studio": label_studio}


def import_votes(
    bank: StrPath,
    files: StrPath | Sequence[StrPath],
    *,
    worker: str | None = None,
    unnamed: str = "ask",
    restore: bool = False,
    encoding: str = "utf-8",
    progress: Progress = silent,
) -> dict[str, Any]:
    """Add the votes in results files of any platform, relabel, and return the counts. One bad row stops it all.

    Args:
        files: Results files, or the folders of spreadsheet jobs that were filled in where they lie.
        worker: Who gave the answers that name nobody, and all answers from Label Studio.
        unnamed: What to do with votes that may or may not be stored already: `ask`, `new` or `revised`.
        restore: Let answers that were rejected or replaced count again, if these files have them as standing.
    """
    if unnamed not in set(Unnamed):
        raise SstError(f"there is no choice {unnamed!r} for unnamed votes", hint=f"Choose from {', '.join(Unnamed)}.")
    worker, choice = (worker or "").strip(), Unnamed(unnamed)
    paths = [_results_file(path) for path in as_paths(files)]
    with _changing(bank, progress) as change:
        scheme, known = change.edit.bank.scheme, _known_keys(change.edit.bank, change.jobs)
        change.edit.ledger.undo_corrections = restore
        for path in paths:
            tables = _with_progress(
                iter_tables(path, expect=_COLUMNS, encoding=encoding, notes=change.notes, rows=_BATCH_ROWS), progress
            )
            first = next(tables)
            layout = next((name for name, platform in _PLATFORMS.items() if platform.recognises(first)), "csv")
            if not first.header:
                change.notes.add("files with no rows", where=place(path))
            elif layout == "csv":
                filled = sheet.read(chain([first], tables), scheme, known, change.notes)
                _add_sheet(filled, change, worker, choice, path)
            else:
                submissions = [row for table in chain([first], tables) for row in _PLATFORMS[layout].read(table)]
                options = {"separate": choice == Unnamed.NEW, "restore": restore}
                run = SubmissionImport(path, layout, change.edit, change.jobs, scheme, known, change.notes, **options)
                run.run(_named(submissions, worker, layout, path) if worker else submissions)
            change.result["files"].append({"path": str(path), "layout": layout})
    return change.result


def collect_votes(bank: StrPath, *, progress: Progress = silent) -> dict[str, Any]:
    """Add the votes given on the built-in page and relabel, as `import_votes` does. The server may be running."""
    with _changing(bank, progress) as change:
        change.edit.ledger.add(pending_votes(change.edit.bank.path, change.edit.workers), change.notes)
        change.notes.add("votes that their judges took back", withdraw_undone(bank, change.edit.ledger))
    return change.result


@dataclass
class _Change:
    edit: Edit
    jobs: JobRecords
    notes: Notes = field(default_factory=Notes)
    result: dict[str, Any] = field(default_factory=lambda: {"files": []})


@contextmanager
def _changing(bank: StrPath, progress: Progress) -> Iterator[_Change]:
    """Hold the treebank while votes are added. Then store them, and fill in the result."""
    with edit_treebank(bank) as edit:
        change, ledger = _Change(edit, JobRecords(bank)), edit.ledger
        before, withdrawn_before = answer_keys(ledger.votes), len(ledger.withdrawn)
        yield change
        after = answer_keys(ledger.votes)
        added = ~arrays.isin(after, before)
        withdrawn = int(np.count_nonzero(~arrays.isin(before, after)))
        # As with the register of workers, a record too many is harmless after a crash, and one too few is not.
        change.jobs.save()
        stored = edit.bank
        if added.any() or withdrawn or len(ledger.withdrawn) != withdrawn_before:
            ledger.votes, ledger.withdrawn = (
                _mark_checks(rows, change.jobs) for rows in (ledger.votes, ledger.withdrawn)
            )
            _note_second_votes(ledger.votes, added, change.notes)
            stored = edit.commit(aggregator=estimate, progress=progress)
        change.result |= {
            "added": int(added.sum()),
            "gold_answers": int((added & to_numpy(ledger.votes["gold"].is_valid())).sum()),
            "withdrawn": withdrawn,
            "votes": len(ledger.votes),
            "unlabelled_phrases": _count_unlabelled(stored, "phrases"),
            "unlabelled_documents": _count_unlabelled(stored, "documents"),
            "unit": Selection().unit_in(stored),
            "notes": change.notes.to_json(),
        }


def _count_unlabelled(bank: Treebank, config: str) -> int:
    shards = bank.shards(config, columns=["phrase_id", "label"])
    keys = [parse_ids(rows["phrase_id"])[to_numpy(rows["label"]) < 0] for rows in shards]
    return len(distinct(np.concatenate(keys))) if keys else 0


def _results_file(path: Path) -> Path:
    if not (path / STAMP_NAME).is_file():
        return path
    if read_stamped(path / STAMP_NAME).get("platform") != "csv":
        raise SstError(
            "this folder holds a job's tasks, not its results", path=path, hint="Import the platform's export."
        )
    return path / sheet.FILE_NAME


def _with_progress(tables: Iterator[Table], progress: Progress) -> Iterator[Table]:
    done = 0
    for table in tables:
        yield table
        done += len(table)
        progress(f"Reading {Path(table.path).name}", done, None)


def _known_keys(bank: Treebank, jobs: JobRecords) -> Keys:
    shards = chain.from_iterable(bank.shards(config, columns=["phrase_id"]) for config in ("phrases", "documents"))
    return np.sort(np.concatenate([jobs.check_keys(), *(parse_ids(shard["phrase_id"]) for shard in shards)]))


def _named(submissions: list[Submission], worker: str, layout: str, path: Path) -> list[Submission]:
    if layout == "mturk":
        return [row if row.worker.strip() else row._replace(worker=worker) for row in submissions]
    if len({row.worker for row in submissions} - {""}) > 1:
        raise SstError("these answers come from several accounts", path=path, hint="Import the file without --worker.")
    return [row._replace(worker=worker) for row in submissions]


def _add_sheet(filled: sheet.Sheet, change: _Change, worker: str, choice: Unnamed, path: Path) -> None:
    if worker:
        filled = filled._replace(workers=[name or worker for name in filled.workers])
    edit, notes = change.edit, change.notes
    named = np.array(list(map(bool, filled.workers)), bool)
    if named.any():
        names = list(filter(None, filled.workers))
        stored = np.sort(_judged(edit.ledger.votes))
        fresh = named.copy()
        if edit.ledger.votes["worker"].null_count:
            judged = hash_keys(text_keys(name or "" for name in edit.workers.pseudonyms(names)), filled.phrases[named])
            fresh[named] = arrays.find(stored, judged) < 0
        renamed = withdraw_renamed(filled, fresh, edit.ledger, change.jobs, choice, path)
        notes.add("unnamed votes replaced by the same ones with names", renamed, where=place(path))
        add_votes(filled.phrases[named], filled.values[named], names, edit, notes, path, choice)
    if not named.all():
        edit.ledger.add(unnamed_votes(filled, ~named, edit.ledger, change.jobs, choice, path), notes, where=place(path))


def _judged(votes: pa.Table) -> Keys:
    """A key for each vote's worker and phrase."""
    workers = arrays.whole(votes["worker"]).dictionary_encode(null_encoding="encode")
    keys = text_keys(name or "" for name in workers.dictionary.to_pylist())
    return hash_keys(keys[to_numpy(workers.indices)], parse_ids(votes["phrase_id"]))


def _mark_checks(votes: pa.Table, jobs: JobRecords) -> pa.Table:
    if not jobs.checks:
        return votes
    order = np.argsort(jobs.check_keys())
    found = arrays.find(jobs.check_keys()[order], parse_ids(votes["phrase_id"]))
    expected = np.where(
        found >= 0, np.array(list(jobs.checks.values()), np.int16)[order[found]], to_numpy(votes["gold"])
    )
    gold = to_arrow(expected, valid=(found >= 0) | to_numpy(votes["gold"].is_valid()))
    return votes.set_column(votes.column_names.index("gold"), "gold", gold)


def _note_second_votes(votes: pa.Table, added: arrays.Mask, notes: Notes) -> None:
    """Report a worker who answers one phrase in two assignments. Both votes were paid for, and both are kept."""
    judged = _judged(votes)
    is_second = (occurrence_numbers(judged) > 0) & (
        occurrence_numbers(hash_keys(judged, to_numpy(votes["assignment"]))) == 0
    )
    rows = np.flatnonzero(is_second & added & to_numpy(votes["worker"].is_valid()) & to_numpy(votes["gold"].is_null()))
    if len(rows):
        where = f"{votes['worker'][rows[0]]} on {votes['phrase_id'][rows[0]]}"
        notes.add(
            "votes by a worker who judged that phrase in another assignment too, all counted", len(rows), where=where
        )
