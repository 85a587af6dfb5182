"""The labelling page's SQLite store, format version 2, and the way from it into the treebank.

A *ticket* is one showing of a phrase to a judge. Its random id becomes the `vote_id`, so an answer that is sent or
collected twice counts once. An answer never changes: undo closes its ticket and opens a new one.

    open ⇄ lapsed        nobody answered in time, and the phrase is free for others
    open, lapsed → voted → undone

Version 1 had no studies, one row of `judges` for each name, and no treebank id. It is read as it is, and is migrated
when it is next served.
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
from sst_toolkit.io.versions import check_version
from sst_toolkit.scheme import Scheme
from sst_toolkit.treebank.private import own_private_folder
from sst_toolkit.treebank.reader import Treebank
from sst_toolkit.treebank.schema import empty_table
from sst_toolkit.trees.phrases import parse_ids
from sst_toolkit.votes.ledger import Ledger
from sst_toolkit.votes.pseudonyms import Workers, private_folder
from sst_toolkit.votes.rows import make_votes

FORMAT_VERSION = 2
SOURCE = "page"

_STUDIES = """
CREATE TABLE studies (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    token TEXT NOT NULL,  -- Studies of one name share a link, and at most one of them is open.
    quota INTEGER NOT NULL,
    code TEXT NOT NULL,
    completion_url TEXT,
    consent TEXT,
    practice INTEGER NOT NULL DEFAULT 0,
    is_open INTEGER NOT NULL DEFAULT 0
);
"""
_JUDGE_COLUMNS = """(
    id INTEGER PRIMARY KEY,  -- A person has a row for each study that they joined.
    name TEXT NOT NULL,
    folded_name TEXT NOT NULL,
    token TEXT NOT NULL UNIQUE,
    quota INTEGER,  -- This, the code and the study are set for those who came by a study's link.
    code TEXT,
    finished INTEGER NOT NULL DEFAULT 0,
    study INTEGER REFERENCES studies,
    platform_study TEXT,  -- Prolific's STUDY_ID.
    consented_at REAL,
    practised INTEGER NOT NULL DEFAULT 0
);
"""
_LAYOUT = f"""
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
{_STUDIES}
CREATE TABLE judges {_JUDGE_COLUMNS}
CREATE INDEX by_name ON judges (folded_name);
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
"""
# Each completion code that was handed out becomes a study. SQLite drops a constraint only by copying the table.
_FROM_VERSION_1 = f"""
{_STUDIES}
INSERT INTO studies (name, token, quota, code)
SELECT '', (SELECT value FROM settings WHERE name = 'study_token'), max(quota), code
FROM judges WHERE quota IS NOT NULL GROUP BY code ORDER BY max(id);
CREATE TABLE migrated {_JUDGE_COLUMNS}
INSERT INTO migrated (id, name, folded_name, token, quota, code, finished, study)
SELECT *, (SELECT id FROM studies WHERE studies.code = judges.code) FROM judges;
DROP TABLE judges;
ALTER TABLE migrated RENAME TO judges;
CREATE INDEX by_name ON judges (folded_name);
"""


def store_path(bank: StrPath) -> Path:
    return private_folder(bank) / "page.sqlite"


@contextmanager
def open_store(bank: StrPath, *, to_serve: bool = False) -> Iterator[sqlite3.Connection]:
    """Connect to a treebank's store. A commit returns only once it is on disk.

    Args:
        to_serve: Make or migrate the store if need be. Only the one server may, and a reader writes nothing.
    """
    if to_serve:
        own_private_folder(bank, create=True)
    path = store_path(bank)
    try:
        address = f"{path.as_uri()}?mode={'rwc' if to_serve else 'rw'}"
        with closing(sqlite3.connect(address, timeout=30, uri=True)) as store:
            store.row_factory = sqlite3.Row
            if version := _version(store):
                check_version(version, newest=FORMAT_VERSION, what="vote store", path=path)
            store.execute("PRAGMA synchronous = FULL")
            store.execute("PRAGMA fullfsync = ON")
            if to_serve and version < FORMAT_VERSION:
                # With a write-ahead log, collecting never makes a judge wait.
                store.execute("PRAGMA journal_mode = WAL")
                steps = _FROM_VERSION_1 if version else _LAYOUT
                store.executescript(f"BEGIN IMMEDIATE; {steps} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;")
            yield store
    except sqlite3.DatabaseError as error:
        hint = "Check that the disk has room. If the file is damaged, restore it from a copy."
        raise SstError(f"the vote store cannot be used: {error}", path=path, hint=hint) from None


def setting(store: sqlite3.Connection, name: str, first_value: str) -> str:
    """A stored setting, which keeps the value that it was first asked for with."""
    with store:
        store.execute("INSERT OR IGNORE INTO settings VALUES (?, ?)", [name, first_value])
    return _settings(store)[name]


def adopt_treebank(store: sqlite3.Connection, bank: Treebank) -> None:
    """Make the store's votes mean what they do in this treebank, before it is served."""
    with store:
        renumbered = _renumbering(store, bank)
        if _settings(store).get("scheme") != _meaning(bank.scheme):
            # A tab that still shows the former scheme must find its ticket gone.
            store.execute("DELETE FROM tickets WHERE state IN ('open', 'lapsed')")
        if renumbered:
            cases = " ".join(f"WHEN {old} THEN {new}" for old, new in renumbered.items())
            store.execute(f"UPDATE tickets SET value = CASE value {cases} ELSE value END, gold = CASE gold {cases} END")
        identity = [("scheme", _meaning(bank.scheme)), ("treebank", bank.id)]
        store.executemany("INSERT OR REPLACE INTO settings VALUES (?, ?)", identity)


def pending_votes(bank: StrPath, workers: Workers) -> pa.Table:
    """Every vote that stands in the store, collected before or not. Follow it with `withdraw_undone`."""
    with _snapshot(bank) as store:
        if store is None:
            return empty_table("votes")
        renumbered = _renumbering(store, bank if isinstance(bank, Treebank) else Treebank.open(bank))
        rows = store.execute(
            "SELECT tickets.id, phrase_id, value, name, seconds, gold FROM tickets JOIN judges ON judge = judges.id "
            "WHERE state = 'voted' ORDER BY serial"
        ).fetchall()
    if not rows:
        return empty_table("votes")
    ids, phrases, values, names, seconds, gold = zip(*rows, strict=True)
    if renumbered:
        values, gold = (tuple(map(renumbered.get, column)) for column in (values, gold))
    return make_votes(
        parse_ids(phrases),
        values,
        vote_ids=np.array(ids, np.uint64),
        source=SOURCE,
        workers=workers.pseudonyms(names),
        seconds=seconds,
        gold=gold,
    )


def withdraw_undone(bank: StrPath, ledger: Ledger) -> int:
    """Withdraw the collected votes that their judges have since taken back, and return their number.

    Call it after adding `pending_votes`. In that order, an answer given meanwhile can be late for this collection,
    but can never stand beside the one that it replaces.
    """
    with _snapshot(bank) as store:
        undone = [row["id"] for row in store.execute("SELECT id FROM tickets WHERE state = 'undone'")] if store else []
    chosen = np.isin(arrays.to_numpy(ledger.votes["vote_id"]), np.array(undone, np.uint64))
    return ledger.reject(ledger.votes.filter(arrays.to_arrow(chosen))) if chosen.any() else 0


@contextmanager
def _snapshot(bank: StrPath) -> Iterator[sqlite3.Connection | None]:
    """The store as it stands at one moment, or None if the treebank was never served."""
    if not store_path(bank).exists():
        yield None
        return
    with open_store(bank) as store:
        store.execute("BEGIN")
        yield store if _version(store) else None


def _version(store: sqlite3.Connection) -> int:
    return int(store.execute("PRAGMA user_version").fetchone()[0])


def _settings(store: sqlite3.Connection) -> dict[str, str]:
    return dict(store.execute("SELECT name, value FROM settings").fetchall())


def _meaning(scheme: Scheme) -> str:
    """A slider position keeps its meaning when the cuts move, but a category's index is tied to its name."""
    return json.dumps({"ticks": scheme.ticks} if scheme.is_slider else {"classes": scheme.classes})


def _renumbering(store: sqlite3.Connection, bank: Treebank) -> dict[int, int]:
    """The treebank's index of each stored category, if the two differ. Refuses votes that cannot be the treebank's."""
    stored, path = _settings(store), store_path(bank)
    if not store.execute("SELECT 1 FROM tickets WHERE state = 'voted'").fetchone():
        return {}
    if stored.get("treebank", bank.id) != bank.id:
        hint = "Put this .private folder beside the treebank that it belongs to, under that treebank's name."
        raise SstError("these votes were given for another treebank", path=path, hint=hint)
    if stored["scheme"] == _meaning(bank.scheme):
        return {}
    former = json.loads(stored["scheme"]).get("classes")
    if not former or bank.scheme.is_slider or not set(former) <= set(bank.scheme.classes):
        hint = "Rebuild the treebank with its former scheme, or move this file away to start afresh."
        raise SstError("these votes were given on another label scheme than the treebank's", path=path, hint=hint)
    return {index: bank.scheme.classes.index(name) for index, name in enumerate(former)}
