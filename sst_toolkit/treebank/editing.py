"""Changing a stored treebank's votes, or the way in which they become labels."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from sst_toolkit.arrays import to_numpy
from sst_toolkit.io.files import StrPath
from sst_toolkit.progress import Progress, silent
from sst_toolkit.treebank.label_columns import Labeller
from sst_toolkit.treebank.reader import Treebank, shard_corpus
from sst_toolkit.treebank.schema import columns_of
from sst_toolkit.treebank.writer import ShardWriter, rewriting
from sst_toolkit.trees.phrases import node_keys, parse_ids
from sst_toolkit.votes.aggregation import Aggregation, Aggregator
from sst_toolkit.votes.ledger import Ledger
from sst_toolkit.votes.pseudonyms import Workers


class VoteRecord:
    """A treebank's votes and the register of their workers, which are stored together."""

    def __init__(self, folder: StrPath, bank: Treebank | None) -> None:
        self.ledger = Ledger(bank.table("votes"), bank.table("withdrawn_votes")) if bank else Ledger()
        tables = (self.ledger.votes, self.ledger.withdrawn)
        self.workers = Workers(
            folder, [name for rows in tables for name in rows["worker"].unique().to_pylist() if name]
        )

    def stage(self, writer: ShardWriter) -> None:
        # The register goes first: after a crash, a spare name is harmless and a pseudonym without one is not.
        self.workers.save()
        writer.add("votes", "train", self.ledger.votes)
        writer.add("withdrawn_votes", "train", self.ledger.withdrawn)


class Edit(VoteRecord):
    """A change in the making. Alter `ledger` and `workers`, then `commit` once."""

    def __init__(self, bank: Treebank, writer: ShardWriter) -> None:
        super().__init__(bank.path, bank)
        self.bank, self._writer = bank, writer

    def commit(
        self,
        *,
        aggregation: Aggregation | None = None,
        aggregator: Aggregator | None = None,
        progress: Progress = silent,
    ) -> Treebank:
        """Relabel every shard from the ledger, and store the result."""
        bank, writer = self.bank, self._writer
        card = replace(bank.card, aggregation=aggregation or bank.card.aggregation)
        labeller = Labeller(self.ledger.votes, card.scheme, card.aggregation, aggregator)
        self.stage(writer)
        kept = [shard for shard in card.shards if shard.config not in ("binary", "votes", "withdrawn_votes")]
        done = 0
        for config, split in dict.fromkeys((shard.config, shard.split) for shard in kept):
            for rows in bank.shards(config, split):
                progress("Relabelling", done, len(kept))
                if config == "sentences":
                    source = shard_corpus(rows).with_labels(to_numpy(rows["node_source_label"]))
                    rows = labeller.sentences(columns_of(rows), source, node_keys(source))
                    writer.add("binary", split, labeller.binary(rows))
                elif config == "phrases":
                    rows = labeller.phrases(columns_of(rows), parse_ids(rows["phrase_id"]))
                elif config == "documents":
                    rows = labeller.documents(columns_of(rows))
                writer.add(config, split, rows)
                done += 1
        return writer.commit(card)


@contextmanager
def edit_treebank(path: StrPath) -> Iterator[Edit]:
    """Open a treebank under its lock, so that two changes at once both take effect."""
    with rewriting(Treebank.open(path).path) as writer:
        yield Edit(Treebank.open(path), writer)
