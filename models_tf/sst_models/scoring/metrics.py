"""Scores of predicted class probabilities. Accuracies run from 0 to 1, and are None where nothing counts."""

from typing import Any

import numpy as np

from sst_models.data.examples import Examples
from sst_toolkit.scheme import Scheme
from sst_toolkit.trees.corpus import Corpus

BINARY_RULE = "neutral items are left out; positive if the positive classes' probabilities outweigh the negative"
# A class given no chance at all would make the divergence infinite.
_PROBABILITY_FLOOR = 1e-7


def node_scores(
    probabilities: np.ndarray, trees: Corpus, scheme: Scheme, *, model_scheme: Scheme | None = None
) -> dict[str, Any]:
    """The four accuracies, how many nodes each counts, and confusion matrices with a row for each gold class.

    Every occurrence of a labelled node counts. A model trained on the binary task has a `model_scheme` other than
    the trees', and so only binary scores.
    """
    model_scheme = model_scheme or scheme
    gold = trees.node_label.astype(np.int64)
    is_root = np.zeros(len(gold), bool)
    is_root[trees.roots] = True
    scopes = {"root": is_root & (gold >= 0), "all": gold >= 0}

    correct: dict[str, np.ndarray] = {}
    confusion = {}
    if model_scheme.classes == scheme.classes:
        predicted = probabilities.argmax(axis=1)
        for scope, counted in scopes.items():
            correct[f"fine_{scope}"] = predicted[counted] == gold[counted]
            confusion[scope] = _confusion(gold[counted], predicted[counted], len(scheme.classes))
    if scheme.polarity and model_scheme.polarity:
        side = np.array(scheme.polarity)[gold]
        agrees = (probabilities @ np.array(model_scheme.polarity) > 0) == (side > 0)
        for scope, counted in scopes.items():
            correct[f"binary_{scope}"] = agrees[counted & (side != 0)]

    names = ["fine_root", "fine_all", "binary_root", "binary_all"]
    return {
        **{name: _mean(correct[name]) if name in correct else None for name in names},
        "counts": {name: len(values) for name, values in correct.items()},
        "confusion": confusion,
    }


def text_scores(probabilities: np.ndarray, examples: Examples) -> dict[str, Any]:
    """Top-class accuracy and mean KL(gold ‖ predicted), in nats, over the labelled texts."""
    labelled = examples.text_label >= 0
    label, predicted = examples.text_label[labelled], probabilities[labelled].argmax(axis=1)
    gold = examples.text_distribution[labelled].astype(np.float64)
    ratio = np.where(gold > 0, gold, 1) / np.maximum(probabilities[labelled], _PROBABILITY_FLOOR)
    return {
        "accuracy": _mean(predicted == label),
        "kl": _mean((gold * np.log(ratio)).sum(axis=1)),
        "counts": {"texts": len(label)},
        "confusion": {"texts": _confusion(label, predicted, probabilities.shape[1])},
    }


def _mean(values: np.ndarray) -> float | None:
    return float(values.mean()) if len(values) else None


def _confusion(gold: np.ndarray, predicted: np.ndarray, n_classes: int) -> list[list[int]]:
    return np.bincount(gold * n_classes + predicted, minlength=n_classes**2).reshape(n_classes, -1).tolist()
