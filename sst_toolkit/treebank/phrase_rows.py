"""Rows of the `phrases` config, made from trees and kept in step as trees come and go."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sst_toolkit import arrays
from sst_toolkit.arrays import Ints, Keys, to_arrow, to_numpy
from sst_toolkit.treebank.schema import columns_of
from sst_toolkit.trees.corpus import UNLABELLED, Corpus
from sst_toolkit.trees.phrases import PhraseIndex, distinct, format_ids, index_phrases, node_keys

Scores = Callable[[Keys], NDArray[np.float64]]
"""Gives the score that a source has for each phrase, or NaN."""


def scores_from(keys: Keys, scores: NDArray[np.float64]) -> Scores:
    order = np.argsort(keys)
    sorted_keys, padded = keys[order], np.append(scores[order], np.nan)
    return lambda wanted: padded[arrays.find(sorted_keys, wanted)]


def first_score(sources: Sequence[Scores], keys: Keys) -> NDArray[np.float64]:
    scores = np.full(len(keys), np.nan)
    for source in sources:
        scores = np.where(np.isnan(scores), source(keys), scores)
    return scores


def stored_scores(phrases: pa.Table) -> NDArray[np.float64]:
    return np.where(to_numpy(phrases["source_score"].is_valid()), to_numpy(phrases["source_score"]), np.nan)


def phrase_columns(
    trees: Corpus, nodes: Ints, keys: Keys, index: PhraseIndex, rows: slice | Ints, scores: Sequence[Scores]
) -> dict[str, pa.Array]:
    """The columns that do not depend on votes, for some rows of an index whose first nodes are `nodes`."""
    source_scores = first_score(scores, keys)
    return {
        "phrase_id": format_ids(keys),
        "text": trees.node_texts(nodes),
        "n_tokens": to_arrow(trees.node_length[nodes]),
        "n_occurrences": to_arrow(index.occurrences[rows]),
        "source_label": to_arrow(index.label[rows]),
        "source_score": to_arrow(source_scores, valid=~np.isnan(source_scores)),
        "conflict": to_arrow(index.conflict[rows]),
    }


class Nodes(NamedTuple):
    """The phrase and the source's label of some nodes."""

    keys: Keys
    labels: NDArray[np.int16]

    @classmethod
    def of(cls, corpora: Iterable[Corpus]) -> Self:
        return cls.concat((node_keys(trees), trees.node_label) for trees in corpora)

    @classmethod
    def concat(cls, parts: Iterable[tuple[Keys, NDArray[np.int16]]]) -> Self:
        keys, labels = zip((np.empty(0, np.uint64), np.empty(0, np.int16)), *parts, strict=True)
        return cls(np.concatenate(keys), np.concatenate(labels))

    def occurrences(self, keys: Keys) -> Ints:
        ordered = np.sort(self.keys)
        return np.searchsorted(ordered, keys, "right") - np.searchsorted(ordered, keys)

    @property
    def labelled(self) -> "Nodes":
        return Nodes(self.keys[self.labels != UNLABELLED], self.labels[self.labels != UNLABELLED])


class PhraseChanges:
    """What the trees that leave and enter one split do to its phrases.

    Attributes:
        keys: The phrases whose rows change, sorted.
        moves_labels: Whether any of them gains or loses a node that has a source label.
    """

    def __init__(self, leaving: Sequence[Corpus], arriving: Sequence[Corpus]) -> None:
        self._trees = arriving
        self._lost, self._gained = Nodes.of(leaving), Nodes.of(arriving)
        keys = distinct(np.concatenate([self._lost.keys, self._gained.keys]))
        growth = self._gained.occurrences(keys) - self._lost.occurrences(keys)
        # A re-bracketed tree gives most of its nodes back, and those cancel out.
        relabelled = np.zeros(len(keys), bool)
        for label in np.unique(np.concatenate([self._lost.labelled.labels, self._gained.labelled.labels])):
            lost, gained = (Nodes(n.keys[n.labels == label], n.labels) for n in (self._lost, self._gained))
            relabelled |= lost.occurrences(keys) != gained.occurrences(keys)
        changed = relabelled | (growth != 0)
        self.keys, self._growth, self._relabelled = keys[changed], growth[changed], relabelled[changed]
        self.moves_labels = bool(relabelled.any())
        self._is_stored = np.zeros(len(self.keys), bool)

    def doubtful(self, rows: pa.Table, keys: Keys) -> arrays.Mask:
        """Which stored rows can get their source label only from a count over all their nodes."""
        entries = arrays.find(self.keys, keys)
        remains = to_numpy(rows["n_occurrences"]) + np.append(self._growth, 0)[entries] > 0
        return np.append(self._relabelled, False)[entries] & remains

    def apply(self, rows: pa.Table, keys: Keys, recounted: Nodes) -> pa.Table:
        """Update stored rows, given the labelled nodes that the `doubtful` ones will have. Unused phrases go."""
        entries = arrays.find(self.keys, keys)
        self._is_stored[entries[entries >= 0]] = True
        occurrences = to_numpy(rows["n_occurrences"]) + np.append(self._growth, 0)[entries].astype(np.int32)
        labels, conflicts = to_numpy(rows["source_label"]).copy(), to_numpy(rows["conflict"]).copy()
        doubtful = np.flatnonzero(self.doubtful(rows, keys))
        if len(doubtful):
            # Each phrase leads with an unlabelled node, so that the index has them all, and in this order.
            nodes = Nodes.concat([(keys[doubtful], np.full(len(doubtful), UNLABELLED, np.int16)), recounted])
            index = index_phrases(*nodes)
            labels[doubtful], conflicts[doubtful] = index.label[: len(doubtful)], index.conflict[: len(doubtful)]
        changed = {"n_occurrences": occurrences, "source_label": labels, "conflict": conflicts}
        table = pa.table(columns_of(rows) | {name: to_arrow(values) for name, values in changed.items()})
        return table if occurrences.all() else table.filter(to_arrow(occurrences > 0))

    def new_rows(self, scores: Sequence[Scores]) -> Iterator[tuple[dict[str, pa.Array], Keys]]:
        """The columns and keys of the arriving phrases that no call of `apply` has met."""
        if not self._trees:
            return
        index = index_phrases(*self._gained)
        phrase_keys = self._gained.keys[index.first_node]
        is_new = arrays.find(self.keys[~self._is_stored], phrase_keys) >= 0
        first = 0
        for trees in self._trees:
            nodes = index.first_node - first
            rows = np.flatnonzero(is_new & (nodes >= 0) & (nodes < len(trees.node_label)))
            if len(rows):
                yield phrase_columns(trees, nodes[rows], phrase_keys[rows], index, rows, scores), phrase_keys[rows]
            first += len(trees.node_label)
