import csv
import io
import json
import sys
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest

from sst_models import load_model, predict, train
from sst_models.prediction.texts import batch_text
from sst_toolkit import parse_trees
from sst_toolkit.limits import MAX_TREE_TOKENS

REVIEWS = "A wonderful film. I loved it.\n\n(Sadly) a dull, stupid mess.\n"


@pytest.fixture(scope="module")
def bayes(sample_bank, tmp_path_factory):
    """A model of nodes that loads at once."""
    return train("nb", sample_bank, tmp_path_factory.mktemp("model"))["model"]


@pytest.fixture
def reviews(tmp_path):
    (tmp_path / "reviews.txt").write_text(REVIEWS)
    return tmp_path / "reviews.txt"


def pipe(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))


def test_text_is_drawn_with_the_shipped_models(sst, tmp_path):
    result = sst("predict", "--text", "This isn't a [red]zorply[/red] film.", "--svg", tmp_path / "tree.svg")
    assert (result.exit_code, result.stderr) == (0, "")
    assert "└─" in result.stdout and "Whole text:" in result.stdout
    assert ">zorply<" in (tmp_path / "tree.svg").read_text()


def test_json_has_a_record_for_each_text_and_a_label_for_each_node(sst, reviews):
    document = sst("predict", reviews, "--json").json
    glad, sad = document["predictions"]
    assert [(text["line"], len(text["sentences"])) for text in (glad, sad)] == [(1, 2), (3, 1)]
    assert glad["class"].endswith("positive") and sad["class"].endswith("negative")
    assert document["classes"][sad["label"]] == sad["class"]
    assert [(note["what"], note["count"]) for note in document["notes"]] == [("blank texts skipped", 1)]

    roots = [sentence["node_probabilities"][-1] for sentence in glad["sentences"]]
    np.testing.assert_allclose(glad["probabilities"], np.mean(roots, axis=0), atol=2e-4)
    (sentence,) = sad["sentences"]
    tree = parse_trees(sentence["ptb"])
    assert tree.token_lists() == [sentence["tokens"]] == [["(", "Sadly", ")", "a", "dull", ",", "stupid", "mess", "."]]
    assert tree.node_label.tolist() == sentence["node_label"] == load_model().predict(tree).argmax(axis=1).tolist()


def test_formats_agree(sst, bayes, reviews, tmp_path):
    command = ["predict", reviews, "--model", bayes]
    records = sst(*command, "--json").json["predictions"]
    assert sst(*command).stdout.splitlines() == [tree["ptb"] for text in records for tree in text["sentences"]]
    assert list(predict(reviews, model=bayes)) == records
    assert next(predict(text=records[0]["text"], model=load_model(bayes))) | {"line": 1} == records[0]
    sst(*command, "-o", tmp_path / "out.jsonl")
    assert list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())) == records
    rows = list(csv.DictReader(io.StringIO(sst(*command, "--format", "csv").stdout)))
    assert [(row["text"], float(row["p(neutral)"])) for row in rows] == [
        (record["text"], record["probabilities"][2]) for record in records
    ]


def test_given_trees_keep_their_shape_and_lose_their_labels(sst, bayes, monkeypatch):
    given = "(9 (9 (9 (9 qux) (9 -LRB-)) (-1 1\\/2)) (9 good))\n(9 word)\n"
    pipe(monkeypatch, given.encode())
    found, expected = parse_trees(sst("predict", "--model", bayes).stdout), parse_trees(given)
    assert found.node_texts() == expected.node_texts()
    assert set(found.node_label) <= set(range(5))


@pytest.mark.parametrize(
    "text",
    [
        "(Sadly) dull.",
        "(A masterpiece)",
        "(2 stars) Dull.",
        "(10 stars)",
        "(Not bad (really))",
        "((sigh)) Not again.",
        "Good.\n(5 stars)\nBad.",
    ],
)
def test_prose_that_starts_with_a_bracket_is_not_taken_for_trees(text):
    (batch,) = batch_text(text)
    assert batch.trees is None


@pytest.mark.parametrize("text", ["(3 good)", "(3 (2 a) (3 b))", "( (S\n  (NP (PRP It))\n  (VP (VBZ works))))"])
def test_trees_are_recognised_unless_the_user_says_otherwise(text):
    assert len(next(batch_text(text)).trees) == 1
    assert next(batch_text(text, trees=False)).trees is None


def test_tokenized_lines_are_split_only_on_spaces(sst, bayes, monkeypatch):
    pipe(monkeypatch, "\ufeffIsn't it. Fine -LRB-\r\n".encode())
    (record,) = sst("predict", "-", "--tokenized", "--model", bayes, "--json").json["predictions"]
    assert [sentence["tokens"] for sentence in record["sentences"]] == [["Isn't", "it.", "Fine", "("]]


def test_a_table_gives_a_csv_that_is_safe_in_a_spreadsheet(sst, bayes, tmp_path):
    path = tmp_path / "sheet.csv"
    path.write_bytes('Our reviews\r\nKey;Opinion\r\n007;"=1+1; café"\r\n008;\r\n009;Good.\r\n'.encode("cp1252"))
    options = ["--text-column", "opinion", "--id-column", "key", "--encoding", "cp1252"]
    result = sst("predict", path, "--model", bayes, *options)
    rows = [(row["line"], row["id"], row["text"]) for row in csv.DictReader(io.StringIO(result.stdout))]
    assert rows == [("3", "007", "'=1+1; café"), ("5", "009", "Good.")]
    assert "Blank texts skipped: 1" in result.stderr
    assert "--text-column" in sst("predict", path, "--encoding", "cp1252").stderr


def test_endless_input_is_read_a_bounded_batch_at_a_time(monkeypatch):
    reads = []

    def read1(size):
        reads.append(size)
        return b"one two three four five\n" * 10_000

    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=SimpleNamespace(read1=read1)))
    batches = list(islice(predict("-", tokenized=True).texts, 5))
    assert len(reads) == 2
    assert max(map(len, batches)) < 5_000
    lines = [line for batch in batches for line in batch.fields["line"]]
    assert lines == list(range(1, len(lines) + 1))


def test_a_tree_that_arrives_line_by_line_is_recognised(monkeypatch):
    lines = iter([b"\n", b"( (S\n", b"  (NP (PRP It))\n", b"  (VP (VBZ works))))\n", b""])
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=SimpleNamespace(read1=lambda size: next(lines))))
    assert [batch.trees.token_lists() for batch in predict("-").texts] == [[["It", "works"]]]


@pytest.mark.parametrize("options", [["--json"], ["--format", "csv"]])
def test_batch_boundaries_do_not_show(sst, bayes, reviews, monkeypatch, options):
    whole = sst("predict", reviews, "--model", bayes, *options).stdout
    monkeypatch.setattr("sst_models.prediction.texts.BATCH_TOKENS", 1)
    assert sst("predict", reviews, "--model", bayes, *options).stdout == whole


def test_empty_input_gives_an_empty_document(sst, bayes, monkeypatch):
    pipe(monkeypatch, b"")
    assert sst("predict", "--model", bayes, "--json").json["predictions"] == []


def test_a_model_of_whole_texts_predicts_without_trees(sst, sample_bank, reviews, tmp_path):
    model = train("bow", sample_bank, tmp_path / "bow")["model"]
    rows = list(csv.DictReader(io.StringIO(sst("predict", reviews, "--model", model).stdout)))
    assert len(rows) == 2 and "ptb" not in rows[0]
    assert sum(float(value) for name, value in rows[0].items() if name.startswith("p(")) == pytest.approx(1, abs=1e-3)
    assert "Whole text:" in sst("predict", "--text", "Fine.", "--model", model).stdout
    assert "whole texts" in sst("predict", reviews, "--model", model, "--format", "ptb").stderr


def test_an_autoencoder_can_build_its_own_trees(sst, sample_bank, reviews, tmp_path):
    model = train("rae", sample_bank, tmp_path / "rae", epochs=1, dim=4)["model"]
    trees = parse_trees(sst("predict", reviews, "--model", model, "--induce").stdout)
    assert trees.node_texts() == load_model(model).induce(trees.token_lists()).node_texts()


def test_a_fault_late_in_the_input_names_its_line_and_keeps_the_old_output(sst, bayes, tmp_path, monkeypatch):
    monkeypatch.setattr("sst_models.prediction.texts.BATCH_TOKENS", 1)
    (tmp_path / "in.txt").write_text("Fine.\n" + "word " * (MAX_TREE_TOKENS + 1))
    (tmp_path / "out.ptb").write_text("old")
    result = sst("predict", tmp_path / "in.txt", "--model", bayes, "-o", tmp_path / "out.ptb")
    assert result.exit_code == 1
    assert "in.txt, line 2" in result.stderr and "12,000" in result.stderr
    assert (tmp_path / "out.ptb").read_text() == "old"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--text", " "], "no words"),
        (["--text", "(2 (2 a) (2 b)"], "--no-trees"),
        (["great product"], "use --text"),
        (["great product " * 50], "use --text"),
        (["reviews.txt", "--text", "Fine."], "both a file and --text"),
        (["reviews.txt", "-o", "reviews.txt"], "would replace the input"),
        (["reviews.txt", "-o", "out.xlsx"], "cannot write .xlsx"),
        (["reviews.txt", "--json", "--format", "ptb"], "different output"),
        (["reviews.txt", "--induce"], "only an autoencoder"),
    ],
)
def test_mistakes_are_explained(sst, bayes, reviews, monkeypatch, arguments, message):
    monkeypatch.chdir(reviews.parent)
    result = sst("predict", "--model", bayes, *arguments)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr
    assert reviews.read_text() == REVIEWS


def test_a_sentiment_model_is_no_parser(sst, bayes):
    assert "not a parser" in sst("predict", "--text", "Fine.", "--model", bayes, "--parser", bayes).stderr
