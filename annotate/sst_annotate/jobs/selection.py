"""Choosing what to ask judges, and in which order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sst_annotate.jobs.stopping import FIRST_VOTES, is_settled
from sst_annotate.quality.tally import Tally, is_disputed
from sst_toolkit import arrays
from sst_toolkit.arrays import Ints, Keys, Mask, to_numpy
from sst_toolkit.errors import SstError, excerpt
from sst_toolkit.io.files import StrPath
from sst_toolkit.progress import Progress, silent
from sst_toolkit.scheme import Scheme
from sst_toolkit.treebank.reader import Treebank
from sst_toolkit.trees.corpus import UNLABELLED
from sst_toolkit.trees.phrases import format_ids, parse_ids
from sst_toolkit.votes.aggregation import Judgements
from sst_toolkit.votes.hashing import hash_keys

MAX_JUDGES = 1_000
_UNITS = ("phrases", "documents")
_BATCH_ITEMS = 50_000


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Which phrases or whole texts to ask about. Each is asked about only as often as it lacks votes.

    Attributes:
        judges: The votes that each should have in the end.
        min_length: In tokens, like `max_length`.
        budget: The most judgements to ask for. An item gets all that it lacks, or none.
        unit: `phrases` or `documents`. By default, documents if there are any and the scheme has categories.
        unlabelled: Leave out whatever came with a label from its source.
        disputed: Give `extra_judges` more votes to items whose judges disagree.
        adaptive: Ask for two votes, then for one at a time while a further one is likely to change the class.
    """

    judges: int = 3
    split: str | None = None
    min_length: int = 1
    max_length: int | None = None
    budget: int | None = None
    unit: str | None = None
    unlabelled: bool = False
    disputed: bool = False
    extra_judges: int = 2
    adaptive: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        if not (1 <= self.judges <= MAX_JUDGES and 1 <= self.extra_judges <= MAX_JUDGES):
            raise SstError(f"the number of judges must be from 1 to {MAX_JUDGES:,}", hint="Three is usual.")
        if self.max_length is not None and self.max_length < self.min_length:
            raise SstError("the greatest length is below the least", hint="Check --min-length and --max-length.")
        if self.budget is not None and self.budget < 0:
            raise SstError("the budget is negative", hint="Give the most judgements to ask for.")
        if self.unit not in (None, *_UNITS):
            raise SstError(f"there is no unit {excerpt(self.unit)}", hint="Choose phrases or documents.")

    def unit_in(self, bank: Treebank) -> str:
        has_documents = "documents" in bank.card.rows
        if self.unit == "documents" and not has_documents:
            raise SstError("the treebank has no documents", path=bank.path, hint="Use --unit phrases.")
        return self.unit or ("documents" if has_documents and not bank.scheme.is_slider else "phrases")

    def wanted(self, tally: Tally, scheme: Scheme) -> NDArray[np.int64]:
        """The judgements to ask for now, for each item."""
        target = np.full(len(tally.counts), self.judges)
        if self.disputed:
            target[is_disputed(tally, scheme) & (tally.votes >= self.judges)] += self.extra_judges
        if not self.adaptive:
            return np.maximum(target - tally.votes, 0)
        at_once = np.maximum(np.minimum(target, FIRST_VOTES) - tally.votes, 1)
        return np.where(is_settled(tally, scheme, target), 0, at_once)


def votes_wanted(values: Sequence[int], scheme: Scheme, selection: Selection) -> int:
    """The judgements to ask for now on an item that has these votes. Ask again after each vote."""
    votes = np.array(values, np.int64)
    nobody = np.zeros(len(votes), np.int64)
    tally = Tally.of(Judgements(np.zeros(1, np.uint64), [], nobody, nobody - 1, votes), scheme)
    return int(selection.wanted(tally, scheme)[0])


class Item(NamedTuple):
    phrase_id: str
    text: str
    wanted: int


@dataclass(frozen=True)
class Items:
    """Things to ask about, in the order of asking. The texts stay where they are when items are picked or moved.

    Attributes:
        wanted: The judgements to ask for on each.
        text_index: Where each one's text is in `text_pool`.
    """

    keys: Keys
    wanted: Ints
    text_index: Ints
    text_pool: pa.LargeStringArray

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, chosen: slice | Mask | Ints) -> Self:
        return type(self)(self.keys[chosen], self.wanted[chosen], self.text_index[chosen], self.text_pool)

    def __iter__(self) -> Iterator[Item]:
        for part in self.batches():
            yield from map(Item, part.ids.to_pylist(), part.texts.to_pylist(), part.wanted.tolist())

    def batches(self, size: int = _BATCH_ITEMS) -> Iterator[Self]:
        return (self[start : start + size] for start in range(0, len(self), size))

    @property
    def ids(self) -> pa.StringArray:
        return format_ids(self.keys)

    @property
    def texts(self) -> pa.LargeStringArray:
        return self.text_pool.take(arrays.to_arrow(self.text_index))

    @property
    def judgements(self) -> int:
        return int(self.wanted.sum(dtype=np.int64))


def select(bank: StrPath, selection: Selection, *, progress: Progress = silent) -> Items:
    """The items that lack votes, each once, shuffled. Votes of excluded workers do not count."""
    bank = Treebank.open(bank)
    unit = selection.unit_in(bank)
    if selection.split is not None and selection.split not in bank.splits:
        hint = f"It has {', '.join(bank.splits)}."
        raise SstError(f"the treebank has no {excerpt(selection.split)} split", path=bank.path, hint=hint)
    keys, wanted, votes, rows = _lacking(bank, unit, selection, progress)
    # With the votes so far in the hash, a top-up comes in another order, by which its sheet can be told apart.
    lots = hash_keys(selection.seed % 2**64, keys, votes)
    order = np.argsort(lots, kind="stable")
    lots = lots[order]
    order = order[np.concatenate([[True], lots[1:] != lots[:-1]])[: len(order)]]
    del lots
    if selection.budget is not None:
        order = order[np.cumsum(wanted[order], dtype=np.int64) <= min(selection.budget, 2**62)]
    chosen = np.zeros(int(rows.max(initial=-1)) + 1, bool)
    chosen[rows[order]] = True
    text_index = np.cumsum(chosen)[rows[order]] - 1
    return Items(keys[order], wanted[order], text_index, read_texts(bank, unit, selection.split, chosen, progress))


def _lacking(bank: Treebank, unit: str, selection: Selection, progress: Progress) -> tuple[Keys, Ints, Ints, Ints]:
    """The key, votes wanted, votes stored and row number of each row that passes the filters and lacks votes."""
    votes = bank.table("votes", columns=["phrase_id", "worker", "value", "gold"])
    judgements = Judgements.from_votes(votes, excluded=bank.card.aggregation.excluded)
    tally = Tally.of(judgements, bank.scheme)
    # The extra last entry, which -1 picks, is for items with no votes.
    wanted_by_item = np.append(selection.wanted(tally, bank.scheme), votes_wanted([], bank.scheme, selection))
    votes_by_item = np.append(tally.votes, 0)
    columns = ["phrase_id", "n_tokens", "source_label", *(["source_counts"] if unit == "documents" else [])]
    parts = [(np.empty(0, np.uint64), np.empty(0, np.int16), np.empty(0, np.int32), np.empty(0, np.int64))]
    done, total = 0, len(bank.card.paths(unit, selection.split))
    for number, shard in enumerate(bank.shards(unit, selection.split, columns)):
        progress("Choosing", number, total)
        keys, lengths = parse_ids(shard["phrase_id"]), to_numpy(shard["n_tokens"])
        item = arrays.find(judgements.keys, keys)
        wanted, from_source = wanted_by_item[item], to_numpy(shard["source_label"]) != UNLABELLED
        if unit == "documents":
            counts = to_numpy(shard["source_counts"]).reshape(len(keys), -1).copy()
            counted = counts.any(axis=1)
            counts[item >= 0] += tally.counts[item[item >= 0]]
            no_values = np.zeros(np.count_nonzero(counted))
            categories = Scheme.categories(bank.scheme.classes)
            wanted[counted] = selection.wanted(Tally(counts[counted], no_values, no_values), categories)
            from_source |= counted
        keep = (wanted > 0) & (lengths >= selection.min_length) & ~(from_source & selection.unlabelled)
        if selection.max_length is not None:
            keep &= lengths <= selection.max_length
        stored = votes_by_item[item[keep]].astype(np.int32)
        parts.append((keys[keep], wanted[keep].astype(np.int16), stored, np.flatnonzero(keep) + done))
        done += len(shard)
    keys, wanted, stored, rows = map(np.concatenate, zip(*parts, strict=True))
    return keys, wanted, stored, rows


def read_texts(
    bank: Treebank, unit: str, split: str | None, chosen: Mask, progress: Progress = silent
) -> pa.LargeStringArray:
    """The texts of the chosen rows. Rows past the end of the mask are not chosen."""
    # One growing buffer, as joining the shards' arrays at the end would need twice the memory.
    data, sizes, done = bytearray(), [np.empty(0, np.int32)], 0
    for shard in bank.shards(unit, split, ["text"]):
        if done >= len(chosen):
            break
        progress("Reading texts", done, len(chosen))
        rows = arrays.to_arrow(np.flatnonzero(chosen[done : done + len(shard)]))
        content, offsets = arrays.string_buffers(arrays.whole(shard["text"].cast(pa.large_string()).take(rows)))
        data += content.data
        sizes.append(np.diff(offsets).astype(np.int32))
        done += len(shard)
    return arrays.packed_strings(np.frombuffer(data, np.uint8), arrays.offsets_of(np.concatenate(sizes)))
