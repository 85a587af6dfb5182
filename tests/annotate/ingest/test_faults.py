"""Kills, a full disk and rivals during an import. Faults strike at each call that makes a write durable, in turn."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from itertools import count

import pytest

from labelling import expected_labels, expected_tally, filled, labels, small_bank, stored, tally, write_csv
from sst_annotate import export_job, import_votes

JUDGES = ["ann", "bob", "cy"]
KILLED_IMPORT = """
import os, signal, sys
from itertools import count
import pandas  # Arrow imports it on first use, which each victim would pay for.
from sst_annotate import import_votes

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
        import_votes(*sys.argv[1:])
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


@pytest.mark.skipif(os.name != "posix", reason="needs fork and SIGKILL")
def test_a_kill_at_any_step_loses_nothing(sheets, tmp_path):
    command = [sys.executable, "-c", KILLED_IMPORT, tmp_path / "work/bank", sheets[1]]
    states = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as parent:
        for step in count():
            bank = fresh_bank(tmp_path)
            print(step, file=parent.stdin, flush=True)
            if (code := int(parent.stdout.readline())) == 0:
                break
            assert code == -signal.SIGKILL
            states.append(check_recovery(bank, sheets[1]))
    print(f"{len(states)} kills")
    assert set(states) == {0, 1}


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
