"""A treebank's votes and decisions, with what its private folder holds on them: the register, jobs and erasures."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from sst_toolkit.arrays import Keys, isin
from sst_toolkit.io.files import StrPath
from sst_toolkit.progress import Notes
from sst_toolkit.treebank.card import Card
from sst_toolkit.treebank.erasures import Erasures, undated_removal
from sst_toolkit.treebank.private import Owner, find_owner, read_owner, write_owner
from sst_toolkit.treebank.reader import Treebank
from sst_toolkit.treebank.standing import standing_decisions
from sst_toolkit.treebank.writer import ShardWriter
from sst_toolkit.trees.phrases import distinct, parse_ids
from sst_toolkit.votes.decisions import Action, Decisions, is_vote, subject_keys, vote_subjects
from sst_toolkit.votes.jobs import JobRecords
from sst_toolkit.votes.ledger import Ledger
from sst_toolkit.votes.pseudonyms import Workers, private_folder


def known_keys(bank: Treebank) -> Keys:
    """The key of every phrase and document, sorted."""
    shards = [*bank.card.shards_of("phrases"), *bank.card.shards_of("documents")]
    return np.sort(np.concatenate([np.empty(0, np.uint64), *map(bank.shard_keys, shards)]))


class VoteRecord:
    """Nothing is written before `stage`. A first build, which has no `bank`, takes over a private folder that is left.

    Attributes:
        stored_in: The treebank as it was.
        owner: The private folder's stamp. A first build gets it with its card.
        erased_on_opening: How many stored votes the private folder knows as erased. They are not in `ledger`.
        returned_phrases: Those that were removed, and that the treebank has, or has votes on.
    """

    def __init__(self, folder: StrPath, bank: Treebank | None) -> None:
        self.folder, self.stored_in, self._private = Path(folder), bank, private_folder(folder)
        self.owner = find_owner(bank) if bank else read_owner(self._private)
        self.ledger = ledger = Ledger(decisions=Decisions(is_dated=False))
        self._erasures = Erasures()
        if bank:
            ledger.votes, ledger.withdrawn = bank.table("votes"), bank.table("withdrawn_votes")
            ledger.decisions = Decisions.from_table(bank.table("decisions"))
            self._erasures = Erasures.of(bank, ledger.decisions)
        self._stored, self._stored_decisions = replace(ledger), ledger.decisions.entries
        self.removals, self.returned_phrases = self._erasures.removals, self._erasures.phrases
        if bank:
            self._apply_erasures(bank)
        self._opened_with = ledger.decisions.entries
        self.erased_on_opening = len(self._stored.published()) - len(ledger.published())
        self.workers = Workers(folder, ledger.published_workers())
        self.workers.rename({old: new for old, new in ledger.decisions.new_names().items() if not is_vote(old)})
        self.jobs = JobRecords(folder)

    @property
    def is_changed(self) -> bool:
        """Whether any vote or decision is not as it is stored."""
        ledger, stored = self.ledger, self._stored
        same_rows = ledger.votes.equals(stored.votes) and ledger.withdrawn.equals(stored.withdrawn)
        return not same_rows or ledger.decisions.entries != self._opened_with

    @property
    def missed_removals(self) -> bool:
        """Whether the private folder knows of a removal that the treebank does not."""
        names = {entry.subject for entry in self.ledger.decisions.of(Action.REMOVE, Action.READMIT)}
        return any(entry.name not in names for entry in self.removals.entries)

    @property
    def is_in_step(self) -> bool:
        """Whether the treebank and its private folder had heard of the same erasures, and both were left whole."""
        same_digests = np.array_equal(self._digests(), self._erasures.digests)
        return same_digests and self._opened_with == self._stored_decisions and not self._erasures.pending

    def note_lost_removals(self, notes: Notes) -> None:
        lost = self.ledger.decisions.latest(Action.REMOVE).keys() - {entry.name for entry in self.removals.entries}
        what = "removals whose private record is missing, so their texts can come back"
        notes.add(what, len(lost), where=str(self._private))

    def stage(self, writer: ShardWriter, card: Card) -> Card:
        """Stage the votes and decisions, and save the private records. Returns the card to commit."""
        decisions = self.ledger.decisions
        self.owner = Owner(card.id, self.owner.register if self.owner else card.id)
        for entry in self.removals.entries:
            decisions.decide(Action.READMIT if entry.readmitted else Action.REMOVE, [entry.name], at=entry.time)
        # They go first: after a crash, a spare name is harmless and a pseudonym without one is not.
        if not writer.dry_run:
            lasting = decisions.of(Action.ERASE, Action.REMOVE, Action.READMIT)
            self.save_private(max((e.time for e in lasting if e not in self._stored_decisions), default=None))
        for config, rows, is_same in (
            ("votes", self.ledger.votes, self.ledger.votes is self._stored.votes),
            ("withdrawn_votes", self.ledger.withdrawn, self.ledger.withdrawn is self._stored.withdrawn),
            ("decisions", decisions.to_table(), decisions.entries == self._stored_decisions),
        ):
            if self.stored_in and is_same:
                writer.keep_all(self.stored_in, config)
            else:
                writer.add(config, "train", rows)
        card = replace(card, removals=len(decisions.latest(Action.REMOVE)))
        # It outlasts the last worker, or a clone would start a register that the other copies refuse.
        had_workers = card.register or self.ledger.published_workers() or self._stored.published_workers()
        return replace(card, register=self.owner.register) if had_workers else card

    def save_private(self, decided_at: int | None = None) -> None:
        """`decided_at` is the time of the decision that the erasures wait for, if they rest on a new one."""
        stored = self._erasures
        phrases = distinct(np.concatenate([stored.phrases, self.ledger.removed_phrases]))
        self._erasures = Erasures(self.ledger.erased, phrases, self.removals, self._digests())
        has_news = (
            len(self._erasures.digests) or self.removals.entries or self.workers.is_changed or self.jobs.is_changed
        )
        if self.owner and (has_news or self._private.is_dir()):
            write_owner(self.folder, self.owner)
        self.workers.save()
        self.jobs.save()
        self._erasures.save(self.folder, stored, decided_at)
        if decided_at is None:
            self.confirm_private()

    def confirm_private(self) -> None:
        self._erasures.confirm()

    def record_state(self, state: Mapping[Action, Mapping[str, str]], at: int | None = None) -> None:
        for action, subjects in state.items():
            self.ledger.decisions.record(action, subjects, at=at)

    def _digests(self) -> Keys:
        return distinct(subject_keys(self.ledger.decisions.latest(Action.ERASE)))

    def _apply_erasures(self, bank: Treebank) -> None:
        ledger = self.ledger
        if bank.card.version < 3:
            ledger.explain()
            self.record_state(standing_decisions(bank.card, bank.table), at=0)
            names = [undated_removal(bank, number) for number in range(bank.card.removals)]
            ledger.decisions.decide(Action.REMOVE, names, at=0)
        ledger.erased, ledger.removed_phrases = self._erasures.votes, self._erasures.phrases
        if len(removed := self._erasures.phrases):
            present = np.concatenate([known_keys(bank), parse_ids(ledger.published()["phrase_id"])])
            self.returned_phrases = removed[isin(removed, present)]
            ledger.readmit_phrases(self.returned_phrases)
        unseen = self._erasures.digests[~isin(self._erasures.digests, self._digests())]
        ledger.decisions.decide(Action.ERASE, vote_subjects(unseen))
        ledger.settle()
