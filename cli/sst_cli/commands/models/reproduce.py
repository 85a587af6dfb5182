"""`sst reproduce`"""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from sst_cli.console import JsonFlag, out, progress_bar, report, say, table


def reproduce(
    corpora: Annotated[Path, typer.Argument(help="The folder that holds sst/, mr/, mpqa/ and reactions/.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The results' folder. Finished runs are kept.")],
    only: Annotated[
        list[str] | None, typer.Option(help="Run just a corpus, a model or a row, such as sst/rntn; repeatable.")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, max=100, help="Run seeds 1 up to this, where rows are repeated.")] = 3,
    as_json: JsonFlag = False,
) -> None:
    """Rebuild the tables of the 2011 and 2013 papers."""
    import sst_models

    with progress_bar() as progress:
        result = sst_models.reproduce(corpora, output, only=only or (), seeds=range(1, seeds + 1), progress=progress)
    report(result, as_json, _show)


def _show(result: Mapping[str, Any]) -> None:
    from sst_models.reproduction.tables import LEGEND

    for part in result["tables"]:
        out.print(table(part["title"], part["header"], part["rows"]))
        say(part["note"] + "\n", style="dim")
    say(LEGEND)
    say(f"Wrote {result['results']}")
