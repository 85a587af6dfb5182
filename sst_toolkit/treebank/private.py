"""Whose a private folder is. It lies beside its treebank under the same name, so a rename can part the two.

Treebanks that were built from the same files have one id. What tells them apart is the id of the *register* that
their pseudonyms come from. It is the treebank's own id if the first workers came with the first build, and otherwise
a random one. The card records it from its first worker on.
"""

import json
import secrets
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from sst_toolkit.errors import SstError
from sst_toolkit.io.files import StrPath, locked, write_atomically
from sst_toolkit.io.versions import check_version
from sst_toolkit.treebank.card import Card
from sst_toolkit.treebank.reader import Treebank
from sst_toolkit.votes.jobs import JobRecords
from sst_toolkit.votes.pseudonyms import REGISTER_NAME, SERIAL, Workers, private_folder

FORMAT_VERSION = 1
_STAMP_NAME = "treebank.json"
SENT = "sent"
"""The subfolder that lists what each job asked about."""


class Owner(NamedTuple):
    """The stamp in a private folder."""

    treebank: str
    register: str


def register_id(card: Card) -> str:
    return card.register or card.id


def read_owner(folder: Path) -> Owner | None:
    """The stamp, which a folder of the first release lacks."""
    path = folder / _STAMP_NAME
    if not path.exists():
        return None
    try:
        fields = json.loads(path.read_bytes())
        check_version(fields["format_version"], newest=FORMAT_VERSION, what="private folder", path=path)
        return Owner(str(fields["treebank"]), str(fields["register"]))
    except (KeyError, TypeError, ValueError):
        raise SstError("this stamp is damaged", path=path, hint="Restore it from a copy.") from None


def write_owner(bank: StrPath, owner: Owner) -> None:
    folder = private_folder(bank, create=True)
    if read_owner(folder) != owner:
        fields = {"format_version": FORMAT_VERSION, **owner._asdict()}
        write_atomically(folder / _STAMP_NAME, json.dumps(fields, indent=2).encode() + b"\n")


def find_owner(bank: Treebank) -> Owner:
    """The stamp that the treebank's private folder has, or is to get. Stops if the folder is another's."""
    folder = private_folder(bank)
    stamp = read_owner(folder)
    if stamp and stamp.register == register_id(bank.card):
        return stamp
    has_register = bool(bank.card.register) or _has_workers(bank)
    if stamp and stamp.treebank == bank.id and not has_register:
        return stamp
    if stamp and stamp.treebank == bank.id and _goes_on_in(bank, stamp):
        return Owner(bank.id, register_id(bank.card))
    if stamp or (register_id(bank.card) != bank.id and (folder / REGISTER_NAME).exists()):
        cause = "this private folder belongs to another treebank, so its names and votes are not this one's"
        raise SstError(cause, path=folder, hint=f"Move it away. {where_it_is(bank)}")
    return Owner(bank.id, register_id(bank.card) if has_register else secrets.token_hex(8))


def _goes_on_in(bank: Treebank, stamp: Owner) -> bool:
    """Whether the folder fits a copy that someone else gave its first workers: it was merged in, or has only jobs."""
    if stamp.register in bank.card.merged_registers:
        return not any(map(SERIAL.fullmatch, Workers(bank.path).names))
    return {path.name for path in private_folder(bank).iterdir()} <= {_STAMP_NAME, ".gitignore", "jobs.json", SENT}


def own_private_folder(bank: StrPath, *, create: bool = False) -> Path:
    """The treebank's private folder, once it is sure to be no other's. With `create`, it is made and stamped."""
    owner = find_owner(Treebank.open(bank))
    if create and read_owner(private_folder(bank)) != owner:
        with locked(bank):
            write_owner(bank, find_owner(Treebank.open(bank)))
    return private_folder(bank)


@contextmanager
def editing_jobs(bank: StrPath) -> Iterator[JobRecords]:
    """Hold the treebank's lock, and save the records at the end. Whoever holds it already uses `VoteRecord.jobs`."""
    with locked(bank):
        owner, records = find_owner(Treebank.open(bank)), JobRecords(bank)
        yield records
        write_owner(bank, owner)
        records.save()


def left_behind(bank: Treebank) -> Path | None:
    """A private folder nearby that has this treebank's stamp, and no treebank of its name."""
    for folder in sorted(bank.path.resolve().parent.glob("*.private")):
        try:
            stamp = None if folder.with_suffix("").exists() else read_owner(folder)
        except (OSError, SstError):
            continue
        if stamp and (stamp.register == bank.card.register if bank.card.register else stamp.treebank == bank.id):
            return folder
    return None


def where_it_is(bank: Treebank) -> str:
    """The next step for a treebank that lacks its private folder."""
    if folder := left_behind(bank):
        return f"This treebank's own seems to be {folder}: rename that to {private_folder(bank).name}."
    return "If the treebank was moved, renamed or copied, do the same with its .private folder."


def _has_workers(bank: Treebank) -> bool:
    shards = (shard for config in ("votes", "withdrawn_votes") for shard in bank.shards(config, columns=["worker"]))
    return any(shard["worker"].null_count < len(shard) for shard in shards)


def page_store(bank: StrPath) -> Path:
    return private_folder(bank) / "page.sqlite"


def page_answers(bank: StrPath) -> list[tuple[int, str, str]]:
    """The id, phrase and state (`voted` or `undone`) of each answer in the labelling page's store."""
    if not (path := page_store(bank)).exists():
        return []
    try:
        with closing(sqlite3.connect(path, timeout=30)) as store:
            query = "SELECT id, phrase_id, state FROM tickets WHERE state IN ('voted', 'undone')"
            return store.execute(query).fetchall() if store.execute("PRAGMA user_version").fetchone()[0] else []
    except sqlite3.DatabaseError as error:
        raise SstError(f"the vote store cannot be read: {error}", path=path, hint="Restore it from a copy.") from None


def copy_page_store(bank: StrPath, to: StrPath) -> None:
    """A file copy would miss what is still in the store's write-ahead log."""
    if (path := page_store(bank)).exists():
        private_folder(to, create=True)
        with closing(sqlite3.connect(path, timeout=30)) as store, closing(sqlite3.connect(page_store(to))) as copy:
            store.backup(copy)


def copy_sent_jobs(bank: StrPath, to: StrPath) -> None:
    if (folder := private_folder(bank) / SENT).exists():
        shutil.copytree(folder, private_folder(to, create=True) / SENT, dirs_exist_ok=True)
