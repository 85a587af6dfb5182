"""The configs of a treebank folder and their columns: format version 1."""

import pyarrow as pa

FORMAT_VERSION = 1
SPLITS = ("train", "validation", "test")
CARD_NAME = "README.md"
DATA_FOLDER = "data"

_DISTRIBUTION = pa.list_(pa.float64())
_VOTE = [
    ("phrase_id", pa.string()),
    ("worker", pa.string()),
    ("value", pa.int16()),
    ("vote_id", pa.uint64()),
    ("source", pa.string()),
    ("assignment", pa.uint64()),
    ("seconds", pa.float32()),
    ("gold", pa.int16()),
]
_DOCUMENT = pa.schema(
    [
        ("id", pa.string()),
        ("text", pa.string()),
        ("label", pa.int16()),
        ("counts", pa.list_(pa.int64())),
        ("distribution", _DISTRIBUTION),
        ("n_votes", pa.int64()),
        ("phrase_id", pa.string()),
        ("n_tokens", pa.int32()),
        ("source_label", pa.int16()),
        ("source_counts", pa.list_(pa.int64())),
        ("fold", pa.int16()),
    ]
)

SCHEMAS = {
    "sentences": pa.schema(
        [
            ("id", pa.string()),
            ("text", pa.string()),
            ("tokens", pa.list_(pa.string())),
            ("label", pa.int16()),
            ("ptb", pa.string()),
            ("node_start", pa.list_(pa.int32())),
            ("node_end", pa.list_(pa.int32())),
            ("node_label", pa.list_(pa.int16())),
            ("node_distribution", pa.list_(pa.list_(pa.float32()))),
            ("node_source_label", pa.list_(pa.int16())),
            ("document_id", pa.string()),
            ("fold", pa.int16()),
        ]
    ),
    "phrases": pa.schema(
        [
            ("phrase_id", pa.string()),
            ("text", pa.string()),
            ("label", pa.int16()),
            ("score", pa.float64()),
            ("distribution", _DISTRIBUTION),
            ("n_votes", pa.int32()),
            ("origin", pa.string()),
            ("n_tokens", pa.int32()),
            ("n_occurrences", pa.int32()),
            ("source_label", pa.int16()),
            ("source_score", pa.float64()),
            ("conflict", pa.bool_()),
        ]
    ),
    "binary": pa.schema([("id", pa.string()), ("text", pa.string()), ("label", pa.int16())]),
    "documents": _DOCUMENT,
    "votes": pa.schema(_VOTE),
    "withdrawn_votes": pa.schema([*_VOTE, ("reason", pa.string())]),
    "withdrawn_documents": _DOCUMENT,
}
CLASS_COLUMNS = frozenset(["label", "node_label", "source_label", "node_source_label"])
BINARY_CLASSES = ("negative", "positive")


def empty_table(config: str) -> pa.Table:
    return pa.Table.from_batches([], SCHEMAS[config])


def make_table(config: str, columns: dict[str, pa.Array | pa.ChunkedArray]) -> pa.Table:
    """A config's table from at least its columns, cast to its types."""
    schema = SCHEMAS[config]
    return pa.Table.from_arrays([columns[field.name].cast(field.type) for field in schema], schema=schema)


def columns_of(table: pa.Table) -> dict[str, pa.ChunkedArray]:
    return dict(zip(table.column_names, table.columns, strict=True))
