"""The guided order: each vote goes where it should remove the most error, apart from a random audit."""

from collections.abc import Sequence

import numpy as np

from sst_annotate.aggregation.models import Proposal, weigh
from sst_annotate.quality.forecast import rank_votes
from sst_toolkit import arrays
from sst_toolkit.arrays import Floats, Ints, Keys
from sst_toolkit.treebank.reader import Treebank
from sst_toolkit.votes.hashing import hash_keys

# So many items measure an accuracy to within three points.
MAX_AUDIT_ITEMS = 1_000
# The audit's draw ignores the job's seed, so that each round extends the same sample.
_AUDIT_SALT = 0xA0D17


class Guide:
    """The worth of a further vote on each candidate. Once made, it needs neither the model nor the treebank.

    Attributes:
        planned: The votes that the budget gives each candidate, in the order in which they were given.
        audit: The keys of the random sample, whose items get all the votes that they lack.
    """

    def __init__(
        self,
        bank: Treebank,
        proposal: Proposal,
        keys: Keys,
        *,
        occurrences: Ints,
        wanted: Ints,
        budget: int | None,
        audit_share: float,
    ) -> None:
        self.proposal, self._occurrences = proposal, occurrences
        self._by_key = np.argsort(keys)
        self._sorted_keys = keys[self._by_key]
        weighing = weigh(bank, proposal)
        self._prior, belief = weighing.prior(keys), weighing.posterior(keys)
        self._first_gain = (belief.error(0) - belief.error(1)) * occurrences
        self._has_votes = arrays.isin(keys, weighing.judgements.keys)

        lacking = int(wanted.sum(dtype=np.int64))
        budget = lacking if budget is None else min(budget, lacking)
        audited = np.argsort(hash_keys(_AUDIT_SALT, keys))[: MAX_AUDIT_ITEMS if audit_share else 0]
        audit_cost = np.cumsum(wanted[audited], dtype=np.int64)
        is_paid_for = audit_cost <= audit_share * budget
        audited, audit_cost = audited[is_paid_for], audit_cost[is_paid_for]
        self.audit = keys[audited]

        free = wanted.copy()
        free[audited] = 0
        ranked, gains = rank_votes(belief, occurrences, free, budget - int(audit_cost.max(initial=0)))
        self.planned = (wanted - free + np.bincount(ranked, minlength=len(keys))).astype(np.int16)

        # Live, an audited item takes the priority of the planned vote beside which it keeps the audit to its share.
        self._audit_priority = np.full(len(keys), np.nan)
        if len(audited):
            beside = ((audit_cost - wanted[audited]) * (1 - audit_share) / audit_share).astype(np.int64)
            self._audit_priority[audited] = np.append(gains, 0)[np.minimum(beside, len(gains))]

    def priorities(self, keys: Keys) -> Floats:
        """The priority of each of these candidates at the start. Higher ones are asked first."""
        positions = self._positions(keys)
        return self._with_audit(positions, self._first_gain[positions], self._has_votes[positions])

    def priority(self, key: int | np.uint64, values: Sequence[int], pending: int = 0) -> float:
        """A candidate's priority once it has these votes in all, and `pending` more are on their way."""
        position, votes = self._positions(np.array([key], np.uint64)), np.array(values, np.int64)
        belief = self._prior[position].after(np.zeros(len(votes), np.int64), votes)
        gain = (belief.error(pending) - belief.error(pending + 1)) * self._occurrences[position]
        return float(self._with_audit(position, gain, np.array([len(votes) + pending > 0]))[0])

    def _with_audit(self, positions: Ints, gains: Floats, has_votes: arrays.Mask) -> Floats:
        """An audited item may earn its first vote, but the rest wait for its turn, to keep the sample random."""
        in_audit = self._audit_priority[positions]
        return np.where(has_votes & ~np.isnan(in_audit), in_audit, np.fmax(gains, in_audit))

    def _positions(self, keys: Keys) -> Ints:
        return self._by_key[arrays.find(self._sorted_keys, keys)]
