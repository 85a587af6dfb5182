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

    The matrices are for the scopes `root` and `all`, and for polarity `binary_root` and `binary_all`.
    Every occurrence of a labelled node counts. A model trained on the binary task has a `model_scheme` other than
    the trees', and so only binary scores.
    """
    model_scheme = model_scheme or scheme
    gold = trees.node_label.astype(np.int64)
    is_root = np.zeros(len(gold), bool)
    is_root[trees.roots] = True
    scopes = {"root": is_root & (gold >= 0), "all": gold >= 0}

    confusion: dict[str, Any] = {}
    for scope, counted in scopes.items():
        confusion |= _confusions(scope, probabilities[counted], gold[counted], scheme, model_scheme)
    scope_of = {"fine_root": "root", "fine_all": "all", "binary_root": "binary_root", "binary_all": "binary_all"}
    return {
        **{name: _accuracy(confusion.get(scope)) for name, scope in scope_of.items()},
        "counts": {name: int(np.sum(confusion[scope])) for name, scope in scope_of.items() if scope in confusion},
        "confusion": confusion,
    }


def text_scores(probabilities: np.ndarray, examples: Examples) -> dict[str, Any]:
    """Top-class accuracy and mean KL(gold ‖ predicted), in nats, over the labelled texts."""
    labelled = examples.text_label >= 0
    label, predicted = examples.text_label[labelled], probabilities[labelled].argmax(axis=1)
    gold = examples.text_distribution[labelled].astype(np.float64)
    ratio = np.where(gold > 0, gold, 1) / np.maximum(probabilities[labelled], _PROBABILITY_FLOOR)
    confusion = _confusion(label, predicted, probabilities.shape[1])
    return {
        "accuracy": _accuracy(confusion),
        "kl": float((gold * np.log(ratio)).sum(axis=1).mean()) if len(label) else None,
        "counts": {"texts": len(label)},
        "confusion": {"texts": confusion},
    }


def text_polarity_scores(
    probabilities: np.ndarray, examples: Examples, scheme: Scheme, model_scheme: Scheme
) -> dict[str, Any]:
    """Binary accuracy over the labelled texts that are not neutral. Both schemes have polarity."""
    labelled = examples.text_label >= 0
    confusion = _polarity_confusion(probabilities[labelled], examples.text_label[labelled], scheme, model_scheme)
    return {
        "binary_texts": _accuracy(confusion),
        "counts": {"binary_texts": int(np.sum(confusion))},
        "confusion": {"binary_texts": confusion},
    }


def _confusions(
    scope: str, probabilities: np.ndarray, gold: np.ndarray, scheme: Scheme, model_scheme: Scheme
) -> dict[str, list[list[int]]]:
    confusions = {}
    if model_scheme.classes == scheme.classes:
        confusions[scope] = _confusion(gold, probabilities.argmax(axis=1), len(scheme.classes))
    if scheme.polarity and model_scheme.polarity:
        confusions[f"binary_{scope}"] = _polarity_confusion(probabilities, gold, scheme, model_scheme)
    return confusions


def _polarity_confusion(
    probabilities: np.ndarray, gold: np.ndarray, scheme: Scheme, model_scheme: Scheme
) -> list[list[int]]:
    side = np.array(scheme.polarity)[gold]
    predicted_positive = probabilities @ np.array(model_scheme.polarity) > 0
    return _confusion(side[side != 0] > 0, predicted_positive[side != 0], 2)


def _accuracy(confusion: list[list[int]] | None) -> float | None:
    return float(np.trace(confusion) / np.sum(confusion)) if confusion and np.any(confusion) else None


def _confusion(gold: np.ndarray, predicted: np.ndarray, n_classes: int) -> list[list[int]]:
    return np.bincount(gold * n_classes + predicted, minlength=n_classes**2).reshape(n_classes, -1).tolist()
