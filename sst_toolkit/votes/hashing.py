"""Keys made from other keys, and rows found by them, for many rows at once."""

import numpy as np
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from sst_toolkit.arrays import Ints, Keys, to_arrow, to_numpy


def hash_keys(*parts: ArrayLike) -> Keys:
    """Hash whole numbers together, element by element, with SplitMix64. Stored ids rest on it: it cannot change."""
    state = np.zeros(1, np.uint64)
    for part in parts:
        state = (state ^ np.asarray(part).astype(np.uint64)) + np.uint64(0x9E3779B97F4A7C15)
        state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        state ^= state >> np.uint64(31)
    return state


def occurrence_numbers(keys: Keys) -> Ints:
    """For each key, how many equal ones come before it."""
    in_order = np.sort(keys)
    if not (in_order[1:] == in_order[:-1]).any():
        return np.zeros(len(keys), np.int64)
    order = np.argsort(keys, kind="stable")
    numbers = np.empty(len(keys), np.int64)
    numbers[order] = np.arange(len(keys)) - np.searchsorted(in_order, in_order)
    return numbers


def first_rows(keys: Keys, wanted: Keys) -> Ints:
    """Where each wanted key first occurs among the keys, or -1."""
    rows = pc.index_in(to_arrow(wanted), to_arrow(keys))
    return np.where(to_numpy(rows.is_valid()), to_numpy(rows), -1).astype(np.int64)


def groups(keys: Keys | Ints) -> list[Ints]:
    """The positions of each distinct key, in order of first occurrence."""
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(keys[order][1:] != keys[order][:-1]) + 1
    return sorted(np.split(order, starts), key=lambda rows: rows[0]) if len(keys) else []
