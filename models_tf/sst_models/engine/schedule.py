"""Turn trees of any shape into batches of integer arrays of one shape.

A batch of capacity n has 2n rows. The first n hold its words and the rest its phrases, in the order in which
they are computed. A step composes the `width` phrases from its start, so the starts are all that differs between
a bushy batch and a deep one. With capacity 4 and width 2, the tree ((a b) c) is

    row         0  1  2  3    4    5     6  7
    holds       a  b  c  -    ab   abc   -  -
    children                  0,1  4,2
    step_start                0    1

Step 0 also composes row 5, from a child that is not ready. That needs no mask: step 1 overwrites it.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sst_toolkit import arrays
from sst_toolkit.trees.corpus import Corpus


class Wiring(NamedTuple):
    """What the compiled passes know of a batch; int32, with a leading batch axis inside a `Schedule`."""

    children: Any  # [capacity, 2]: the rows of each phrase's children
    parent_slot: Any  # [2 * capacity]: each row's position in the flattened `children`
    step_start: Any  # [capacity]: the first phrase of each step
    n_steps: Any  # []
    n_words: Any  # []


@dataclass(frozen=True)
class Schedule:
    """Batches that share a capacity, and so one compiled graph."""

    node: np.ndarray  # [batches, 2 * capacity]: the corpus node in each row, -1 in padding
    wiring: Wiring

    def __len__(self) -> int:
        return len(self.node)

    @property
    def capacity(self) -> int:
        return self.node.shape[1] // 2


class Scheduler:
    """Schedules a corpus's trees in any order, keeping what does not depend on the order."""

    def __init__(self, corpus: Corpus, *, capacity: int, width: int) -> None:
        """Batches hold up to `capacity` tokens, and a step composes up to `width` phrases."""
        self.capacity = capacity
        self.width = min(width, capacity)
        self._node_offsets = corpus.node_offsets
        self._lengths = corpus.tree_length
        self._left, self._right = corpus.children()
        phrases = np.flatnonzero(self._left >= 0)
        self._parent = np.full(len(self._left), -1)
        self._parent[self._left[phrases]] = self._parent[self._right[phrases]] = phrases
        self._depth = _depths(self._parent)

    def schedule(self, order: np.ndarray | None = None) -> list[Schedule]:
        """Fill batches with the trees in `order`.

        Trees longer than the capacity go into batches of 4, 16, ... times the size, a schedule for each size.
        """
        waiting = np.arange(len(self._lengths)) if order is None else order
        schedules, capacity = [], self.capacity
        while len(waiting):
            fits = self._lengths[waiting] <= capacity
            if fits.any():
                schedules.append(self._schedule(waiting[fits], capacity))
            waiting, capacity = waiting[~fits], 4 * capacity
        return schedules

    def _schedule(self, trees: np.ndarray, capacity: int) -> Schedule:
        tree_batch = _fill_batches(self._lengths[trees], capacity)
        n_batches = int(tree_batch[-1]) + 1
        sizes = 2 * self._lengths[trees] - 1
        nodes = arrays.ranges(self._node_offsets[trees], sizes)
        batch = np.repeat(tree_batch, sizes)
        is_word = self._left[nodes] < 0
        words, word_batch = nodes[is_word], batch[is_word]
        phrases, phrase_batch = nodes[~is_word], batch[~is_word]

        # Deepest first is Hu's rule, which takes the fewest steps of any schedule of a forest.
        urgency = np.argsort(phrase_batch * capacity - self._depth[phrases], kind="stable")
        phrases = phrases[urgency]
        index = np.full(len(self._parent) + 1, -1)
        index[phrases] = np.arange(len(phrases))
        step = _assign_steps(index[self._parent[phrases]], phrase_batch, self.width)
        by_step = np.argsort(phrase_batch * capacity + step, kind="stable")
        phrases, step = phrases[by_step], step[by_step]

        position = _rank_in_run(phrase_batch)
        row = index
        row[words], row[phrases] = _rank_in_run(word_batch), capacity + position
        node = np.full((n_batches, 2 * capacity), -1)
        node[batch, row[nodes]] = nodes

        children = np.zeros((n_batches, capacity, 2), np.int32)
        # A tree has fewer phrases than words, so the last phrase is padding; its gradient, zero, serves the roots.
        parent_slot = np.full((n_batches, 2 * capacity), 2 * capacity - 1, np.int32)
        for side, child in enumerate((self._left, self._right)):
            children[phrase_batch, position, side] = child_row = row[child[phrases]]
            parent_slot[phrase_batch, child_row] = 2 * position + side

        step_size = np.bincount(phrase_batch * capacity + step, minlength=n_batches * capacity).reshape(-1, capacity)
        step_start = np.minimum(np.cumsum(step_size, axis=1) - step_size, capacity - self.width).astype(np.int32)
        n_steps = np.count_nonzero(step_size, axis=1).astype(np.int32)
        return Schedule(
            node, Wiring(children, parent_slot, step_start, n_steps, np.bincount(word_batch).astype(np.int32))
        )


def _depths(parent: np.ndarray) -> np.ndarray:
    """Distance to the root, by pointer doubling: a chain of n nodes takes log n passes."""
    depth = (parent >= 0).astype(np.int64)
    ancestor = parent.copy()
    while len(climbing := np.flatnonzero(ancestor >= 0)):
        depth[climbing] += depth[ancestor[climbing]]
        ancestor[climbing] = ancestor[ancestor[climbing]]
    return depth


def _fill_batches(lengths: np.ndarray, capacity: int) -> np.ndarray:
    """The batch of each tree, when a batch takes trees in order until the next would not fit."""
    ends = np.cumsum(lengths)
    next_first = np.searchsorted(ends, ends - lengths + capacity, side="right")
    opens_batch = np.zeros(len(lengths), np.int64)
    tree = 0
    while (tree := next_first[tree]) < len(lengths):
        opens_batch[tree] = 1
    return np.cumsum(opens_batch)


def _assign_steps(parent: np.ndarray, batch: np.ndarray, width: int) -> np.ndarray:
    """Give each step of each batch its first `width` ready phrases; all batches advance together."""
    unready_children = np.bincount(parent[parent >= 0], minlength=len(parent))
    ready = np.flatnonzero(unready_children == 0)
    step = np.zeros(len(parent), np.int64)
    current = 0
    while len(ready):
        ready_batch = batch[ready]
        chosen = np.ones(len(ready), bool)
        chosen[width:] = ready_batch[width:] != ready_batch[:-width]
        step[ready[chosen]] = current
        parents = parent[ready[chosen]]
        parents = parents[parents >= 0]
        np.subtract.at(unready_children, parents, 1)
        ready = np.sort(np.concatenate([ready[~chosen], parents[unready_children[parents] == 0]]))
        # Siblings that finish together both name their parent.
        ready = ready[np.diff(ready, prepend=-1) != 0]
        current += 1
    return step


def _rank_in_run(sorted_keys: np.ndarray) -> np.ndarray:
    return np.arange(len(sorted_keys)) - arrays.offsets_of(np.bincount(sorted_keys))[sorted_keys]
