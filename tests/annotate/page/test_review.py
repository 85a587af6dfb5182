"""The review screen's queues and edits, without HTTP."""

import random

import numpy as np
import pytest

from builders import right_branching
from sst_annotate.page.review.brackets import regroup
from sst_annotate.page.review.editor import Editor
from sst_annotate.page.review.models import Models
from sst_toolkit import Corpus, SstError, Treebank, build_treebank, phrase_id

TREES = """\
(-1 (-1 (-1 not) (-1 very)) (-1 good))
(3 (2 I) (1 (2 (2 ca) (2 n't)) (0 wait)))
(-1 (-1 good) (-1 soup))
"""
VOTES = "phrase,worker,value\ngood,ann,25\ngood,bo,3\nsoup,ann,13\nsoup,bo,17\nnot,ann,9\nnot,bo,9\n"


def cheerful(trees):
    return np.tile(np.float32([0, 0, 0.1, 0.7, 0.2]), (len(trees.node_label), 1))


@pytest.fixture
def editor(tmp_path):
    (tmp_path / "trees.txt").write_text(TREES)
    (tmp_path / "votes.csv").write_text(VOTES)
    bank = build_treebank(tmp_path / "trees.txt", tmp_path / "bank", votes=tmp_path / "votes.csv")
    return Editor(bank.path, Models(cheerful, right_branching))


def listed(editor, kind, query=""):
    return [entry["display"] for entry in editor.queue(kind, query, 0)["entries"]]


def first_id(editor):
    return editor.queue("all", "", 0)["entries"][0]["sentence"]


def contents(path):
    bank = Treebank.open(path)
    return bank.card.rows, bank.table("sentences").to_pylist(), bank.table("phrases").sort_by("phrase_id").to_pylist()


def spans(view):
    return [(node["start"], node["end"]) for node in view["nodes"]]


def test_each_queue_holds_what_it_says_and_a_correction_leaves_it(editor):
    assert listed(editor, "disputed") == ["good", "soup"]
    assert listed(editor, "doubted")[:2] == ["wait", "can't wait"]
    assert listed(editor, "drafts") == ["not very good", "good soup"]
    view = editor.label(first_id(editor), {phrase_id("good"): 4, phrase_id("wait"): 0, phrase_id("good soup"): 3})
    good = view["nodes"][3]
    assert (good["label"], good["origin"], good["model"]) == (4, "correction", {"label": 3, "percent": 70})
    assert good["votes"] == [{"value": 3, "judge": "bo"}, {"value": 25, "judge": "ann"}]
    assert (listed(editor, "disputed"), listed(editor, "drafts")) == (["soup"], ["not very good"])
    assert (listed(editor, "doubted")[0], listed(editor, "corrected")) == ("can't wait", ["good", "wait", "good soup"])
    good = editor.label(first_id(editor), {phrase_id("good"): None})["nodes"][3]
    assert (good["label"], good["origin"]) == (2, "votes")


@pytest.mark.parametrize(
    ("query", "found"),
    [("I can’t wait!", 1), ("GOOD", 2), ("soup, good", 1), ("tve", 0), ("(.*", 0), ("n't", 1), ("  ", 3)],
)
def test_the_search_finds_what_people_type(editor, query, found):
    assert len(listed(editor, "all", query)) == found


def test_grouping_and_undoing_it_leaves_the_treebank_as_it_was(editor, tmp_path):
    before, sentence = contents(tmp_path / "bank"), first_id(editor)
    original, view = editor.sentence(sentence), editor.group(sentence, (1, 3))
    assert [node["display"] for node in view["nodes"]] == ["not", "very", "good", "very good", "not very good"]
    assert view["rebracketed"] and view == editor.group(sentence, (1, 3))
    assert editor.rebracket(sentence, spans(original)) == original
    assert contents(tmp_path / "bank") == before


def test_bad_edits_are_refused_and_change_nothing(editor, tmp_path):
    before, sentence = contents(tmp_path / "bank"), first_id(editor)
    for edit in [
        lambda: editor.label("nowhere", {phrase_id("good"): 1}),
        lambda: editor.label(sentence, {phrase_id("good"): 5}),
        lambda: editor.label(sentence, {phrase_id("good"): 1, phrase_id("absent"): 1}),
        lambda: editor.group(sentence, (2, 4)),
        lambda: editor.rebracket(sentence, []),
        lambda: editor.rebracket(sentence, [(0, 1), (1, 2), (2, 3), (0, 2), (0, 3)]),
        lambda: editor.add(" "),
    ]:
        with pytest.raises(SstError):
            edit()
    assert contents(tmp_path / "bank") == before


def test_a_typed_text_is_labelled_and_added_once(editor):
    trees = editor.draft("It's hot. We stayed.")["trees"]
    assert [(tree["display"], tree["nodes"][-1]["model"]["label"]) for tree in trees] == [
        ("It's hot.", 3),
        ("We stayed.", 3),
    ]
    assert len(listed(editor, "all")) == 3
    view = editor.add("It's hot. We stayed.")
    assert (view["display"], len(view["document"]["sentences"])) == ("It's hot.", 2)
    assert listed(editor, "all", "hot. We") == ["It's hot.", "We stayed."]
    assert editor.label(view["id"], {view["document"]["phrase_id"]: 1})["document"]["label"] == 1
    with pytest.raises(SstError, match="already"):
        editor.add("It's hot. We stayed.")


def test_grouping_gives_a_binary_tree_that_keeps_every_bracket_it_can():
    rng = random.Random(0)
    for _ in range(100):
        tokens = ["w"] * rng.randint(2, 12)
        tree = right_branching([tokens])
        brackets = list(zip(tree.node_start.tolist(), tree.node_end.tolist(), strict=True))
        for _ in range(5):
            start, end = group = tuple(sorted(rng.sample(range(len(tokens) + 1), 2)))
            compatible = {(a, b) for a, b in brackets if not (a < start < b < end or start < a < end < b)}
            brackets = regroup(brackets, group)
            assert {group, *compatible} <= set(brackets)
            assert Corpus.from_spans([tokens], *zip(*brackets, strict=True)).is_well_formed()
