import csv
import io
import json
import random

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sst_toolkit import SstError
from sst_toolkit.io.tables import iter_tables, read_table
from sst_toolkit.progress import Notes

TEXTS = ['"Jaws" it is not', "good, cheap", "007"]
CLEAN = 'text,stars\n"""Jaws"" it is not",1\n"good, cheap",5\n007,3\n'


def read(path, **options):
    table = read_table(path, expect=["text", "stars"], **options)
    return table.column("text"), [cell.strip() for cell in table.column("stars")]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        "Reviews, spring 2024\n\n" + CLEAN.replace("\n007", "\n,\n\n007"),
        "Text\n" + CLEAN.replace("text,stars", " TEXT , Stars "),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n007", "\ntext,stars\n007"),
        'sep=;\ntext;stars\n"""Jaws"" it is not";1\ngood, cheap;5\n007;3\n',
        'stars\ttext\n1\t"Jaws" it is not\n5\tgood, cheap\n3\t007\n',
        'stars, text\n1, "Jaws" it is not\n5, "good, cheap"\n3, 007\n',
    ],
)
def test_tables_as_people_save_them(saved, tmp_path):
    (tmp_path / "table.csv").write_bytes(saved.encode())
    assert read(tmp_path / "table.csv") == (TEXTS, ["1", "5", "3"])


def test_other_formats_give_the_same_cells(tmp_path):
    records = [{"text": text, "stars": stars} for text, stars in zip(TEXTS, [1.0, 5, 3], strict=True)]
    (tmp_path / "t.jsonl").write_text("\n\n".join(map(json.dumps, records)))
    (tmp_path / "t.json").write_text(json.dumps(records, indent=2))
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "t.parquet")
    workbook = openpyxl.Workbook()
    sheet = workbook.create_sheet("Data")
    for row in [["Our reviews"], [], ["Text", "Stars"], *(list(record.values()) for record in records)]:
        sheet.append(row)
    workbook.save(tmp_path / "t.xlsx")
    for path in tmp_path.iterdir():
        assert read(path) == (TEXTS, ["1", "5", "3"]), path


def test_a_single_column_needs_no_quotes(tmp_path):
    (tmp_path / "t.csv").write_text('text\ngood, cheap; quick\n"one, two"\n')
    assert read_table(tmp_path / "t.csv", expect=["text"]).column("text") == ["good, cheap; quick", "one, two"]


def test_a_stray_quote_in_tsv_swallows_no_rows(tmp_path):
    (tmp_path / "t.tsv").write_text('text\tstars\n"so long\t1\nfine\t3\nthe end"\t2\n')
    assert read(tmp_path / "t.tsv") == (['"so long', "fine", 'the end"'], ["1", "3", "2"])


def test_skipped_rows_are_counted_and_lines_stay_true(tmp_path):
    (tmp_path / "t.csv").write_text('Title\ntext,stars\n"two\nlines",1\n\nlast,2\n')
    notes = Notes()
    tables = list(iter_tables(tmp_path / "t.csv", expect=["text"], notes=notes, rows=1))
    assert [table.lines for table in tables] == [[3], [6]]
    assert notes.counts == {"title rows skipped": 1, "empty rows skipped": 1}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", b"text,stars\ngood, cheap,5\n", "line 2: this row has 3 cells"),
        ("t.csv", b'text,stars\nok,1\n"open,5\nnext,2\n', "line 3: a quote"),
        ("t.csv", b"text,stars\nok,1\ncaf\xe9,5\n", "line 3: this is not valid utf-8\n.*--encoding"),
        ("t.csv", "text,stars\n".encode("utf-16-le"), "line 1: a NUL byte"),
        ("t.csv", b"words,stars\nok,1\n", "no column 'text'; the columns are 'words', 'stars'"),
        ("t.csv", b"text,text,stars\na,b,1\n", "several columns"),
        ("t.csv", b"\n", "empty"),
        ("t.jsonl", b'{"text": "a"}\n{"text": \n', "line 2: this is not valid JSON"),
        ("t.jsonl", b'{"text": "a"}\n' + b"[" * 100_000, "line 2: this JSON is nested"),
        ("t.parquet", b"PAR1", "not a readable Parquet"),
        ("t.xlsx", b"PK", "not a readable workbook"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_table_names_its_cause(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(SstError, match=message):
        read(tmp_path / name)


def test_whatever_the_csv_module_writes_reads_back(tmp_path):
    rng = random.Random(0)
    for _ in range(200):
        texts = ["x" + "".join(rng.choices("ab ,;\"\n|'", k=rng.randint(0, 8))) for _ in range(4)]
        buffer = io.StringIO()
        writer = csv.writer(buffer, delimiter=rng.choice(",;\t|"))
        writer.writerows([["text", "stars"], *([text, 1] for text in texts)])
        (tmp_path / "t.csv").write_bytes(buffer.getvalue().encode())
        assert read(tmp_path / "t.csv")[0] == texts
