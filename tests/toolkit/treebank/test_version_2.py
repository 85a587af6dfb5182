"""A treebank of format version 2 that has been added to, corrected, filled in and removed from.

Its votes are simulated and its predictions random. Every release must open it; never regenerate it.
"""

import shutil
from pathlib import Path

from builders import right_branching
from keeping import published, rows
from sst_annotate import import_votes
from sst_toolkit import Treebank, add_to_treebank, correct_treebank, inspect_treebank

FIXTURES = Path(__file__).parents[2] / "fixtures/v2/kept"


def test_it_opens_whole():
    bank = Treebank.open(FIXTURES / "bank")
    report = inspect_treebank(bank)
    assert (report["id"], report["format_version"], bank.card.token_rules) == ("4f731254bd2c3018", 2, ["english-2"])
    assert bank.fingerprint == "4782aea08e164d01d00f05242cf4938bec10084cc91ba6011222dbb583586b28"
    assert report["origins"]["nodes"] == {"correction": 1, "votes": 3, "source": 5, "model": 34}
    assert (report["votes"]["count"], report["votes"]["withdrawn"], len(bank.table("predictions"))) == (8, 4, 39)
    assert rows(bank, "corrections", "text", "label") == {"warm": 2}
    assert rows(bank, "sentences", "id", "text", "token_start")["train-5"] == ("Fine tea.", [0, 5, 8])


def test_its_records_still_hold(tmp_path):
    bank = shutil.copytree(FIXTURES, tmp_path / "copy") / "bank"
    assert import_votes(bank, FIXTURES / "votes.csv")["added"] == 0
    columns = {"id_column": "id", "label_column": "label"}
    added = add_to_treebank(bank, FIXTURES / "reviews.csv", texts=["New"], parser=right_branching, **columns)
    assert (added["sentence_ids"], "hummed" in published(bank)) == (["train-6"], False)
    correct_treebank(bank, lift_trees="test-1", labels={"warm": None})
    assert rows(bank, "sentences", "id", "ptb")["test-1"] == "(1 (2 not) (3 (2 very) (3 good)))"
    assert rows(bank, "phrases", "text", "label", "origin")["warm"] == (3, "votes")
    assert "license: mit  # as typed" in published(bank)
