"""Tables of votes: their columns, and the keys by which their rows are compared."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from sst_toolkit import arrays
from sst_toolkit.arrays import Ints, Keys, Mask, is_in_texts, to_arrow, to_numpy
from sst_toolkit.trees.phrases import format_ids, text_keys
from sst_toolkit.votes.hashing import hash_keys

VOTES = pa.schema(
    [
        ("phrase_id", pa.string()),
        ("worker", pa.string()),
        ("value", pa.int16()),
        ("vote_id", pa.uint64()),
        ("source", pa.string()),
        ("assignment", pa.uint64()),
        ("seconds", pa.float32()),
        ("gold", pa.int16()),
    ]
)
WITHDRAWN_VOTES = VOTES.append(pa.field("reason", pa.string()))


def no_rows(schema: pa.Schema) -> pa.Table:
    return pa.Table.from_batches([], schema)


def make_votes(
    phrases: Keys,
    values: ArrayLike,
    *,
    vote_ids: Keys,
    source: str,
    workers: Sequence[str | None] | pa.Array | None = None,
    assignments: Keys | None = None,
    seconds: Sequence[float | None] | None = None,
    gold: Sequence[int | None] | None = None,
) -> pa.Table:
    """Rows of the `votes` config. All of it is published, so none may hold a worker's real id.

    Args:
        phrases: The key of the phrase or document of each vote.
        values: Slider positions from 1, or category indices from 0.
        vote_ids: What identifies each judgement in any download, whatever its value.
        source: The kind of file or platform.
        workers: Pseudonyms.
        assignments: What identifies the submission that each vote was part of.
        seconds: The time taken for each.
        gold: The expected class, for an answer to a gold check. Such answers never label a phrase.
    """
    columns = {
        "phrase_id": format_ids(phrases),
        "worker": workers,
        "value": to_arrow(np.asarray(values, np.int16)),
        "vote_id": to_arrow(vote_ids),
        "source": _repeat(source, len(phrases)),
        "assignment": None if assignments is None else to_arrow(assignments),
        "seconds": seconds,
        "gold": gold,
    }
    return pa.Table.from_arrays(
        [_column(columns[column.name], column.type, len(phrases)) for column in VOTES], schema=VOTES
    )


def _column(cells: object, kind: pa.DataType, rows: int) -> pa.Array:
    if cells is None:
        return pa.nulls(rows, kind)
    return cells.cast(kind) if isinstance(cells, pa.Array) else pa.array(cells, kind)


def vote_ids(votes: pa.Table) -> Keys:
    return to_numpy(votes["vote_id"])


def answer_keys(votes: pa.Table) -> Keys:
    """A key for each vote that changes when its value does."""
    return hash_keys(vote_ids(votes), to_numpy(votes["value"]))


def worker_keys(votes: pa.Table) -> Keys:
    """The hash of each vote's pseudonym, or 0 where it names nobody."""
    workers = arrays.whole(votes["worker"]).dictionary_encode(null_encoding="encode")
    return pseudonym_keys(workers.dictionary.to_pylist())[to_numpy(workers.indices)]


def pseudonym_keys(pseudonyms: Sequence[str | None]) -> Keys:
    keys = text_keys(name or "" for name in pseudonyms)
    keys[[index for index, name in enumerate(pseudonyms) if not name]] = 0
    return keys


def assignment_keys(votes: pa.Table) -> Keys:
    """Each vote's assignment, or 0 where it has none."""
    return np.where(to_numpy(votes["assignment"].is_valid()), to_numpy(votes["assignment"]), 0)


def where(votes: pa.Table, chosen: Mask) -> pa.Table:
    return votes.filter(to_arrow(chosen))


def with_column(votes: pa.Table, name: str, cells: pa.Array | pa.ChunkedArray) -> pa.Table:
    return votes.set_column(votes.column_names.index(name), name, cells.cast(votes.schema.field(name).type))


def with_ids(votes: pa.Table, ids: Keys, assignments: Keys) -> pa.Table:
    votes = with_column(votes, "assignment", to_arrow(assignments, valid=assignments != 0))
    return with_column(votes, "vote_id", to_arrow(ids))


def with_workers(votes: pa.Table, others: pa.Table, rows: Ints) -> pa.Table:
    """Give each vote the worker of that row of the others. At -1 it keeps its own."""
    workers = pa.chunked_array([*votes["worker"].chunks, *others["worker"].chunks], pa.string())
    chosen = np.where(rows >= 0, len(votes) + rows, np.arange(len(votes)))
    return with_column(votes, "worker", workers.take(to_arrow(chosen)))


def with_reason(votes: pa.Table, reason: str) -> pa.Table:
    return votes.select(VOTES.names).append_column("reason", _repeat(reason, len(votes)))


def has_reason(votes: pa.Table, *reasons: str) -> Mask:
    return is_in_texts(votes["reason"], reasons)


def by_workers(votes: pa.Table, pseudonyms: set[str]) -> Mask:
    return is_in_texts(votes["worker"], pseudonyms)


def _repeat(text: str, times: int) -> pa.Array:
    return pa.repeat(arrays.strings([text]).cast(pa.string())[0], times)
