"""Starting from what is known: --init, several --data, --balance and documents' labels."""

from dataclasses import replace

import numpy as np
import pytest

import sst_models
from sst_models.cells.rntn import RNTN
from sst_models.data.examples import Examples
from sst_models.recursive.settings import Settings
from sst_models.recursive.targets import make_targets
from sst_models.recursive.transfer import transferred_model
from sst_models.training.checkpoints import locate, read_model
from sst_toolkit import SST, Scheme, build_treebank, parse_trees

POLAR = Scheme.categories(["negative", "positive"])


def bank_of(folder, trees, **options):
    folder.with_suffix(".txt").write_text("\n".join(trees))
    return build_treebank(folder.with_suffix(".txt"), folder, **options).path


def test_a_transferred_model_starts_with_the_known_weights_and_room_for_new_words():
    known = read_model(locate("sst-rntn"))
    words, weights, notes = transferred_model(RNTN(32, 32), ["zzz", "good"], SST, Settings(init="sst-rntn"))
    assert words[:2] == ["zzz", "good"] and set(words) == {"zzz", *known.vocabulary}
    good = known.weights["words"][1 + known.vocabulary.index("good")]
    assert np.array_equal(weights["words"][:3], [known.weights["words"][0], known.weights["words"][0], good])
    assert all(np.array_equal(weights[name], known.weights[name]) for name in ["V", "W", "classifier_W"])
    assert notes == ["Started from sst-rntn, with 1 new words."]


def test_fine_tuning_learns_new_words_and_classes_and_keeps_what_was_known(tmp_path, sst):
    trees = [f"({label} (-1 so) (-1 {word}))" for label, word in enumerate(["blorpy", "zingful"])]
    bank = bank_of(tmp_path / "bank", trees, scheme=POLAR)
    summary = sst("train", "rntn", "--data", bank, "--init", "sst-rntn", "-o", tmp_path / "model", "--json").json
    assert "the classifier is new" in summary["notes"][-1]
    words = parse_trees(" ".join([*trees, "(0 (-1 so) (-1 awful))", "(1 (-1 so) (-1 wonderful))"]))
    assert sst_models.load_model(tmp_path / "model").predict(words)[words.roots].argmax(1).tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rnn", "--init", "sst-rntn"], "of the kind rntn, not rnn"),
        (["rntn", "--init", "sst-rntn", "--set", "dim=8"], "dim = 32, which cannot change to 8"),
        (["rntn", "--init", "nowhere"], "no such folder"),
        (["rntn", "--init", "sst-rntn", "--vectors", "glove.txt"], "Leave --vectors out"),
        (["nb", "--init", "sst-rntn"], "cannot start from a trained one"),
        (["rntn", "--init", "model"], "would replace the model that it starts from"),
    ],
)
def test_a_start_that_does_not_fit_is_explained(arguments, message, sample_bank, tmp_path, sst, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = sst("train", *arguments, "--data", sample_bank, "-o", "model")
    assert result.exit_code == 1 and message in result.stderr


def test_every_data_option_is_trained_on_and_a_leak_between_them_is_reported(tmp_path, sst):
    first = bank_of(tmp_path / "first", [f"(0 (0 bad) (2 n{n}))" for n in range(10)], split="50/0/50")
    second = bank_of(tmp_path / "second", ["(4 (4 good) (2 one))", *(f"(0 (0 bad) (2 n{n}))" for n in range(10))])
    summary = sst("train", "bow", "--data", first, "--data", second, "-o", tmp_path / "model", "--json").json
    assert summary["texts"] == 5 + 11
    assert summary["notes"][1].startswith(f"5 validation or test sentences of {first}")

    other = bank_of(tmp_path / "other", ["(1 fine)"], scheme=POLAR)
    for data, message in [(other, "classes are negative, positive"), (first, "given twice")]:
        assert message in sst("train", "bow", "--data", first, "--data", data, "-o", tmp_path / "model").stderr


def test_balance_gives_each_class_the_same_weight_among_sentences_and_among_phrases():
    examples = Examples.from_trees(parse_trees("(1 (1 a) (1 b)) " * 3 + "(0 (0 c) (1 d))"), 2)
    targets = make_targets(examples, POLAR, Settings(balance=True)).node_target[:-1]
    is_root = examples.trees.node_length == 2
    for group in (is_root, ~is_root):
        negative, positive = targets[group].sum(axis=0)
        assert negative == pytest.approx(positive)


@pytest.mark.parametrize("kind", ["tfidf-svm", "bow", "svm", "nb"])
def test_balance_finds_a_rare_class_that_a_baseline_ignores(kind, tmp_path):
    trees = [
        f"({label} (-1 {word}) (-1 n{n}))"
        for n, (label, word) in enumerate([(1, "fine")] * 60 + [(1, "meh"), (1, "meh"), (0, "meh")] * 3)
    ]
    bank = bank_of(tmp_path / "bank", trees, scheme=POLAR)
    recalls = []
    for balance in (False, True):
        sst_models.train(kind, bank, tmp_path / "model", balance=balance, penalty=10)
        recalls.append(sst_models.evaluate(tmp_path / "model", bank, split="train")["recall"]["negative"])
    assert recalls == [0, 1]


def test_a_documents_label_can_be_kept_from_its_sentences():
    sentences = Examples.from_trees(parse_trees("(-1 tuesday) (-1 superb) (-1 awful)"), 2)
    reviews = replace(
        sentences, tree_text=np.array([0, 0, 1]), text_label=np.array([1, 0]), text_distribution=np.eye(2)[::-1]
    )
    assert len(make_targets(reviews, POLAR, Settings()).trees) == 3
    targets = make_targets(reviews, POLAR, Settings(inherit_labels=False))
    assert targets.trees.token_lists() == [["awful"]]
    assert "not taught their document's label: 2" in targets.notes[0]
