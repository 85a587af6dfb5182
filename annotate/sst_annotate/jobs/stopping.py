"""How many more votes an item needs, given those that it has."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sst_toolkit.arrays import Floats, Ints, Mask
from sst_toolkit.scheme import Scheme
from sst_toolkit.votes.aggregation import Judgements

FIRST_VOTES = 2
SURE = 0.9
# A judge's standard deviation on a scale from 0 to 1, and how many votes' worth of trust that figure gets.
_USUAL_NOISE = 0.125
_USUAL_NOISE_WEIGHT = 3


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


def is_settled(tally: Tally, scheme: Scheme, target: Ints) -> Mask:
    """Whether the class is at least 90% sure to be the same once the item has `target` votes."""
    settled = tally.votes >= target
    if (open_ := ~settled & (tally.votes >= FIRST_VOTES)).any():
        part = Tally(tally.counts[open_], tally.sums[open_], tally.squares[open_])
        chance = _chance_mean_stays if scheme.is_slider else _chance_lead_holds
        settled[open_] = chance(part, scheme, target[open_] - part.votes) >= SURE
    return settled


def _chance_mean_stays(tally: Tally, scheme: Scheme, more: Ints) -> Floats:
    """Takes further votes to be normal around the present mean, and the wider the more the present ones differ."""
    from scipy.special import ndtr

    votes, steps = tally.votes, scheme.ticks - 1
    variance = (_USUAL_NOISE_WEIGHT * _USUAL_NOISE**2 + tally.scatter / steps**2) / (_USUAL_NOISE_WEIGHT + votes - 1)
    drift = np.sqrt(variance * (more + more**2 / votes)) / (votes + more)
    edges = np.array([-np.inf, *map(float, scheme.cuts), np.inf])
    score, label = scheme.mean_scores(tally.sums, votes), scheme.mean_classes(tally.sums, votes)
    return ndtr((edges[label + 1] - score) / drift) - ndtr((edges[label] - score) / drift)


def _chance_lead_holds(tally: Tally, scheme: Scheme, more: Ints) -> Floats:
    """Takes every further vote to go to the leader or the runner-up, with a uniform prior on their odds."""
    from scipy.special import betaln, comb

    second, first = np.sort(tally.counts, axis=1)[:, -2:].T
    chance = np.zeros(len(first))
    for lost in range(int(more.max()) + 1):
        won = np.maximum(more - lost, 0)
        odds = np.exp(betaln(first + 1 + won, second + 1 + lost) - betaln(first + 1, second + 1))
        chance += comb(more, lost) * odds * (first + won > second + lost)
    return chance
