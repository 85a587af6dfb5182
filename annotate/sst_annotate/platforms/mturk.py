"""The MTurk layout, which Turkle runs: a batch with a row for each task, and an HTML template."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sst_annotate.platforms.platform import Job, Questions, TaskFile, escape_markup, render
from sst_toolkit.io.delimited import csv_bytes
from sst_toolkit.io.files import atomic_file, write_atomically
from sst_toolkit.progress import Progress
from sst_toolkit.trees.phrases import format_ids
from sst_toolkit.votes.tickets import format_tickets

ASSIGNS_JUDGES = True
MAX_JUDGEMENTS = None

_TASKS_AT_ONCE = 1_000


def write(job: Job, folder: Path, progress: Progress) -> list[TaskFile]:
    """A platform sets the number of judges for a whole batch, so each such number gets a file of its own."""
    files: list[TaskFile] = []
    slots = range(1, job.task_size + 1)
    header = [*(f"{field}_{slot}" for slot in slots for field in ("id", "phrase")), "ticket"]
    for block, part in enumerate(job.parts):
        name = f"batch-{part.judges}-more.csv" if files else "batch.csv"
        with atomic_file(folder / name) as stream:
            stream.write(csv_bytes([header]))
            for number, questions in enumerate(part.batches(job.task_size * _TASKS_AT_ONCE)):
                progress(f"Writing {name}", number * job.task_size * _TASKS_AT_ONCE, part.size)
                stream.write(csv_bytes(_task_rows(questions, job, block)))
        files.append(TaskFile(name=name, tasks=math.ceil(part.size / job.task_size), judges=part.judges))
    template = render("mturk.html", job, slots=slots)
    write_atomically(folder / "template.html", template)
    write_atomically(folder / "README.md", render("mturk.md", job, files=files, size=len(template)))
    return files


def _task_rows(questions: Questions, job: Job, block: int) -> Iterator[list[str]]:
    items = zip(format_ids(questions.keys).to_pylist(), map(escape_markup, questions.texts.to_pylist()), strict=True)
    cells, width = [cell for item in items for cell in item], 2 * job.task_size
    cells += [""] * (-len(cells) % width)
    task_sums = np.add.reduceat(questions.keys, np.arange(0, len(questions.keys), job.task_size))
    for task, ticket in enumerate(format_tickets(job.id, block, task_sums).to_pylist()):
        yield [*cells[task * width : (task + 1) * width], ticket]
