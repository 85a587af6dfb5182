"""A light model: ridge regression on an encoder's features and on words, cross-fitted on a treebank's votes.

Items with votes are dealt into folds, and each is predicted by a fit that left its fold out. The regression corrects
the encoder's own answer where it has one, so with few votes that answer stands.
"""

from typing import Any, NamedTuple

import numpy as np

from sst_models.labelling.classes import class_edges
from sst_toolkit import arrays
from sst_toolkit.arrays import Floats, Keys
from sst_toolkit.scheme import Scheme
from sst_toolkit.votes.aggregation import Judgements, shares
from sst_toolkit.votes.hashing import hash_keys

MIN_ITEMS = 20
_FOLDS = 10
# From the strongest down, until the held-out error rises.
_PENALTIES = (81.0, 27.0, 9.0, 3.0, 1.0)
_MAX_STEPS, _TOLERANCE = 60, 1e-2
_HASHED_WORDS = 2**16
_LONG_TOKENS = 30
_CATEGORY_SHARPNESS = 5.0
_USUAL_DEVIATION = 0.16
_TILTING_STEPS = 12


class Evidence(NamedTuple):
    """What the light model is given of some items.

    Attributes:
        wordings: Their tokens, joined by spaces.
        start: The encoder's probabilities in the treebank's classes, if it has any.
    """

    keys: Keys
    features: Floats
    wordings: list[str]
    start: Floats | None


class _Design(NamedTuple):
    """A matrix of dense columns and then sparse ones, which is never joined."""

    dense: Floats
    sparse: Any

    def times(self, weights: Floats) -> Floats:
        return self.dense @ weights[: self.dense.shape[1]] + self.sparse @ weights[self.dense.shape[1] :]

    def transposed_times(self, rows: Floats) -> Floats:
        return np.concatenate([self.dense.T @ rows, self.sparse.T @ rows])


class LightModel:
    """Fitted on the items that have votes, whose evidence is given in the order of `judgements.keys`."""

    def __init__(self, evidence: Evidence, judgements: Judgements, scheme: Scheme) -> None:
        self._scheme, self._voted = scheme, judgements.keys
        features, words = evidence.features.astype(np.float32), _word_counts(evidence.wordings)
        self._centre, self._scale = features.mean(axis=0), features.std(axis=0) + 1e-3
        items_with_word = np.bincount(words.indices, minlength=_HASHED_WORDS)
        self._rarity = (1 + np.log((1 + len(features)) / (1 + items_with_word))).astype(np.float32)
        self._known_words = np.flatnonzero(items_with_word)
        self._typical_length = float(np.exp(np.log(_lengths(evidence)).mean()))

        votes = np.bincount(judgements.item)
        if scheme.is_slider:
            targets = scheme.mean_scores(np.bincount(judgements.item, judgements.value), votes)[:, None]
        else:
            targets = shares(judgements.class_counts(scheme))
        start = self._start(evidence)
        # Further votes on an item take away its judges' noise, but not the model's own error.
        weights = 2 * votes / (1 + votes)
        self._weights, self._held_out = _cross_fit(
            self._design(evidence, start), targets - self._expected(start), weights, _folds(self._voted)
        )

    def predict(self, evidence: Evidence) -> Floats:
        """Class probabilities, [items, classes]. None of them has learned from its own item's votes."""
        start = self._start(evidence)
        change = self._design(evidence, start).times(self._weights)
        voted = arrays.find(self._voted, evidence.keys)
        change[voted >= 0] = self._held_out[voted[voted >= 0]]
        if self._scheme.is_slider:
            return _tilted(start, _centres(self._scheme), change[:, 0])
        return _softmax(_CATEGORY_SHARPNESS * (start + change))

    def _start(self, evidence: Evidence) -> Floats:
        if evidence.start is not None:
            return evidence.start
        if not self._scheme.is_slider:
            return np.full((len(evidence.keys), len(self._scheme.classes)), 1 / len(self._scheme.classes))
        deviations = (_centres(self._scheme) - 0.5) / (_USUAL_DEVIATION * self._reach(evidence))
        return _softmax(-(deviations**2) / 2)

    def _expected(self, start: Floats) -> Floats:
        return start @ _centres(self._scheme)[:, None] if self._scheme.is_slider else start

    def _reach(self, evidence: Evidence) -> Floats:
        """Longer phrases stray further from neutral: [items, 1]."""
        return ((_lengths(evidence) / self._typical_length) ** 0.25)[:, None].astype(np.float32)

    def _design(self, evidence: Evidence, start: Floats) -> _Design:
        from sklearn.preprocessing import normalize

        reach, expected = self._reach(evidence), self._expected(start)
        features = normalize((evidence.features.astype(np.float32) - self._centre) / self._scale) * reach
        words = normalize(_word_counts(evidence.wordings).multiply(self._rarity).tocsr())
        # These columns let the fit shift every answer, and weaken the encoder's where that is of little use.
        own_answer = 2 * (expected - (0.5 if self._scheme.is_slider else 1 / expected.shape[1]))
        dense = np.hstack([features, own_answer, np.ones_like(reach)], dtype=np.float32)
        return _Design(dense, words[:, self._known_words].multiply(reach).tocsr())


def _cross_fit(design: _Design, targets: Floats, weights: Floats, fold: arrays.Ints) -> tuple[Floats, Floats]:
    """The mean of the folds' coefficients, [columns, outputs], and each item's held-out prediction."""
    items, outputs = targets.shape
    # All folds are solved together, as columns: [items, folds × outputs].
    fold_weights = np.repeat(weights[:, None] * (fold[:, None] != np.arange(_FOLDS)), outputs, axis=1).astype(
        np.float32
    )
    right_side = design.transposed_times(fold_weights * np.tile(targets, _FOLDS).astype(np.float32))
    best, best_held_out, least_error = np.zeros_like(right_side), np.zeros_like(targets), np.inf
    for penalty in _PENALTIES:
        coefficients = _solve(design, fold_weights, penalty, right_side, best)
        held_out = design.times(coefficients).reshape(items, _FOLDS, outputs)[np.arange(items), fold]
        if (error := float(weights @ ((held_out - targets) ** 2).sum(axis=1))) >= least_error:
            break
        best, best_held_out, least_error = coefficients, held_out, error
    return best.reshape(-1, _FOLDS, outputs).mean(axis=1), best_held_out


def _solve(design: _Design, weights: Floats, penalty: float, right_side: Floats, start: Floats) -> Floats:
    """Conjugate gradients on (XᵀWX + penalty) w = right_side. Each column has its own W, which SciPy's cannot take."""

    def apply(vectors: Floats) -> Floats:
        return design.transposed_times(weights * design.times(vectors)) + penalty * vectors

    def dots(left: Floats, right: Floats) -> Floats:
        return np.einsum("ij,ij->j", left, right) + np.float32(1e-20)

    solution = start.copy()
    residual = right_side - apply(solution)
    direction, size = residual.copy(), dots(residual, residual)
    enough = _TOLERANCE**2 * dots(right_side, right_side)
    for _ in range(_MAX_STEPS):
        if not (is_open := size > enough + 1e-19).any():
            break
        applied = apply(direction)
        step = is_open * size / dots(direction, applied)
        solution += step * direction
        residual -= step * applied
        before, size = size, dots(residual, residual)
        direction = residual + is_open * size / before * direction
    return solution


def _tilted(probabilities: Floats, centres: Floats, change: Floats) -> Floats:
    """The nearest distributions whose means have moved by so much, found by Newton's method."""
    means, margin = probabilities @ centres, (centres[1] - centres[0]) / 5
    wanted = (means + change).clip(np.minimum(centres[0] + margin, means), np.maximum(centres[-1] - margin, means))
    logits, limit = np.log(probabilities + 1e-6), 1 / (centres[1] - centres[0])
    for _ in range(_TILTING_STEPS):
        tilted = _softmax(logits)
        means = tilted @ centres
        step = (wanted - means) / np.maximum(tilted @ centres**2 - means**2, 1e-6)
        logits = logits + step.clip(-limit, limit)[:, None] * centres
    return _softmax(logits)


def _folds(keys: Keys) -> arrays.Ints:
    return (hash_keys(_FOLDS, keys) % np.uint64(_FOLDS)).astype(np.int64)


def _lengths(evidence: Evidence) -> Floats:
    return np.minimum([wording.count(" ") + 1.0 for wording in evidence.wordings], _LONG_TOKENS)


def _word_counts(wordings: list[str]) -> Any:
    from sklearn.feature_extraction.text import HashingVectorizer

    settings = {"n_features": _HASHED_WORDS, "alternate_sign": False, "norm": None, "dtype": np.float32}
    return HashingVectorizer(token_pattern=r"[^ ]+", **settings).transform(wordings)


def _centres(scheme: Scheme) -> Floats:
    edges = class_edges(scheme)
    return (edges[:-1] + edges[1:]) / 2


def _softmax(logits: Floats) -> Floats:
    from scipy.special import softmax

    return softmax(logits, axis=1)
