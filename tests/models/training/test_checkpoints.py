import errno
import json
import os
import random
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest

from sst_models.training.checkpoints import SavedModel, check_replaceable, read_model, save_model
from sst_toolkit.errors import SstError
from sst_toolkit.scheme import SST

MODEL = SavedModel(
    kind="rnn",
    settings={"dim": 2},
    scheme=SST,
    data_hash="abc",
    weights={"W": np.arange(6.0).reshape(2, 3).T},
    vocabulary=["naïve", "8\u00a01/2", "\u2028"],
    resume_state={"updates": np.array(7)},
)
NEXT = replace(MODEL, data_hash="next", weights={"W": np.ones(3)}, resume_state={"updates": np.array(8)})
SAVE_FOREVER = """
import itertools, pathlib, sys, numpy
from sst_models.training.checkpoints import SavedModel, save_model
for n in itertools.count():
    arrays = {"n": numpy.full(20_000, n)}
    model = SavedModel(kind="", settings={"n": n}, scheme=None, data_hash="", weights=arrays, resume_state=arrays)
    save_model(pathlib.Path(sys.argv[1]), model)
    print(flush=True)
"""


@pytest.fixture
def folder(tmp_path):
    save_model(tmp_path, MODEL)
    return tmp_path


def test_a_model_comes_back_as_it_was_saved(folder):
    saved = read_model(folder, resume=True)
    assert replace(saved, weights={}, resume_state={}) == replace(MODEL, weights={}, resume_state={})
    assert np.array_equal(saved.weights["W"], MODEL.weights["W"])
    assert saved.resume_state["updates"] == 7


def test_an_editors_line_ends_and_byte_order_mark_do_no_harm(folder):
    manifest = folder / "model.json"
    manifest.write_bytes(b"\xef\xbb\xbf" + manifest.read_bytes().replace(b"\n", b"\r\n"))
    assert read_model(folder).vocabulary == MODEL.vocabulary


@pytest.mark.parametrize("pattern", ["model.json", "weights-*", "resume-*"])
def test_damage_anywhere_is_a_clear_error(folder, pattern):
    [path] = folder.glob(pattern)
    whole, rng = path.read_bytes(), random.Random(0)
    variants = [b"", b"[]", b"[" * 100_000, whole[: len(whole) // 2]]
    for at in rng.sample([at for at, byte in enumerate(whole) if byte not in b" \n"], 50):
        variants.append(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
    for content in variants:
        path.write_bytes(content)
        with pytest.raises(SstError) as error:
            read_model(folder, resume=True)
        assert error.value.path == path
        assert error.value.hint
    check_replaceable(folder)


def test_only_the_training_state_may_be_deleted(folder):
    next(folder.glob("resume-*")).unlink()
    assert read_model(folder, resume=True).resume_state == {}
    next(folder.glob("weights-*")).unlink()
    with pytest.raises(SstError, match="this file is missing"):
        read_model(folder)


def test_a_newer_model_is_neither_read_nor_replaced(folder):
    manifest = folder / "model.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_bytes()) | {"format_version": 99}))
    for action in (read_model, check_replaceable):
        with pytest.raises(SstError, match=r"format version 99.*\nUpgrade"):
            action(folder)


@pytest.mark.parametrize("name", ["thesis.tex", "model.json"])
def test_someone_elses_folder_or_file_is_not_replaced(tmp_path, name):
    (tmp_path / name).write_text("{}")
    for target in (tmp_path, tmp_path / name):
        with pytest.raises(SstError, match="not a model folder"):
            check_replaceable(target)


@pytest.mark.parametrize("failing_sync", range(6))
def test_a_full_disk_leaves_the_old_model_or_the_new(folder, monkeypatch, failing_sync):
    calls = iter(range(100))

    def sync(_):
        if next(calls) == failing_sync:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", sync)
    with pytest.raises(OSError, match="No space"):
        save_model(folder, NEXT)
    saved = read_model(folder, resume=True)
    assert (saved.data_hash, saved.resume_state["updates"]) in [("abc", 7), ("next", 8)]


def test_kills_while_saving_leave_a_whole_model_and_the_next_save_tidies_up(folder):
    for kill in range(5):
        with subprocess.Popen([sys.executable, "-c", SAVE_FOREVER, folder], stdout=subprocess.PIPE) as process:
            assert process.stdout.readline()
            time.sleep(0.0031 * kill)
            process.kill()
        saved = read_model(folder, resume=True)
        assert saved.weights["n"][-1] == saved.resume_state["n"][-1] == saved.settings["n"]
    save_model(folder, NEXT)
    assert len(list(folder.iterdir())) == 3
