"""Pseudonyms, and the owner's private register of who is behind each.

Pseudonyms are serial numbers, so that nothing published can be matched against a guessed id or address.
"""

import json
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from sst_toolkit.errors import SstError
from sst_toolkit.io.files import StrPath, write_atomically

_FORMAT_VERSION = 1
_NUMBER = re.compile(r"'?0*([1-9][0-9]*|0)(?:\.0+)?")
_PSEUDONYM = re.compile(r"judge-(\d{4,9})")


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
        self.path = private_folder(bank) / "workers.json"
        self.names = self._read() if self.path.exists() else {}
        self.unknown = set(in_use) - self.names.keys()
        self._pseudonyms = {name: name for name in [*self.unknown, *self.names]}
        self._pseudonyms |= {_folded(name): pseudonym for pseudonym, name in self.names.items()}
        numbers = [int(match[1]) for name in [*self.unknown, *self.names] if (match := _PSEUDONYM.fullmatch(name))]
        self._last_number = max(numbers, default=0)
        self._saved = len(self.names)

    def find(self, name: str) -> str | None:
        """The pseudonym of a known worker, given that or their real id in any letter case."""
        return self._pseudonyms.get(_folded(name))

    def pseudonyms(self, names: Iterable[str]) -> list[str | None]:
        """The pseudonym for each real id, enrolling new workers. A blank id gives None."""
        names = list(names)
        found = {name: self._enrol(name.strip()) if name.strip() else None for name in dict.fromkeys(names)}
        return [found[name] for name in names]

    def save(self) -> None:
        if len(self.names) > self._saved:
            private_folder(self._bank, create=True)
            register = {"format_version": _FORMAT_VERSION, "workers": self.names}
            write_atomically(self.path, json.dumps(register, indent=2, ensure_ascii=False).encode() + b"\n")
            self._saved = len(self.names)

    def _enrol(self, name: str) -> str:
        if (pseudonym := self.find(name)) is None:
            self._last_number += 1
            pseudonym = self._pseudonyms[_folded(name)] = f"judge-{self._last_number:04d}"
            self.names[pseudonym] = name
        return pseudonym

    def _read(self) -> dict[str, str]:
        try:
            register = json.loads(self.path.read_bytes())
            if register["format_version"] > _FORMAT_VERSION:
                raise SstError("this register has a newer format", path=self.path, hint="Upgrade sst-toolkit.")
            return {str(pseudonym): str(name) for pseudonym, name in register["workers"].items()}
        except (AttributeError, KeyError, TypeError, ValueError):
            raise SstError("the register of workers is damaged", path=self.path, hint="Restore it.") from None


def _folded(name: str) -> str:
    """What stays of an id when a file is saved again. A spreadsheet turns 007 into 7."""
    name = unicodedata.normalize("NFKC", name).strip().casefold()
    return number[1] if (number := _NUMBER.fullmatch(name)) else name
