"""`sst evaluate`"""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from sst_cli.console import JsonFlag, out, progress_bar, report, say, table, warn

_MATRICES = {"root": "Sentences", "all": "All nodes", "texts": "Whole texts"}


def evaluate(
    data: Annotated[Path, typer.Option(help="The treebank.")],
    model: Annotated[str, typer.Argument(help="A model folder, sst-encoder or sst-rntn.")] = "sst-rntn",
    split: Annotated[str, typer.Option(help="train, validation or test.")] = "test",
    as_json: JsonFlag = False,
) -> None:
    """Score a model on a split of a treebank."""
    import sst_models

    with progress_bar() as progress:
        scores = sst_models.evaluate(model, data, split=split, progress=progress)
    report(scores, as_json, _show)


def _show(scores: Mapping[str, Any]) -> None:
    counts = scores.get("counts", {})
    figures = {name: value for name, value in scores.items() if isinstance(value, int | float)}
    header = ["Score", scores["split"], "Items"][: 3 if counts else 2]
    rows = [
        (name, value, counts.get(name, counts.get("texts") if name in ("accuracy", "kl") else ""))
        for name, value in figures.items()
    ]
    out.print(table(None, header, [row[: len(header)] for row in rows]))
    if "recall" in scores:
        items = _MATRICES[scores["scope"].removeprefix("binary_")].lower()
        recalls = {f"any {side}": value for side, value in scores.get("binary_recall", {}).items()}
        recalls = scores["recall"] | (recalls if len(scores["recall"]) > 2 else {})
        out.print(table(None, [f"Class of {items}", "Recall"], recalls.items()))
    shown = []
    for scope, matrix in scores.get("confusion", {}).items():
        # Where only roots are labelled, the matrices are all the same.
        if any(map(any, matrix)) and matrix not in shown:
            shown.append(matrix)
            named_rows = [(name, *row) for name, row in zip(scores["classes"], matrix, strict=True)]
            out.print(table(_MATRICES[scope], ["Gold \\ predicted", *scores["classes"]], named_rows))
    if "binary_rule" in scores:
        say(f"Binary: {scores['binary_rule']}.", style="dim")
    for warning in scores.get("warnings", []):
        warn(f"Warning: {warning}")
