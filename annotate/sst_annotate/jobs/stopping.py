"""How many more votes an item needs, given those that it has."""

import numpy as np

from sst_annotate.quality.tally import Tally
from sst_toolkit.arrays import Floats, Ints, Mask
from sst_toolkit.scheme import Scheme

FIRST_VOTES = 2
SURE = 0.9
# A judge's standard deviation on a scale from 0 to 1, and how many votes' worth of trust that figure gets.
_USUAL_NOISE = 0.125
_USUAL_NOISE_WEIGHT = 3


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
