"""The private record of removed texts, which keeps a rebuild from the old sources from bringing them back.

It holds hashes, and lies in the private folder because a hash would confirm a guessed text. It is written before the
card, which counts the removals: an entry past that count is one that a crash cut short, and does not hold.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from sst_toolkit.building.splits import group_keys
from sst_toolkit.errors import SstError
from sst_toolkit.io.files import StrPath, write_atomically
from sst_toolkit.io.versions import check_version
from sst_toolkit.progress import Notes
from sst_toolkit.treebank.reader import Treebank
from sst_toolkit.trees.phrases import format_ids
from sst_toolkit.votes.pseudonyms import private_folder

_FILE_NAME = "removed.json"
_FORMAT_VERSION = 1
SKIPPED = "texts that were removed on request, left out (`sst add --readmit` brings one back)"

Removal = dict[str, str | None]
"""The hash of each removed text, and the id of the document that is left of it if only a sentence went."""


def text_hashes(texts: Sequence[str]) -> list[str]:
    """These ignore letter case and spacing."""
    return list(format_ids(group_keys(texts)).to_pylist())


@dataclass
class Removals:
    entries: list[Removal] = field(default_factory=list)

    @classmethod
    def of(cls, bank: Treebank | None, notes: Notes) -> Self:
        if bank is None or not bank.card.removals:
            return cls()
        path = private_folder(bank) / _FILE_NAME
        entries = _read(path)[: bank.card.removals] if path.exists() else []
        lost = bank.card.removals - len(entries)
        notes.add("removals whose private record is missing, so their texts can come back", lost, where=str(path))
        return cls([*entries, *({} for _ in range(lost))])

    @property
    def texts(self) -> Removal:
        return union(self.entries)

    def save(self, bank: StrPath) -> None:
        content = {"format_version": _FORMAT_VERSION, "removals": self.entries}
        write_atomically(private_folder(bank, create=True) / _FILE_NAME, json.dumps(content, indent=1).encode() + b"\n")


def union(entries: Iterable[Removal]) -> Removal:
    return {text: rest for entry in entries for text, rest in entry.items()}


def _read(path: Path) -> list[Removal]:
    try:
        content = json.loads(path.read_bytes())
        check_version(content["format_version"], newest=_FORMAT_VERSION, what="record of removals", path=path)
        return [dict(entry) for entry in content["removals"]]
    except (KeyError, TypeError, ValueError):
        raise SstError("the record of removals is damaged", path=path, hint="Restore it from a copy.") from None
