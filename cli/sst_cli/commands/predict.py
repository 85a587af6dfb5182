"""`sst predict`"""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sst_cli.console import EncodingOption, JsonFlag, out, printable, progress_bar, say, table, warn
from sst_toolkit.errors import SstError
from sst_toolkit.progress import Notes, Progress, silent

if TYPE_CHECKING:
    from sst_models.prediction import Predictions


class Format(StrEnum):
    TREE = "tree"
    PTB = "ptb"
    CSV = "csv"
    JSONL = "jsonl"
    JSON = "json"


ParserOption = Annotated[Path | None, typer.Option(help="A folder from `sst train parser`. Default: the shipped one.")]


def predict(
    file: Annotated[
        Path | None, typer.Argument(help="Trees, one text a line, or a table. Default: standard input.")
    ] = None,
    text: Annotated[str | None, typer.Option(help="Label this text or tree, and draw the result.")] = None,
    model: Annotated[Path | None, typer.Option(help="A model folder. Default: the shipped RNTN.")] = None,
    parser: ParserOption = None,
    induce: Annotated[bool, typer.Option("--induce", help="Let an autoencoder build its own trees.")] = False,
    trees: Annotated[
        bool | None, typer.Option("--trees/--no-trees", help="Whether the input is trees. Default: by its look.")
    ] = None,
    tokenized: Annotated[bool, typer.Option("--tokenized", help="One sentence a line, split on spaces.")] = False,
    text_column: Annotated[str | None, typer.Option(help="The table's column of texts.")] = None,
    id_column: Annotated[str | None, typer.Option(help="A column to copy into the output as id.")] = None,
    encoding: EncodingOption = "utf-8",
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write to this file.")] = None,
    form: Annotated[
        Format | None, typer.Option("--format", help="Default: tree for --text, csv for a table, else ptb.")
    ] = None,
    svg: Annotated[Path | None, typer.Option(help="Also draw the trees, at most 50, in this SVG file.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Label raw text or trees: every node, and each text as a whole."""
    form = _chosen_format(form, as_json, output)
    _check_choices(file, text, [output, svg], two_parsers=induce and parser is not None)

    from itertools import chain, islice

    import sst_models
    from sst_models.parser import load_parser
    from sst_models.prediction import Predictor, outputs, read_texts, split_text
    from sst_models.prediction.inputs import is_table

    notes, source = Notes(), file or "-"
    if text is None:
        columns = {"text_column": text_column, "id_column": id_column}
        texts = read_texts(source, trees=trees, tokenized=tokenized, encoding=encoding, notes=notes, **columns)
    else:
        texts = split_text(text, trees=trees, tokenized=tokenized)
    # Reading comes first, so that a fault in the input does not wait for TensorFlow to load.
    first = list(islice(texts, 1))
    if text is not None and not first:
        raise SstError("there are no words in --text", hint='Give some, as in --text "Not a bad film."')

    loaded = sst_models.load_model(model)
    if induce and not hasattr(loaded, "induce"):
        raise SstError("only an autoencoder builds its own trees", hint="Leave --induce out, or give an rae --model.")
    predictor = Predictor(loaded, parser=loaded.induce if induce else load_parser(parser) if parser else None)
    if svg and not predictor.labels_nodes:
        raise SstError("this model labels whole texts, so there is no tree to draw", hint="Leave --svg out.")
    if form is None and text is not None and not output:
        form = Format.TREE
    elif form is None:
        form = Format.CSV if text_column or is_table(source) or not predictor.labels_nodes else Format.PTB

    # A bar would garble results that go to the same terminal.
    quiet = text is not None or (not output and sys.stdout.isatty())
    with nullcontext(silent) if quiet else progress_bar() as progress:
        batches = _counted(map(predictor, chain(first, texts)), progress)
        if svg:
            batches = outputs.also_drawn(batches, svg)
        if form is Format.TREE:
            _draw(batches)
        elif form is Format.JSON:
            _write(outputs.as_json(batches, loaded.scheme, notes), output)
        else:
            writers = {Format.PTB: outputs.as_ptb, Format.CSV: outputs.as_csv, Format.JSONL: outputs.as_json_lines}
            _write(writers[form](batches), output)
    for note in notes.to_json():
        warn(f"{note['what'].capitalize()}: {note['count']:,} (first: {note['first']})")
    if not first:
        warn("The input holds no text.")


def _chosen_format(form: Format | None, as_json: bool, output: Path | None) -> Format | None:
    if as_json and form not in (None, Format.JSON):
        raise SstError(f"--json and --format {form} ask for different output", hint="Give one of them.")
    if output and form is Format.TREE:
        raise SstError("--format tree draws in the terminal", hint="For a drawing in a file, use --svg FILE.")
    suffix = output.suffix.lower().removeprefix(".") if output else ""
    if suffix in ("xlsx", "xls", "ods", "parquet", "tsv", "svg"):
        raise SstError(f"--output cannot write .{suffix}", path=output, hint="Use .csv, .jsonl, .json, .txt or --svg.")
    by_name = Format(suffix) if suffix in ("ptb", "csv", "jsonl", "json") else None
    return Format.JSON if as_json else form or by_name


def _check_choices(file: Path | None, text: str | None, outputs: list[Path | None], *, two_parsers: bool) -> None:
    if file is not None and text is not None:
        raise SstError("both a file and --text were given", hint="Give one of them, and put quotes around the text.")
    if file is None and text is None and sys.stdin.isatty():
        raise SstError("there is nothing to label", hint='Give a file, or --text "…", or pipe text in.')
    if file and str(file) != "-" and not os.path.exists(file):  # noqa: PTH110 (Path.exists fails on a long text)
        raise SstError("there is no such file", path=file, hint='Check the path. To label a text, use --text "…".')
    if two_parsers:
        raise SstError("--induce and --parser both make trees", hint="Give one of them.")
    for path in filter(None, outputs):
        if file and file.exists() and path.exists() and path.samefile(file):
            raise SstError("the output would replace the input", path=path, hint="Write to another file.")


def _counted(batches: Iterable["Predictions"], progress: Progress) -> Iterator["Predictions"]:
    done = 0
    for batch in batches:
        yield batch
        done += len(batch.probabilities)
        progress("Texts labelled", done, None)


def _write(chunks: Iterable[bytes], output: Path | None) -> None:
    from sst_toolkit.io.files import atomic_file

    to_terminal = not output and sys.stdout.isatty()
    with atomic_file(output) if output else nullcontext(sys.stdout.buffer) as stream:
        for chunk in chunks:
            stream.write(printable(chunk.decode().replace("\r\n", "\n")).encode() if to_terminal else chunk)
            stream.flush()


def _draw(batches: Iterable["Predictions"]) -> None:
    from sst_toolkit.report.drawing import terminal_tree

    for batch in batches:
        trees = iter(batch.trees or ())
        for record in batch.records(nodes=False):
            if "sentences" not in record:
                say(record["text"], style="bold")
            for _ in record.get("sentences", ()):
                out.print(terminal_tree(next(trees), batch.scheme), end="")
                out.line()
            shares = [f"{share:.0%}" for share in record["probabilities"]]
            out.print(table(f"Whole text: {record['class']}", batch.scheme.classes, [shares]))
