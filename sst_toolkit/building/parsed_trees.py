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


@dataclass(frozen=True)
class Forest:
    """Trees and, for each, its text, its split or -1, its document's index or -1, and its weight in a shard."""

    trees: Corpus
    texts: pa.LargeStringArray
    split: NDArray[np.int16]
    document: NDArray[np.int64]
    weight: NDArray[np.int64]

    @classmethod
    def of(
        cls, trees: Corpus, split: ArrayLike, path: StrPath, *, texts: pa.Array | None = None, documents: ArrayLike = -1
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
        )

    @classmethod
    def concat(cls, parts: Sequence["Forest"]) -> Self:
        return cls(
            Corpus.concat([part.trees for part in parts]),
            pa.concat_arrays([part.texts for part in parts]),
            np.concatenate([part.split for part in parts]),
            np.concatenate([part.document for part in parts]),
            np.concatenate([part.weight for part in parts]),
        )

    def shards(self, split: int) -> Iterator[tuple[Ints, Corpus]]:
        """The indices and trees of each shard of a split."""
        rows = np.flatnonzero(self.split == split)
        for batch in arrays.batches(self.weight[rows], _SHARD_BYTES):
            first, last = rows[batch][[0, -1]].tolist()
            is_run = last - first == batch.stop - 1 - batch.start
            yield rows[batch], self.trees[first : last + 1] if is_run else self.trees.take(rows[batch])
