"""Jobs of format version 1 must always import, and under the same vote ids, or a second import would double them."""

import shutil
from pathlib import Path

import pytest

from labelling import small_bank, stored
from sst_annotate import import_votes
from sst_toolkit import build_treebank

FIXTURES = Path(__file__).parents[2] / "fixtures"


def checksum(bank):
    return sum(vote["vote_id"] for vote in stored(bank)) % 2**64


def test_filled_sheets(sample_bank, tmp_path):
    bank = build_treebank(sample_bank.with_name("trees.txt"), tmp_path / "bank").path
    shutil.copytree(FIXTURES / "v1/job-with-checks/private", tmp_path / "bank.private")
    result = import_votes(bank, [FIXTURES / "v1/job", FIXTURES / "v1/job-with-checks"])
    assert (result["added"], result["gold_answers"]) == (22, 1)
    assert checksum(bank) == 0xEACD785C0740D957


@pytest.mark.parametrize(
    ("name", "expected"), [("turkle.csv", 0x7DDF1D1E1901C994), ("studio-1.json", 0x92E427F45B25D041)]
)
def test_platform_exports(tmp_path, name, expected):
    bank = small_bank(tmp_path)
    import_votes(bank, FIXTURES / "platforms" / name)
    assert checksum(bank) == expected
