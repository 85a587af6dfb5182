"""Weights that make rare classes count."""

import numpy as np


def class_weights(labels: np.ndarray, n_classes: int) -> np.ndarray:
    """[classes]: weights under which each class that occurs has the same total, and a labelled item averages 1."""
    counts = np.bincount(labels[labels >= 0], minlength=n_classes)
    return (counts.sum() / max(np.count_nonzero(counts), 1) / np.maximum(counts, 1)).astype(np.float32)


def balanced(targets: np.ndarray) -> np.ndarray:
    """Target distributions [items, classes], each scaled by the weight of its top class."""
    labels = targets.argmax(axis=1)
    return targets * class_weights(labels, targets.shape[1])[labels, None]
