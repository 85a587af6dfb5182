"""Kills, a full disk and rivals during an import. Faults strike at each call that makes a write durable, in turn."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from itertools import count

import pytest

from labelling import expected_labels, expected_tally, filled, labels, read_csv, small_bank, stored, tally, write_csv
from sst_annotate import export_job, import_votes

JUDGES = ["ann", "bob", "cy"]
needs_kills = pytest.mark.skipif(os.name != "posix", reason="needs fork and SIGKILL")
KILLED_COMMAND = """
import os, signal, sys
from itertools import count
import pandas  # Arrow imports it on first use, which each victim would pay for.
from sst_annotate import import_votes, withdraw_votes

def fatal(call, calls, last):
    def wrapper(*arguments, **options):
        if next(calls) == last:
            os.kill(os.getpid(), signal.SIGKILL)
        return call(*arguments, **options)
    return wrapper

# One process imports the libraries, and forks a victim for each line that the test sends.
for line in sys.stdin:
    if not (victim := os.fork()):
        calls = count()
        for name in ("fsync", "replace", "unlink"):
            setattr(os, name, fatal(getattr(os, name), calls, int(line)))
        exec(sys.argv[1])
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(victim, 0)[1]), flush=True)
"""


@pytest.fixture
def sheets(tmp_path):
    """A sheet for each judge. The treebank in `start` has the first one's votes."""
    (tmp_path / "start").mkdir()
    bank = small_bank(tmp_path / "start")
    export_job(bank, tmp_path / "job")
    rows = filled(tmp_path / "job", JUDGES)
    paths = [write_csv(tmp_path / f"{name}.csv", [row for row in rows if row["worker"] == name]) for name in JUDGES]
    import_votes(bank, paths[0])
    return paths


def fresh_bank(tmp_path):
    shutil.rmtree(tmp_path / "work", ignore_errors=True)
    return shutil.copytree(tmp_path / "start", tmp_path / "work") / "bank"


def check_recovery(bank, sheet):
    """The treebank is the old one or the new one, and the same import then gives the new one."""
    states = [(expected_tally(judges), expected_labels(judges)) for judges in (JUDGES[:1], JUDGES[:2])]
    state = states.index((tally(bank), labels(bank)))
    import_votes(bank, sheet)
    assert (tally(bank), labels(bank)) == states[1]
    return state


def killed(call, tmp_path):
    """Yield the treebank after a kill at each step of the call, which gets it as `bank`."""
    command = [sys.executable, "-c", KILLED_COMMAND, f"bank = {str(tmp_path / 'work/bank')!r}; {call}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as parent:
        for step in count():
            bank = fresh_bank(tmp_path)
            print(step, file=parent.stdin, flush=True)
            if (code := int(parent.stdout.readline())) == 0:
                break
            assert code == -signal.SIGKILL
            yield bank


@needs_kills
def test_a_kill_at_any_step_loses_nothing(sheets, tmp_path):
    banks = killed(f"import_votes(bank, {str(sheets[1])!r})", tmp_path)
    assert {check_recovery(bank, sheets[1]) for bank in banks} == {0, 1}


@needs_kills
@pytest.mark.parametrize("erase", [True, *[False] * bool(os.environ.get("CI"))])
def test_a_kill_during_a_withdrawal_leaves_the_worker_wholly_in_or_out(sheets, tmp_path, erase):
    import_votes(tmp_path / "start/bank", sheets[1])
    later = write_csv(tmp_path / "later.csv", [row | {"worker": "ann"} for row in read_csv(sheets[2])])
    states = set()
    for bank in killed(f"withdraw_votes(bank, 'ann', erase={erase})", tmp_path):
        judges = JUDGES[:2] if len(stored(bank)) == 40 else ["bob"]
        assert (tally(bank), labels(bank)) == (expected_tally(judges), expected_labels(judges))
        assert import_votes(bank, [sheets[0], later])["added"] == (20 if "ann" in judges else 0)
        states.add(len(judges))
    assert states == {1, 2}


def test_a_full_disk_at_any_step_loses_nothing(sheets, tmp_path, monkeypatch, sst):
    real = os.fsync
    for step in count():
        bank, calls = fresh_bank(tmp_path), count()

        def full(descriptor, calls=calls, step=step):
            if next(calls) >= step:
                raise OSError(errno.ENOSPC, "No space left on device")
            real(descriptor)

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", full)
            result = sst("job", "import", bank, sheets[1])
        if not result.exit_code:
            break
        assert "No space left" in result.stderr
        check_recovery(bank, sheets[1])
    print(f"{step} full disks")
    assert step > 5


def test_imports_at_once_lose_and_double_nothing(sheets, tmp_path):
    bank = fresh_bank(tmp_path)
    script = (
        "import sys; from sst_annotate import import_votes; print(flush=True); input(); import_votes(*sys.argv[1:])"
    )
    rivals = [
        subprocess.Popen([sys.executable, "-c", script, bank, sheet], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        for sheet in (sheets[1], sheets[2], sheets[2])
    ]
    for rival in rivals:
        rival.stdout.readline()
    for rival in rivals:
        os.write(rival.stdin.fileno(), b"\n")
    for rival in rivals:
        rival.communicate()
        assert rival.returncode == 0
    assert tally(bank) == expected_tally(JUDGES)
    assert len({vote["worker"] for vote in stored(bank)}) == 3
