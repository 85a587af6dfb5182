"""The labelling page's SQLite store, format version 1, and the way from it into the treebank.

A *ticket* is one showing of a phrase to a judge. Its random id becomes the `vote_id`, so an answer that is sent or
collected twice counts once. An answer never changes: undo closes its ticket and opens a new one.

    open ⇄ lapsed        nobody answered in time, and the phrase is free for others
    open, lapsed → voted → undone
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa

from sst_toolkit import arrays
from sst_toolkit.errors import SstError
from sst_toolkit.io.files import StrPath
from sst_toolkit.scheme import Scheme
from sst_toolkit.treebank.reader import Treebank
from sst_toolkit.treebank.schema import empty_table
from sst_toolkit.trees.phrases import parse_ids
from sst_toolkit.votes.ledger import Ledger, make_votes
from sst_toolkit.votes.pseudonyms import Workers, private_folder

FORMAT_VERSION = 1
SOURCE = "page"

_LAYOUT = f"""
BEGIN IMMEDIATE;
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE judges (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    folded_name TEXT NOT NULL UNIQUE,
    token TEXT NOT NULL UNIQUE,
    quota INTEGER,  -- This and the code are set for those who came by the study link.
    code TEXT,
    finished INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE tickets (
    serial INTEGER PRIMARY KEY,
    id INTEGER NOT NULL UNIQUE,
    judge INTEGER NOT NULL REFERENCES judges,
    phrase_id TEXT NOT NULL,
    text TEXT NOT NULL,
    gold INTEGER,
    state TEXT NOT NULL CHECK (state IN ('open', 'lapsed', 'voted', 'undone')),
    changed_at REAL NOT NULL,
    value INTEGER,
    seconds REAL
);
CREATE UNIQUE INDEX once_for_each_judge ON tickets (phrase_id, judge) WHERE state != 'undone';
CREATE INDEX by_judge ON tickets (judge, state, changed_at);
CREATE INDEX open_by_age ON tickets (changed_at) WHERE state = 'open';
CREATE INDEX released ON tickets (state) WHERE state IN ('lapsed', 'undone');
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


def store_path(bank: StrPath) -> Path:
    return private_folder(bank) / "page.sqlite"


@contextmanager
def open_store(bank: StrPath, *, to_serve: bool = False) -> Iterator[sqlite3.Connection]:
    """Connect to a treebank's store, making it if need be. A commit returns only once it is on disk.

    Args:
        to_serve: Lets a store with no votes take on a new scheme. A reader must not, as a server may still be
            showing the old one.
    """
    scheme = Treebank.open(bank).scheme
    private_folder(bank, create=True)
    path = store_path(bank)
    try:
        with closing(sqlite3.connect(path, timeout=30)) as store:
            store.row_factory = sqlite3.Row
            version = store.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT_VERSION:
                raise SstError("this vote store has a newer format", path=path, hint="Upgrade sst-toolkit.")
            store.execute("PRAGMA synchronous = FULL")
            store.execute("PRAGMA fullfsync = ON")
            if not version:
                # With a write-ahead log, collecting never makes a judge wait.
                store.execute("PRAGMA journal_mode = WAL")
                store.executescript(_LAYOUT)
            _check_scheme(store, scheme, path, to_serve)
            yield store
    except sqlite3.DatabaseError as error:
        hint = "Check that the disk has room. If the file is damaged, restore it from a copy."
        raise SstError(f"the vote store cannot be used: {error}", path=path, hint=hint) from None


def setting(store: sqlite3.Connection, name: str, first_value: str) -> str:
    """A stored setting, which keeps the value that it was first asked for with."""
    if row := store.execute("SELECT value FROM settings WHERE name = ?", [name]).fetchone():
        return str(row["value"])
    with store:
        store.execute("INSERT INTO settings VALUES (?, ?)", [name, first_value])
    return first_value


def pending_votes(bank_path: StrPath, workers: Workers) -> pa.Table:
    """Every vote that stands in the store, collected before or not. Follow it with `withdraw_undone`."""
    rows = _query(
        bank_path,
        "SELECT tickets.id, phrase_id, value, name, seconds, gold FROM tickets JOIN judges ON judge = judges.id "
        "WHERE state = 'voted' ORDER BY serial",
    )
    if not rows:
        return empty_table("votes")
    ids, phrases, values, names, seconds, gold = zip(*rows, strict=True)
    return make_votes(
        parse_ids(phrases),
        values,
        vote_ids=np.array(ids, np.uint64),
        source=SOURCE,
        workers=workers.pseudonyms(names),
        seconds=seconds,
        gold=gold,
    )


def withdraw_undone(bank_path: StrPath, ledger: Ledger) -> int:
    """Withdraw the collected votes that their judges have since taken back, and return their number.

    Call it after adding `pending_votes`. In that order, an answer given meanwhile can be late for this collection,
    but can never stand beside the one that it replaces.
    """
    undone = np.array([row["id"] for row in _query(bank_path, "SELECT id FROM tickets WHERE state = 'undone'")])
    chosen = np.isin(arrays.to_numpy(ledger.votes["vote_id"]), undone.astype(np.uint64))
    return ledger.reject(ledger.votes.filter(arrays.to_arrow(chosen))) if chosen.any() else 0


def _query(bank: StrPath, query: str) -> list[sqlite3.Row]:
    if not store_path(bank).exists():
        return []
    with open_store(bank) as store:
        return store.execute(query).fetchall()


def _check_scheme(store: sqlite3.Connection, scheme: Scheme, path: Path, adopt: bool) -> None:
    """A slider position keeps its meaning when the cuts move, but a category's index is tied to its name."""
    meaning = json.dumps({"ticks": scheme.ticks} if scheme.is_slider else {"classes": scheme.classes})
    if setting(store, "scheme", meaning) == meaning:
        return
    if store.execute("SELECT 1 FROM tickets WHERE state = 'voted'").fetchone():
        hint = "Rebuild the treebank with its former scheme, or move this file away to start afresh."
        raise SstError("these votes were given on another label scheme than the treebank's", path=path, hint=hint)
    if adopt:
        with store:
            store.execute("DELETE FROM tickets WHERE state != 'undone'")
            store.execute("UPDATE settings SET value = ? WHERE name = 'scheme'", [meaning])
