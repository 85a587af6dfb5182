"""The median of a slider's votes."""

import numpy as np

from sst_toolkit.arrays import offsets_of
from sst_toolkit.scheme import Scheme
from sst_toolkit.votes.aggregation import Estimates, Judgements, shares


def median(judgements: Judgements, scheme: Scheme) -> Estimates:
    """Bin the middle vote, or the exact mean of the middle two. The distribution is that of the single votes."""
    counts = judgements.class_counts(scheme)
    votes = counts.sum(axis=1)
    ordered = judgements.value[np.lexsort((judgements.value, judgements.item))]
    starts = offsets_of(votes)[:-1]
    middle_two = ordered[starts + (votes - 1) // 2] + ordered[starts + votes // 2]
    return Estimates(scheme.mean_classes(middle_two, 2), shares(counts), scheme.mean_scores(middle_two, 2))
