"""Each item's votes in a few numbers, and the rules that say whether votes agree."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sst_toolkit.arrays import Floats, Ints, Mask
from sst_toolkit.scheme import Scheme
from sst_toolkit.votes.aggregation import Judgements


@dataclass(frozen=True)
class Tally:
    """What the rules need to know of each item's votes.

    Attributes:
        counts: Votes in each class, [items, classes].
        sums: The sum of the values, [items].
        squares: The sum of their squares, [items].
    """

    counts: NDArray[np.int64]
    sums: Floats
    squares: Floats

    @classmethod
    def of(cls, judgements: Judgements, scheme: Scheme) -> Self:
        items, item, value = len(judgements.keys), judgements.item, judgements.value
        sums, squares = (np.bincount(item, power, items).astype(float) for power in (value, value**2))
        return cls(judgements.class_counts(scheme), sums, squares)

    @property
    def votes(self) -> NDArray[np.int64]:
        return self.counts.sum(axis=1)

    @property
    def scatter(self) -> Floats:
        """The sum of squared distances from the item's mean."""
        return self.squares - self.sums**2 / np.maximum(self.votes, 1)


def is_disputed(tally: Tally, scheme: Scheme) -> Mask:
    """No class has over half of the votes, or a slider was moved into classes on both sides of its middle."""
    disputed = (2 * tally.counts.max(axis=1) <= tally.votes) & (tally.votes > 0)
    if scheme.is_slider:
        polarity = np.array(scheme.polarity)
        disputed |= tally.counts[:, polarity < 0].any(axis=1) & tally.counts[:, polarity > 0].any(axis=1)
    return disputed


def rank_disputes(tally: Tally, scheme: Scheme) -> tuple[Ints, Floats]:
    """The disputed items, by their spread and then by their number of votes, and every item's spread.

    The spread is the standard deviation of slider votes, or the share of pairs of votes that differ.
    """
    votes = tally.votes
    if scheme.is_slider:
        spread = np.sqrt(np.maximum(tally.scatter, 0) / np.maximum(votes - 1, 1))
    else:
        spread = (votes**2 - (tally.counts**2).sum(axis=1)) / np.maximum(votes * (votes - 1), 1)
    disputed = np.flatnonzero(is_disputed(tally, scheme))
    return disputed[np.lexsort((-votes[disputed], -spread[disputed].round(9)))], spread


def passes(values: ArrayLike, expected: ArrayLike, scheme: Scheme) -> Mask:
    """Whether each answer is right: the expected category, or on a slider, a class of the expected polarity."""
    classes = scheme.vote_classes(values)
    if not scheme.is_slider:
        return classes == np.asarray(expected)
    polarity = np.array(scheme.polarity)
    return polarity[classes] == polarity[np.asarray(expected, np.int64)]
