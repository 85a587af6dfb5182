"""Showing what was read from the sources, before anything is stored."""

import textwrap
from collections import defaultdict
from collections.abc import Callable, Sequence
from os.path import commonpath
from pathlib import Path
from typing import TYPE_CHECKING

from sst_cli.console import out, say, table, warn

if TYPE_CHECKING:
    from sst_toolkit.building.summary import ReadingSummary, SourceSummary

_MAX_SOURCE_LINES = 12
_EXAMPLE_CHARS = 200


def announcer(as_json: bool) -> Callable[["ReadingSummary"], None]:
    """The `on_read` of a build. Beside JSON, which has the whole summary, only warnings are printed."""
    return show_warnings if as_json else show_summary


def show_summary(summary: "ReadingSummary") -> None:
    for line in _source_lines(summary["sources"]):
        say(line)
    width = 3 if any(entry["votes"] for entry in summary["classes"]) else 2
    rows = [[entry["name"], entry["count"], entry["votes"]][:width] for entry in summary["classes"]]
    if summary["unlabelled"]:
        rows.append(["(no label)", summary["unlabelled"], None][:width])
    out.print(table(None, ["class", "texts", "votes"][:width], rows))
    for example in summary["examples"]:
        say(_short(f"{example['label'] or '(no label)'}: {example['text']}"))
        say("  " + _short(example["tree"] or " ".join(example["tokens"])), style="dim")
    out.line()
    show_warnings(summary)


def show_warnings(summary: "ReadingSummary") -> None:
    for warning in summary["warnings"]:
        warn(f"Warning: {warning}")


def _short(text: str) -> str:
    text = textwrap.shorten(text, len(text) + 10)
    return text if len(text) <= _EXAMPLE_CHARS else text[: _EXAMPLE_CHARS - 1] + "…"


def _source_lines(sources: Sequence["SourceSummary"]) -> list[str]:
    """A line for each source or, where there are many, for those that were read alike."""
    groups = defaultdict(list)
    for source in sources:
        alike = (source["format"], source["split"], tuple(source["columns"].items()))
        groups[alike if len(sources) > _MAX_SOURCE_LINES else source["path"]].append(source)
    lines = []
    for group in groups.values():
        first, name = group[0], group[0]["path"]
        if len(group) > 1:
            name = f"{len(group):,} files in {commonpath([Path(source['path']).absolute() for source in group])}"
        totals = {"text": sum(source["texts"] for source in group), "tree": sum(source["trees"] for source in group)}
        amount = " and ".join(f"{count:,} {unit}{'s' * (count != 1)}" for unit, count in totals.items() if count)
        details = [f"split: {first['split']}"] if first["split"] else []
        details += [f"{role}: {column}" for role, column in first["columns"].items()]
        lines.append("; ".join([f"Read {name} as {first['format']}: {amount or 'nothing'}", *details]))
    return lines
