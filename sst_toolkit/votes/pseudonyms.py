"""Pseudonyms, and the owner's private register of who is behind each.

Pseudonyms are serial numbers, so that nothing published can be matched against a guessed id or address.
"""

import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from sst_toolkit.errors import SstError
from sst_toolkit.io.files import StrPath, write_atomically
from sst_toolkit.io.versions import check_version

REGISTER_NAME = "workers.json"
_FORMAT_VERSION = 1
_NUMBER = re.compile(r"'?0*([1-9][0-9]*|0)(?:\.0+)?")
_PSEUDONYM = re.compile(r"judge-(\d{4,9})")
_OF_ANOTHER_TREEBANK = re.compile(r"judge-\d+ of treebank \w+")


def private_folder(bank: StrPath, *, create: bool = False) -> Path:
    """The folder for what must never be published. It lies beside the treebank, so no upload or archive has it."""
    path = Path(bank).resolve()
    folder = path.with_name(path.name + ".private")
    if create and not folder.is_dir():
        folder.mkdir(mode=0o700, exist_ok=True)
        write_atomically(folder / ".gitignore", b"*\n")
    return folder


class Workers:
    """The register of a treebank. Change it only while holding the treebank's lock.

    Attributes:
        names: The real id behind each pseudonym.
        unknown: Pseudonyms in the treebank that the register lacks, as in a copy made without its private folder.
    """

    def __init__(self, bank: StrPath, in_use: Iterable[str] = ()) -> None:
        self._bank = bank
        self.path = private_folder(bank) / REGISTER_NAME
        self.names = self._read() if self.path.exists() else {}
        self.unknown: set[str] = set()
        self._pseudonyms = {_folded(name): pseudonym for pseudonym, name in self.names.items()}
        self._last_number, self._stored = 0, set(self.names)
        self.reserve([*in_use, *self.names])

    def reserve(self, pseudonyms: Iterable[str]) -> None:
        """Know these pseudonyms, and give none of them to a new worker."""
        for pseudonym in pseudonyms:
            self._pseudonyms.setdefault(pseudonym, pseudonym)
            if pseudonym not in self.names:
                self.unknown.add(pseudonym)
            if number := _PSEUDONYM.fullmatch(pseudonym):
                self._last_number = max(self._last_number, int(number[1]))

    def find(self, name: str) -> str | None:
        """The pseudonym of a known worker, given that or their real id in any letter case."""
        return self._pseudonyms.get(_folded(name))

    def pseudonyms(self, names: Iterable[str]) -> list[str | None]:
        """The pseudonym for each real id, enrolling new workers. A blank id gives None."""
        names = list(names)
        found = {name: self._enrol(name.strip()) if name.strip() else None for name in dict.fromkeys(names)}
        return [found[name] for name in names]

    def is_pseudonym(self, name: str) -> bool:
        """Whether a name is one of this treebank's pseudonyms, and nobody's real id."""
        pseudonym = _folded(name)
        is_in_use = pseudonym in self.unknown or pseudonym in self._stored
        return is_in_use and self.find(name) == pseudonym and _folded(self.names.get(pseudonym, "")) != pseudonym

    def enrol_others(self, register: str, pseudonyms: Sequence[str], names: Sequence[str | None]) -> dict[str, str]:
        """Our pseudonym for each of another register's. Only the same real id makes two of them one person."""
        return {
            pseudonym: self._enrol(name or f"{pseudonym} of treebank {register}")
            for pseudonym, name in zip(pseudonyms, names, strict=True)
        }

    def has_real_name(self, pseudonym: str) -> bool:
        return pseudonym in self.names and not _OF_ANOTHER_TREEBANK.fullmatch(self.names[pseudonym])

    @property
    def is_changed(self) -> bool:
        return len(self.names) > len(self._stored)

    def save(self) -> None:
        if self.is_changed:
            private_folder(self._bank, create=True)
            register = {"format_version": _FORMAT_VERSION, "workers": self.names}
            write_atomically(self.path, json.dumps(register, indent=2, ensure_ascii=False).encode() + b"\n")
            self._stored = set(self.names)

    def _enrol(self, name: str) -> str:
        if (pseudonym := self.find(name)) is None:
            self._last_number += 1
            pseudonym = self._pseudonyms[_folded(name)] = f"judge-{self._last_number:04d}"
            self.names[pseudonym] = name
        return pseudonym

    def _read(self) -> dict[str, str]:
        try:
            register = json.loads(self.path.read_bytes())
            check_version(register["format_version"], newest=_FORMAT_VERSION, what="register", path=self.path)
            return {str(pseudonym): str(name) for pseudonym, name in register["workers"].items()}
        except (AttributeError, KeyError, TypeError, ValueError):
            raise SstError("the register of workers is damaged", path=self.path, hint="Restore it.") from None


def _folded(name: str) -> str:
    """What stays of an id when a file is saved again. A spreadsheet turns 007 into 7."""
    name = unicodedata.normalize("NFKC", name).strip().casefold()
    return number[1] if (number := _NUMBER.fullmatch(name)) else name
