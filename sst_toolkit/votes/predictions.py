"""A model's view of phrases and documents, as a treebank stores it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sst_toolkit.arrays import Keys, Mask, to_arrow, to_numpy
from sst_toolkit.trees.phrases import format_ids, parse_ids


@dataclass(frozen=True)
class Predictions:
    """Rows of the `predictions` config, as arrays.

    Attributes:
        keys: The key of each item, sorted.
        probabilities: [items, classes]
        seen: Whether the model was trained on a vote of the item, and so must not vouch for it.
    """

    keys: Keys
    probabilities: NDArray[np.float32]
    seen: Mask

    @classmethod
    def from_table(cls, table: pa.Table) -> Self | None:
        if not len(table):
            return None
        probabilities = to_numpy(table["probabilities"]).reshape(len(table), -1)
        return cls(parse_ids(table["phrase_id"]), probabilities, to_numpy(table["seen"]))

    def to_table(self) -> pa.Table:
        probabilities = to_arrow(self.probabilities.astype(np.float32))
        return pa.table(
            {"phrase_id": format_ids(self.keys), "probabilities": probabilities, "seen": to_arrow(self.seen)}
        )
