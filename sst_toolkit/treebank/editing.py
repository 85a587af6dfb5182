"""Changing a stored treebank's votes and records, or the way in which they become labels."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from sst_toolkit.io.files import StrPath
from sst_toolkit.progress import Progress, silent
from sst_toolkit.treebank.label_columns import Labeller
from sst_toolkit.treebank.reader import Treebank
from sst_toolkit.treebank.records import Records
from sst_toolkit.treebank.vote_record import VoteRecord as VoteRecord
from sst_toolkit.treebank.writer import ShardWriter, rewriting
from sst_toolkit.votes.aggregation import Aggregation, Aggregator


class Edit(VoteRecord):
    """A change in the making. Alter `ledger`, `workers`, `records` and `card`, then `commit` once."""

    def __init__(self, bank: Treebank, writer: ShardWriter) -> None:
        super().__init__(bank.path, bank)
        self.bank, self.card, self.records, self._writer = bank, bank.card, Records(bank), writer

    def commit(
        self,
        *,
        aggregation: Aggregation | None = None,
        aggregator: Aggregator | None = None,
        progress: Progress = silent,
    ) -> Treebank:
        """Relabel every shard, and store the result. A dry run returns the treebank as it was."""
        bank, writer = self.bank, self._writer
        self.card = replace(self.card, aggregation=aggregation or self.card.aggregation)
        labeller = Labeller(self.ledger.votes, self.card.scheme, self.card.aggregation, aggregator, self.records)
        self.stage(writer)
        self.records.stage(writer)
        shards = [shard for shard in bank.card.shards if shard.config in ("sentences", "phrases", "documents")]
        for done, shard in enumerate(shards):
            progress("Relabelling", done, len(shards))
            rows = labeller.relabel(shard.config, bank.read_shard(shard))
            writer.add(shard.config, shard.split, rows)
            if shard.config == "sentences":
                writer.add("binary", shard.split, labeller.binary(rows))
        return bank if writer.dry_run else writer.commit(self.card)


@contextmanager
def edit_treebank(path: StrPath, *, dry_run: bool = False) -> Iterator[Edit]:
    """Open a treebank under its lock, so that two changes at once both take effect."""
    with rewriting(Treebank.open(path).path, dry_run=dry_run) as writer:
        yield Edit(Treebank.open(path), writer)
