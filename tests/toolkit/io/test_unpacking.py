"""Small files that unpack past a limit are refused by a process that may use little memory or processor time."""

import bz2
import gzip
import lzma
import subprocess
import sys
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sst_toolkit import limits

REFUSE = """
import resource, sys
import pyarrow
from sst_toolkit import SstError, preview_treebank
pyarrow.set_memory_pool(pyarrow.system_memory_pool())
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for path in sys.argv[1:]:
    try:
        preview_treebank(path)
    except SstError as error:
        print(error.cause)
"""
LINES = b"a\n" * 1_000_000
LONG = "a " * 400_000
RATIO, CELLS = f"{limits.MAX_UNPACKED_RATIO} times", f"{limits.MAX_SHEET_CELLS:,} cells"


def archive(path, files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as opened:
        for name, content in files.items():
            opened.writestr(name, content)


def understated(path):
    archive(path, {"t.txt": LINES * 20})
    path.write_bytes(path.read_bytes().replace((20 * len(LINES)).to_bytes(4, "little"), (99).to_bytes(4, "little")))


def open_document(rows, columns, text):
    cell = f'<table:table-cell table:number-columns-repeated="{columns}" office:value-type="string">{text}'
    return {"content.xml": f'<table:table><table:table-row table:number-rows-repeated="{rows}">{cell}'}


def one_text_in_every_row(path, **options):
    table = pa.table({"text": pa.DictionaryArray.from_arrays([0] * 20_000, [LONG])})
    pq.write_table(table, path, compression="zstd", **options)


SHARED = {
    "xl/sharedStrings.xml": f"<sst><si><t>{LONG}</t></si></sst>",
    "xl/worksheets/sheet1.xml": "".join(f'<c r="A{row}" t="s"><v>0</v></c>' for row in range(1, 5000)),
}
CASES = {
    "t.txt.gz": (lambda path: path.write_bytes(gzip.compress(LINES) * 1000), RATIO),
    "t.txt.bz2": (lambda path: path.write_bytes(bz2.compress(b"\n" * 2_000_000) * 1000), RATIO),
    "t.txt.xz": (lambda path: path.write_bytes(lzma.compress(LINES, preset=0) * 1000), RATIO),
    "t.txt.zst": (lambda path: path.write_bytes(pa.compress(LINES, "zstd", asbytes=True) * 1000), RATIO),
    "parts.zip": (lambda path: archive(path, {f"{part}.txt": LINES for part in range(20)}), RATIO),
    "many.zip": (lambda path: archive(path, {f"{part}.txt": "a" for part in range(600)}), "500 files"),
    "method.zip": (lambda path: archive(path, {"t.txt": "a"}, zipfile.ZIP_BZIP2), "another method"),
    "understated.zip": (understated, "cannot be unpacked"),
    "far.xlsx": (lambda path: archive(path, {"xl/worksheets/sheet1.xml": '<c r="XFD1048576"><v>1</v></c>'}), CELLS),
    "shared.xlsx": (lambda path: archive(path, SHARED), RATIO),
    "cells.ods": (lambda path: archive(path, open_document(1_000_000, 1000, "a")), CELLS),
    "text.ods": (lambda path: archive(path, open_document(1000, 10, LONG)), RATIO),
    "plain.parquet": (lambda path: one_text_in_every_row(path, store_schema=False), RATIO),
    "dictionary.parquet": (one_text_in_every_row, RATIO),
}


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")
def test_small_files_that_unpack_past_a_limit_are_refused(tmp_path):
    for name, (write, _) in CASES.items():
        write(tmp_path / name)
    result = subprocess.run([sys.executable, "-c", REFUSE, *CASES], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    for (name, (_, limit)), cause in zip(CASES.items(), result.stdout.splitlines(), strict=True):
        assert limit in cause, name
