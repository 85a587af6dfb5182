"""A treebank's votes and the register of their workers, which are stored together."""

from sst_toolkit.io.files import StrPath
from sst_toolkit.treebank.reader import Treebank
from sst_toolkit.treebank.writer import ShardWriter
from sst_toolkit.votes.ledger import Ledger
from sst_toolkit.votes.pseudonyms import Workers


class VoteRecord:
    def __init__(self, folder: StrPath, bank: Treebank | None) -> None:
        self.ledger = Ledger(bank.table("votes"), bank.table("withdrawn_votes")) if bank else Ledger()
        self._stored = {"votes": self.ledger.votes, "withdrawn_votes": self.ledger.withdrawn}
        self._stored_in = bank
        names = [name for rows in self._stored.values() for name in rows["worker"].unique().to_pylist() if name]
        self.workers = Workers(folder, names)

    def stage(self, writer: ShardWriter) -> None:
        # The register goes first: after a crash, a spare name is harmless and a pseudonym without one is not.
        if not writer.dry_run:
            self.workers.save()
        for config, rows in (("votes", self.ledger.votes), ("withdrawn_votes", self.ledger.withdrawn)):
            if self._stored_in and rows is self._stored[config]:
                writer.keep_all(self._stored_in, config)
            else:
                writer.add(config, "train", rows)
