"""Carrying a model's probabilities over to a treebank whose classes are not its own."""

import numpy as np

from sst_toolkit.arrays import Floats
from sst_toolkit.io.names import name_key
from sst_toolkit.scheme import POLARITY_OF_NAME, Scheme

# Leaves a class that the model does not know, such as "mixed", a chance that votes can raise.
_LEAST_PROBABILITY = 1e-6


def class_shares(source: Scheme, target: Scheme) -> Floats | None:
    """How much of each source class goes to each target class, or None if they have nothing in common.

    Sliders match by the stretch that their classes cover. Categories match by name, or else by polarity.
    """
    if source.is_slider and target.is_slider:
        ours, theirs = class_edges(source)[:, None], class_edges(target)
        matches = np.maximum(np.minimum(ours[1:], theirs[1:]) - np.maximum(ours[:-1], theirs[:-1]), 0)
    else:
        names = [np.array([name_key(name) for name in scheme.classes]) for scheme in (source, target)]
        by_name = names[0][:, None] == names[1]
        by_polarity = _polarities(source)[:, None] == _polarities(target)
        matches = np.where(by_name.any(axis=1, keepdims=True), by_name, by_polarity).astype(float)
        if np.count_nonzero(matches.any(axis=0)) < 2:
            return None
    return matches / np.maximum(matches.sum(axis=1, keepdims=True), _LEAST_PROBABILITY)


def carry_over(probabilities: Floats, shares: Floats) -> Floats:
    carried = probabilities @ shares + _LEAST_PROBABILITY
    return carried / carried.sum(axis=1, keepdims=True)


def class_edges(slider: Scheme) -> Floats:
    return np.array([0, *map(float, slider.cuts), 1])


def _polarities(scheme: Scheme) -> Floats:
    """NaN, which equals nothing, for a class that has none."""
    return np.array(scheme.polarity or [POLARITY_OF_NAME.get(name_key(name), np.nan) for name in scheme.classes], float)
