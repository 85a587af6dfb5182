"""Label Studio: a file of tasks for each judge, a labelling config, and its JSON, JSON-MIN and CSV exports."""

import json
import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sst_annotate.jobs.plan import Plan
from sst_annotate.jobs.selection import Items
from sst_annotate.platforms.answers import Answer, Status, Submission, duration
from sst_annotate.platforms.output import Written, render
from sst_toolkit.errors import SstError, excerpt
from sst_toolkit.io.files import write_atomically
from sst_toolkit.io.names import name_key
from sst_toolkit.io.tables import Table, parse_json
from sst_toolkit.progress import Progress

COLUMNS = ("annotation_id", "annotator", "lead_time")
MAX_FILE_TASKS = 250_000
MAX_FILE_BYTES = 49_000_000
_CONTROL = "vote"
_FULL_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d.*")
_SAME_MOMENT_SECONDS = 0.5
_EXPORT_HINT = "Export the project again as JSON, and import that file as it is."


def write(plan: Plan, folder: Path, progress: Progress) -> Written:
    written = Written()
    for judge, items in enumerate(plan.rounds(), 1):
        for part, tasks in enumerate(_files(items), 1):
            progress("Writing tasks", written.judgements, max(written.judgements, plan.items.judgements))
            name = f"tasks-judge-{judge}{f'-part-{part}' if part > 1 else ''}.json"
            write_atomically(folder / name, b"[\n" + b",\n".join(tasks) + b"\n]\n")
            written.add(name, tasks=len(tasks), judges=1, judgements=len(tasks))
    write_atomically(folder / "config.xml", render("label_studio.xml", plan))
    write_atomically(folder / "README.md", render("label_studio.md", plan, files=written.files))
    return written


def _files(items: Items) -> Iterator[list[bytes]]:
    """The tasks, in runs that are as long as Label Studio accepts in one file."""
    tasks: list[bytes] = []
    size = 0
    for item in items:
        task = f'{{"data": {{"phrase_id": "{item.phrase_id}", "text": {json.dumps(item.text)}}}}}'.encode()
        if tasks and (len(tasks) == MAX_FILE_TASKS or size + len(task) > MAX_FILE_BYTES):
            yield tasks
            tasks, size = [], 0
        tasks.append(task)
        size += len(task) + 2
    yield tasks


def recognises(table: Table) -> bool:
    return table.find("annotation_id") is not None or all(table.find(name) for name in ("data", "annotations"))


def read(table: Table) -> Iterator[Submission]:
    """A task that nobody has answered gives a submission with a blank answer."""
    if table.find("annotation_id") is not None:
        yield from _read_flat(table)
        return
    for line, data, annotations in zip(table.lines, table.column("data"), table.column("annotations"), strict=True):
        try:
            phrase = str(parse_json(data, table.path, line)["phrase_id"])
            for fields in parse_json(annotations or "[]", table.path, line) or [{}]:
                ours = [entry["value"] for entry in fields.get("result") or [] if _is_vote(entry)]
                yield _submission(fields, phrase, _value(ours), table, line)
        except (AttributeError, KeyError, TypeError):
            cause = "this is not a Label Studio task with a phrase_id and its annotations"
            raise SstError(cause, path=table.path, line=line, hint=_EXPORT_HINT) from None


def _is_vote(entry: Mapping[str, Any]) -> bool:
    return entry.get("from_name", _CONTROL) == _CONTROL or entry.get("type") in ("number", "rating")


def _read_flat(table: Table) -> Iterator[Submission]:
    names = {"annotation_id": "id", "annotator": "completed_by"}
    names |= {name: name for name in ("created_at", "updated_at", "lead_time", "was_cancelled")}
    columns = {field: cells for name, field in names.items() if (cells := table.find(name))}
    phrases, values = table.column("phrase_id", hint=_EXPORT_HINT), table.column(_CONTROL, hint=_EXPORT_HINT)
    for row, line in enumerate(table.lines):
        cell = values[row].strip()
        value = _value(parse_json(cell, table.path, line)) if cell.startswith(("[{", '{"')) else cell
        yield _submission({field: cells[row] for field, cells in columns.items()}, phrases[row], value, table, line)


def _value(result: Any) -> str:
    """The vote in such as `[{"number": 17}]` or `{"choices": ["glad"]}`. Several at once give no valid vote."""
    votes: list[object] = []
    for entry in result if isinstance(result, list) else [result]:
        found = (
            [entry[key] for key in ("number", "rating", "choices") if key in entry] if isinstance(entry, dict) else []
        )
        for vote in found or [entry]:
            votes += vote if isinstance(vote, list) else [vote]
    return " and ".join(str(vote) for vote in votes if vote is not None)


def _submission(fields: Mapping[str, Any], phrase: str, value: str, table: Table, line: int) -> Submission:
    cells = {name: "" if cell is None else str(cell).strip() for name, cell in fields.items() if name != "result"}
    number = cells.get("id", "").removesuffix(".0")
    if value and not number:
        raise SstError("this annotation has no id", path=table.path, line=line, hint=_EXPORT_HINT)
    created, updated = (_moment(cells.get(name, ""), table, line) for name in ("created_at", "updated_at"))
    cancelled = name_key(cells.get("was_cancelled", "")) in ("true", "1", "yes")
    return Submission(
        line,
        # Every installation numbers its annotations from 1, so the number alone is not enough.
        f"{number!a} {int(created)} {phrase.strip().lower()!a}",
        _worker(fields.get("completed_by")),
        Status.CANCELLED if cancelled else Status.SUBMITTED,
        duration(cells.get("lead_time", "")),
        [Answer(phrase, value)],
        updated if updated - created > _SAME_MOMENT_SECONDS else None,
    )


def _moment(cell: str, table: Table, line: int) -> float:
    try:
        if cell and not _FULL_TIME.fullmatch(cell):
            raise ValueError
        moment = datetime.fromisoformat(cell or "1970-01-01")
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (OverflowError, ValueError):
        cause = f"{excerpt(cell)} is not a time as Label Studio writes it, by which annotations are told apart"
        raise SstError(cause, path=table.path, line=line, hint=_EXPORT_HINT) from None


def _worker(account: object) -> str:
    if isinstance(account, dict):
        account = account.get("id", account.get("email"))
    # JSON can spell half of a surrogate pair, which cannot be stored.
    name = "" if account is None else str(account).encode(errors="replace").decode().strip().removesuffix(".0")
    return f"Label Studio user {name}" if name.isdecimal() else name
