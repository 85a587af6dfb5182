"""Weights that make rare classes count."""

import numpy as np


def class_weights(labels: np.ndarray, n_classes: int) -> np.ndarray:
    """[classes]: weights under which each class that occurs has the same total, and a labelled item averages 1."""
    counts = np.bincount(labels[labels >= 0], minlength=n_classes)
    return (counts.sum() / max(np.count_nonzero(counts), 1) / np.maximum(counts, 1)).astype(np.float32)
