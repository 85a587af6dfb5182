"""The trees that a report holds: all of a treebank the size of SST, and a sample of a larger one."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sst_toolkit import arrays
from sst_toolkit.arrays import Ints
from sst_toolkit.progress import Progress
from sst_toolkit.treebank.reader import Treebank, shard_corpus
from sst_toolkit.treebank.schema import Origin, empty_table, origin_names
from sst_toolkit.trees.corpus import Corpus
from sst_toolkit.trees.phrases import text_keys

MAX_NODES = 500_000


@dataclass(frozen=True)
class TreeSample:
    """Trees in the treebank's order.

    Attributes:
        split: Each tree's index into the treebank's splits.
        document: Each tree's row in `documents`, or -1.
        node_origin: Each node's `Origin`.
    """

    trees: Corpus
    ids: list[str]
    split: NDArray[np.int64]
    document: NDArray[np.int64]
    documents: pa.Table
    node_origin: Ints


def sample_trees(bank: Treebank, progress: Progress) -> TreeSample:
    """Take whole documents, or single trees, in the order of their ids' hashes until `MAX_NODES` is reached."""
    chosen = _choose(bank, progress)
    parts, splits, done = [], [], 0
    for number, split in enumerate(bank.splits):
        for shard in bank.shards("sentences", split, ["id", "document_id", "tokens", "ptb", "node_origin"]):
            progress("Reading trees", done, len(chosen))
            parts.append(shard.filter(arrays.to_arrow(chosen[done : done + len(shard)])))
            splits.append(np.full(len(parts[-1]), number))
            done += len(shard)
    rows = pa.concat_tables(parts)
    parents = rows["document_id"].to_pylist()
    documents = _documents(bank, set(parents))
    row_of = {name: row for row, name in enumerate(documents["id"].to_pylist())}
    document = np.array([row_of.get(parent, -1) for parent in parents], np.int64)
    origins = origin_numbers(pc.list_flatten(rows["node_origin"]))
    return TreeSample(shard_corpus(rows), rows["id"].to_pylist(), np.concatenate(splits), document, documents, origins)


def origin_numbers(names: pa.ChunkedArray) -> Ints:
    """The `Origin` in each cell of an origin column."""
    return arrays.to_numpy(pc.index_in(names, origin_names(np.arange(len(Origin)))))


def _choose(bank: Treebank, progress: Progress) -> arrays.Mask:
    lots, sizes = [], []
    for number, shard in enumerate(bank.shards("sentences", columns=["id", "document_id", "node_label"])):
        progress("Choosing trees", number, len(bank.card.paths("sentences")))
        names = zip(shard["document_id"].to_pylist(), shard["id"].to_pylist(), strict=True)
        lots.append(text_keys(document or tree for document, tree in names))
        sizes.append(np.diff(arrays.to_numpy(arrays.whole(shard["node_label"]).offsets)))
    order = np.argsort(np.concatenate(lots), kind="stable")
    chosen = np.zeros(len(order), bool)
    chosen[order] = np.concatenate(sizes)[order].cumsum(dtype=np.int64) <= MAX_NODES
    return chosen


def _documents(bank: Treebank, wanted: set[str | None]) -> pa.Table:
    columns = ["id", "text", "label", "counts", "origin", "phrase_id"]
    parts = [empty_table("documents").select(columns)]
    for shard in bank.shards("documents", columns=columns):
        parts.append(shard.filter(arrays.to_arrow(np.array([name in wanted for name in shard["id"].to_pylist()]))))
    return pa.concat_tables(parts)
