"""The rows of a Parquet file."""

import json
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import pyarrow as pa

from sst_toolkit.errors import SstError
from sst_toolkit.io.compression import (
    check_unpacked_size,
    content_name,
    open_bytes,
    read_bytes,
    stored_file,
    unpacked_limit,
)
from sst_toolkit.io.json_records import Records
from sst_toolkit.io.names import name_key

_MAX_BATCH_ROWS = 20_000
# A run of equal values takes no room in the file, so each row counts for at least this.
_ROW_BYTES = 16


def parquet_records(path: Path, needed: Sequence[str] | None) -> Records:
    """With `needed`, other columns, which may be images or embeddings, are not read and come back as None."""
    import pyarrow.parquet as pq

    with open_bytes(path) as stream:
        is_packed = stored_file(path) != path or content_name(path).name != path.name
        try:
            parquet = pq.ParquetFile(BytesIO(read_bytes(path)) if is_packed else stream)
            titles = parquet.schema_arrow.names
            keys = {name_key(part) for name in needed or titles for part in (name, name.partition(".")[0])}
            columns = [title for title in titles if name_key(title) in keys] or titles
            blank, names = dict.fromkeys(titles), _class_names(parquet.schema_arrow)
            number = size = 0
            for batch in parquet.iter_batches(_safe_batch_rows(parquet.metadata, path), columns=columns):
                plain = (c.dictionary_decode() if pa.types.is_dictionary(c.type) else c for c in batch.columns)
                check_unpacked_size(size := size + sum(column.nbytes for column in plain), path)
                for record in batch.to_pylist():
                    number += 1
                    named = {column: classes.get(record.get(column)) for column, classes in names.items()}
                    yield number, blank | record | named
        except (pa.ArrowException, OSError, ValueError, KeyError):
            raise SstError("this is not a readable Parquet file", path=path, hint="Write it again.") from None


def _safe_batch_rows(metadata: Any, path: Path) -> int:
    """One long text may fill a group's dictionary and stand in every row, so a batch must not have too many."""
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    check_unpacked_size(sum(max(group.total_byte_size, _ROW_BYTES * group.num_rows) for group in groups), path)
    largest = max((group.total_byte_size for group in groups), default=1)
    return max(1, min(_MAX_BATCH_ROWS, unpacked_limit(path) // max(largest, 1)))


def _class_names(schema: pa.Schema) -> dict[str, dict[int, str]]:
    """The names behind the numbers in the `ClassLabel` columns of a file that `datasets` wrote."""
    features = json.loads((schema.metadata or {}).get(b"huggingface", b"{}")).get("info", {}).get("features", {})
    return {
        column: dict(enumerate(feature["names"]))
        for column, feature in features.items()
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
    }
