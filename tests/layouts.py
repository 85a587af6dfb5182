"""Two labelled texts in each layout that a build reads, and samples of the layouts that hold more."""

import bz2
import gzip
import io
import json
import lzma
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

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


TREE = "(1 (2 too) (1 loud))"
TAGGED = "(ROOT|sentiment=1|prob=0.512 (RB|sentiment=2|prob=0.9 too)\n  (JJ|sentiment=1|prob=0.8 loud))"
PRINTED = (
    "Sentence #1 (2 tokens, sentiment: Negative):\ntoo loud\n\nConstituency parse: \n(ROOT (ADJP (RB too) (JJ loud)))"
    f"\n\nSentiment-annotated binary tree:\n{TAGGED}\n\nDependency Parse:\nroot(ROOT-0, loud-2)\n"
)


OTHER_SAMPLES = {
    "tokens": ({"t.csv": "text\n['So' 'calm']\n\"['So', 'loud']\"\n"}, {}),
    "trees in cells": ({"t.jsonl": lines(*({"text": TREE, "label": label} for label in "ab"))}, LABEL),
    "CoreNLP's blocks": ({"t.txt": "3 A calm fan.\n4 calm\n\n1 Loud.\n"}, {"format": "corenlp"}),
    "CoreNLP's text": ({"t.out": PRINTED}, {}),
    "CoreNLP's JSON": ({"t.json": json.dumps({"sentences": [{"sentimentTree": TAGGED}]})}, {}),
    "raters": ({"t.csv": "text,a,b\nOne,1,4\nTwo,5,\n"}, {"rater_columns": "a,b", "score_range": "1,5"}),
    "one-hot": ({"t.csv": "text,rater,a,b\nOne,x,1,0\nOne,y,0,1\n"}, {"vote_columns": "a,b", "min_votes": 1}),
    "nested votes": (
        {"t.jsonl": lines(*({"text": "A", "v": v} for v in [{"a": ["x"]}, [{"label": "b", "worker": 1}], ["a", "b"]]))},
        {"vote_columns": "v"},
    ),
    "nested counts": ({"t.jsonl": lines({"text": "One", "v": {"a": 3, "b": 2}})}, {"vote_columns": "v"}),
    "stars": ({"t.csv": "text,label\nOne,1 star\nTwo,★★★★★\nTotal,2\n"}, LABEL | {"scheme": "sst"}),
    "form": ({"t.csv": "Timestamp,Rate [One],Rate [Two]\n9:00,1,2\n9:05,2,\n"}, {"format": "form"}),
}
