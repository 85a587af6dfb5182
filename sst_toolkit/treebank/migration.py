"""Reading the shards of an earlier format version as if they had today's columns."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from sst_toolkit.arrays import Keys, isin, to_lists, to_numpy
from sst_toolkit.treebank.schema import SCHEMAS, Origin, origin_names, shard_corpus
from sst_toolkit.trees.corpus import UNLABELLED
from sst_toolkit.trees.phrases import node_keys


def upgrade(stored: pa.Table, config: str, names: Sequence[str], voted_keys: Callable[[], Keys]) -> pa.Table:
    """Add the named columns that a shard lacks. Origins are worked out, and the rest are null."""
    for name in set(names) - set(stored.column_names):
        if name == "node_origin":
            trees = shard_corpus(stored)
            column = to_lists(_origins(isin(node_keys(trees), voted_keys()), trees.node_label), trees.node_offsets)
        elif name == "origin":
            column = _origins(to_numpy(stored["n_votes"]) > 0, to_numpy(stored["label"]))
        else:
            column = pa.nulls(len(stored), SCHEMAS[config].field(name).type)
        stored = stored.append_column(name, column)
    return stored


def _origins(voted: np.ndarray, labels: np.ndarray) -> pa.Array:
    return origin_names(np.select([voted, labels != UNLABELLED], [Origin.VOTES, Origin.SOURCE], Origin.NONE))
