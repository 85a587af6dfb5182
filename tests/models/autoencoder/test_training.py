import random
from dataclasses import replace

import numpy as np
import pytest

import sst_models
from builders import random_corpus, right_branching
from sst_models.autoencoder import PRESETS, Settings, alpha_sweep, export_trees, load, train
from sst_models.autoencoder.objective import Objective
from sst_models.autoencoder.optimizers import full_batch
from sst_models.autoencoder.training import untrained
from sst_models.autoencoder.words import WordRows
from sst_models.data.examples import Examples, TrainingData
from sst_models.data.training_data import read_training_data
from sst_models.training.checkpoints import read_model
from sst_toolkit import SST, SstError, Treebank, build_treebank, read_trees

SMALL = {"dim": 8, "batch_words": 128}
SETTINGS = Settings(**SMALL, epochs=4, learning_rate=0.02, dropout=0.1, word_dropout=0.0)
CUES = ["awful", "dull", "plain", "fine", "superb"]


def texts(count, seed, cues=CUES):
    """Sentences of filler in which one word gives the class away."""
    rng = random.Random(seed)
    labels = rng.choices(range(5), k=count)
    sentences = [rng.sample([*rng.choices(["a", "the", "film", "is"], k=3), cues[label]], 4) for label in labels]
    trees = right_branching(sentences)
    node_label = trees.node_label.copy()
    node_label[trees.roots] = labels
    return Examples.from_trees(trees.with_labels(node_label), 5)


DATA = TrainingData(SST, "hash", texts(200, 0), texts(40, 1))


def accuracy(folder, examples):
    return np.mean(load(folder).predict_documents(examples).argmax(axis=1) == examples.text_label)


@pytest.mark.parametrize(
    "settings",
    [SETTINGS, replace(SETTINGS, trees="given"), replace(PRESETS["paper"], **SMALL, epochs=2)],
    ids=["default", "given", "paper"],
)
def test_training_lowers_the_loss_and_learns_the_cues(tmp_path, settings):
    summary = train(DATA, tmp_path, settings)
    start, trained = untrained(DATA, settings), read_model(tmp_path, resume=True)
    objective = Objective(DATA.train, WordRows(start.vocabulary, prefixes=settings.prefixes), settings)
    batches = objective.batches(np.random.default_rng(0))
    unpenalised = Settings(l2=0)
    # Each set of weights is scored on the trees that it induces itself, not on those that it was fitted to.
    before, after = (full_batch(objective, model.resume_state, batches, unpenalised)[0] for model in (start, trained))
    assert after < before
    assert accuracy(tmp_path, texts(50, 2)) > 0.9
    assert summary["validation"]["accuracy"] == accuracy(tmp_path, DATA.validation)


def test_scaling_steps_by_a_words_frequency_gets_further_in_as_many_iterations(tmp_path, monkeypatch):
    settings = replace(PRESETS["paper"], **SMALL, epochs=1, iterations=6)
    scaled = train(DATA, tmp_path / "scaled", settings)["history"][0]["loss"]
    monkeypatch.setattr(Objective, "uses_of_rows", lambda objective: np.array([objective.mean_length]))
    assert scaled < 0.97 * train(DATA, tmp_path / "plain", settings)["history"][0]["loss"]


@pytest.mark.parametrize("optimizer", ["adam", "lbfgs"])
def test_an_interrupted_run_resumes_to_the_same_model(tmp_path, optimizer):
    settings = replace(SETTINGS, epochs=2, optimizer=optimizer, iterations=3)

    def interrupt(what, done, total):
        if what.startswith("Epoch 2") and done == 2:
            raise KeyboardInterrupt

    train(DATA, tmp_path / "whole", settings)
    with pytest.raises(KeyboardInterrupt):
        train(DATA, tmp_path / "broken", settings, progress=interrupt)
    assert load(tmp_path / "broken").predict_documents(DATA.validation).shape == (40, 5)
    train(DATA, tmp_path / "broken", settings, resume=True)
    train(DATA, tmp_path / "extended", replace(settings, epochs=1))
    train(DATA, tmp_path / "extended", settings, resume=True)
    manifests = {(tmp_path / name / "model.json").read_text() for name in ["whole", "broken", "extended"]}
    assert len(manifests) == 1


def test_unlabelled_texts_train_reconstruction_alone(tmp_path):
    data = TrainingData(SST, "hash", Examples.from_trees(random_corpus(100, labels=[-1]), 5))
    summary = train(data, tmp_path, replace(SETTINGS, l2=0.0))
    assert summary["unlabelled_texts"] == 100
    assert "No training text has a label" in summary["notes"][0]
    assert summary["history"][-1]["loss"] < summary["history"][0]["loss"]
    assert not read_model(tmp_path).weights["label_bias"].any()


def test_a_text_gets_the_mean_of_its_sentences(tmp_path):
    train(DATA, tmp_path, replace(SETTINGS, epochs=1))
    model, sentences = load(tmp_path), texts(3, 5)
    joined = replace(sentences, tree_text=np.array([0, 1, 0]), text_label=np.array([0, 0]))
    alone = model.predict_documents(sentences)
    np.testing.assert_allclose(model.predict_documents(joined), [(alone[0] + alone[2]) / 2, alone[1]], atol=1e-6)


def test_unseen_words_are_known_by_their_prefixes(tmp_path):
    train(DATA, tmp_path, SETTINGS)
    assert accuracy(tmp_path, texts(50, 2, ["Awfully", "dullness", "plainly", "finest", "superbly"])) > 0.9


def test_unseen_words_keep_their_pretrained_vectors(tmp_path):
    synonyms = ["vile", "weak", "okay", "nice", "great"]
    rows = [f"{word} {' '.join(map(str, np.eye(8)[index % 5]))}" for index, word in enumerate(CUES + synonyms)]
    (tmp_path / "vectors.txt").write_text("\n".join(rows))
    train(DATA, tmp_path / "model", replace(SETTINGS, vectors=str(tmp_path / "vectors.txt"), word_learning_rate=0.001))
    assert accuracy(tmp_path / "model", texts(50, 2, synonyms)) > 0.9


def test_a_loss_that_is_not_finite_stops_training_and_saves_nothing(tmp_path):
    poisoned = replace(DATA.train, text_distribution=DATA.train.text_distribution * np.nan)
    with pytest.raises(SstError, match="not finite in epoch 1"):
        train(replace(DATA, train=poisoned), tmp_path, SETTINGS)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("change", ["alpha=1.5", "trees=parsed", "dim=0", "optimizer=sgd", "l2=-1"])
def test_a_bad_setting_is_named(sst, sample_bank, tmp_path, change):
    result = sst("train", "rae", "--data", sample_bank, "-o", tmp_path / "model", "--set", change)
    assert result.exit_code != 0
    assert f"{change.partition('=')[0]} cannot be" in result.stderr


def test_induced_trees_are_exported_and_can_build_a_treebank(sample_bank, tmp_path):
    sst_models.train("rae", sample_bank, tmp_path / "model", epochs=1, **SMALL)
    model, bank = load(tmp_path / "model"), Treebank.open(sample_bank)
    sentences = bank.corpus("test").token_lists()
    assert export_trees(model, bank, tmp_path / "trees.txt", split="test") == len(sentences)
    exported = read_trees(tmp_path / "trees.txt")
    assert exported.token_lists() == sentences
    assert (exported.node_label >= 0).all()

    (tmp_path / "lines.txt").write_text("\n".join(map(" ".join, sentences)))
    build_treebank(tmp_path / "lines.txt", tmp_path / "bank", tokenized=True, parser=model.induce)
    built = Treebank.open(tmp_path / "bank").corpus()
    assert (built.node_start.tolist(), built.node_end.tolist()) == (
        exported.node_start.tolist(),
        exported.node_end.tolist(),
    )


def test_the_sweep_scores_as_training_does(sample_bank, tmp_path):
    settings = replace(SETTINGS, epochs=1)
    rows = alpha_sweep(sample_bank, settings=settings, alphas=[0.2, 1.0])["alphas"]
    summary = train(read_training_data(Treebank.open(sample_bank)), tmp_path, settings)
    assert rows[0] == {"alpha": 0.2, **summary["validation"]}
    assert rows[1]["kl"] != rows[0]["kl"]
