"""The MTurk layout, which Turkle runs: a batch with a row for each task, and an HTML template."""

import html
import math
import re
from collections.abc import Iterator
from pathlib import Path

from sst_annotate.jobs.plan import Plan
from sst_annotate.jobs.selection import Items
from sst_annotate.platforms.answers import Answer, Status, Submission, duration
from sst_annotate.platforms.output import Written, escape_markup, render
from sst_toolkit.errors import SstError, excerpt
from sst_toolkit.io.delimited import csv_bytes
from sst_toolkit.io.files import atomic_file, write_atomically
from sst_toolkit.io.names import name_key
from sst_toolkit.io.tables import Table, parse_json
from sst_toolkit.progress import Progress

COLUMNS = ("AssignmentId", "WorkerId", "HITId", "AssignmentStatus", "Input.id_1", "Answer.vote_1")
_ID_COLUMN = re.compile(r"input\.id(\d{1,4})")
_STATUSES = {
    **dict.fromkeys(["", "submitted", "approved"], Status.SUBMITTED),
    "rejected": Status.REJECTED,
    **dict.fromkeys(["cancelled", "canceled", "returned", "abandoned", "expired"], Status.CANCELLED),
}
_TASKS_AT_ONCE = 1_000
_RESULTS_HINT = "Import the results file that the platform gives for a batch that `sst job export` wrote."


def write(plan: Plan, folder: Path, progress: Progress) -> Written:
    """A platform sets the number of judges for a whole batch, so each such number gets a file of its own."""
    written = Written()
    slots = range(1, plan.task_size + 1)
    for judges, items in plan.groups():
        name = f"batch-{judges}-more.csv" if written.files else "batch.csv"
        with atomic_file(folder / name) as stream:
            stream.write(csv_bytes([[f"{field}_{slot}" for slot in slots for field in ("id", "phrase")]]))
            for number, part in enumerate(items.batches(plan.task_size * _TASKS_AT_ONCE)):
                progress(f"Writing {name}", number * plan.task_size * _TASKS_AT_ONCE, len(items))
                stream.write(csv_bytes(_task_rows(part, plan.task_size)))
        written.add(name, tasks=math.ceil(len(items) / plan.task_size), judges=judges, judgements=len(items) * judges)
    template = render("mturk.html", plan, slots=slots)
    write_atomically(folder / "template.html", template)
    write_atomically(folder / "README.md", render("mturk.md", plan, files=written.files, size=len(template)))
    return written


def _task_rows(items: Items, size: int) -> Iterator[list[str]]:
    cells = [cell for item in items for cell in (item.phrase_id, escape_markup(item.text))]
    cells += [""] * (-len(cells) % (2 * size))
    return (cells[start : start + 2 * size] for start in range(0, len(cells), 2 * size))


def recognises(table: Table) -> bool:
    return table.find("AssignmentId") is not None and any(_key(title).startswith("input.") for title in table.header)


def read(table: Table) -> Iterator[Submission]:
    """Answers are matched to phrases by the number in their names, as the columns come sorted as text: 1, 10, 2."""
    columns = {_key(title): cells for title, cells in zip(table.header, table.cells, strict=True)}
    ids = {int(match[1]): cells for title, cells in columns.items() if (match := _ID_COLUMN.fullmatch(title))}
    if not ids:
        raise SstError("there is no column 'Input.id_1'", path=table.path, hint=_RESULTS_HINT)
    blank = [""] * len(table)
    packed = columns.get("answer.taskanswers", blank)
    if len(table) and packed is blank and not any(title.startswith("answer.vote") for title in columns):
        raise SstError("there is no column 'Answer.vote_1'", path=table.path, hint=_RESULTS_HINT)
    slots = [(slot, ids[slot], columns.get(f"answer.vote{slot}", blank)) for slot in sorted(ids)]
    names, workers, statuses, times, logins, reasons = (
        columns.get(title, blank)
        for title in ("assignmentid", "workerid", "assignmentstatus", "worktimeinseconds", "turkle.username", "reject")
    )
    for row, line in enumerate(table.lines):
        if not (name := names[row].strip().upper().removesuffix(".0")):
            raise table.error(row, "this row has no AssignmentId", _RESULTS_HINT)
        if (status := _STATUSES.get(statuses[row].strip().casefold())) is None:
            cause = f"there is no status {excerpt(statuses[row])}"
            raise table.error(row, cause, "It is Submitted, Approved or Rejected.")
        fields = _unpack(packed[row], table, row)
        answers = [
            Answer(phrases[row], fields.get(f"vote_{slot}") or html.unescape(values[row]))
            for slot, phrases, values in slots
            if phrases[row].strip()
        ]
        # A reason in the Reject column is how a requester rejects an assignment in this very file.
        status = Status.REJECTED if reasons[row].strip() else status
        # Every Turkle numbers its assignments from 1, so the task is part of the name.
        name += " " + slots[0][1][row].strip().lower()
        yield Submission(line, name, logins[row].strip() or workers[row], status, duration(times[row]), answers)


def _key(title: str) -> str:
    return re.sub(r"[_-]", "", name_key(title))


def _unpack(cell: str, table: Table, row: int) -> dict[str, str]:
    """The answers in an `Answer.taskAnswers` cell, where a radio group is `{"a": false, "b": true}`."""
    if not cell.strip():
        return {}
    match parse_json(cell, table.path, table.lines[row]):
        case [dict() as fields] | (dict() as fields):
            return {
                name: "|".join(filter(value.get, value)) if isinstance(value, dict) else str(value)
                for name, value in fields.items()
                if value is not None
            }
    raise table.error(row, "Answer.taskAnswers is not a list of one object", _RESULTS_HINT)
