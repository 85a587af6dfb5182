"""The words and weights that training starts from."""

from pathlib import Path

import numpy as np

from sst_models.data.word_vectors import list_words, load_vectors
from sst_models.engine.cell import Cell
from sst_models.recursive.settings import Settings
from sst_models.tf import tf
from sst_models.training.checkpoints import SavedModel
from sst_toolkit.errors import SstError
from sst_toolkit.scheme import Scheme

_ENGINE_WEIGHTS = ("words", "classifier_W", "classifier_b")


def initial_model(
    cell: Cell, training_words: list[str], scheme: Scheme, settings: Settings
) -> tuple[list[str], dict[str, np.ndarray], list[str]]:
    """The vocabulary, which starts with `training_words`; the weights; and notes for the user."""
    rng, n_classes = np.random.default_rng(settings.seed), len(scheme.classes)
    words, notes = training_words, []
    if settings.vectors:
        # Words that training never sees keep their pretrained vectors, which beats their being unknown.
        common = list_words(settings.vectors, limit=settings.extra_words)
        words = list(dict.fromkeys(words + [word.lower() if settings.lowercase else word for word in common]))
    vectors = rng.normal(0, settings.word_scale, (1 + len(words), cell.word_dim))
    if settings.vectors:
        pretrained, found = load_vectors(settings.vectors, words, dim=cell.word_dim)
        spread = float(pretrained[found].std()) or 1.0
        vectors[1:][found] = pretrained[found] * (settings.vector_scale / spread)
        covered = np.count_nonzero(found[: len(training_words)])
        notes.append(f"Training words that have a pretrained vector: {covered:,} of {len(training_words):,}.")

    weights = cell.initial_weights(rng)
    if taken := [name for name in _ENGINE_WEIGHTS if name in weights]:
        raise SstError(f"the cell has a weight called {taken[0]!r}, as the engine has", hint="Give it another name.")
    weights |= {
        "words": cell.initial_words(vectors),
        "classifier_W": rng.normal(0, cell.dim**-0.5, (cell.dim, n_classes)),
        "classifier_b": np.zeros(n_classes),
    }
    weights = {name: np.asarray(value, np.float32) for name, value in weights.items()}
    _check_shapes(cell, weights)
    return words, weights, notes


def saved_weights(cell: Cell, saved: SavedModel, folder: Path) -> dict[str, np.ndarray]:
    """A saved model's weights, if they fit the cell, in the order of `initial_model`: rounding depends on it."""
    cell_name, trained_with = type(cell).__name__, saved.details["cell"]
    if trained_with != cell_name:
        cause = f"the model was trained with {trained_with}, not {cell_name}"
        raise SstError(cause, path=folder, hint="Give the cell that it was trained with.")
    expected = cell.initial_weights(np.random.default_rng())
    for name, initial in expected.items():
        if name not in saved.weights or saved.weights[name].shape != np.shape(initial):
            cause = f"the model has no weight {name!r} of shape {np.shape(initial)}, which {cell_name} needs"
            raise SstError(cause, path=folder, hint="The cell has changed since training: train the model again.")
    return {name: saved.weights[name] for name in (*expected, *_ENGINE_WEIGHTS)}


def _check_shapes(cell: Cell, weights: dict[str, np.ndarray]) -> None:
    """Try the cell on two words, where a mistake is easier to read than inside the compiled graph."""
    tensors = {name: tf.constant(value) for name, value in weights.items() if name != "words"}
    leaves = cell.leaf(tensors, tf.constant(weights["words"][:2]))
    parents = cell.compose(tensors, tf.concat([leaves, leaves], 1))
    if parents.shape != leaves.shape or leaves.shape[1] < cell.dim:
        raise SstError(
            f"for two nodes, the cell's `leaf` gives the shape {leaves.shape} and its `compose` {parents.shape}",
            hint=f"Both must give [2, state], with a state of at least dim = {cell.dim}.",
        )
