"""Filling in the label columns of a shard, from votes where there are any and otherwise from the source."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sst_toolkit import arrays
from sst_toolkit.arrays import Keys, to_arrow, to_lists, to_numpy
from sst_toolkit.scheme import Scheme
from sst_toolkit.treebank.schema import empty_table, make_table
from sst_toolkit.trees.corpus import UNLABELLED, Corpus
from sst_toolkit.trees.phrases import parse_ids
from sst_toolkit.trees.ptb import format_trees
from sst_toolkit.votes.aggregation import Aggregation, Aggregator, Estimates, Judgements, default_aggregator, shares

Columns = Mapping[str, pa.Array | pa.ChunkedArray]


class Labeller:
    """Each method takes the columns that do not depend on votes, and returns the config's whole table."""

    def __init__(
        self, votes: pa.Table, scheme: Scheme, aggregation: Aggregation, aggregator: Aggregator | None = None
    ) -> None:
        judgements = Judgements.from_votes(votes, excluded=aggregation.excluded)
        self._scheme, self._smoothing = scheme, aggregation.smoothing
        self._keys, self._counts = judgements.keys, judgements.class_counts(scheme)
        self._estimates = Estimates(np.empty(0, np.int16), np.empty(self._counts.shape))
        if len(self._keys):
            self._estimates = (aggregator or default_aggregator)(judgements, scheme, aggregation.method)

    def sentences(self, columns: Columns, source: Corpus, keys: Keys) -> pa.Table:
        """`source` has the labels that came with the trees, and `keys` the phrase of each node."""
        labels, distributions = self._label(arrays.find(self._keys, keys), source.node_label)
        per_node: dict[str, np.ndarray] = {
            "node_start": source.node_start,
            "node_end": source.node_end,
            "node_label": labels,
            "node_distribution": distributions.astype(np.float32),
            "node_source_label": source.node_label,
        }
        derived = {name: to_lists(to_arrow(values), source.node_offsets) for name, values in per_node.items()}
        derived["tokens"] = to_lists(source.tokens.cast(pa.string()), source.token_offsets)
        derived["label"] = to_arrow(labels[source.roots])
        derived["ptb"] = format_trees(source.with_labels(labels))
        return make_table("sentences", {**columns, **derived})

    def binary(self, sentences: pa.Table) -> pa.Table:
        if self._scheme.polarity is None:
            return empty_table("binary")
        polarity = np.array([*self._scheme.polarity, 0])[to_numpy(sentences["label"])]
        columns = {"id": sentences["id"], "text": sentences["text"], "label": to_arrow((polarity > 0).astype(np.int16))}
        return make_table("binary", columns).filter(to_arrow(polarity != 0))

    def phrases(self, columns: Columns, keys: Keys) -> pa.Table:
        items = arrays.find(self._keys, keys)
        voted = items >= 0
        labels, distributions = self._label(items, to_numpy(columns["source_label"]))
        scores = np.where(to_numpy(columns["source_score"].is_valid()), to_numpy(columns["source_score"]), np.nan)
        scores[voted] = np.nan if self._estimates.score is None else self._estimates.score[items[voted]]
        origins = to_arrow(voted.astype(np.int8), valid=voted | (labels != UNLABELLED))
        derived = {
            "label": to_arrow(labels),
            "score": to_arrow(scores, valid=~np.isnan(scores)),
            "distribution": to_arrow(distributions),
            "n_votes": to_arrow(self._vote_counts(items).sum(axis=1)),
            "origin": arrays.strings(["source", "votes"]).take(origins),
        }
        return make_table("phrases", {**columns, **derived})

    def documents(self, columns: Columns) -> pa.Table:
        items = arrays.find(self._keys, parse_ids(columns["phrase_id"]))
        labels, distributions = self._label(items, to_numpy(columns["source_label"]))
        source_counts = to_numpy(columns["source_counts"]).reshape(len(items), -1)
        counts = source_counts + self._vote_counts(items)
        # Counts from the source name no workers, so no method can do more with them than take their shares.
        counted = source_counts.any(axis=1)
        labels[counted] = counts[counted].argmax(axis=1)
        by_shares = counts.any(axis=1) if self._smoothing else counted
        distributions[by_shares] = shares(counts[by_shares], self._smoothing)
        derived = {"label": labels, "counts": counts, "distribution": distributions, "n_votes": counts.sum(axis=1)}
        return make_table("documents", {**columns, **{name: to_arrow(values) for name, values in derived.items()}})

    def _label(
        self, items: NDArray[np.int64], source_labels: NDArray[np.int16]
    ) -> tuple[NDArray[np.int16], NDArray[np.float64]]:
        classes = len(self._scheme.classes)
        labels = source_labels.copy()
        # The extra last row, which -1 picks, is all zeros.
        distributions = np.eye(classes + 1, classes).take(labels, axis=0)
        voted = items >= 0
        labels[voted] = self._estimates.label[items[voted]]
        distributions[voted] = self._estimates.distribution[items[voted]]
        return labels, distributions

    def _vote_counts(self, items: NDArray[np.int64]) -> NDArray[np.int64]:
        counts = np.zeros((len(items), len(self._scheme.classes)), np.int64)
        counts[items >= 0] = self._counts[items[items >= 0]]
        return counts
