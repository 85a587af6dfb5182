import subprocess
import sys
from dataclasses import dataclass, replace

import numpy as np
import pytest
from sklearn.metrics import f1_score, recall_score

from sst_models import evaluate
from sst_models.data.examples import Examples, read_examples
from sst_models.scoring.evaluation import score_model
from sst_toolkit import Treebank
from sst_toolkit.errors import SstError
from sst_toolkit.scheme import SST, Scheme
from sst_toolkit.trees.ptb import parse_trees

EXAMPLES = Examples.from_trees(parse_trees("(4 (2 a) (3 b))\n(2 (-1 c) (0 d))\n(1 e)"), 5)
PROBABILITIES = [
    [0, 0, 1, 0, 0],
    [0.1, 0.1, 0.5, 0.2, 0.1],  # wrong class, right side
    [0, 0, 0, 0, 1],
    [1, 0, 0, 0, 0],  # unlabelled
    [0.4, 0, 0, 0.3, 0.3],  # right class, wrong side
    [0, 0, 0, 0.5, 0.5],
    [0, 1, 0, 0, 0],
]


@dataclass
class Fixed:
    probabilities: list
    scheme: Scheme = SST

    def predict(self, corpus):
        return np.array(self.probabilities, np.float32)


def test_the_four_accuracies_worked_by_hand():
    scores = score_model(Fixed(PROBABILITIES), EXAMPLES)
    assert [scores[name] for name in scores["counts"]] == pytest.approx([2 / 3, 4 / 6, 1, 3 / 4])
    assert scores["counts"] == {"fine_root": 3, "fine_all": 6, "binary_root": 2, "binary_all": 4}
    assert scores["confusion"]["root"][2] == [0, 0, 0, 1, 0]
    assert "kl" not in scores


def test_a_document_gets_the_mean_of_its_sentences():
    documents = replace(
        EXAMPLES,
        tree_text=np.array([0, 0, 1]),
        text_label=np.array([4, -1]),
        text_distribution=np.array([[0, 0, 0, 0.5, 0.5], [0] * 5]),
        has_documents=True,
    )
    scores = score_model(Fixed(PROBABILITIES), documents)
    assert (scores["accuracy"], scores["counts"]["texts"]) == (1, 1)
    assert scores["kl"] == pytest.approx(0.5 * np.log(0.5 / 0.25) + 0.5 * np.log(0.5 / 0.75))


def test_other_classes_are_compared_by_polarity_or_refused():
    always_positive = [[0, 1]] * 7
    scores = score_model(Fixed(always_positive, Scheme.categories(["neg", "pos"])), EXAMPLES, SST)
    assert (scores["fine_root"], scores["binary_root"], scores["binary_all"]) == (None, 0.5, 0.5)
    with pytest.raises(SstError, match="the model predicts cat, dog"):
        score_model(Fixed(always_positive, Scheme.categories(["cat", "dog"])), EXAMPLES, SST)


def test_examples_keep_their_distributions_when_texts_are_selected_and_joined(sample_bank):
    bank = Treebank.open(sample_bank)
    examples = read_examples(bank, "train")
    rows = bank.table("sentences", "train", ["node_distribution"])["node_distribution"].to_pylist()
    odd = np.arange(examples.n_texts) % 2 == 1

    joined = Examples.concat([examples.select_texts(odd), examples.select_texts(~odd)])

    np.testing.assert_allclose(joined.node_distribution, np.concatenate(rows[1::2] + rows[::2]))
    assert np.array_equal(joined.text_label[joined.tree_text], joined.trees.node_label[joined.trees.roots])


def test_the_api_does_not_import_tensorflow():
    check = "import sys; from sst_models import train, evaluate, load_model; sys.exit('tensorflow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


@pytest.mark.parametrize("seed", range(5))
def test_macro_f1_and_recall_are_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    gold, predicted = rng.choice([0, 1, 2, 4], 12), rng.integers(0, 5, 12)
    examples = Examples.from_trees(parse_trees(" ".join(f"({label} word)" for label in gold)), 5)
    scores = score_model(Fixed(np.eye(5)[predicted]), examples)
    assert scores["macro_f1"] == pytest.approx(f1_score(gold, predicted, average="macro", zero_division=0))
    recalls = recall_score(gold, predicted, labels=range(5), average=None, zero_division=np.nan)
    assert list(scores["recall"].values()) == [None if np.isnan(value) else value for value in recalls]
    assert scores["majority"] == np.bincount(gold).max() / 12


def test_high_accuracy_from_ignoring_a_rare_class_gets_warnings():
    examples = Examples.from_trees(parse_trees("(4 good) " * 24 + "(0 bad)"), 5)
    scores = score_model(Fixed([[0, 0, 0, 0, 1]] * 25), examples)
    assert scores["binary_root"] == scores["binary_majority"] == 0.96
    assert scores["binary_recall"] == {"negative": 0, "positive": 1}
    assert "no better than always answering 'very positive'" in scores["warnings"][0]
    assert "never predicts 'very negative', the label of 1 of 25 sentences" in scores["warnings"][1]
    assert score_model(Fixed([[0, 0, 0, 0, 1]] * 24 + [[1, 0, 0, 0, 0]]), examples)["warnings"] == []


def test_documents_with_other_classes_are_scored_by_polarity():
    unlabelled = Examples.from_trees(parse_trees("(-1 a) (-1 b) (-1 c)"), 2)
    documents = replace(unlabelled, tree_text=np.array([0, 0, 1]), text_label=np.array([1, 0]), has_documents=True)
    model = Fixed([[0, 0.6, 0.4, 0, 0], [0, 0, 0, 0, 1], [0, 0, 0.9, 0.1, 0]])
    scores = score_model(model, documents, Scheme.categories(["neg", "pos"]))
    assert (scores["binary_texts"], scores["recall"]) == (0.5, {"negative": 0, "positive": 1})


def test_evaluate_defaults_to_the_shipped_model_and_shows_its_warnings(sample_bank, sst):
    scores = sst("evaluate", "--data", sample_bank, "--json").json
    assert scores == sst("evaluate", "sst-rntn", "--data", sample_bank, "--json").json == evaluate(data=sample_bank)
    shown = sst("evaluate", "--data", sample_bank)
    assert all(name in shown.stdout for name in ("macro_f1", "majority", "Recall"))
    assert shown.stderr.count("Warning:") == len(scores["warnings"])
