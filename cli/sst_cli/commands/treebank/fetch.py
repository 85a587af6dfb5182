"""`sst fetch`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from sst_cli.console import JsonFlag, progress_bar, report, say


class Dataset(StrEnum):
    SST = "sst"


def fetch(
    dataset: Annotated[Dataset, typer.Argument(case_sensitive=False, help="The Stanford Sentiment Treebank's trees.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to put the files in.")],
    url: Annotated[str | None, typer.Option(help="A mirror of the archive.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Download a public treebank and verify it."""
    from sst_toolkit.formats.fetch import SST_URL, fetch_sst

    with progress_bar() as progress:
        files = fetch_sst(output, url=url or SST_URL, progress=progress)
    message = (
        f"Verified {', '.join(map(str, files))}.\nPlease cite Socher et al. 2013, whose crowd workers labelled them."
    )
    report({"dataset": dataset, "files": list(map(str, files))}, as_json, lambda _: say(message))
