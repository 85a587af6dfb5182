"""A build's trees, with what is known of each, on their way into shards."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from sst_toolkit import arrays
from sst_toolkit.arrays import Ints
from sst_toolkit.errors import SstError
from sst_toolkit.io.files import StrPath
from sst_toolkit.limits import MAX_TREE_PHRASE_BYTES
from sst_toolkit.trees.corpus import Corpus

# What a shard may take in memory while it is made: its phrases' text, and about this much more for each node.
_SHARD_BYTES = 48 << 20
_NODE_BYTES = 80
NO_OFFSET = -1


@dataclass(frozen=True)
class Forest:
    """Trees and, for each, its text, its split or -1, its document's index or -1, and its weight in a shard.

    Attributes:
        spans: Each token's start and end in its tree's text [2, tokens], or `NO_OFFSET`. None if no token has them.
    """

    trees: Corpus
    texts: pa.LargeStringArray
    split: NDArray[np.int16]
    document: NDArray[np.int64]
    weight: NDArray[np.int64]
    spans: NDArray[np.int32] | None = None

    @classmethod
    def of(
        cls,
        trees: Corpus,
        split: ArrayLike,
        path: StrPath,
        *,
        texts: pa.Array | None = None,
        documents: ArrayLike = -1,
        token_spans: NDArray[np.int32] | None = None,
    ) -> Self:
        starts, ends = trees.node_byte_spans()
        phrase_bytes = np.add.reduceat(ends - starts, trees.node_offsets[:-1])
        if phrase_bytes.max() > MAX_TREE_PHRASE_BYTES:
            cause = f"the phrases of one tree add up to more than the limit of {MAX_TREE_PHRASE_BYTES:,} bytes"
            raise SstError(cause, path=path, hint="Split the longest sentence.")
        return cls(
            trees,
            trees.node_texts(trees.roots) if texts is None else texts,
            np.full(len(trees), split, np.int16),
            np.full(len(trees), documents, np.int64),
            phrase_bytes + _NODE_BYTES * np.diff(trees.node_offsets),
            token_spans,
        )

    @classmethod
    def concat(cls, parts: Sequence["Forest"]) -> Self:
        has_spans = any(part.spans is not None for part in parts)
        return cls(
            Corpus.concat([part.trees for part in parts]),
            pa.concat_arrays([part.texts for part in parts]),
            np.concatenate([part.split for part in parts]),
            np.concatenate([part.document for part in parts]),
            np.concatenate([part.weight for part in parts]),
            np.hstack([part._all_spans() for part in parts]) if has_spans else None,
        )

    def take(self, rows: Ints) -> "Forest":
        if np.array_equal(rows, np.arange(len(self.trees))):
            return self
        return Forest(
            self.trees.take(rows),
            self.texts.take(arrays.to_arrow(rows)),
            self.split[rows],
            self.document[rows],
            self.weight[rows],
            None if self.spans is None else self.spans[:, self._tokens_of(rows)],
        )

    def offset_columns(self, rows: Ints) -> dict[str, pa.Array]:
        """`token_start` and `token_end` for the `sentences` config, which are null if they are left out."""
        if self.spans is None:
            return {}
        is_known = self.spans[0, self.trees.token_offsets[rows]] != NO_OFFSET
        offsets = arrays.to_arrow(arrays.offsets_of(self.trees.tree_length[rows] * is_known).astype(np.int32))
        starts, ends = (
            pa.ListArray.from_arrays(offsets, arrays.to_arrow(side), mask=arrays.to_arrow(~is_known))
            for side in self.spans[:, self._tokens_of(rows[is_known])]
        )
        return {"token_start": starts, "token_end": ends}

    def _tokens_of(self, rows: Ints) -> Ints:
        return arrays.ranges(self.trees.token_offsets[rows], self.trees.tree_length[rows])

    def _all_spans(self) -> NDArray[np.int32]:
        return np.full((2, len(self.trees.tokens)), NO_OFFSET, np.int32) if self.spans is None else self.spans

    def shards(self, split: int) -> Iterator[tuple[Ints, Corpus]]:
        """The indices and trees of each shard of a split."""
        rows = np.flatnonzero(self.split == split)
        for batch in arrays.batches(self.weight[rows], _SHARD_BYTES):
            first, last = rows[batch][[0, -1]].tolist()
            is_run = last - first == batch.stop - 1 - batch.start
            yield rows[batch], self.trees[first : last + 1] if is_run else self.trees.take(rows[batch])
