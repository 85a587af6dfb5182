import json

import numpy as np
import pytest

import sst_models
from builders import right_branching
from sst_models.data.examples import read_examples
from sst_models.training.checkpoints import read_model
from sst_models.training.cross_validation import choose_folds
from sst_toolkit import SstError, Treebank, build_treebank


@pytest.fixture(scope="module")
def folded(tmp_path_factory):
    """Three stored folds of texts that each have a word of their own. Ten of the texts occur twice."""
    folder = tmp_path_factory.mktemp("folded")
    rows = [f"w{n % 30} {['dull', 'fine'][n % 2]},{['negative', 'positive'][n % 2]}" for n in range(40)]
    (folder / "texts.csv").write_text("\n".join(["text,label", *rows]))
    options = {"text_column": "text", "label_column": "label", "folds": 3, "seed": 5}
    build_treebank(folder / "texts.csv", folder / "bank", parser=right_branching, **options)
    return Treebank.open(folder / "bank")


@pytest.mark.parametrize("folds", [3, 4])
def test_every_text_is_scored_once_by_a_model_that_never_saw_it(sst, folded, tmp_path, folds):
    result = sst("train", "bow", "--data", folded.path, "-o", tmp_path, "--folds", folds, "--json").json
    examples = read_examples(folded, "train")
    fold_of, stored = choose_folds(examples, folds)
    assert stored == (folds == 3) == np.array_equal(fold_of, examples.text_fold)
    for tokens, own in zip(examples.trees.token_lists(), fold_of[examples.tree_text], strict=True):
        for fold in range(folds):
            assert (tokens[0] in read_model(tmp_path / f"fold-{fold}").vocabulary) == (fold != own)
    runs = result["runs"].values()
    assert sum(run["counts"]["texts"] for run in runs) == 40
    assert result["accuracy"] == 1
    assert result["kl"] == pytest.approx(np.mean([run["kl"] for run in runs]))
    assert result["kl_sd"] == pytest.approx(np.std([run["kl"] for run in runs], ddof=1))


def test_resuming_trains_only_the_unfinished_folds(folded, tmp_path):
    steps = []

    def interrupt(what, done, total):
        if what.startswith("Fold 3"):
            raise KeyboardInterrupt

    whole = sst_models.train("bow", folded, tmp_path / "whole", folds=3)
    with pytest.raises(KeyboardInterrupt):
        sst_models.train("bow", folded, tmp_path / "broken", folds=3, progress=interrupt)
    with pytest.raises(SstError, match=r"begun with penalty = None, not 2"):
        sst_models.train("bow", folded, tmp_path / "broken", folds=3, resume=True, penalty=2)
    resumed = sst_models.train(
        "bow", folded, tmp_path / "broken", folds=3, resume=True, progress=lambda what, *_: steps.append(what[:6])
    )
    assert set(steps) == {"Fold 3"}
    assert resumed == whole


def test_starting_again_leaves_no_model_of_the_earlier_plan(folded, tmp_path):
    sst_models.train("bow", folded, tmp_path, folds=4)
    sst_models.train("nb", folded, tmp_path, folds=2)
    assert [read_model(path).kind for path in tmp_path.glob("fold-*")] == ["nb", "nb"]


def test_a_folder_of_other_files_is_left_alone(folded, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(SstError, match="not a cross-validation folder"):
        sst_models.train("bow", folded, tmp_path, folds=3)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.parametrize(
    ("content", "cause"), [("{", "damaged"), ("[]", "damaged"), (json.dumps({"format_version": 2}), "newer format")]
)
def test_a_damaged_or_newer_record_is_refused(folded, tmp_path, content, cause):
    (tmp_path / "cross-validation.json").write_text(content)
    with pytest.raises(SstError, match=cause):
        sst_models.train("bow", folded, tmp_path, folds=3, resume=True)


@pytest.mark.parametrize(
    ("folds", "cause"), [(1, "2 folds or more"), (31, "30 distinct texts"), (10**12, "cannot fill")]
)
def test_an_impossible_number_of_folds_is_refused(folded, tmp_path, folds, cause):
    with pytest.raises(SstError, match=cause):
        sst_models.train("bow", folded, tmp_path, folds=folds)
