"""Prediction in one call."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

from sst_models.loading import load_model
from sst_models.parser import load_parser
from sst_models.prediction.inputs import read_texts, split_text
from sst_models.prediction.predictor import Predictor
from sst_toolkit.building.parsing import Parser
from sst_toolkit.errors import SstError
from sst_toolkit.io.files import StrPath
from sst_toolkit.progress import Notes


def predict(
    source: StrPath | None = None,
    *,
    text: str | None = None,
    model: Any = None,
    parser: Parser | StrPath | None = None,
    trees: bool | None = None,
    tokenized: bool = False,
    text_column: str | None = None,
    id_column: str | None = None,
    encoding: str = "utf-8",
    notes: Notes | None = None,
) -> Iterator[dict[str, Any]]:
    """Label the file `source` or the string `text`, yielding the records of `sst predict --format jsonl`.

    Args:
        model: A model or its folder; by default the shipped RNTN.
        parser: A parser or its folder; by default the shipped one. An autoencoder's `induce` is a parser too.
        trees: Whether the input is bracketed trees. By default its look decides.
        notes: Receives counts of what is skipped, such as blank lines.
    """
    if text is not None and source is None:
        batches = split_text(text, trees=trees, tokenized=tokenized)
    elif text is None and source is not None:
        columns = {"text_column": text_column, "id_column": id_column}
        batches = read_texts(source, trees=trees, tokenized=tokenized, encoding=encoding, notes=notes, **columns)
    else:
        raise SstError("predict takes either a file or a text", hint='Call predict(path) or predict(text="…").')
    predictor = Predictor(open_model(model), parser=open_parser(parser))
    return (record for texts in batches for record in predictor(texts).records())


def open_model(model: Any) -> Any:
    return load_model(model) if model is None or isinstance(model, str | PathLike) else model


def open_parser(parser: Parser | StrPath | None) -> Parser | None:
    return load_parser(Path(parser)) if isinstance(parser, str | PathLike) else parser
