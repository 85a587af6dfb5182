import pytest

from labelling import write_csv
from sst_annotate import import_votes


@pytest.fixture
def send(bank, tmp_path):
    """Import rows as a CSV file."""
    return lambda rows, **options: import_votes(bank, write_csv(tmp_path / "results.csv", rows), **options)
