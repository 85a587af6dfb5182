"""The ways of choosing items that need no model."""

from pathlib import Path

import numpy as np

from sst_toolkit import arrays
from sst_toolkit.arrays import Ints, Keys, Mask
from sst_toolkit.errors import SstError
from sst_toolkit.io.files import StrPath, read_lines
from sst_toolkit.io.tables import read_table
from sst_toolkit.progress import Notes
from sst_toolkit.treebank.reader import Treebank
from sst_toolkit.trees.corpus import Corpus
from sst_toolkit.trees.phrases import PHRASE_ID, node_keys, parse_ids, phrase_id, text_keys
from sst_toolkit.trees.tokenization import phrase_spellings
from sst_toolkit.votes.hashing import hash_keys

_COLUMNS = ("phrase_id", "phrase", "text")
_LIST_HINT = "Give a .txt file with a phrase or a phrase_id on each line, or a table with a column phrase or phrase_id."
# The phrases of so many trees are shuffled together, so that none is judged beside its context.
_TREES_MIXED = 50


def within_budget(wanted: Ints, budget: int | None) -> Mask:
    """Which items a budget reaches, if each in turn gets all that it lacks."""
    return np.cumsum(wanted, dtype=np.int64) <= (2**62 if budget is None else min(budget, 2**62))


def by_whole_trees(trees: Corpus, keys: Keys, wanted: Ints, budget: int | None, seed: int) -> Ints:
    """The positions of the shuffled items that complete as many random trees as the budget pays for."""
    phrases, by_key = node_keys(trees), np.argsort(keys)
    tree_rank = np.argsort(np.argsort(hash_keys(seed % 2**64, phrases[trees.roots]), kind="stable"))
    found = arrays.find(keys[by_key], phrases)
    first_tree = np.full(len(keys), len(trees))
    np.minimum.at(first_tree, by_key[found[found >= 0]], tree_rank[trees.node_tree[found >= 0]])
    tree_cost = np.bincount(first_tree, wanted, len(trees))[: len(trees)].astype(np.int64)
    chosen = np.flatnonzero(first_tree < np.count_nonzero(within_budget(tree_cost, budget)))
    return chosen[np.argsort(first_tree[chosen] // _TREES_MIXED, kind="stable")]


def listed_keys(path: StrPath, bank: Treebank, unit: str, notes: Notes) -> Keys:
    """The keys of the items that a file lists, by id, by their tokens, or as people write them."""
    if Path(path).suffix.lower() in ("", ".txt"):
        entries = list(read_lines(path))
    else:
        entries = read_table(path, expect=_COLUMNS).column(*_COLUMNS, hint=_LIST_HINT)
    entries = list(dict.fromkeys(filter(None, map(str.strip, entries))))
    known = parse_ids(bank.table(unit, columns=["phrase_id"])["phrase_id"])
    keys = parse_ids([entry if PHRASE_ID.fullmatch(entry) else phrase_id(entry) for entry in entries])
    unknown = np.flatnonzero(~arrays.isin(keys, known))
    known.sort()
    for row in unknown:
        spellings = text_keys(phrase_spellings(entries[row], bank.language))
        keys[row] = spellings[(arrays.find(known, spellings) >= 0).argmax()]
    unknown = np.flatnonzero(~arrays.isin(keys, known))
    if len(unknown) == len(keys):
        raise SstError(f"this file lists none of the treebank's {unit}", path=path, hint=_LIST_HINT)
    if len(unknown):
        notes.add(f"listed {unit} that the treebank does not have", len(unknown), where=entries[unknown[0]])
    return keys
