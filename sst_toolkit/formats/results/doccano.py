"""doccano's exports of a classification project: a file for each annotator, or the older one with `annotations`."""

from collections.abc import Iterator
from pathlib import Path

from sst_toolkit.errors import SstError
from sst_toolkit.formats.results.submissions import Answer, Fields, Layout, Status, Submission, json_text, single_answer
from sst_toolkit.io.tables import Table, parse_json
from sst_toolkit.trees.phrases import phrase_id

_HINT = "Export the project again as JSONL, and give that file as it is."


def _recognises(table: Table) -> bool:
    if table.find("text") is None:
        return False
    if annotations := table.find("annotations"):
        return any('"user"' in cell and '"label"' in cell for cell in annotations)
    return {"id", "label", "Comments"} <= set(table.header)


def _read(table: Table, fields: Fields, roles: dict[str, str]) -> Iterator[Submission]:
    annotations = table.find("annotations")
    roles |= {"text": fields.text or "text", "votes": "annotations" if annotations else fields.vote or "label"}
    texts, cells = table.column(roles["text"]), table.column(roles["votes"])
    numbers = table.find("id") or [""] * len(table)
    for line, number, text, cell in zip(table.lines, numbers, texts, cells, strict=True):
        # An annotator's file is named after their account, and says nothing else of them.
        answers = _by_user(cell, table, line) if annotations else {Path(table.path).stem: _labels(cell, table, line)}
        for worker, labels in answers.items():
            answer = Answer("", single_answer(labels, table, line), text)
            yield Submission(line, f"{number!a} {phrase_id(text)}", worker, Status.SUBMITTED, None, [answer])


def _labels(cell: str, table: Table, line: int) -> list[str]:
    if not cell.startswith("["):
        return [label for label in cell.split("#") if label]
    labels = parse_json(cell, table.path, line)
    if any(isinstance(label, list | dict) for label in labels):
        cause = "these labels mark stretches of the text, and a vote is on a whole text"
        raise SstError(cause, path=table.path, line=line, hint="To take the texts alone, pass --format table.")
    return [json_text(label) for label in labels]


def _by_user(cell: str, table: Table, line: int) -> dict[str, list[str]]:
    labels: dict[str, list[str]] = {}
    try:
        for annotation in parse_json(cell or "[]", table.path, line):
            labels.setdefault(f"doccano user {json_text(annotation['user'])}", []).append(
                json_text(annotation["label"])
            )
    except (KeyError, TypeError):
        raise SstError("these annotations lack a user or a label", path=table.path, line=line, hint=_HINT) from None
    return labels or {"": []}


LAYOUT = Layout((), _recognises, _read, shares_accounts=True, numbers_tasks=True)
