"""Label Studio: a file of tasks for each judge, and a labelling config."""

import json
from collections.abc import Iterator
from pathlib import Path

from sst_annotate.platforms.platform import Job, Part, TaskFile, render
from sst_toolkit.io.files import write_atomically
from sst_toolkit.progress import Progress
from sst_toolkit.trees.phrases import format_ids
from sst_toolkit.votes.tickets import format_tickets

ASSIGNS_JUDGES = False
MAX_JUDGEMENTS = None

MAX_FILE_TASKS = 250_000
MAX_FILE_BYTES = 49_000_000
_TASKS_AT_ONCE = 50_000


def write(job: Job, folder: Path, progress: Progress) -> list[TaskFile]:
    files: list[TaskFile] = []
    for block, part in enumerate(job.parts):
        for number, tasks in enumerate(_within_limits(_tasks(job, block, part)), 1):
            progress("Writing tasks", sum(file["tasks"] for file in files), job.judgements)
            name = f"tasks-judge-{block + 1}{f'-part-{number}' if number > 1 else ''}.json"
            write_atomically(folder / name, b"[\n" + b",\n".join(tasks) + b"\n]\n")
            files.append(TaskFile(name=name, tasks=len(tasks), judges=1))
    write_atomically(folder / "config.xml", render("label_studio.xml", job))
    write_atomically(folder / "README.md", render("label_studio.md", job, files=files))
    return files


def _tasks(job: Job, block: int, part: Part) -> Iterator[bytes]:
    for keys, texts in part.batches(_TASKS_AT_ONCE):
        ids, tickets = format_ids(keys).to_pylist(), format_tickets(job.id, block, keys).to_pylist()
        for phrase, text, ticket in zip(ids, texts.to_pylist(), tickets, strict=True):
            yield f'{{"data": {{"phrase_id": "{phrase}", "text": {json.dumps(text)}, "ticket": "{ticket}"}}}}'.encode()


def _within_limits(all_tasks: Iterator[bytes]) -> Iterator[list[bytes]]:
    """The tasks, in runs that are as long as Label Studio accepts in one file."""
    tasks: list[bytes] = []
    size = 0
    for task in all_tasks:
        if tasks and (len(tasks) == MAX_FILE_TASKS or size + len(task) > MAX_FILE_BYTES):
            yield tasks
            tasks, size = [], 0
        tasks.append(task)
        size += len(task) + 2
    yield tasks
