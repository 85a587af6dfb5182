"""Joining treebanks into a new one, with their votes, exclusions and corrections."""

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypedDict

import numpy as np
import pyarrow as pa

from sst_toolkit import arrays
from sst_toolkit.arrays import is_in_texts, isin, to_arrow
from sst_toolkit.building.history.tree_corrections import TreeCorrection, apply_tree_corrections
from sst_toolkit.building.parsed_trees import Forest
from sst_toolkit.curation.merging_records import Verdicts, join_labels, join_the_rest
from sst_toolkit.curation.text_union import Conflict, TextUnion, TreebankTexts
from sst_toolkit.errors import SstError
from sst_toolkit.io.files import StrPath, as_paths
from sst_toolkit.progress import NoteRecord, Notes, Progress, silent
from sst_toolkit.treebank.card import Card, has_card, joined_sources
from sst_toolkit.treebank.destinations import check_output
from sst_toolkit.treebank.editing import Edit
from sst_toolkit.treebank.kept import joined_types
from sst_toolkit.treebank.leftovers import STAGING
from sst_toolkit.treebank.phrase_rows import Nodes, Scores, scores_from, stored_scores
from sst_toolkit.treebank.private import copy_page_store, copy_sent_jobs, page_answers, page_store, read_owner
from sst_toolkit.treebank.reader import Treebank
from sst_toolkit.treebank.removals import SKIPPED, Removals
from sst_toolkit.treebank.removing import forget_phrases
from sst_toolkit.treebank.revision import Revision
from sst_toolkit.treebank.schema import SPLITS, columns_of
from sst_toolkit.treebank.standing import with_exclusions
from sst_toolkit.treebank.vote_record import VoteRecord
from sst_toolkit.treebank.writer import check_destination, rewriting
from sst_toolkit.trees.corpus import Corpus
from sst_toolkit.trees.phrases import distinct, node_keys, parse_ids
from sst_toolkit.trees.ptb import format_trees, parse_trees
from sst_toolkit.votes.decisions import Action
from sst_toolkit.votes.joining import Joining, Side
from sst_toolkit.votes.ledger import Ledger
from sst_toolkit.votes.machines import JOURNAL_PATTERN
from sst_toolkit.votes.pseudonyms import private_folder
from sst_toolkit.votes.rows import vote_ids

_DOCUMENTS_PER_SHARD = 50_000
_PAGE_STAYS = "labelling pages whose votes are merged, but whose links and records of pay stay behind"


class Merged(TypedDict):
    """What `merge_treebanks` made.

    `shared_texts` were in more than one treebank, and are there once. `renamed` has, for each treebank after the first,
    the new ids of its `documents` and `sentences` and the new pseudonyms of its `workers`.
    """

    dry_run: bool
    path: str
    sentences: int
    documents: int
    votes: int
    corrections: int
    shared_texts: int
    conflicts: list[Conflict]
    in_different_splits: list[Conflict]
    renamed: dict[str, dict[str, dict[str, str]]]
    notes: list[NoteRecord]


def merge_treebanks(
    banks: Sequence[StrPath],
    output: StrPath,
    *,
    dry_run: bool = False,
    aggregator: object = None,
    progress: Progress = silent,
) -> Merged:
    """Write a new treebank with all that the given ones hold, and with all their decisions.

    Of two decisions on one thing the later holds. Where that cannot settle it, the treebank named first is followed.
    Copies of one treebank merge into that treebank: its id, jobs and labelling page go on in the output.

    Args:
        aggregator: Ignored, since the treebank knows its own method. Earlier releases needed it.
    """
    stored, folder = [Treebank.open(path) for path in as_paths(banks)], Path(output)
    _check_inputs(stored)
    kept = joined_types(*(bank.card.kept_columns for bank in stored))
    stored = [bank.with_kept_columns(kept) for bank in stored]
    check_output(folder)
    check_destination(folder)
    with _new_private_folder(folder), rewriting(folder, dry_run=dry_run) as writer:
        check_output(folder)
        edit = Edit(Treebank(folder, replace(stored[0].card, shards=())), writer)
        merger = _Merger(stored, edit)
        for number in range(len(stored)):
            progress("Merging", number, len(stored))
            merger.take(number)
        edit.card, edit.revision = merger.card(), merger.revision()
        goes_on = merger.lead if edit.card.id == merger.lead.id else None
        for bank in stored:
            stays = bank is not goes_on and page_store(bank).exists()
            merger.notes.add(_PAGE_STAYS, stays, where=str(bank.path))
        if not dry_run:
            if goes_on:
                copy_page_store(goes_on, folder)
            for bank in stored:
                copy_sent_jobs(bank, folder)
            edit.commit(progress=progress)
    conflicts = merger.union.conflicts
    return {
        "dry_run": dry_run,
        "path": str(output),
        "sentences": len(merger.union.texts.sentences),
        "documents": len(merger.union.texts.documents),
        "votes": len(edit.ledger.votes),
        "corrections": len(edit.records["corrections"]) + len(edit.records["tree_corrections"]),
        "shared_texts": merger.union.shared,
        "conflicts": [conflict for conflict in conflicts if conflict["kind"] != "split"],
        "in_different_splits": [conflict for conflict in conflicts if conflict["kind"] == "split"],
        "renamed": merger.renamed,
        "notes": merger.notes.to_json() + edit.notes.to_json(),
    }


@contextmanager
def _new_private_folder(output: Path) -> Iterator[None]:
    """One that is there may hold the only record of votes or names, unless a merge that was killed left it."""
    private = private_folder(output)
    if (was_there := private.exists()) and not (output / STAGING).exists():
        cause = "this private folder is left from an earlier treebank of that name"
        raise SstError(cause, path=private, hint="Move it to where that treebank is now, or choose another output.")
    try:
        yield
    finally:
        if not was_there and not has_card(output):
            shutil.rmtree(private, ignore_errors=True)


def _check_inputs(banks: Sequence[Treebank]) -> None:
    if len({bank.path.resolve() for bank in banks}) < max(len(banks), 2):
        raise SstError("a merge needs two or more different treebanks", hint="Name each once, before -o.")
    first = banks[0]
    for bank in banks[1:]:
        if replace(bank.scheme, captions={}) != replace(first.scheme, captions={}):
            cause = f"its label scheme is not that of {first.path}, so its votes and labels would change their meaning"
            raise SstError(cause, path=bank.path, hint="Rebuild one of them with the other's --scheme.")


def _refuse_uncollected(bank: Treebank, ledger: Ledger) -> None:
    """Votes that wait in the labelling page's store would be left behind, and so would a machine's paid answers."""
    if any(private_folder(bank).glob(JOURNAL_PATTERN)):
        cause = "answers of a machine judge wait in its private folder, and a merge would leave them behind"
        raise SstError(
            cause, path=bank.path, hint="Let `sst judge` finish, or run it again with --budget 1. Then merge."
        )
    if not (answers := page_answers(bank)):
        return
    ids, phrases, states = zip(*answers, strict=True)
    keys, is_undone = np.array(ids, np.uint64), np.array(states) == "undone"
    is_new = ~isin(keys, vote_ids(ledger.history())) & ~isin(parse_ids(phrases), ledger.removed_phrases)
    if waiting := np.count_nonzero(np.where(is_undone, isin(keys, vote_ids(ledger.votes)), is_new)):
        cause = (
            f"{waiting:,} answers on its labelling page have not been collected, and a merge would leave them behind"
        )
        raise SstError(cause, path=bank.path, hint=f"Run `sst job collect {bank.path}`, then merge.")


class _Merger:
    """`lead` is the treebank whose register goes on: the first that has its private folder, or else has workers."""

    def __init__(self, banks: Sequence[Treebank], edit: Edit) -> None:
        self._banks, self._edit, self.notes = banks, edit, Notes()
        self._sides = sides = [VoteRecord(bank.path, bank) for bank in banks]
        for bank, side in zip(banks, sides, strict=True):
            _refuse_uncollected(bank, side.ledger)
        lead = max(
            sides,
            key=lambda side: (bool(side.workers.names), bool(side.workers.unknown), page_store(side.folder).exists()),
        )
        self.lead = banks[sides.index(lead)]
        edit.owner, edit.workers.secret, edit.ledger.decisions.is_dated = lead.owner, lead.workers.secret, True
        self._joining = Joining(edit.ledger, edit.workers, lead.owner.register if lead.owner else "", self.notes)
        decisions = [side.ledger.decisions for side in sides]
        self._labels, self._trees = (
            Verdicts.on(kind, banks, decisions) for kind in (Action.CORRECT, Action.CORRECT_TREE)
        )
        self._removals = Removals(entry for side in sides for entry in side.removals.entries)
        # A phrase that has since come back with another text stays, unless a text that goes now takes it along.
        returned = np.concatenate([side.returned_phrases for side in sides])
        self._removed_keys = [keys[~isin(keys, returned)] for keys in (side.ledger.removed_phrases for side in sides)]
        self.renamed: dict[str, dict[str, dict[str, str]]] = {}
        self._corrected_trees: list[TreeCorrection] = []
        self._scores: list[Scores] = []

    def take(self, number: int) -> None:
        bank, side, edit = self._banks[number], self._sides[number], self._edit
        texts, corrected = TreebankTexts.of(bank), bank.table("tree_corrections").to_pylist()
        if self._removals.entries:
            count, keys = texts.drop(self._removals)
            self.notes.add(SKIPPED, count, where=str(bank.path))
            self._removed_keys.append(keys)
        outdated = [row for row in corrected if self._trees.winner[row["phrase_id"]] != number]
        texts.revert(outdated)
        register = side.owner.register if side.owner else ""
        workers = self._joining.take(Side(side.ledger, side.workers.names, register), str(bank.path))
        edit.jobs.take(side.jobs)
        documents: dict[str, str] = {}
        if not number:
            self.union = TextUnion(texts, dict(bank.card.last_numbers), bank.scheme.classes)
            sentences = {id: id for id in texts.sentences["id"].to_pylist()}
        else:
            documents, sentences = self.union.join(texts, bank)
        names = {"documents": documents, "sentences": sentences, "workers": workers}
        renamed = {unit: {old: new for old, new in ids.items() if old != new} for unit, ids in names.items()}
        self.renamed |= {str(bank.path): renamed} if number or renamed["workers"] else {}
        self.union.conflicts += [
            Conflict(kind="vote", treebank=str(bank.path), text=phrase, kept=str(kept), other=str(other))
            for phrase, kept, other in self._joining.conflicts
        ]
        edit.removals = Removals([*side.removals.with_document_ids(documents), *edit.removals.entries])
        # The id of a sentence that has left its treebank may be another's here.
        holding = [row for row in corrected if self._trees.winner[row["phrase_id"]] == number]
        self._corrected_trees += [row | {"id": sentences.get(row["id"], row["phrase_id"])} for row in holding]
        predictions = sum(bank.card.rows.get("predictions", {}).values())
        self.notes.add("predictions left out (`sst fill` or `sst aggregate` makes new ones)", predictions)
        phrases = bank.table("phrases", columns=["phrase_id", "source_score"]).drop_null()
        self._scores.append(scores_from(parse_ids(phrases["phrase_id"]), stored_scores(phrases)))
        self._scores += [
            scores_from(node_keys(parse_trees(row["source_ptb"])), np.array(row["source_scores"], float))
            for row in outdated
            if row["source_scores"]
        ]

    def card(self) -> Card:
        cards = [bank.card for bank in self._banks]
        first, settings = cards[0], dict(cards[0].settings)
        if not self._folds_agree:
            self.notes.add("treebanks with another number of folds, so that no text has a fold now")
            settings.pop("folds", None)
        for what, values in {
            "aggregation method": [card.aggregation.method for card in cards],
            "language": [card.language for card in cards],
            "licence": [str(card.owner_fields.get("license", "none")) for card in cards],
        }.items():
            differing = sum(value != values[0] for value in values)
            self.notes.add(
                f"treebanks whose {what} gives way to that of the one named first", differing, where=values[0]
            )
        card = replace(
            first,
            shards=(),
            aggregation=with_exclusions(first.aggregation.without_model(first.scheme), self._edit.ledger.decisions),
            sources=joined_sources(*(card.sources for card in cards)),
            settings=settings,
            notes=dict(sum((Counter(card.notes) for card in cards), Counter())),
            owner_text="\n\n".join(dict.fromkeys(card.owner_text for card in cards if card.owner_text)),
            register=self._joining.register if any(card.register for card in cards) else "",
            merged_registers=[],
            token_rules=list(dict.fromkeys(rules for card in cards for rules in card.token_rules)),
            last_numbers={prefix: number for prefix, number in self.union.last_numbers.items() if number},
            model_labels_replaced=any(card.model_labels_replaced or card.model_share for card in cards),
            model_share={},
        )
        if all(other.id == first.id for other in cards):
            stamps = filter(None, (read_owner(private_folder(bank)) for bank in self._banks))
            registers = {id for other in cards for id in (other.register, *other.merged_registers) if id}
            return replace(card, merged_registers=sorted(registers | {stamp.register for stamp in stamps}))
        return card.with_new_id(*(f"{bank.id} {bank.card.register} {bank.fingerprint}" for bank in self._banks))

    @property
    def _folds_agree(self) -> bool:
        return len({bank.card.settings.get("folds") for bank in self._banks}) == 1

    def revision(self) -> Revision:
        """All texts, as arrivals in an empty treebank. The records are settled on the way."""
        texts, revision = self.union.texts, Revision(scores=self._scores)
        if not len(texts.sentences):
            raise SstError("every text was removed on request from one of the treebanks", hint="Merge others.")
        records = self._edit.records
        self.union.conflicts += join_labels(self._banks, self._labels, records)
        join_the_rest(self._banks, self._corrected_trees, self.union.uncounted, records)
        self._edit.note_lost_removals(self.notes)
        trees = apply_tree_corrections(texts.trees, arrays.whole(texts.sentences["id"]), records, self._scores)
        self._report_corrected_trees(trees)
        self._forget_removed(trees)
        documents = pa.Table.from_pylist(
            texts.documents, self._banks[0].card.schema("documents").append(pa.field("split", pa.string()))
        )
        sentences, documents = self._with_folds(texts.sentences), self._with_folds(documents)
        forest = Forest.of(trees, [SPLITS.index(name) for name in sentences["split"].to_pylist()], self._edit.folder)
        for index, split in enumerate(SPLITS):
            revision.trees[split] = [
                (columns_of(sentences.take(to_arrow(rows))), part) for rows, part in forest.shards(index)
            ]
            in_split = documents.filter(to_arrow(is_in_texts(documents["split"], [split])))
            for start in range(0, len(in_split), _DOCUMENTS_PER_SHARD):
                revision.documents[split].append(columns_of(in_split.slice(start, _DOCUMENTS_PER_SHARD)))
        return revision

    def _report_corrected_trees(self, trees: Corpus) -> None:
        """An expert's tree outranks one that nobody corrected, whichever treebank was named first."""
        corrected = is_in_texts(
            self.union.texts.sentences["id"], self._edit.records["tree_corrections"]["id"].to_pylist()
        )
        if corrected.any():
            final = set(format_trees(trees.take(np.flatnonzero(corrected))).to_pylist())
            for conflict in self.union.conflicts:
                if conflict["other"] in final:
                    conflict["kept"], conflict["other"] = conflict["other"], conflict["kept"]

    def _forget_removed(self, trees: Corpus) -> None:
        ledger = self._edit.ledger
        if len(keys := np.concatenate(self._removed_keys)) or len(ledger.erased):
            documents = parse_ids([row["phrase_id"] for row in self.union.texts.documents])
            known = np.concatenate([Nodes.of([trees]).keys, documents])
            ledger.readmit_phrases(np.concatenate([known, *(side.returned_phrases for side in self._sides)]))
            ledger.erase_phrases(gone := distinct(keys[~isin(keys, known)]))
            forget_phrases(self._edit.records, gone)

    def _with_folds(self, rows: pa.Table) -> pa.Table:
        return rows if self._folds_agree else pa.table(columns_of(rows) | {"fold": to_arrow(np.full(len(rows), -1))})
