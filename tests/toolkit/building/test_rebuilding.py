import shutil

import numpy as np
import pytest

from builders import folder_bytes
from keeping import build, places, rows, write
from sst_annotate import export_job, import_votes
from sst_toolkit import SstError, Treebank, build_treebank, correct_treebank, inspect_treebank, preview_treebank
from sst_toolkit.treebank.editing import edit_treebank
from sst_toolkit.trees.phrases import distinct, parse_ids
from sst_toolkit.votes.predictions import Predictions

TREES = "".join(f"(-1 (-1 a{number}) (-1 b{number}))\n" for number in range(4))
TEXTS = [f"Dish {number} was fine. We left.\n" for number in range(20)]


def test_the_scheme_stays_though_no_vote_is_stored_yet(tmp_path):
    bank = build(tmp_path, TREES, scheme="1,2,3,4,5")
    export_job(bank, tmp_path / "job")
    build(tmp_path, TREES)
    import_votes(bank, write(tmp_path / "sheet.csv", "phrase,value,worker\na1,5,w1\n"))
    assert Treebank.open(bank).scheme.classes[rows(bank, "phrases", "text", "label")["a1"]] == "5"


def test_a_scheme_that_was_only_guessed_stays_while_the_labels_fit_it(tmp_path):
    def classes(table):
        return Treebank.open(build(tmp_path, f"text,y\n{table}", source="t.csv", label_column="y")).scheme.classes

    build(tmp_path, "One\nTwo", source="texts.txt")
    assert classes("One,0\nTwo,1") == ("0", "1")
    assert classes("One,red\nTwo,green\nThree,blue") == classes("One,red\nTwo,green") == ("blue", "green", "red")


def test_settings_stay_unless_others_are_given(tmp_path):
    def settings(**options):
        table = "text,a,b\n" + "".join(f"It's {number},{number + 1},1\n" for number in range(9))
        card = Treebank.open(build(tmp_path, table, source="t.csv", vote_columns=["a", "b"], **options)).card
        return card.settings | {"smoothing": card.aggregation.smoothing}

    chosen = {"split": "60/20/20", "folds": 3, "seed": 7, "tokenized": True, "min_votes": 0, "smoothing": 1}
    assert settings(**chosen) == chosen
    before = folder_bytes(tmp_path / "bank")
    assert settings() == chosen
    assert folder_bytes(tmp_path / "bank") == before
    changed = settings(folds=0, tokenized=False, smoothing=0)
    assert changed == {"split": "60/20/20", "seed": 7, "min_votes": 0, "smoothing": 0}


def test_ids_splits_and_folds_stay_and_no_id_is_given_twice(tmp_path):
    bank = build(tmp_path, "".join(TEXTS), source="texts.txt", split="60/20/20", folds=2)
    before = places(bank)
    build(tmp_path, "".join(["New one\n", *reversed(TEXTS[:-1])]), source="texts.txt")
    after = places(bank)
    (new,) = after.keys() - before.keys()
    assert after[new][1:3] == ("New one", "d21")
    assert after == {id: place for id, place in before.items() if place[2] != "d20"} | {new: after[new]}

    build(tmp_path, "".join(TEXTS[:-1]), source="texts.txt", seed=1)
    dealt_again = places(bank)
    assert all(place[1:3] == before[id][1:3] for id, place in dealt_again.items())
    assert any(place[0] != before[id][0] for id, place in dealt_again.items())


@pytest.mark.parametrize("old", ["One\nTwo\nThree", "(2 a)\n(2 b)\n(2 a)"])
def test_building_from_only_the_new_file_counts_what_goes_and_names_add(tmp_path, old):
    bank = build(tmp_path, old)
    (note,) = build_treebank(write(tmp_path / "new.txt", "(2 c)"), bank).notes.to_json()
    assert (note["count"], "`sst add`" in note["what"]) == (3, True)
    assert not Treebank.open(bank).card.notes


def test_a_dry_run_counts_the_documents_that_would_go(tmp_path):
    bank = build(tmp_path, "One\nTwo\nThree")
    assert preview_treebank(write(tmp_path / "new.txt", "Two"), bank)["notes"][0]["count"] == 2


def test_corrections_follow_their_class_and_predictions_stay_with_their_scheme(tmp_path):
    bank = build(tmp_path, TREES, scheme="sad,glad")
    correct_treebank(bank, labels={"a0": "glad"})
    with edit_treebank(bank) as edit:
        keys = distinct(parse_ids(edit.bank.table("phrases")["phrase_id"]))
        edit.records["predictions"] = Predictions(keys, np.full((12, 2), 0.5), np.zeros(12, bool)).to_table()
        predictions = edit.commit().table("predictions")
    assert Treebank.open(build(tmp_path, TREES)).table("predictions").equals(predictions)
    with pytest.raises(SstError, match="corrections have the class 'glad'"):
        build(tmp_path, TREES, scheme="sad,mad")
    rebuilt = Treebank.open(build(tmp_path, TREES, scheme="glad,mad,sad"))
    assert (rows(bank, "phrases", "text", "label")["a0"], len(rebuilt.table("predictions"))) == (0, 0)


@pytest.mark.parametrize("scheme", ["sst", "1,2,3"])
def test_a_lost_card_beside_leftover_staging_loses_no_vote(tmp_path, scheme):
    bank = build(tmp_path, TREES, scheme=scheme, votes="phrase,value,worker\na1,2,w1\nb2,1,w2\n")
    votes, labels = rows(bank, "votes", "phrase_id", "worker", "value"), rows(bank, "phrases", "text", "label")
    (bank / ".sst-staging").mkdir()
    shutil.move(bank / "README.md", bank / ".sst-staging")
    before = folder_bytes(bank)
    with pytest.raises(SstError, match=r"no card\n.*--votes"):
        build(tmp_path, TREES)
    assert folder_bytes(bank) == before
    recovered = build_treebank(
        tmp_path / "trees.txt", tmp_path / "new", scheme=scheme, votes=list(bank.glob("data/votes/*"))
    )
    assert inspect_treebank(recovered)["votes"]["count"] == len(votes)
    assert rows(recovered, "phrases", "text", "label") == labels
