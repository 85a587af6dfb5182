"""Linear classifiers, kept as plain arrays so that a saved one holds no code.

Targets are [examples, classes], and the sum of a row is that example's weight.
"""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax, softmax

from sst_toolkit.progress import Progress

# The score of a class that training never saw: never the top one, yet with a finite divergence.
_UNSEEN_CLASS = -12.0

Features = Any
"""A NumPy or SciPy sparse matrix [examples, features]."""


@dataclass(frozen=True)
class Linear:
    """Class probabilities as the softmax of `features @ weights + bias`."""

    weights: np.ndarray  # [features, classes]
    bias: np.ndarray

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Linear":
        return cls(arrays["classifier"], arrays["classifier_bias"])

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"classifier": self.weights.astype(np.float32), "classifier_bias": self.bias.astype(np.float32)}

    def scaled(self, factor: float) -> "Linear":
        return Linear(self.weights * factor, self.bias * factor)

    def predict(self, features: Features) -> np.ndarray:
        return np.asarray(softmax(features @ self.weights + self.bias, axis=1), dtype=np.float32)


def fit_softmax(features: Features, targets: np.ndarray, penalty: float) -> Linear:
    """Logistic regression on target distributions [examples, classes]; `penalty` is scikit-learn's 1 / C.

    scikit-learn takes distributions only as a weighted row for each class, which is that many times as slow.
    """
    seen = np.flatnonzero(targets.any(axis=0))
    wanted, features = targets[:, seen].astype(np.float32), features.astype(np.float32)
    weight = wanted.sum(axis=1, keepdims=True)

    def loss_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights, bias = np.split(point.reshape(-1, len(seen)).astype(np.float32), [-1])
        log_shares = log_softmax(features @ weights + bias, axis=1)
        errors = weight * np.exp(log_shares) - wanted
        loss = penalty / 2 * np.square(weights).sum(dtype=float) - (wanted * log_shares).sum(dtype=float)
        gradient = np.vstack([features.T @ errors + penalty * weights, errors.sum(axis=0)], dtype=float)
        return loss / len(wanted), gradient.ravel() / len(wanted)

    start = np.zeros((features.shape[1] + 1) * len(seen))
    options = {"maxiter": 200, "ftol": 1e-7}
    point = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options).x.reshape(-1, len(seen))
    return _widen(point[:-1], point[-1], seen, targets.shape[1])


def fit_svm(features: Features, targets: np.ndarray, penalty: float) -> Linear:
    """A one-against-the-rest SVM on each target's top class, with its margins standing in for log-probabilities."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    labels = targets.argmax(axis=1)
    seen = np.unique(labels)
    if len(seen) == 1:
        return _widen(np.zeros((features.shape[1], 1)), np.zeros(1), seen, targets.shape[1])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        estimator = LinearSVC(C=1 / penalty, random_state=0, tol=1e-3, max_iter=200)
        estimator.fit(features, labels, targets.sum(axis=1))
    weights, bias = estimator.coef_.T, estimator.intercept_
    if len(seen) == 2:
        weights, bias = weights * [-0.5, 0.5], bias * [-0.5, 0.5]
    return _widen(weights, bias, seen, targets.shape[1])


def fit_naive_bayes(features: Features, targets: np.ndarray, penalty: float) -> Linear:
    from sklearn.naive_bayes import MultinomialNB

    estimator = MultinomialNB(alpha=penalty).fit(features, targets.argmax(axis=1), targets.sum(axis=1))
    return _widen(estimator.feature_log_prob_.T, estimator.class_log_prior_, estimator.classes_, targets.shape[1])


def choose_penalty(
    penalties: Sequence[float],
    fit: Callable[[float], Linear],
    score: Callable[[Linear], float] | None,
    progress: Progress,
) -> tuple[Linear, dict[str, Any]]:
    """The classifier that scores highest on validation, or the middle penalty's if there is no `score`."""
    notes = []
    if score is None and len(penalties) > 1:
        penalties = [penalties[len(penalties) // 2]]
        notes.append(f"There are no validation labels to choose a penalty by, so {penalties[0]:g} was used.")
    fitted = {}
    for done, penalty in enumerate(penalties):
        progress("Fitting", done, len(penalties))
        fitted[penalty] = fit(penalty)
    best = max(fitted, key=lambda penalty: score(fitted[penalty]) if score else 0)
    return fitted[best], {"penalty": best, "notes": notes}


def calibrate(classifier: Linear, divergence: Callable[[Linear], float]) -> Linear:
    """Scale all scores by the factor of least divergence, which leaves each example's top class as it is."""
    best = minimize_scalar(
        lambda scale: divergence(classifier.scaled(scale)), bounds=(0.01, 20), options={"xatol": 0.01}
    )
    return classifier.scaled(best.x)


def _widen(weights: np.ndarray, bias: np.ndarray, seen: np.ndarray, n_classes: int) -> Linear:
    """Add the classes that were not seen, each a fixed way below the mean of the others."""
    all_weights = np.repeat(weights.mean(axis=1, keepdims=True), n_classes, axis=1)
    all_bias = np.full(n_classes, bias.mean() + _UNSEEN_CLASS)
    all_weights[:, seen], all_bias[seen] = weights, bias
    return Linear(all_weights.astype(np.float32), all_bias.astype(np.float32))
