import bz2
import gzip
import io
import json
import lzma
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from reading import read_files
from sst_toolkit import SstError
from sst_toolkit.formats.readers import FORMATS, reader
from sst_toolkit.io.tables import BATCH_ROWS
from sst_toolkit.trees.ptb import format_trees

GOOD, BAD = "Quiet, and quick.", "It rattles."
EXPECTED = [(GOOD, "pos"), (BAD, "neg")]
CSV = f'text,label\n"{GOOD}",pos\n{BAD},neg\n'
RECORDS = [{"text": GOOD, "label": "pos"}, {"text": BAD, "label": "neg"}]
LABEL = {"label_column": "label"}


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.active = len(sheets) - 1
    book.save(content)
    return content.getvalue()


def parquet(records):
    content = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(records), content)
    return content.getvalue()


def numbered(text, label, separator=None):
    return {"no_header": True, "text_column": text, "label_column": label, "separator": separator}


def dotted(prefix):
    return {"text_column": f"{prefix}.text", "label_column": f"{prefix}.label"}


QUALTRICS = f'ResponseId,Q7,Q8\nResponse ID,Why?,Verdict\n{{}}R_a,"{GOOD}",pos\nR_b,{BAD},neg\n'
IMPORT_IDS = ",".join(f'"{{""ImportId"":""{name}""}}"' for name in ("_recordId", "QID7", "QID8")) + "\n"
LAYOUTS = {
    "tabs": ({"t.txt": f"{GOOD}\tpos\n{BAD}\tneg\n"}, numbered(1, 2, "tab")),
    "separator by the rows": ({"t.txt": f"{GOOD};pos\n{BAD};neg\n"}, numbered(1, 2)),
    "title over no header": ({"t.csv": f'Fans\n\n7,pos,"{GOOD}"\n8,neg,{BAD}\n'}, numbered(3, 2)),
    "at sign": ({"t.txt": f"{GOOD}@pos\n{BAD}@neg\n"}, numbered(1, 2, "@")),
    "three bars": ({"t.txt": f"pos ||| {GOOD}\nneg ||| {BAD}\n"}, numbered(2, 1, "|||")),
    "label, space, text": ({"t.txt": f"pos {GOOD}\n\nneg  {BAD}\n"}, numbered(2, 1, "space")),
    "text, space, label": ({"t.txt": f"{GOOD} pos\n{BAD} neg\n"}, numbered(1, 2, "space")),
    "header and separator": ({"t.txt": f"text^label\n{GOOD}^pos\n{BAD}^neg\n"}, LABEL | {"separator": "^"}),
    "pandas' numbers": ({"t.csv": f',0,1\n0,"{GOOD}",pos\n1,{BAD},neg\n'}, {"text_column": 0, "label_column": 1}),
    "gzip": ({"t.csv.gz": gzip.compress(CSV.encode())}, LABEL),
    "bzip2": ({"t.jsonl.bz2": bz2.compress(lines(*RECORDS).encode())}, LABEL),
    "xz": ({"t.CSV.XZ": lzma.compress(CSV.encode())}, LABEL),
    "zstd": ({"t.csv.zst": pa.compress(CSV.encode(), "zstd", asbytes=True)}, LABEL),
    "zip": ({"t.zip": zipped({"a/t.csv": CSV, "__MACOSX/a/._t.csv": "\0", "README": "x"})}, LABEL),
    "zip of classes": ({"t.zip": zipped({"a.pos": GOOD, "b.neg": BAD})}, {}),
    "zipped Parquet": ({"t.zip": zipped({"t.parquet": parquet(RECORDS)})}, LABEL),
    "nested Parquet": ({"t.parquet": parquet([{"row": row, "image": b"\0"} for row in RECORDS])}, dotted("row")),
    "Qualtrics": ({"t.csv": QUALTRICS.format(IMPORT_IDS)}, {"text_column": "Q7", "label_column": "Q8"}),
    "Qualtrics, two rows": ({"t.csv": QUALTRICS.format("")}, {"text_column": "Q7", "label_column": "Q8"}),
    "Qualtrics' questions": (
        {"t.csv": QUALTRICS.format(IMPORT_IDS)},
        {"text_column": "Why?", "label_column": "Verdict"},
    ),
    "SurveyMonkey": (
        {"t.csv": f'Respondent ID,Why?,label\n,Open-Ended Response,Response\n11,"{GOOD}",pos\n12,{BAD},neg\n'},
        LABEL | {"text_column": "Why?"},
    ),
    "hidden sheet": (
        {"t.xlsx": workbook(hidden=[["text", "label"], ["Old", "x"]], now=[["text", "label"], *EXPECTED])},
        LABEL,
    ),
    "sheet with no header": ({"t.xlsx": workbook(only=EXPECTED)}, numbered(1, 2)),
    "dotted path": ({"t.jsonl": lines(*({"Post": row} for row in RECORDS))}, dotted("post")),
    "lists on the path": ({"t.jsonl": lines({"shop": "a", "reviews": RECORDS})}, dotted("reviews")),
    "wrapper": ({"t.json": json.dumps({"version": 1, "data": RECORDS}, indent=1)}, LABEL),
    "wrapper by path": ({"t.json": json.dumps({"data": RECORDS})}, dotted("data")),
    "records by id": ({"t.json": json.dumps(dict(zip("ab", RECORDS, strict=True)))}, LABEL | {"id_column": "id"}),
    "lists of columns": ({"t.json": json.dumps({"text": [GOOD, BAD], "label": ["pos", "neg"]})}, LABEL),
    "pandas' columns": ({"t.json": json.dumps({"text": {0: GOOD, 1: BAD}, "label": {0: "pos", 1: "neg"}})}, LABEL),
    "list of one label": ({"t.jsonl": lines(*(row | {"label": [row["label"]]} for row in RECORDS))}, LABEL),
    "Python's list": ({"t.csv": CSV.replace("pos", "['pos']").replace("neg", "['neg']")}, LABEL),
    "fastText": ({"t.txt": f"__label__pos {GOOD}\n\n{BAD} __label__neg\n"}, {}),
    "fastText with commas": ({"t.csv": f"__label__pos , {GOOD}\n__label__neg , {BAD}\n"}, {}),
    "paired": ({"a_labels.txt": "pos\n\nneg", "a_text.txt": f"{GOOD}\n\n{BAD}\n\n"}, {}),
    "paired by extension": ({"a.txt": f"{GOOD}\n{BAD}\n", "a.labels": "pos\nneg\n"}, {}),
    "paired by order": ({"b.txt": f"{GOOD}\n{BAD}\n", "a.txt": "pos\nneg\n"}, {"format": "paired"}),
    "paired with names": ({"text.txt": f"{GOOD}\n{BAD}", "labels.txt": "1\n0", "mapping.txt": "0\tneg\n1\tpos"}, {}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_texts_and_labels(layout, tmp_path):
    files, options = LAYOUTS[layout]
    read = read_files(tmp_path, files, **options)
    assert (read.labelled, read.warnings) == (EXPECTED, "")


def test_every_format_in_the_registry_loads():
    assert all(callable(reader(name).read) for name in FORMATS)


@pytest.mark.parametrize("cell", ['"[""So"", ""-LRB-"", ""don\'t""]"', '"[\'So\' \'-LRB-\' ""don\'t""]"'])
def test_a_cell_of_tokens_is_not_split_again(cell, tmp_path):
    (item,) = read_files(tmp_path, {"t.csv": f"text\n{cell}\n"}).reading.documents
    assert item.document.tokens == ["So", "(", "don't"]


def test_one_text_in_brackets_stays_a_text(tmp_path):
    texts = ["['sic']", "(2 (2 a) (2 b))", "Plain.", "Plainer.", "Plainest."]
    assert read_files(tmp_path, {"t.csv": "\n".join(["text", *texts])}).texts == texts


def trees_of(read):
    return [tree for batch in read.reading.trees for tree in format_trees(batch.corpus).to_pylist()]


TREE = "(1 (2 too) (1 loud))"
TAGGED = "(ROOT|sentiment=1|prob=0.512 (RB|sentiment=2|prob=0.9 too)\n  (JJ|sentiment=1|prob=0.8 loud))"
PRINTED = (
    "Sentence #1 (2 tokens, sentiment: Negative):\ntoo loud\n\nConstituency parse: \n(ROOT (ADJP (RB too) (JJ loud)))"
    f"\n\nSentiment-annotated binary tree:\n{TAGGED}\n\nDependency Parse:\nroot(ROOT-0, loud-2)\n"
)


@pytest.mark.parametrize(
    ("files", "options"),
    [
        ({"t.jsonl": lines({"parse": TREE}, {"parse": ""}, {"parse": TREE})}, {"text_column": "parse"}),
        ({"t.txt": f"{TAGGED}\n{TAGGED}\n"}, {}),
        ({"t.txt.out": PRINTED * 2}, {}),
        ({"t.json": json.dumps({"sentences": [{"sentimentTree": TAGGED}] * 2}, indent=2)}, {}),
        ({"t.txt": f"too loud\n{TREE}\n  Negative\n" * 2}, {}),
        ({"t.txt.gz": gzip.compress(f"{TREE}\n{TREE}".encode())}, {}),
    ],
)
def test_labelled_trees_in_a_column_or_from_corenlp(files, options, tmp_path):
    assert trees_of(read_files(tmp_path, files, **options)) == [TREE, TREE]


def test_a_trees_labels_are_not_taken_for_a_columns_classes(tmp_path):
    files = {"t.csv": f"text,label\n{TREE},sad\n(3 (2 so) (3 calm)),glad\n"}
    read = read_files(tmp_path, files, **LABEL)
    assert read.labelled == [("too loud", "sad"), ("so calm", "glad")]
    assert read.reading.documents[0].document.trees.node_label.tolist() == [-1, -1, -1]
    assert "--scheme" in read.warnings


BY_WORKER = [[("up", "ann"), ("down", "bo")], [("down", "ann")]]


@pytest.mark.parametrize(
    ("files", "options"),
    [
        ({"t.csv": "text,ann,bo\nOne,up,down\nTwo,down,\n"}, {"rater_columns": "ann,bo"}),
        (
            {"t.csv": "text,who,up,down\nOne,ann,1,0\nTwo,ann,FALSE,TRUE\nOne,bo,,1\n"},
            {"vote_columns": "up,down", "worker_column": "who"},
        ),
        ({"t.csv": "text,rater_id,up,down\nOne,ann,1,0\nOne,bo,0,1\nTwo,ann,0,1\n"}, {"vote_columns": "up,down"}),
        ({"t.csv": "text,by,v\nOne,ann,up\nOne,bo,down\nTwo,ann,down\n"}, {"vote_columns": "v", "worker_column": "by"}),
        ([{"up": ["ann"], "down": ["bo"]}, {"up": [], "down": ["ann"]}], {"vote_columns": "v"}),
        ([{"ann": "up", "bo": "down"}, {"ann": "down", "bo": None}], {"vote_columns": "v"}),
        ([{"ann": "up", "bo": "down"}, {"ann": "down"}], {"rater_columns": "v"}),
        (
            [[{"Label": "up", "worker": "ann"}, {"Label": "down", "worker": "bo"}], [{"vote": "down", "rater": "ann"}]],
            {"vote_columns": "v"},
        ),
        (
            [[{"said": "up", "by": "ann"}, {"said": "down", "by": "bo"}], [{"said": "down", "by": "ann"}]],
            {"vote_columns": "v.said", "worker_column": "v.by"},
        ),
        ({"t.csv": "Timestamp,Email Address,Rate [One],Rate [Two]\n1,ann,up,down\n2,bo,down,\n"}, {"format": "form"}),
    ],
)
def test_every_layout_of_raters_gives_the_same_votes(files, options, tmp_path):
    if isinstance(files, list):
        files = {"t.jsonl": lines({"text": "One", "v": files[0]}, {"text": "Two", "v": files[1]})}
    read = read_files(tmp_path, files, **options)
    assert read.texts == ["One", "Two"]
    assert [[vote for vote in votes if vote[0]] for votes in read.votes] == BY_WORKER
    assert all(item.is_kept for item in read.reading.documents) == ("vote_columns" not in options)


@pytest.mark.parametrize("cells", [[["up", "down", "up"], ["down"]], [{"up": 2, "down": 1}, {"down": 1}]])
def test_a_cell_of_votes_or_counts_with_no_workers(cells, tmp_path):
    files = {"t.jsonl": lines({"text": "One", "v": cells[0]}, {"text": "Two", "v": cells[1]})}
    read = read_files(tmp_path, files, vote_columns="v")
    assert (read.classes, read.counts) == (["down", "up"], [[1, 2], [1, 0]])


def test_a_forms_respondents_keep_their_names_when_it_is_sorted(tmp_path):
    rows = ["9:00,1,2", "9:05,2,2", "9:05,2,1"]
    first, second = (
        read_files(tmp_path, {"t.csv": "\n".join(["Timestamp,One,Two", *order])}, format="form").votes
        for order in (rows, rows[1:] + rows[:1])
    )
    assert list(map(sorted, first)) == list(map(sorted, second))
    assert len({worker for _, worker in first[0]}) == 3


@pytest.mark.parametrize(
    ("names", "splits"),
    [
        (["train.txt", "val.txt", "test-hard.txt"], [0, 1, 2]),
        (["fans_training.txt", "fansDev.txt", "test.2024.txt", "train_test.txt"], [0, 1, 2, -1]),
        (["test_drives.txt", "contest.txt"], [-1, -1]),
    ],
)
def test_splits_by_name(names, splits, tmp_path):
    read = read_files(tmp_path, dict.fromkeys(names, GOOD))
    assert [source.split for source in read.reading.sources] == splits
    assert ("not taken for the test split" in read.warnings) == ("test_drives.txt" in names)


def test_splits_by_column(tmp_path):
    files = {"t.csv": "text,split\nA b,Test\nC d,dev\n"}
    assert "--split-column" in read_files(tmp_path, files).warnings
    assert [item.document.split for item in read_files(tmp_path, files, split_column="split").reading.documents] == [
        2,
        1,
    ]


def test_a_test_file_may_lack_labels(tmp_path):
    read = read_files(tmp_path, {"train.csv": CSV, "test.csv": "text\nNew here.\n"}, **LABEL)
    assert read.labelled == [*EXPECTED, ("New here.", None)]
    assert "test.csv: there is no column 'label'" in read.warnings


@pytest.mark.parametrize(
    ("rows", "last"),
    [
        ("text,label\nGood,1\nBad,0\nTotal,1\n", "Total"),
        ("text,label\nGood,5\nBad,1\nTotal,3\n", "Total"),
        ("text,label\nGood,a\nBad,b\nTotal,b\n", "Total"),
        ("text,label\nGood,5\nBad,1\nTotal:,6\n", "Bad"),
        ("id,text,label\n1,Good,5\n2,Bad,1\nSum,,6\n", "Bad"),
    ],
)
def test_only_a_row_that_adds_up_is_totals(rows, last, tmp_path):
    assert read_files(tmp_path, {"t.csv": rows}, **LABEL).texts[-1] == last


def test_totals_do_not_depend_on_where_a_batch_ends(tmp_path):
    rows = "text,label\n" + "Good,5\n" * (BATCH_ROWS - 1) + f"Total,1\nBad,1\nTotal,{5 * BATCH_ROWS - 3}\n"
    assert read_files(tmp_path, {"t.csv": rows}, **LABEL).texts[-2:] == ["Total", "Bad"]


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({"t.csv": "1,2,Nice fan\n0,3,Weak fan\n"}, {}, "no column 'text'.*\n.*--no-header"),
        ({"t.csv": "1,2,Nice fan\n0,3,Weak fan\n"}, {"text_column": 3}, "is a number.*\n.*--no-header"),
        ({"t.csv": "1,Nice fan\n0,Weak fan\n"}, {"no_header": True}, "2: 'Nice fan'\n.*--text-column"),
        ({"t.csv": "Timestamp,The fan is quiet,The fan is loud\n1,5,1\n"}, {}, "--format form"),
        ({"t.jsonl": lines({"post": RECORDS[0]})}, {}, "the columns are 'post.text', 'post.label'"),
        ({"t.jsonl": lines({"text": GOOD, "label": ["a", "b"]})}, LABEL, "line 1: .* a text has one label"),
        ({"t.jsonl": lines({"text": GOOD, "label": {"a": 1}})}, LABEL, "is nested\n.*'label.a'"),
        ({"t.txt": "__label__a One\n__label__a __label__b Two\n"}, {}, "line 2: .* a text has one label"),
        ({"text.txt": "One\nTwo\n", "labels.txt": "a\n"}, {}, "line 2: labels.txt has ended"),
        ({"t.txt": "One\n"}, {"format": "paired"}, "no file of labels"),
        ({"t.txt": "3 A fan\n3 A lamp\n"}, {"format": "corenlp"}, "line 2: 'A lamp' is not in the sentence"),
        ({"t.txt": "7 A fan\n"}, {"format": "corenlp"}, "line 1: .* is not a class and a text"),
        ({"t.csv": f"text\n{TREE}\n{TREE}\n(9 (2 a) (2 b))\n"}, {}, "line 4: the label '9'"),
        ({"t.csv": "text,a,b\nOne,up,down\n"}, {"vote_columns": "a,b"}, "not a count\n.*--rater-columns"),
        ({"t.csv": "text,by,a,b\nOne,x,3,0\n"}, {"vote_columns": "a,b", "worker_column": "by"}, "more than one"),
        ({"t.csv": CSV}, LABEL | {"worker_column": "by"}, "--vote-columns"),
        ({"t.csv": CSV}, {"split_column": "label"}, "line 2: 'pos' is not a split"),
        ({"train.csv": "text\nOne\n", "test.csv": CSV}, LABEL, "train.csv: there is no column 'label'"),
        ({"t.csv.gz": gzip.compress(CSV.encode())[:-9]}, {}, "cannot be unpacked"),
        ({"t.csv.gz": CSV}, {}, "cannot be unpacked"),
        ({"t.zip": b"PK"}, {}, "cannot be unpacked"),
        ({"t.zip": zipped({"t.csv.gz": "x"})}, {}, "further compressed"),
        ({"t.tar.gz": gzip.compress(b"x")}, {}, "Unpack it"),
        ({"t.txt": "One"}, {"format": "yaml"}, "no input format 'yaml'\n.*fasttext"),
        ({"t.txt": "One"}, {"score_range": "1"}, "--score-range cannot be '1'"),
        ({"t.txt": "One"}, {"labels": "a,b", "score_range": "1,5"}, "Give one of them"),
    ],
)
def test_what_cannot_be_read_names_its_cause(files, options, message, tmp_path):
    with pytest.raises(SstError, match=message):
        read_files(tmp_path, files, **options)
