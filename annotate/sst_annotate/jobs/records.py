"""What the owner's private folder remembers of exported jobs, so that an import needs no job folder.

`jobs.json` holds the ids under which gold checks went out, and for each spreadsheet job, the stored batches of votes
that are known not to be answers to it. `sheets/` holds the phrases of each such job, in order.
"""

import json
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from sst_annotate.jobs.gold import Check
from sst_toolkit.arrays import Ints, Keys, to_arrow, to_numpy
from sst_toolkit.errors import SstError
from sst_toolkit.io.files import StrPath, atomic_file, locked, read_lines, write_atomically
from sst_toolkit.io.tables import parse_json
from sst_toolkit.trees.phrases import parse_ids, phrase_id
from sst_toolkit.votes.pseudonyms import private_folder

FORMAT_VERSION = 1


def read_stamped(path: StrPath) -> dict[str, Any]:
    """Read one of our JSON files about jobs, unless a later version wrote it."""
    fields = parse_json("\n".join(read_lines(path)), path)
    if not isinstance(fields, dict) or not isinstance(fields.get("format_version"), int):
        raise SstError("this file is damaged: it has no format version", path=path, hint="Restore it from a copy.")
    if fields["format_version"] > FORMAT_VERSION:
        raise SstError("this job has a newer format", path=path, hint="Upgrade sst-toolkit.")
    return fields


def write_stamped(path: StrPath, fields: dict[str, Any]) -> None:
    write_atomically(path, json.dumps({"format_version": FORMAT_VERSION, **fields}, indent=2).encode() + b"\n")


class JobRecords:
    """Change these only within `editing_records`.

    Attributes:
        checks: The expected class of each id under which a gold check went out.
        sheets: For each spreadsheet job, the batches that are not answers to it.
        edits: When each submission that its judge went back to was last changed, in seconds since 1970.
    """

    def __init__(self, bank: StrPath) -> None:
        self._bank = bank
        self.path = private_folder(bank) / "jobs.json"
        fields: dict[str, Any] = read_stamped(self.path) if self.path.exists() else {"secret": secrets.token_hex(16)}
        try:
            self._secret = str(fields["secret"])
            self.checks = {str(name): int(label) for name, label in fields.get("checks", {}).items()}
            self.sheets = {str(job): set(map(int, batches)) for job, batches in fields.get("sheets", {}).items()}
            self.edits = {int(name): float(time) for name, time in fields.get("edits", {}).items()}
            self.check_keys()
        except (AttributeError, KeyError, TypeError, ValueError):
            raise SstError("the record of jobs is damaged", path=self.path, hint="Restore it from a copy.") from None
        self._saved = self._fields()

    def disguise(self, checks: Sequence[Check]) -> list[Check]:
        """Give checks ids that look like any phrase's, and that only this record can tell from them."""
        hidden = [check._replace(phrase_id=phrase_id(f"{self._secret} {check.label} {check.text}")) for check in checks]
        self.checks |= {check.phrase_id: check.label for check in hidden}
        return hidden

    def check_keys(self) -> Keys:
        return parse_ids(list(self.checks))

    def add_sheet(self, job: str, keys: Keys, rows: Ints, earlier_batches: Sequence[int]) -> None:
        """Remember a spreadsheet job's phrases, and how many rows each has."""
        folder = private_folder(self._bank, create=True) / "sheets"
        folder.mkdir(exist_ok=True)
        with atomic_file(folder / f"{job}.parquet") as stream:
            pq.write_table(pa.table({"key": to_arrow(keys), "rows": to_arrow(rows)}), stream, use_dictionary=False)
        self.sheets.setdefault(job, set(earlier_batches))

    def sheet(self, job: str) -> tuple[Keys, Ints]:
        path = self.path.parent / "sheets" / f"{job}.parquet"
        try:
            table = pq.ParquetFile(pa.BufferReader(path.read_bytes())).read(["key", "rows"])
            return to_numpy(table["key"]), to_numpy(table["rows"])
        except (pa.ArrowException, KeyError, OSError):
            hint = "Restore it from a copy, or say what the votes are with --unnamed new."
            raise SstError("the record of this job is missing or damaged", path=path, hint=hint) from None

    def save(self) -> None:
        if (fields := self._fields()) != self._saved:
            private_folder(self._bank, create=True)
            write_stamped(self.path, fields)
            self._saved = fields

    def _fields(self) -> dict[str, Any]:
        sheets = {job: sorted(batches) for job, batches in self.sheets.items()}
        return {"secret": self._secret, "checks": dict(self.checks), "sheets": sheets, "edits": dict(self.edits)}


@contextmanager
def editing_records(bank: StrPath) -> Iterator[JobRecords]:
    """Hold the treebank's lock, and save the records at the end. Whoever holds it already uses `JobRecords`."""
    with locked(bank):
        records = JobRecords(bank)
        yield records
        records.save()
