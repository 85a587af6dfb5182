"""Any results file gives votes or our own error. SST_FUZZ_RUNS sets the number of runs for each sample."""

import json
import os
import random
import shutil
from pathlib import Path

import pytest

from labelling import filled, mturk_results, read_csv, small_bank, stored, write_csv
from sst_annotate import Selection, export_job, import_votes
from sst_annotate.jobs.gold import choose_checks
from sst_toolkit import SstError, Treebank, export_treebank

RUNS = int(os.environ.get("SST_FUZZ_RUNS", 30 if os.environ.get("CI") else 8))
EXPORTS = Path(__file__).parents[2] / "fixtures/platforms"
ODD_TEXT = ["", " ", '"', ",", "\n", "[{", '[{"vote_1": {}}]', "[[]]", "-1", "1e999", "nan", "9" * 30, "Rejected", "é"]
ODD_TEXT += ["0001-01-01T00:00:00+23:59", "2030-13-01T00:00:00", "p" + 16 * "0", "١٣", "&#0;"]
ODD_VALUES = [*ODD_TEXT, None, True, 1.5, -3, 10**30, float("inf"), [], {}, [None], [[1]], {"number": {}}, "\ud800"]


def damage_bytes(content, rng):
    start = rng.randrange(len(content))
    insert = rng.choice([rng.choice(ODD_TEXT).encode(), rng.randbytes(1), content[rng.randrange(len(content)) :][:80]])
    return content[:start] + insert + content[start + rng.choice([0, 1, 20, len(content)]) :]


def damage_value(document, rng):
    parent, key = document, rng.randrange(len(document))
    while parent[key] and isinstance(parent[key], list | dict) and rng.random() < 0.9:
        parent = parent[key]
        keys = list(parent) if isinstance(parent, dict) else range(len(parent))
        nested = [key for key in keys if parent[key] and isinstance(parent[key], list | dict)]
        key = rng.choice(nested if nested and rng.random() < 0.6 else keys)
    parent[key] = rng.choice(ODD_VALUES)
    return document


def damaged(sample, path, rng):
    if rng.random() < 0.3:
        path.write_bytes(damage_bytes(sample.read_bytes(), rng))
    elif sample.suffix == ".json":
        path.write_text(json.dumps(damage_value(json.loads(sample.read_bytes())[:4], rng)))
    else:
        rows = read_csv(sample)
        rng.choice(rows)[rng.choice(list(rows[0]))] = rng.choice(ODD_TEXT)
        write_csv(path, rows[: rng.choice([1, None])])
    return path


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    bank = small_bank(folder)
    export_job(bank, folder / "csv")
    export_job(bank, folder / "mturk", platform="mturk", task_size=4)
    write_csv(folder / "named.csv", filled(folder / "csv", "abc"))
    write_csv(folder / "unnamed.csv", filled(folder / "csv", "abc", named=False))
    rows = mturk_results(folder / "mturk/batch.csv", "ab")
    write_csv(folder / "mturk.csv", [row | {"Answer.taskAnswers": '[{"vote_1": 3}]'} for row in rows])
    import_votes(other := small_bank(folder, "other"), folder / "named.csv")
    export_treebank(other, folder, format="csv")
    texts = [{"Input.text1": "coffee", "Input.text2": "The", "Answer.q1.label": 3, "Answer.q2.label": 4}] * 2
    write_csv(folder / "theirs.csv", [{"AssignmentId": n, "WorkerId": f"w{n}"} | row for n, row in enumerate(texts)])
    result = {"from_name": "stars", "type": "rating", "value": {"rating": 3}}
    studio = [
        {"data": {"text": "coffee"}, "annotations": [{"id": n, "completed_by": n, "result": [result]}]} for n in (1, 2)
    ]
    (folder / "theirs.json").write_text(json.dumps(studio))
    doccano = [{"id": n, "text": "coffee", "annotations": [{"label": 3, "user": n}]} for n in (1, 2)]
    (folder / "doccano.json").write_text(json.dumps(doccano))
    write_csv(folder / "gold.csv", [{"phrase": "superb", "label": "positive"}, {"phrase": "awful", "label": "0"}])
    return folder


OURS = ["named.csv", "unnamed.csv", "mturk.csv", "turkle.csv", "studio-1.json", "studio-1.min.json", "studio-1.csv"]
THEIRS = ["votes-train.csv", "theirs.csv", "theirs.json", "doccano.json"]


@pytest.mark.parametrize("name", OURS + THEIRS)
def test_results(samples, tmp_path, name):
    bank = tmp_path / "bank"
    shutil.copytree(samples / "bank.private", tmp_path / "bank.private")
    shutil.copytree(samples / "bank", bank)
    sample = samples / name if (samples / name).exists() else EXPORTS / name
    rng, outcomes, votes = random.Random(name), set(), 0
    for run in range(RUNS + 100):
        if run >= RUNS and len(outcomes) == 2:
            break
        path, before = damaged(sample, tmp_path / name, rng), Treebank.open(bank).fingerprint
        try:
            result = import_votes(bank, path, unnamed=rng.choice(["ask", "new", "revised"]), restore=run % 5 == 0)
        except SstError as error:
            outcomes.add("refused")
            assert error.hint and error.path and Treebank.open(bank).fingerprint == before
            continue
        outcomes |= {"stored"} if result["added"] else set()
        votes += result["added"] - result["withdrawn"]
        rows = stored(bank)
        assert len({row["vote_id"] for row in rows}) == len(rows) == votes
        assert all(1 <= row["value"] <= 25 for row in rows)
        assert sum(row["n_votes"] for row in stored(bank, "phrases")) == votes
    assert outcomes == {"refused", "stored"}


def test_gold_checks(samples, tmp_path):
    rng, refused = random.Random(0), 0
    for _ in range(RUNS + 10):
        try:
            checks = choose_checks(
                samples / "bank", Selection(), damaged(samples / "gold.csv", tmp_path / "g.csv", rng)
            )
            assert all(check.text and 0 <= check.label < 5 for check in checks)
        except SstError:
            refused += 1
    assert refused
