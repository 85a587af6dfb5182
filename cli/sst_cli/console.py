"""What all commands print with: results on stdout, progress and remarks on stderr."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from sst_cli.progress_display import live_bar, step_log

if TYPE_CHECKING:
    from sst_toolkit.progress import Progress

# Markup is off because most of what is printed is users' text. Style with `style=` or `rich.text.Text`.
out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)

JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result as one JSON document.")]
EncodingOption = Annotated[str, typer.Option(help="The encoding of text files, such as cp1252 or utf-16.")]
ExecutorOption = Annotated[
    str, typer.Option(metavar="local|ray", help="Work on this machine's cores, or on a running Ray cluster.")
]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: object) -> str:
    """Text in which nothing can be a terminal's control code."""
    return _CONTROL.sub("\ufffd", str(text))


def say(text: object, *, style: str | None = None) -> None:
    """Print a line of a result, unbroken, so that paths and commands can be copied."""
    out.print(printable(text), style=style, soft_wrap=True)


def warn(text: object, *, style: str = "yellow") -> None:
    err.print(printable(text), style=style, soft_wrap=True)


def report(result: Mapping[str, Any], as_json: bool, show: Callable[[Any], None]) -> None:
    """Print a command's result as JSON, or for people by calling `show` with it."""
    if as_json:
        sys.stdout.write(json.dumps(result, indent=2, allow_nan=False) + "\n")
    else:
        show(result)


def table(title: str | None, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """A table in the house style. Whole numbers get separators; numbers and percentages align to the right."""
    cells = [[_cell(value) for value in row] for row in rows]
    result = Table(title=title and printable(title), title_justify="left", title_style="bold", box=box.SIMPLE_HEAD)
    result.min_width = len(title or "")
    for index, name in enumerate(header):
        numeric = all(re.fullmatch(r"[-+–\d.,% ±]*", row[index]) for row in cells)
        result.add_column(Text(printable(name)), justify="right" if numeric else "left", overflow="fold")
    for row in cells:
        result.add_row(*map(Text, row))
    return result


def _cell(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "–" if value is None else printable(value)
    return f"{value:,}" if isinstance(value, int) else f"{value:.3f}"


def show_notes(notes: Iterable[Mapping[str, Any]]) -> None:
    """Print what `Notes.to_json` gives."""
    for note in notes:
        first = f" (first: {note['first']})" if note["first"] else ""
        say(f"{note['what'][:1].upper()}{note['what'][1:]}: {note['count']:,}{first}", style="yellow")


def progress_bar() -> AbstractContextManager["Progress"]:
    """Show the work's steps on stderr: a live bar in a terminal, and a line for each step in a log."""
    return live_bar(err, printable) if err.is_terminal else step_log(partial(warn, style="dim"))
