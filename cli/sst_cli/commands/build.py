"""`sst build-treebank`."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sst_cli.console import EncodingOption, JsonFlag, out, progress_bar, report, say, show_notes, table

if TYPE_CHECKING:
    from sst_toolkit.building.parsing import Parser
    from sst_toolkit.trees.corpus import Corpus

_TEXT = "Text and tables"


def build(
    sources: Annotated[
        list[Path], typer.Argument(help="Files or folders of trees, text or tables, or SST's release folder.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The treebank folder to write.")],
    votes: Annotated[
        list[Path] | None, typer.Option(help="A table of votes or counts, or SST's raw scores. May be repeated.")
    ] = None,
    scheme: Annotated[
        str | None, typer.Option(help="sst, ep, a list such as angry,calm,glad, or a YAML or JSON file.")
    ] = None,
    split: Annotated[str | None, typer.Option(help="Train/validation/test percentages, such as 80/10/10.")] = None,
    folds: Annotated[int | None, typer.Option(help="Also deal the texts into this many folds.")] = None,
    seed: Annotated[int, typer.Option(help="Decides the splits and folds.")] = 0,
    encoding: EncodingOption = "utf-8",
    allow_missing: Annotated[
        bool, typer.Option("--allow-missing", help="Go on when a phrase or id is on only one side of a join.")
    ] = False,
    tokenized: Annotated[
        bool, typer.Option("--tokenized", help="One sentence a line, split on spaces.", rich_help_panel=_TEXT)
    ] = False,
    text_column: Annotated[str | None, typer.Option(help="The column of texts.", rich_help_panel=_TEXT)] = None,
    id_column: Annotated[str | None, typer.Option(help="The column of ids.", rich_help_panel=_TEXT)] = None,
    label_column: Annotated[str | None, typer.Option(help="The column of labels.", rich_help_panel=_TEXT)] = None,
    vote_columns: Annotated[
        str | None,
        typer.Option(help="A,B,…: a column of counts for each class, or one of single votes.", rich_help_panel=_TEXT),
    ] = None,
    class_per_file: Annotated[
        bool, typer.Option("--class-per-file", help="Each text file's name is its class.", rich_help_panel=_TEXT)
    ] = False,
    min_votes: Annotated[
        int | None, typer.Option(help="Skip texts with fewer votes.", show_default="4", rich_help_panel=_TEXT)
    ] = None,
    smoothing: Annotated[
        float, typer.Option(help="Add this to each count of a text's distribution.", rich_help_panel=_TEXT)
    ] = 0.0,
    parser: Annotated[
        Path | None, typer.Option(help="A trained parser, in place of the built-in one.", rich_help_panel=_TEXT)
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Turn trees, text or tables, and any votes, into a folder that datasets.load_dataset opens."""
    from sst_annotate import estimate
    from sst_toolkit import build_treebank

    with progress_bar() as progress:
        bank = build_treebank(
            sources,
            output,
            votes=votes or (),
            scheme=scheme,
            split=split,
            folds=folds,
            seed=seed,
            encoding=encoding,
            tokenized=tokenized,
            allow_missing=allow_missing,
            text_column=text_column,
            id_column=id_column,
            label_column=label_column,
            vote_columns=[name.strip() for name in (vote_columns or "").split(",") if name.strip()],
            class_per_file=class_per_file,
            min_votes=min_votes,
            smoothing=smoothing,
            parser=_parser_on_demand(parser),
            aggregator=estimate,
            progress=progress,
        )
    result = {
        "path": str(output),
        "classes": bank.scheme.classes,
        "rows": bank.card.rows,
        "notes": bank.notes.to_json(),
    }
    report(result, as_json, _show)


def _parser_on_demand(path: Path | None) -> "Parser":
    """Most builds start from trees, and should not wait for a parser to load."""

    @cache
    def load() -> "Parser":
        from sst_models.parser import load_parser

        return load_parser(path)

    def parse(sentences: Sequence[Sequence[str]]) -> "Corpus":
        return load()(sentences)

    return parse


def _show_rows(rows: dict[str, dict[str, int]]) -> None:
    splits = list(dict.fromkeys(split for sizes in rows.values() for split in sizes))
    out.print(table(None, ["config", *splits], [[config, *map(sizes.get, splits)] for config, sizes in rows.items()]))


def _show(result: dict[str, Any]) -> None:
    say(f"Built {result['path']}, with the classes {', '.join(map(repr, result['classes']))}.", style="bold")
    _show_rows(result["rows"])
    show_notes(result["notes"])
