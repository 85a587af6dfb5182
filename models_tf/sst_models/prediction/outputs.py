"""Write predictions as they come: a stream of batches becomes a stream of UTF-8."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from sst_models.prediction.predictor import Predictions
from sst_toolkit.errors import SstError
from sst_toolkit.io.delimited import csv_bytes, spreadsheet_text
from sst_toolkit.io.files import StrPath, write_atomically
from sst_toolkit.progress import Notes
from sst_toolkit.report.drawing import MAX_DRAWN_TREES, draw
from sst_toolkit.scheme import Scheme
from sst_toolkit.trees.corpus import Corpus
from sst_toolkit.trees.ptb import as_lines, format_trees


def as_ptb(batches: Iterable[Predictions]) -> Iterator[bytes]:
    """One labelled tree a line."""
    for batch in batches:
        if batch.trees is None:
            raise SstError("this model labels whole texts, not trees", hint="Use --format csv or --format jsonl.")
        yield as_lines(format_trees(batch.trees))


def as_json_lines(batches: Iterable[Predictions]) -> Iterator[bytes]:
    for batch in batches:
        yield b"".join(_json(record) + b"\n" for record in batch.records())


def as_json(batches: Iterable[Predictions], scheme: Scheme, notes: Notes) -> Iterator[bytes]:
    """One document. It opens with the first batch, so that input refused at once leaves no half of one."""
    opening, started = b'{"classes": ' + _json(scheme.classes) + b', "predictions": [\n', False
    for batch in batches:
        yield (b",\n" if started else opening) + b",\n".join(map(_json, batch.records()))
        started = True
    yield (b"\n" if started else opening) + b'], "notes": ' + _json(notes.to_json()) + b"}\n"


def as_csv(batches: Iterable[Predictions]) -> Iterator[bytes]:
    """A row for each text, with a column for each class's probability and the text's trees in `ptb`."""
    for number, batch in enumerate(batches):
        rows = [_row(record, batch.scheme) for record in batch.records(nodes=False)]
        yield csv_bytes((list(row.values()) for row in rows), None if number else list(rows[0]))


def also_drawn(batches: Iterable[Predictions], path: StrPath) -> Iterator[Predictions]:
    """Pass the batches on, and after the last one draw their trees in an SVG file."""
    kept = Corpus.concat([])
    for batch in batches:
        kept = kept if batch.trees is None else Corpus.concat([kept, batch.trees])
        if len(kept) > MAX_DRAWN_TREES:
            raise SstError(f"an SVG file holds at most {MAX_DRAWN_TREES} trees", hint="Draw fewer sentences.")
        yield batch
    if len(kept):
        write_atomically(path, draw(kept, batch.scheme).svg().encode())


def _row(record: dict[str, Any], scheme: Scheme) -> dict[str, Any]:
    record |= {f"p({name})": share for name, share in zip(scheme.classes, record.pop("probabilities"), strict=True)}
    if "sentences" in record:
        record["ptb"] = " ".join(sentence["ptb"] for sentence in record.pop("sentences"))
    return {name: spreadsheet_text(value) if isinstance(value, str) else value for name, value in record.items()}


def _json(value: object) -> bytes:
    # Escaped to ASCII, because some readers of JSON Lines end a line at U+2028 or U+0085.
    return json.dumps(value).encode()
