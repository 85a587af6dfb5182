"""What a build over an existing treebank must keep: its votes, their meaning, and the owner's choices."""

from dataclasses import replace

import pyarrow as pa

from sst_toolkit import arrays
from sst_toolkit.arrays import Keys
from sst_toolkit.errors import SstError
from sst_toolkit.scheme import Scheme
from sst_toolkit.treebank.card import Card
from sst_toolkit.treebank.reader import Treebank
from sst_toolkit.trees.phrases import parse_ids


def _has_votes(bank: Treebank) -> bool:
    return bool(bank.card.paths("votes") or bank.card.paths("withdrawn_votes"))


def stored_scheme(old: Treebank | None) -> Scheme | None:
    """The scheme that holds when none is given: that of the stored votes."""
    return old.scheme if old and _has_votes(old) else None


def carry_over(card: Card, old: Treebank | None) -> Card:
    """The new card, with the old one's aggregation method, exclusions and additions by the owner."""
    if old is None:
        return card.with_new_id()
    kept = ("id", "register", "owner_yaml", "owner_text", "last_numbers", "removals")
    card = replace(card, **{name: getattr(old.card, name) for name in kept})
    if not _has_votes(old):
        return card
    if not _means_the_same(old.scheme, card.scheme):
        cause = "the stored votes were cast under another label scheme, and would change their meaning"
        raise SstError(cause, path=old.path, hint="Leave --scheme out, or build into a new folder.")
    return replace(card, aggregation=replace(old.card.aggregation, smoothing=card.aggregation.smoothing))


def _means_the_same(old: Scheme, new: Scheme) -> bool:
    """A slider may be binned anew, and categories may be added at the end."""
    return old.ticks == new.ticks and (old.is_slider or new.classes[: len(old.classes)] == old.classes)


def uncounted_documents(old: Treebank, counted: Keys, scheme: Scheme) -> pa.Table:
    """The old documents that came with vote counts, less those that still do."""
    documents = pa.concat_tables([old.table("withdrawn_documents"), old.table("documents")])
    if not len(documents):
        return documents
    had_counts = arrays.to_numpy(documents["source_counts"]).reshape(len(documents), -1).any(axis=1)
    lost = documents.filter(arrays.to_arrow(had_counts & (arrays.find(counted, parse_ids(documents["phrase_id"])) < 0)))
    if len(lost) and scheme.classes != old.scheme.classes:
        cause = f"{len(lost):,} stored texts have vote counts that this build would drop"
        raise SstError(cause, path=old.path, hint="Pass the same --vote-columns as before, or build into a new folder.")
    return lost
