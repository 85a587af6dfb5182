import csv
import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest

from builders import folder_bytes, right_branching
from sst_toolkit import SST, Treebank, build_treebank, export_treebank, inspect_treebank
from sst_toolkit.formats.release import read_raw_scores
from sst_toolkit.trees.tokenization import split_sentences, tokenize

pytestmark = pytest.mark.corpus

COUNT_ROWS = """
import json, sys, datasets
streamed = {split: sum(1 for _ in rows) for split, rows in datasets.load_dataset(sys.argv[1], streaming=True).items()}
print(json.dumps([streamed, *(datasets.load_dataset(sys.argv[1], name).num_rows for name in (None, "binary"))]))
"""


def test_sst_loads_with_its_published_counts(sst_bank, tmp_path):
    environment = os.environ | {"HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    run = subprocess.run([sys.executable, "-c", COUNT_ROWS, sst_bank], env=environment, capture_output=True, check=True)
    rows = [list(sizes.values()) for sizes in json.loads(run.stdout)]
    assert rows == [[8544, 1101, 2210], [8544, 1101, 2210], [6920, 872, 1821]]
    report = inspect_treebank(sst_bank)
    assert (report["nodes"], report["distinct_phrases"]) == (442_629, 215_154)


def test_sst_exports_byte_for_byte(sst_bank, corpora, tmp_path):
    export_treebank(sst_bank, tmp_path / "ptb")
    assert folder_bytes(tmp_path / "ptb") == folder_bytes(corpora / "sst/trees")
    export_treebank(sst_bank, tmp_path / "release", format="sst-release")
    tokens = [
        sorted(path.read_bytes().split(b"\n"))
        for path in (tmp_path / "release/SOStr.txt", corpora / "sst/release/SOStr.txt")
    ]
    assert tokens[0] == tokens[1]


def test_the_release_and_its_real_votes_give_the_published_labels(sst_bank, corpora, tmp_path):
    votes = corpora / "sst/rawscores_exp12.txt"
    bank = build_treebank(corpora / "sst/release", tmp_path / "bank", votes=votes, allow_missing=True)
    built, published = bank.corpus(), Treebank.open(sst_bank).corpus()
    assert built.leaves.equals(published.leaves)
    assert (built.node_start == published.node_start).all() and (built.node_end == published.node_end).all()
    labelled = built.node_label >= 0
    assert labelled.sum() == 127_463
    assert (built.node_label[labelled] == published.node_label[labelled]).all()
    assert set(bank.table("phrases")["origin"].to_pylist()) == {"votes", None}


def test_binning_reproduces_every_published_score(corpora):
    ids, values = read_raw_scores(corpora / "sst/rawscores_exp12.txt", SST)
    sums, counts = np.bincount(ids, values).astype(int), np.bincount(ids)
    published = (corpora / "sst/release/sentiment_labels.txt").read_text().splitlines()[1:]
    assert [f"{number}|{score:.5g}" for number, score in enumerate(SST.mean_scores(sums, counts))] == published
    assert np.bincount(SST.mean_classes(sums, counts)).tolist() == [11_352, 43_028, 119_449, 50_148, 15_255]


def test_tokens_of_raw_reviews_are_mostly_those_of_sst(corpora, sst_bank):
    def letters(tokens):
        return re.sub(r"\W", "", "".join(tokens))

    published = {letters(tokens): tokens for tokens in Treebank.open(sst_bank).corpus().token_lists()}
    snippets = (corpora / "sst/release/original_rt_snippets.txt").read_text("utf-8").splitlines()
    ours = [tokenize(sentence) for snippet in snippets for sentence in split_sentences(snippet)]
    same = [tokens == published[letters(tokens)] for tokens in ours if letters(tokens) in published]
    assert len(same) > 0.98 * len(published)
    assert np.mean(same) > 0.97


@pytest.mark.parametrize(("name", "pattern", "trees"), [("gum", "*.ptb", 1592), ("masc", "*.mrg", 801)])
def test_syntactic_treebanks_keep_every_real_word_in_order(corpora, tmp_path, name, pattern, trees):
    text = "".join(path.read_text("utf-8") for path in sorted((corpora / name).glob(pattern)))
    tagged = re.findall(r"\(([^\s()]+)\s+([^\s()]+)\s*\)", text)
    bank = build_treebank(corpora / name, tmp_path / "bank")
    assert len(bank.corpus()) == trees
    assert bank.corpus().leaves.to_pylist() == [word for tag, word in tagged if tag != "-NONE-"]
    assert bank.notes.counts.get("traces dropped", 0) == sum(tag == "-NONE-" for tag, _ in tagged)


def test_reactions_keep_their_counts(corpora, tmp_path):
    path, names = (
        corpora / "reactions/cnn_facebook_statuses.csv",
        ["num_loves", "num_wows", "num_hahas", "num_sads", "num_angrys"],
    )
    options = {"text_column": "status_message", "id_column": "status_id", "vote_columns": names, "split": "49/21/30"}
    bank = build_treebank(path, tmp_path / "bank", parser=right_branching, **options)
    with path.open(encoding="utf-8", newline="") as file:
        counts = {row["status_id"]: [int(row[name]) for name in names] for row in csv.DictReader(file)}
    documents = bank.table("documents").to_pylist()
    assert len(documents) == 4629
    assert bank.notes.counts["rows that repeat an earlier one, id and all, skipped"] == 1
    for row in documents:
        assert row["distribution"] == [count / sum(counts[row["id"]]) for count in counts[row["id"]]]


def test_mr_needs_its_encoding(corpora, sst, tmp_path):
    refused = sst("build-treebank", corpora / "mr", "-o", tmp_path / "bank")
    assert refused.exit_code == 1
    assert "rt-polarity.neg, line 32" in refused.stderr and "--encoding" in refused.stderr
    bank = build_treebank(corpora / "mr", tmp_path / "bank", encoding="cp1252", parser=right_branching)
    assert inspect_treebank(bank)["documents"]["label_counts"] == [5331, 5331]


def test_mpqa_reports_its_blank_lines(corpora, tmp_path):
    bank = build_treebank(corpora / "mpqa", tmp_path / "bank", parser=right_branching)
    assert (bank.card.rows["documents"], bank.notes.counts["blank lines skipped"]) == ({"train": 10_603}, 3)
