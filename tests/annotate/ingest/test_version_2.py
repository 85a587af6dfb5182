"""Jobs of format version 2, with simulated answers. Their tickets must always give the same vote ids."""

import shutil
from pathlib import Path

import pytest

from labelling import small_bank, stored
from sst_annotate import import_votes
from sst_toolkit import Scheme, SstError

JOBS = Path(__file__).parents[2] / "fixtures/v2/jobs"


def test_a_sheet_and_a_batch(tmp_path):
    shutil.copytree(JOBS / "private", tmp_path / "bank.private")
    bank = small_bank(tmp_path)
    result = import_votes(bank, [JOBS / "sheet", JOBS / "mturk-results.csv"])
    assert (result["added"], result["gold_answers"], result["notes"]) == (26, 2, [])
    assert sum(vote["vote_id"] for vote in stored(bank)) % 2**64 == 0x3FB38CA3544B414B


@pytest.mark.parametrize("name", ["sheet", "mturk-results.csv"])
def test_their_tickets_tell_their_scale(tmp_path, name):
    with pytest.raises(SstError, match="another scale"):
        import_votes(small_bank(tmp_path, scheme=Scheme.slider(["bad", "good"], ticks=99)), JOBS / name)
