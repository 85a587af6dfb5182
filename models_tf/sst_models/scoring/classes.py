"""Scores that a model cannot reach by ignoring rare classes, and warnings where its accuracy flatters it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

Confusion = Sequence[Sequence[int]]
"""A row for each gold class, and a column for each predicted one."""

POLARITIES = ("negative", "positive")
_ITEMS = {"texts": "texts", "root": "sentences", "all": "nodes"}


def class_scores(confusions: Mapping[str, Confusion], classes: Sequence[str]) -> dict[str, Any]:
    """Macro-F1, recall and the majority baseline, on the largest units that have labels: texts, sentences or nodes.

    Args:
        confusions: By scope: `texts`, `root` and `all`, and the same after `binary_` for polarity.
    """
    fine, binary = (_largest_scope(confusions, prefix) for prefix in ("", "binary_"))
    scored = [(scope, names) for scope, names in [(fine, classes), (binary, POLARITIES)] if scope]
    if not scored:
        return {}
    scope, names = scored[0]
    matrix = np.array(confusions[scope])
    scores = {
        "scope": scope,
        "macro_f1": _macro_f1(matrix),
        "recall": _recall(matrix, names),
        "majority": _majority(matrix),
    }
    if binary:
        matrix = np.array(confusions[binary])
        scores |= {"binary_recall": _recall(matrix, POLARITIES), "binary_majority": _majority(matrix)}
    warnings = (text for scope, names in scored for text in _warnings(np.array(confusions[scope]), names, scope))
    # With two classes, polarity says the same again.
    return scores | {"warnings": list(dict.fromkeys(warnings))}


def _largest_scope(confusions: Mapping[str, Confusion], prefix: str) -> str | None:
    return next((prefix + scope for scope in _ITEMS if np.any(confusions.get(prefix + scope, 0))), None)


def _macro_f1(matrix: np.ndarray) -> float:
    """The mean over the classes that are gold or predicted somewhere, as in scikit-learn."""
    gold_and_predicted = matrix.sum(axis=1) + matrix.sum(axis=0)
    occurs = gold_and_predicted > 0
    return float(np.mean(2 * matrix.diagonal()[occurs] / gold_and_predicted[occurs]))


def _recall(matrix: np.ndarray, names: Sequence[str]) -> dict[str, float | None]:
    rows = zip(names, matrix.diagonal().tolist(), matrix.sum(axis=1).tolist(), strict=True)
    return {name: found / gold if gold else None for name, found, gold in rows}


def _majority(matrix: np.ndarray) -> float:
    return float(matrix.sum(axis=1).max() / matrix.sum())


def _warnings(matrix: np.ndarray, names: Sequence[str], scope: str) -> list[str]:
    gold, predicted, items = matrix.sum(axis=1), matrix.sum(axis=0), _ITEMS[scope.removeprefix("binary_")]
    warnings = []
    if matrix.trace() <= gold.max():
        warnings.append(
            f"The model is no better than always answering {names[gold.argmax()]!r}: it gets {matrix.trace():,} of "
            f"{matrix.sum():,} {items} right, and that answer gets {gold.max():,}."
        )
    for index in np.flatnonzero((gold > 0) & (predicted == 0)).tolist():
        warnings.append(
            f"The model never predicts {names[index]!r}, the label of {gold[index]:,} of {matrix.sum():,} {items}. "
            "Training with --balance may help."
        )
    return warnings
