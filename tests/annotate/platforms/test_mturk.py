import json
import shutil
from itertools import permutations

import pytest

from labelling import expected_labels, expected_tally, labels, mturk_results, small_bank, stored, tally, write_csv
from sst_annotate import export_job, import_votes
from sst_toolkit import SstError, Treebank

JUDGES = ["A1ANNWORKER", "A2BOBWORKER", "A3CYWORKER"]


@pytest.fixture
def bank(tmp_path):
    bank = small_bank(tmp_path)
    export_job(bank, tmp_path / "job", platform="mturk", task_size=12)
    return bank


@pytest.fixture
def rows(bank, tmp_path):
    return mturk_results(tmp_path / "job/batch.csv", JUDGES)


def rejecting(rows, worker, **changes):
    return [row | (changes or {"AssignmentStatus": "Rejected"}) if row["WorkerId"] == worker else row for row in rows]


def notes(result):
    return {note["what"]: note["count"] for note in result["notes"]}


def test_rows_shorter_than_the_header_and_overlapping_downloads(bank, rows, send, tmp_path):
    assert send(rows[:2] * 2)["added"] == 24
    path = write_csv(tmp_path / "all.csv", rows)
    path.write_bytes(path.read_bytes().replace(b",,\r\n", b"\r\n"))
    assert import_votes(bank, [path, path])["added"] == 36
    assert tally(bank) == expected_tally(JUDGES)
    assert labels(bank) == expected_labels(JUDGES)
    assert {vote["seconds"] for vote in stored(bank)} == {60 / 12, 60 / 8}
    assert "WORKER" not in str(stored(bank))


def test_answers_packed_as_json(bank, rows, send):
    packed = []
    for row in rows:
        votes = {name.removeprefix("Answer."): cell for name, cell in row.items() if "Answer." in name and cell}
        others = {name: cell for name, cell in row.items() if "Answer." not in name}
        packed.append(others | {"Answer.taskAnswers": json.dumps([votes | {"comment": "two\nlines"}], indent=1)})
    send(packed)
    assert tally(bank) == expected_tally(JUDGES)
    assert send(rows)["added"] == 0


def test_a_rejection_holds_in_any_order_of_downloads(rows, tmp_path):
    downloads = [rows[:3], rows, rejecting(rows, JUDGES[0])]
    paths = [write_csv(tmp_path / f"{number}.csv", download) for number, download in enumerate(downloads)]
    for number, order in enumerate(permutations(paths)):
        bank = small_bank(tmp_path, f"bank{number}")
        for path in order:
            import_votes(bank, path)
        assert tally(bank) == expected_tally(JUDGES[1:])
        assert labels(bank) == expected_labels(JUDGES[1:])
        assert len(stored(bank, "withdrawn_votes")) == 20


@pytest.mark.parametrize("change", [{}, {"Reject": "careless"}, {"AssignmentStatus": "rejected", "Answer.vote_1": "x"}])
def test_a_rejection_is_undone_only_on_request(bank, rows, send, change):
    send(rows)
    result = send(rejecting(rows, JUDGES[0], **change))
    assert result["withdrawn"] == notes(result)["rejected answers left out"] == 20
    assert send(rows)["added"] == 0
    assert send(rows, restore=True)["added"] == 20
    assert tally(bank) == expected_tally(JUDGES)


def test_blank_answers_are_counted(rows, send):
    rows[0]["Answer.vote_10"] = ""
    result = send(rows)
    assert (result["added"], notes(result)) == (59, {"blank answers left out": 1})


def test_one_worker_in_two_assignments_is_reported(rows, send):
    result = send([*rows, rows[0] | {"AssignmentId": "another"}])
    assert result["added"] == 72
    assert [count for what, count in notes(result).items() if "another assignment" in what] == [12]


def test_assignment_numbers_of_another_server_replace_nothing(bank, rows, send):
    send(rows)
    other = [rows[0] | {"WorkerId": "A4DI", "Answer.vote_1": rows[0]["Answer.vote_1"] % 25 + 1}]
    with pytest.raises(SstError, match="stored as the work of"):
        send(other)
    assert [send(other, unnamed="new")["added"] for _ in range(2)] == [12, 0]
    assert not stored(bank, "withdrawn_votes")
    assert send(rows, unnamed="new")["added"] == 0


def test_a_copy_without_the_private_folder_doubles_nothing(bank, rows, send):
    send(rows)
    shutil.rmtree(bank.with_name("bank.private"))
    assert send(rows)["added"] == 0


@pytest.mark.parametrize(
    "change", [{"Answer.vote_2": 26}, {"Input.id_2": "p" + 16 * "1"}, {"AssignmentId": ""}, {"AssignmentStatus": "Odd"}]
)
def test_a_bad_row_is_named_and_nothing_changes(bank, rows, send, change):
    before = Treebank.open(bank).fingerprint
    rows[4] |= change
    with pytest.raises(SstError, match=r"results\.csv, line 6"):
        send(rows)
    assert Treebank.open(bank).fingerprint == before


def test_the_job_itself_is_not_its_results(bank, tmp_path):
    for path in (tmp_path / "job", tmp_path / "job/batch.csv"):
        with pytest.raises(SstError, match=r"[Rr]esults"):
            import_votes(bank, path)
