import json
import shutil

import pytest

from builders import folder_bytes
from keeping import build, check_whole, places, published, rows, write
from sst_annotate import aggregate, import_votes
from sst_toolkit import (
    SstError,
    Treebank,
    correct_treebank,
    diff_treebanks,
    merge_treebanks,
    parse_trees,
    remove_from_treebank,
)

RIGHT, LEFT = "(1 (2 not) (3 (2 very) (3 good)))\n", "(-1 (-1 (-1 not) (-1 very)) (-1 good))"


@pytest.fixture
def pair(tmp_path):
    one = build(
        tmp_path, RIGHT + "(-1 (2 so) (3 good))", name="one", votes="phrase,value,worker\ngood,25,w1\nso,1,w2\n"
    )
    two = build(
        tmp_path,
        "(0 (0 too) (1 cold))\n(4 (1 so) (3 good))\n" + RIGHT,
        name="two",
        source="test.txt",
        votes="phrase,value,worker\ngood,13,w3\ncold,25,w4\n",
    )
    return one, two


def test_a_merge_keeps_votes_workers_exclusions_and_corrections_and_reports_conflicts(pair, tmp_path, sst):
    one, two = pair
    aggregate(two, exclude="w4")
    correct_treebank(one, labels={"not": 0})
    correct_treebank(two, labels={"not": 1, "too": 2}, trees=parse_trees(LEFT))
    before, both = folder_bytes(tmp_path), tmp_path / "both"
    rehearsal = sst("merge", one, two, "-o", both, "--dry-run")
    assert "Texts that lie in different splits: 2" in rehearsal.stdout
    assert folder_bytes(tmp_path) == before
    result = sst("merge", one, two, "-o", both, "--json").json

    assert places(both) == places(one) | {"test-1": ("test", "too cold", None, -1)}
    names = json.loads((tmp_path / "both.private/workers.json").read_text())["workers"]
    votes = Treebank.open(both).table("votes").to_pylist()
    assert {names[vote["worker"]]: vote["value"] for vote in votes} == {"w1": 25, "w2": 1, "w3": 13, "w4": 25}
    assert [names[worker] for worker in Treebank.open(both).card.aggregation.excluded] == ["w4"]
    assert list(rows(both, "sentences", "id", "ptb").values()) == [
        "(1 (-1 (0 not) (2 very)) (3 good))",
        "(4 (0 so) (3 good))",
        "(0 (2 too) (1 cold))",
    ]
    kinds = {conflict["kind"]: (conflict["text"], conflict["kept"]) for conflict in result["conflicts"]}
    assert kinds == {
        "source label": ("so good", "(-1 (2 so) (3 good))"),
        "tree": ("not very good", "(1 (-1 (2 not) (2 very)) (3 good))"),
        "correction": ("not", "very negative"),
    }
    assert Treebank.open(both).id not in (Treebank.open(one).id, Treebank.open(two).id)
    check_whole(both)
    correct_treebank(both, lift_trees="train-1")
    assert "very good" in rows(both, "phrases", "text", "label")


def test_two_copies_share_what_they_had_and_a_removal_from_either_holds(tmp_path):
    one = build(
        tmp_path, "Good tea\nZork left", name="one", source="t.txt", votes="phrase,value,worker\ntea,9,a\nZork,1,a"
    )
    for suffix in ("", ".private"):
        shutil.copytree(f"{one}{suffix}", tmp_path / f"two{suffix}")
    two = build(tmp_path, "Good tea\nZork left\nHot soup", name="two", source="t.txt")
    build(tmp_path, "Good tea\nZork left\nCold soup", name="one", source="t.txt")
    remove_from_treebank(two, "d2")
    result = merge_treebanks([one, two], tmp_path / "both")
    assert rows(tmp_path / "both", "documents", "id", "text") == {"d1": "Good tea", "d3": "Cold soup", "d4": "Hot soup"}
    assert (result["votes"], result["renamed"][str(two)]["sentences"]) == (1, {"train-3": "train-4"})
    build(tmp_path, "Good tea\nZork left", name="both", source="t.txt")
    assert "Zork" not in published(tmp_path / "both")


def test_counts_that_differ_are_not_added_up_or_lost(tmp_path):
    banks = [
        build(tmp_path, f"text,a,b\nFine,{count},1\n", name=name, source="t.csv", vote_columns=["a", "b"])
        for name, count in (("one", 5), ("two", 7))
    ]
    assert merge_treebanks(banks, tmp_path / "both")["conflicts"][0]["kind"] == "vote counts"
    counts = [rows(tmp_path / "both", config, "id", "counts") for config in ("documents", "withdrawn_documents")]
    assert counts == [{"d1": [5, 1]}, {"d1": [7, 1]}]


def test_what_cannot_be_merged_is_refused(pair, tmp_path):
    one, two = pair
    other = build(tmp_path, RIGHT, name="other", scheme="ep")
    before = folder_bytes(tmp_path)
    for banks, output, message in [
        ([one, other], tmp_path / "both", "label scheme"),
        ([one, one], tmp_path / "both", "different treebanks"),
        ([one, two], one, "this is a treebank"),
    ]:
        with pytest.raises(SstError, match=message):
            merge_treebanks(banks, output)
    assert folder_bytes(tmp_path) == before


def test_diff_names_each_change(pair, tmp_path, sst):
    bank, _ = pair
    old = shutil.copytree(bank, tmp_path / "old")
    assert diff_treebanks(old, bank)["same"]
    build(tmp_path, "(2 new)\n" + RIGHT, name="one")
    import_votes(bank, write(tmp_path / "more.csv", "phrase,value,worker\nvery,25,w5\n"))
    correct_treebank(bank, labels={"not very good": 0}, trees=parse_trees(LEFT))
    result = sst("diff", old, bank, "--json").json
    assert [item["text"] for kind in ("added", "removed") for item in result["sentences"][kind]["items"]] == [
        "new",
        "so good",
    ]
    assert result["trees"]["changed"]["items"][0]["brackets"] == ["((not) ((very) (good)))", "(((not) (very)) (good))"]
    assert [(vote["text"], vote["value"]) for vote in result["votes"]["added"]["items"]] == [("very", 25)]
    assert {item["text"]: item["label"] for item in result["labels"]["phrases"]["items"]} == {
        "very": ["neutral", "very positive"],
        "not very good": ["negative", "very negative"],
    }
    shown = sst("diff", old, bank, "--limit", 1).stdout
    assert "'not very good', id train-1, label negative → very negative" in shown
    assert "Labels of phrases changed: 2" in shown


def test_diff_knows_a_shortened_document_by_its_id(tmp_path, sst):
    bank = build(tmp_path, "Good tea. We left.", source="t.txt")
    old = shutil.copytree(bank, tmp_path / "old")
    remove_from_treebank(bank, "train-2")
    assert "Documents changed: 1\n  'Good tea. We left.' → 'Good tea.', id d1" in sst("diff", old, bank).stdout
