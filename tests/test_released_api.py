"""The first promise: what was written against a release keeps working.

Each file in fixtures/api lists a release's public names, arguments and flags. To add one, run this file with that
release installed: `python tests/test_released_api.py > tests/fixtures/api/COMMIT.json`.
"""

import csv
import importlib
import inspect
import json
from pathlib import Path

import pytest
import typer.main

import sst_annotate
import sst_models
import sst_toolkit
from sst_cli.main import app
from sst_toolkit.sample import fill_sheet, write_sample

MODULES = ["sst_toolkit", "sst_annotate", "sst_models", "sst_models.autoencoder"]
OTHER_NAMES = ["sst_toolkit.sample:write_sample", "sst_toolkit.sample:fill_sheet", "sst_models.tf:tf"]
RELEASES = sorted((Path(__file__).parent / "fixtures/api").glob("*.json"))


def find(name):
    module, _, path = name.partition(":")
    found = importlib.import_module(module)
    for part in path.split("."):
        found = getattr(found, part)
    return found


def arguments_of(function):
    """The arguments that can be given by position, those that need a name, and those that must be given."""
    parameters = inspect.signature(function).parameters.values()
    named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    return {
        "positional": [each.name for each in named if each.kind != each.KEYWORD_ONLY],
        "keyword": [each.name for each in named if each.kind == each.KEYWORD_ONLY],
        "required": [each.name for each in named if each.default is each.empty],
    }


def public_names():
    names = [f"{module}:{name}" for module in MODULES for name in importlib.import_module(module).__all__]
    for name in names + OTHER_NAMES:
        yield name
        if inspect.isclass(find(name)):
            yield from (f"{name}.{member}" for member in vars(find(name)) if not member.startswith("_"))


def flags_of(command, words=()):
    if hasattr(command, "commands"):
        return {
            name: flags
            for word, sub in command.commands.items()
            for name, flags in flags_of(sub, (*words, word)).items()
        }
    options = [each for each in command.params if each.param_type_name == "option"]
    return {" ".join(words): [flag for each in options for flag in (*each.opts, *each.secondary_opts)]}


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_every_released_name_argument_and_flag_is_still_there(release):
    released = json.loads(release.read_text())
    for name, old in released["names"].items():
        found = find(name)
        if old:
            new = arguments_of(found)
            assert new["positional"][: len(old["positional"])] == old["positional"], name
            assert set(new["required"]) <= set(old["required"]), name
            inspect.signature(found).bind_partial(**dict.fromkeys(old["keyword"]))
    flags = flags_of(typer.main.get_command(app))
    for command, old in released["flags"].items():
        assert set(old) <= set(flags[command]), command


def test_a_program_written_against_549a74f(tmp_path):
    """It passes on that commit as it stands here. Do not adapt it."""
    write_sample(tmp_path)
    bank = sst_toolkit.build_treebank(tmp_path / "trees.txt", tmp_path / "bank", split="70/15/15", seed=3)
    assert bank.splits == ("train", "validation", "test")
    first_words = [" ".join(tokens[:3]) for tokens in bank.corpus("test").token_lists()[:3]]
    assert first_words == ["The soup was", "The cake was", "A very bland"]

    sst_annotate.export_job(bank, tmp_path / "job", selection=sst_annotate.Selection(judges=1))
    fill_sheet(tmp_path / "job/tasks.csv", tmp_path / "filled.csv")
    with (tmp_path / "filled.csv").open(encoding="utf-8-sig", newline="") as sheet:
        n_rows = len(list(csv.DictReader(sheet)))
    for _ in range(2):
        sst_annotate.import_votes(bank, tmp_path / "filled.csv")
        assert sst_toolkit.Treebank.open(bank).table("votes").num_rows == n_rows
    sst_annotate.aggregate(bank, method="median")
    assert sst_annotate.quality_report(bank)["votes"] == n_rows
    sst_toolkit.export_treebank(bank, tmp_path / "ptb", format="ptb")
    assert (sst_toolkit.read_trees(tmp_path / "ptb/train.txt").node_label >= 0).all()

    assert sst_models.train("nb", bank, tmp_path / "model")["kind"] == "nb"
    scores = sst_models.evaluate(sst_models.load_model(tmp_path / "model"), bank, split="train")
    assert scores["fine_all"] > 0.5 and len(scores["confusion"]["all"]) == len(scores["classes"]) == 5
    trees = sst_models.load_parser()([["A", "wonderful", "film", "."]])
    assert sst_models.load_model().predict(trees)[trees.roots].argmax() >= 3


if __name__ == "__main__":
    names = {name: find(name) for name in public_names()}
    signatures = {name: arguments_of(found) if callable(found) else None for name, found in names.items()}
    print(json.dumps({"names": signatures, "flags": flags_of(typer.main.get_command(app))}))
