"""A treebank as people alone labelled it, to score models against and to export."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sst_toolkit.arrays import find, to_numpy
from sst_toolkit.io.files import StrPath
from sst_toolkit.scheme import Scheme
from sst_toolkit.treebank.label_columns import Labeller
from sst_toolkit.treebank.reader import Treebank
from sst_toolkit.treebank.records import Records
from sst_toolkit.treebank.schema import LABELLED_CONFIGS, SCHEMAS
from sst_toolkit.trees.phrases import parse_ids
from sst_toolkit.votes.aggregation import Aggregator, Estimates, Judgements, default_aggregator, shares


@dataclass(frozen=True, repr=False)
class _Judged(Treebank):
    """Relabels each shard as it is read. Its fingerprint is that of the stored treebank."""

    labeller: Labeller

    def shards(self, config: str, split: str | None = None, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        if config == "binary":
            for rows in self.shards("sentences", split):
                yield self.labeller.binary(rows).select(columns or SCHEMAS[config].names)
        elif config in LABELLED_CONFIGS:
            for rows in super().shards(config, split):
                yield self.labeller.relabel(config, rows).select(columns or SCHEMAS[config].names)
        elif config != "predictions":
            yield from super().shards(config, split, columns)


def without_model(bank: StrPath) -> Treebank:
    """A view with no labels of the origin `model`, and with the default method's labels in place of informed ones."""
    stored = bank if isinstance(bank, Treebank) else Treebank.open(bank)
    aggregation = stored.card.aggregation
    plain = aggregation.without_model(stored.scheme)
    if plain.method == aggregation.method and not aggregation.fill:
        return stored
    is_default = plain.method == plain.default(stored.scheme).method
    aggregator = default_aggregator if is_default else _stored_estimates(stored)
    return _Judged(
        stored.path, stored.card, Labeller(stored.table("votes"), stored.scheme, plain, aggregator, Records(stored))
    )


def _stored_estimates(bank: Treebank) -> Aggregator:
    """Stands in for a method of `sst_annotate`, by looking up what it gave when the treebank was last written."""

    def look_up(judgements: Judgements, scheme: Scheme, method: str) -> Estimates:
        counts = judgements.class_counts(scheme)
        labels, distributions, scores = (
            counts.argmax(axis=1).astype(np.int16),
            shares(counts),
            np.full(len(counts), np.nan),
        )
        for config in ("documents", "phrases"):
            for shard in bank.shards(config):
                items = find(judgements.keys, parse_ids(shard["phrase_id"]))
                voted = items >= 0
                labels[items[voted]] = to_numpy(shard["label"])[voted]
                distributions[items[voted]] = to_numpy(shard["distribution"]).reshape(len(shard), -1)[voted]
                if config == "phrases":
                    scores[items[voted]] = to_numpy(shard["score"].fill_null(np.nan))[voted]
        return Estimates(labels, distributions, scores)

    return look_up
