"""The things that judges are asked about, with their texts."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from sst_annotate.jobs.guided import Guide
from sst_toolkit import arrays
from sst_toolkit.arrays import Ints, Keys, Mask
from sst_toolkit.progress import Progress, silent
from sst_toolkit.treebank.reader import Treebank
from sst_toolkit.trees.phrases import format_ids

_BATCH_ITEMS = 50_000


class Item(NamedTuple):
    phrase_id: str
    text: str
    wanted: int


@dataclass(frozen=True)
class Items:
    """Things to ask about, in the order of asking. The texts stay where they are when items are picked or moved.

    Attributes:
        wanted: The judgements to ask for on each.
        text_index: Where each one's text is in `text_pool`.
        guide: What chose them, if the order is guided.
    """

    keys: Keys
    wanted: Ints
    text_index: Ints
    text_pool: pa.LargeStringArray
    guide: Guide | None = None

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, chosen: slice | Mask | Ints) -> Self:
        return type(self)(self.keys[chosen], self.wanted[chosen], self.text_index[chosen], self.text_pool, self.guide)

    def __iter__(self) -> Iterator[Item]:
        for part in self.batches():
            yield from map(Item, part.ids.to_pylist(), part.texts.to_pylist(), part.wanted.tolist())

    def batches(self, size: int = _BATCH_ITEMS) -> Iterator[Self]:
        return (self[start : start + size] for start in range(0, len(self), size))

    @property
    def ids(self) -> pa.StringArray:
        return format_ids(self.keys)

    @property
    def texts(self) -> pa.LargeStringArray:
        return self.text_pool.take(arrays.to_arrow(self.text_index))

    @property
    def judgements(self) -> int:
        return int(self.wanted.sum(dtype=np.int64))


def read_texts(
    bank: Treebank, unit: str, split: str | None, chosen: Mask, progress: Progress = silent
) -> pa.LargeStringArray:
    """The texts of the chosen rows. Rows past the end of the mask are not chosen."""
    # One growing buffer, as joining the shards' arrays at the end would need twice the memory.
    data, sizes, done = bytearray(), [np.empty(0, np.int32)], 0
    for shard in bank.shards(unit, split, ["text"]):
        if done >= len(chosen):
            break
        progress("Reading texts", done, len(chosen))
        rows = arrays.to_arrow(np.flatnonzero(chosen[done : done + len(shard)]))
        content, offsets = arrays.string_buffers(arrays.whole(shard["text"].cast(pa.large_string()).take(rows)))
        data += content.data
        sizes.append(np.diff(offsets).astype(np.int32))
        done += len(shard)
    return arrays.packed_strings(np.frombuffer(data, np.uint8), arrays.offsets_of(np.concatenate(sizes)))
