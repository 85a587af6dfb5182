import shutil

import pytest

from builders import folder_bytes, random_corpus, right_branching
from keeping import build, check_whole, places, published, rows
from sst_annotate import import_votes
from sst_toolkit import (
    SstError,
    Treebank,
    add_to_treebank,
    build_treebank,
    correct_treebank,
    parse_trees,
    phrase_id,
    remove_from_treebank,
    write_trees,
)

TEXTS = "Good tea. Zelda was rude. We left.\nZork made good tea\nGood tea.\n"
VOTES = "phrase,value,worker\nZelda,3,a\nZork,9,a\nmade good tea,20,b\ntea,15,a\nZork made good tea,21,b\n"


@pytest.fixture
def bank(tmp_path):
    return build(tmp_path, TEXTS, source="texts.txt", votes=VOTES)


def test_nothing_of_a_removed_document_is_published_or_comes_back(bank, tmp_path, sst):
    left = "(-1 (-1 (-1 (-1 Zork) (-1 made)) (-1 good)) (-1 tea))"
    correct_treebank(bank, trees=parse_trees(left), labels={"Zork made": 1, "made good tea": 4, "tea": 0})
    before, others = folder_bytes(tmp_path), {id: place for id, place in places(bank).items() if "d2" not in place}
    rehearsal = sst("remove", bank, "--id", "d2", "--dry-run", "--json").json
    assert folder_bytes(tmp_path) == before
    result = sst("remove", bank, "--id", "d2", "--json").json
    assert rehearsal == result | {"dry_run": True}
    assert [result[unit] for unit in ("documents", "sentences", "votes", "corrections")] == [1, 1, 3, 2]

    for bring_back in (
        lambda: None,
        lambda: import_votes(bank, tmp_path / "bank-votes.csv"),
        lambda: build(tmp_path, TEXTS, source="texts.txt", votes=VOTES),
        lambda: add_to_treebank(bank, tmp_path / "texts.txt", parser=right_branching),
    ):
        bring_back()
        content = published(bank)
        assert not any(word in content for word in ("Zork", phrase_id("Zork"), phrase_id("made good tea")))
        assert (places(bank), sorted(rows(bank, "votes", "value", "worker"))) == (others, [3, 15])
        assert rows(bank, "phrases", "text", "origin")["tea"] == "correction"
    check_whole(bank)
    result = add_to_treebank(bank, tmp_path / "texts.txt", readmit=True, parser=right_branching)
    assert (result["document_ids"], result["sentence_ids"]) == (["d4"], ["train-6"])


def test_a_sentence_is_cut_out_of_its_document_also_in_a_rebuild(bank, tmp_path):
    assert remove_from_treebank(bank, "train-2")["shortened"] == ["d1"]
    for _ in range(2):
        assert rows(bank, "documents", "id", "text", "phrase_id")["d1"] == (
            "Good tea. We left.",
            phrase_id("Good tea . We left ."),
        )
        assert "Zelda" not in published(bank)
        assert list(places(bank)) == ["train-1", "train-3", "train-4", "train-5"]
        check_whole(bank)
        build(tmp_path, TEXTS, source="texts.txt")


def test_words_that_another_text_has_stay_and_are_reported(bank, sst):
    result = sst("remove", bank, "--id", "d3", "d2")
    assert "Removed 2 documents" in result.stdout
    assert "also in a text that stays: 1 (first: train-5)" in result.stdout


@pytest.mark.parametrize(
    ("ids", "message"), [(["d1", "d9"], "no document or sentence 'd9'"), (["d1", "d2", "d3"], "no tree")]
)
def test_a_wrong_request_removes_nothing(bank, tmp_path, ids, message):
    before = folder_bytes(tmp_path)
    with pytest.raises(SstError, match=message):
        remove_from_treebank(bank, ids)
    assert folder_bytes(tmp_path) == before


def test_an_id_of_both_kinds_needs_its_kind(tmp_path):
    bank = build(tmp_path, "id,text\ntrain-2,One\nx,Two\n", source="t.csv", id_column="id")
    with pytest.raises(SstError, match="Write document:train-2 or sentence:train-2"):
        remove_from_treebank(bank, "train-2")
    remove_from_treebank(bank, "document:train-2")
    assert rows(bank, "sentences", "id", "text") == {"train-2": "Two"}


def test_trees_go_with_their_labels_and_a_lost_record_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr("sst_toolkit.building.parsed_trees._SHARD_BYTES", 8000)
    write_trees(random_corpus(30, lengths=(4, 9), labels=range(-1, 5)), tmp_path / "trees.txt")
    bank = build_treebank(tmp_path / "trees.txt", tmp_path / "bank", split="80/10/10")
    remove_from_treebank(bank, [*(f"train-{number}" for number in range(1, 12)), "test-1", "test-2", "test-3"])
    check_whole(bank)
    assert Treebank.open(bank).splits == ("train", "validation")
    remaining = places(bank)
    assert places(build_treebank(tmp_path / "trees.txt", bank)) == remaining
    shutil.rmtree(tmp_path / "bank.private")
    assert any("record is missing" in what for what in build_treebank(tmp_path / "trees.txt", bank).notes.counts)
