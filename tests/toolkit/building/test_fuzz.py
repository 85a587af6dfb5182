"""Damaged input gives a result or our own error. Set SST_FUZZ_RUNS for a longer search."""

import os
import random

import pytest

from builders import right_branching
from mutation import mutate
from sst_toolkit import SstError, Treebank, build_treebank

RUNS = int(os.environ.get("SST_FUZZ_RUNS", "40"))
TREES = "(1 (2 not) (3 good))\n(2 café)\n"
RELEASE = {
    "SOStr.txt": "not|very|good\n",
    "STree.txt": "5|4|4|5|0\n",
    "dictionary.txt": "not|0\ngood|1\n",
    "sentiment_labels.txt": "phrase ids|sentiment values\n0|0.4\n1|0.8\n",
    "datasetSplit.txt": "sentence_index,splitset_label\n1,1\n",
    "votes": "0,13,9\n1,21,20\n",
}
CASES = {
    "trees": ({"t.txt": TREES}, {}),
    "penn": ({"t.mrg": "( (S (NP-SBJ (-NONE- *))\n  (VP (VB go) (RB now) (. !))))\n"}, {}),
    "text": ({"t.txt": "Mr. Lee's \"film\" isn't bad... Go!\n(Really.)\n"}, {}),
    "labels": ({"t.csv": 'id,text,a\n1,"Good, ""yes""",5\n2,Bad,1\n'}, {"id_column": "id", "label_column": "a"}),
    "counts": ({"t.tsv": "text\ta\tb\nGood\t3\t1\nBad\t0\t9\n"}, {"vote_columns": ["a", "b"]}),
    "json": ({"t.jsonl": '{"text": "Good", "a": [1]}\n{"text": "Bad \\u00e9", "a": 2.5}\n'}, {"label_column": "a"}),
    "votes": ({"t.txt": TREES, "votes": "phrase,worker,value\ngood,a,20\nnot good,,6\n"}, {"allow_missing": True}),
    "release": (RELEASE, {"allow_missing": True}),
    "scheme": (
        {"t.txt": TREES, ".scheme": "classes: [a, b, c, d]\nticks: 9\ncuts: [.2, 1/2, .7]\ncaptions: {1: a}\n"},
        {},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_build_from_damaged_files(case, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    files, options = CASES[case]
    source = tmp_path / "source"
    source.mkdir()
    named = {option: source / name for option, name in {"votes": "votes", "scheme": ".scheme"}.items() if name in files}
    rng, outcomes = random.Random(0), set()
    for run in range(RUNS):
        damaged = rng.choice(list(files))
        for name, text in files.items():
            (source / name).write_bytes(mutate(text, rng) if name == damaged else text.encode())
        try:
            bank = build_treebank(source, tmp_path / str(run), parser=right_branching, **options, **named)
        except SstError as error:
            assert error.hint
            outcomes.add("refused")
        else:
            assert bank.corpus().is_well_formed()
            outcomes.add("built")
    assert "built" in outcomes


def test_opening_a_damaged_card(bank):
    text, rng, refused = (bank / "README.md").read_text("utf-8"), random.Random(0), 0
    for _ in range(RUNS):
        (bank / "README.md").write_bytes(mutate(text, rng))
        try:
            assert len(Treebank.open(bank).table("votes"))
        except SstError:
            refused += 1
    assert refused
