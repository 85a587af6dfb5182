"""Each layout, damaged, gives texts or our own error. Set SST_FUZZ_RUNS for a longer search."""

import os
import random

import pytest

from layouts import LAYOUTS, OTHER_SAMPLES
from mutation import mutate
from reading import read_files
from sst_toolkit import SstError
from sst_toolkit.building.summary import summarize

RUNS = int(os.environ.get("SST_FUZZ_RUNS", "15"))
SAMPLES = LAYOUTS | OTHER_SAMPLES


@pytest.mark.parametrize("layout", SAMPLES)
def test_reading_damaged_files(layout, tmp_path):
    files, options = SAMPLES[layout]
    assert summarize(read_files(tmp_path, files, **options).reading)["examples"]
    rng = random.Random(layout)
    for run in range(RUNS):
        damaged = rng.choice(list(files))
        try:
            read = read_files(tmp_path / str(run), files | {damaged: mutate(files[damaged], rng)}, **options)
            summary = summarize(read.reading)
        except SstError as error:
            assert error.hint
        else:
            assert all(text.encode() for text in read.texts)
            counted = summary["unlabelled"] + sum(entry["count"] for entry in summary["classes"])
            assert counted == sum(source["texts"] + source["trees"] for source in summary["sources"])
