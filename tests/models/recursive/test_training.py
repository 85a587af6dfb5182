import json
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest

import sst_models
from builders import random_corpus
from sst_models.data.examples import Examples, TrainingData
from sst_models.loading import find_kind
from sst_models.recursive.settings import Settings
from sst_models.recursive.targets import make_targets
from sst_models.recursive.vocabulary import Vocabulary
from sst_models.tf import tf
from sst_models.training.checkpoints import read_manifest, read_model
from sst_toolkit import Treebank
from sst_toolkit.errors import SstError
from sst_toolkit.progress import silent
from sst_toolkit.scheme import SST, Scheme
from sst_toolkit.trees.ptb import parse_trees

PLAIN = Settings(smoothing=0, length_weight=0)


def by_last_word(count, seed):
    """Random trees in which only the root is labelled, by whether the last word is `good`."""
    trees = random_corpus(count, seed=seed, lengths=(1, 4), words=["good", "bad"])
    labels = np.full(len(trees.node_label), -1)
    labels[trees.roots] = [tokens[-1] == "good" for tokens in trees.token_lists()]
    return trees.with_labels(labels)


def train(kind, folder, data, **changes):
    summary = find_kind(kind).train(data, folder, find_kind(kind).Settings(**changes), resume=False, progress=silent)
    return summary, sst_models.load_model(folder)


@pytest.fixture(scope="module")
def trained(sample_bank, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "model"
    return folder, sst_models.train("rntn", sample_bank, folder, dim=10, min_updates=150, clip=1)


def test_a_small_treebank_is_learned_and_the_model_carries_its_context(trained, sample_bank, sst):
    folder, summary = trained
    scores = sst("evaluate", folder, "--data", sample_bank, "--split", "train", "--json").json
    bank = Treebank.open(sample_bank)
    commonest = np.bincount(bank.corpus("train").node_label).max() / scores["counts"]["fine_all"]
    assert scores["fine_all"] > commonest + 0.1
    assert scores["binary_root"] > 0.9
    assert np.trace(scores["confusion"]["all"]) == round(scores["fine_all"] * scores["counts"]["fine_all"])
    assert summary["history"][-1]["loss"] < summary["history"][0]["loss"]
    saved = read_model(folder)
    assert (saved.scheme, saved.data_hash, saved.settings["dim"]) == (SST, bank.fingerprint, 10)
    assert set(saved.vocabulary) == {token.lower() for token in bank.corpus("train").tokens.to_pylist()}


def test_a_killed_run_resumes_to_the_same_bytes_and_tensorflow_stays_quiet(trained, sample_bank, tmp_path, sst):
    arguments = [
        "train",
        "rntn",
        "--data",
        sample_bank,
        "-o",
        tmp_path,
        "--set=dim=10",
        "--set=min_updates=150",
        "--set=clip=1",
    ]
    command = [sys.executable, "-c", "from sst_cli.main import main; main()", *arguments, "--epochs", "100000"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (tmp_path / "model.json").exists():
            time.sleep(0.005)
        process.kill()
        lines = process.stderr.read().splitlines()
    assert process.returncode == -signal.SIGKILL
    assert [line for line in lines if not line.startswith(("Loading", "Epoch ", "Preparing "))] == []
    assert len(read_manifest(tmp_path)["details"]["history"]) < trained[1]["epochs"]

    resumed = sst(*arguments[:6], "--resume", "--epochs", trained[1]["epochs"], "--json").json

    assert resumed["history"] == trained[1]["history"]
    assert read_manifest(tmp_path)["files"] == read_manifest(trained[0])["files"]


def test_resuming_refuses_other_settings_and_leaves_a_finished_run_alone(trained, sample_bank, tmp_path, sst):
    folder = shutil.copytree(trained[0], tmp_path / "model")
    common = ["--data", sample_bank, "-o", folder, "--resume"]
    assert "seed = 1, not 2" in sst("train", "rntn", *common, "--seed", 2).stderr
    assert "of the kind rntn" in sst("train", "rnn", *common).stderr
    assert "already has" in sst("train", "rntn", *common).stdout
    next(folder.glob("resume-*")).unlink()
    assert "its training state" in sst("train", "rntn", *common).stderr
    assert read_manifest(folder) == read_manifest(trained[0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rntm"], "no kind of model called 'rntm'"),
        (["rnn", "--set", "size=3"], "no setting 'size'"),
        (["rnn", "--set", "dim"], "--set dim=30"),
        (["rnn", "--set", "dim=2.5"], "whole number"),
        (["rnn", "--set", "dim=0"], "from 1 to"),
        (["rnn", "--set", "dropout=nan"], "finite number"),
        (["rnn", "--set", "lowercase=maybe"], "true or false"),
        (["rntn", "--set", "dim=1000"], "from 1 to 100"),
        (["mvrnn", "--set", "word_dim=7"], "word_dim"),
        (["rnn", "--task", "coarse"], "fine, binary, soft"),
        (["rnn", "--preset", "best"], "Choose from: paper"),
        (["rnn", "--vectors", "missing.txt"], "no such file"),
    ],
)
def test_bad_options_are_explained_and_save_nothing(arguments, message, sample_bank, tmp_path, sst):
    result = sst("train", *arguments, "--data", sample_bank, "-o", tmp_path / "model")
    assert result.exit_code == 1
    assert message in result.stderr
    assert not (tmp_path / "model").exists()


def test_a_diverging_run_stops_and_keeps_the_earlier_model(trained, sample_bank, tmp_path):
    class Exploding(sst_models.Cell):
        def initial_weights(self, rng):
            return {"scale": np.full(1, 1e30)}

        def compose(self, weights, children):
            return weights["scale"] * children[:, : self.dim]

    folder = shutil.copytree(trained[0], tmp_path / "model")
    with pytest.raises(SstError, match="is not finite in epoch 1"):
        sst_models.train(Exploding, sample_bank, folder)
    assert read_manifest(folder) == read_manifest(trained[0])


class Gated(sst_models.Cell):
    def initial_weights(self, rng):
        return {"gate": rng.normal(0, 0.1, (2 * self.dim, self.dim)), "unused": np.zeros(2)}

    def compose(self, weights, children):
        left, right = tf.split(children, 2, 1)
        return left + tf.sigmoid(children @ weights["gate"]) * (right - left)


def test_a_users_cell_trains_on_the_binary_task_and_loads_only_with_its_class(sample_bank, tmp_path, sst):
    sst_models.train(Gated, sample_bank, tmp_path, task="binary", dim=8, epochs=100)

    model = sst_models.load_model(tmp_path, cell=Gated)
    scores = sst_models.evaluate(model, sample_bank, split="train")
    assert model.scheme.classes == ("negative", "positive")
    assert scores["binary_all"] > 0.85
    assert scores["fine_all"] is None
    assert "cell=Gated" in sst("evaluate", tmp_path, "--data", sample_bank).stderr
    with pytest.raises(SstError, match="trained with Gated, not Renamed"):
        sst_models.load_model(tmp_path, cell=type("Renamed", (Gated,), {}))


def test_a_few_dozen_trees_with_only_roots_labelled_and_no_validation(tmp_path):
    scheme = Scheme.categories(["cross", "glad"])
    vectors = tmp_path / "vectors.txt"
    vectors.write_text("good 1 0 1 0\nbad 0 1 0 1\nsuperb 1 0 1 0.1\n")
    data = TrainingData(scheme, "", Examples.from_trees(by_last_word(36, seed=0), 2))

    summary, model = train("treelstm", tmp_path / "model", data, dim=8, word_dim=4, vectors=str(vectors))

    held_out = by_last_word(50, seed=1)
    assert (model.predict(held_out)[held_out.roots].argmax(1) == held_out.node_label[held_out.roots]).mean() > 0.95
    assert model.predict(parse_trees("(0 (0 bad) (0 superb))"))[-1].argmax() == 1
    assert summary["best_epoch"] == summary["epochs"]
    assert "There is no validation split" in summary["notes"][0]


def test_the_best_validation_epoch_is_kept(tmp_path):
    trees = by_last_word(60, seed=0)
    contrary = trees.with_labels(np.where(trees.node_label < 0, -1, 1 - trees.node_label))
    data = TrainingData(Scheme.categories(["a", "b"]), "", *(Examples.from_trees(t, 2) for t in (trees, contrary)))

    summary, model = train("mvrnn", tmp_path, data, dim=4, epochs=60)

    accuracies = [epoch["fine_root"] for epoch in summary["history"]]
    kept = (model.predict(trees)[trees.roots].argmax(1) == contrary.node_label[trees.roots]).mean()
    assert kept == max(accuracies) > accuracies[-1]


def test_a_chain_of_10_000_tokens_trains_with_the_papers_optimiser(tmp_path):
    chain = random_corpus(1, lengths=(10_000, 10_000), shape="right", labels=[3])
    settings = replace(find_kind("rntn").PRESETS["paper"], dim=4, epochs=3, word_scale=0.5)
    data = TrainingData(SST, "", Examples.from_trees(chain, 5))
    history = find_kind("rntn").train(data, tmp_path, settings, resume=False, progress=silent)["history"]
    assert history[2]["loss"] < history[1]["loss"] < history[0]["loss"]
    json.dumps(history, allow_nan=False)


def test_targets_of_each_task():
    examples = Examples.from_trees(parse_trees("(4 (2 a) (-1 b))\n(-1 c)\n(2 d)"), 5)
    examples.node_distribution[2] = [0, 0, 0, 0.25, 0.75]

    fine = make_targets(examples, SST, PLAIN)
    assert fine.trees.token_lists() == [["a", "b"], ["d"]]
    assert fine.notes == ["Trees left out for having no label to learn from: 1."]
    assert (2 * fine.node_target).tolist() == np.eye(6, 5)[[2, -1, 4, 2, -1]].tolist()
    soft = make_targets(examples, SST, replace(PLAIN, task="soft"))
    assert (2 * soft.node_target[2]).tolist() == [0, 0, 0, 0.25, 0.75]
    smoothed = make_targets(examples, SST, replace(PLAIN, smoothing=0.25))
    assert 2 * smoothed.node_target[2] == pytest.approx([0, 0, 0, 0.2, 0.8])
    binary = make_targets(examples, SST, replace(PLAIN, task="binary"))
    assert binary.node_target.tolist() == [[0, 0], [0, 0], [0, 1], [0, 0]]
    with pytest.raises(SstError, match="plain categories"):
        make_targets(examples, Scheme.categories(list("abcde")), replace(PLAIN, task="binary"))
    with pytest.raises(SstError, match="no node of the training split has a label"):
        make_targets(Examples.from_trees(parse_trees("(-1 c)"), 5), SST, PLAIN)


def test_an_unlabelled_sentence_learns_its_documents_label():
    trees = parse_trees("(-1 a)\n(0 b)")
    document = {"tree_text": np.zeros(2, int), "text_label": np.array([4]), "text_distribution": np.eye(5)[[4]]}
    targets = make_targets(replace(Examples.from_trees(trees, 5), **document), SST, PLAIN)
    assert targets.node_target[:2].argmax(1).tolist() == [4, 0]


def test_an_unknown_word_borrows_from_its_relatives():
    table = np.array([[0.0], [1], [3], [10], [100]])
    vocabulary = Vocabulary(["dazzle", "dazzled", "well", "daze"])
    words = ["dazzle", "dazzlers", "dazzling", "well-dazzled", "well-qqq", "dazx", "-", "日本"]
    assert vocabulary.vectors(words, table).ravel().tolist() == [1, 2, 2, 6.5, 10, 0, 0, 0]
