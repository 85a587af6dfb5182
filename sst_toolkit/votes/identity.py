"""Giving ids to the votes of a plain table, so that reading it again, or a later version of it, doubles none."""

from collections import Counter, defaultdict
from enum import StrEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sst_toolkit import arrays
from sst_toolkit.arrays import Ints, Keys, isin
from sst_toolkit.errors import SstError
from sst_toolkit.io.files import StrPath
from sst_toolkit.trees.phrases import distinct, parse_ids
from sst_toolkit.votes.hashing import hash_keys, occurrence_numbers
from sst_toolkit.votes.ledger import Ledger

# Shares of the phrases in common on which two tables agree. Independent judges seldom reach the upper one.
SURELY_NEW_BELOW = 0.5
_SURELY_REVISED_FROM = 0.98
# Fewer equal votes than this are as likely to be agreement as a copy.
TELLING_VOTES = 5


class Unnamed(StrEnum):
    """What to make of votes that name no worker and resemble those of a table that was read before."""

    ASK = "ask"
    NEW = "new"
    REVISED = "revised"


def is_surely_revised(agreement: float, common: int) -> bool:
    """Whether two tables differ by no more than a correction or two. One difference among ten items or more passes."""
    return agreement >= _SURELY_REVISED_FROM or (common >= 10 and round((1 - agreement) * common) <= 1)


def identify_unnamed(
    phrases: Keys, values: Ints, ledger: Ledger, choice: Unnamed, path: StrPath
) -> tuple[Keys, np.uint64]:
    """Ids for votes that name no worker, and the id of their batch, which is stored as their assignment.

    A table is a later version of a stored batch if the two agree on nearly all phrases that they share. They agree
    on a phrase if one's votes are among the other's.
    """
    answers = hash_keys(phrases, values)
    batch = hash_keys(answers.sum(), len(answers))[0]
    stored = ledger.votes.filter(ledger.votes["worker"].is_null())
    stored = stored.filter(stored["assignment"].is_valid())
    batches = arrays.to_numpy(stored["assignment"])
    if choice != Unnamed.NEW:
        earlier = {other: stored.filter(arrays.to_arrow(batches == other)) for other in distinct(batches)}
        likeness = {other: (*_agreement(phrases, values, votes), other == batch) for other, votes in earlier.items()}
        best = max(likeness, key=likeness.__getitem__, default=None)
        agreement, common, _ = likeness[best] if best is not None else (0, 0, False)
        is_doubtful = agreement >= SURELY_NEW_BELOW and not is_surely_revised(agreement, common)
        if is_doubtful and choice == Unnamed.ASK and batch not in earlier:
            cause = f"these votes name no worker, and match stored ones on {agreement:.0%} of the phrases in common"
            hint = "Pass --unnamed new if they are further judgements, or --unnamed revised if they correct those."
            raise SstError(cause, path=path, hint=hint)
        if batch not in earlier and best is not None and agreement >= SURELY_NEW_BELOW:
            batch = best
        if batch in earlier:
            return _match_ids(phrases, values, earlier[batch], ledger.withdrawn, batch), batch
    while batch in batches:
        batch = hash_keys(batch)[0]
    return hash_keys(batch, phrases, occurrence_numbers(phrases)), batch


def numbered(phrases: Keys, values: Ints) -> Keys:
    """A key for each vote that is the same in any order of the rows."""
    answers = hash_keys(phrases, values)
    return hash_keys(answers, occurrence_numbers(answers))


def _agreement(phrases: Keys, values: Ints, stored: pa.Table) -> tuple[float, int]:
    """The share of common phrases on which new and stored votes agree, and the number of those phrases."""
    old_phrases = parse_ids(stored["phrase_id"])
    new, old = numbered(phrases, values), numbered(old_phrases, arrays.to_numpy(stored["value"]))
    common = np.count_nonzero(isin(distinct(phrases), old_phrases))
    gained, lost = phrases[~isin(new, old)], old_phrases[~isin(old, new)]
    contradicted = np.count_nonzero(isin(distinct(gained), lost))
    return (float(1 - contradicted / common), int(common)) if common else (0, 0)


def _match_ids(phrases: Keys, values: Ints, stored: pa.Table, withdrawn: pa.Table, batch: np.uint64) -> Keys:
    """Give each vote the id of an equal stored one, else of a stored one that it corrects, else a new id."""
    old_phrases, old_ids = parse_ids(stored["phrase_id"]), arrays.to_numpy(stored["vote_id"])
    old = numbered(old_phrases, arrays.to_numpy(stored["value"]))
    order = np.argsort(old)
    found = arrays.find(old[order], numbered(phrases, values))
    ids = old_ids[order[found]]
    unmatched = np.ones(len(old), bool)
    unmatched[order[found[found >= 0]]] = False
    spare = defaultdict(list)
    for phrase, vote_id in zip(old_phrases[unmatched].tolist(), old_ids[unmatched].tolist(), strict=True):
        spare[phrase].append(vote_id)
    taken = Counter(old_phrases.tolist()) if (found < 0).any() else Counter()
    former = set(zip(withdrawn["vote_id"].to_pylist(), withdrawn["value"].to_pylist(), strict=True))
    added, numbers = [], []
    for row, phrase in zip(np.flatnonzero(found < 0).tolist(), phrases[found < 0].tolist(), strict=True):
        if spare.get(phrase):
            # An old value must get its old id, or an earlier version of the table would undo a correction.
            spare[phrase].sort(key=lambda vote_id: (vote_id, values[row]) in former)
            ids[row] = spare[phrase].pop()
        else:
            added.append(row)
            numbers.append(taken[phrase])
            taken[phrase] += 1
    ids[added] = hash_keys(batch, phrases[added], numbers)
    return ids


def refuse_lost_pseudonyms(incoming: pa.Table, ledger: Ledger, unknown: set[str], register: StrPath) -> None:
    """Stop where a worker's votes look like those of a pseudonym that the register lacks, as they would be doubled."""
    if not unknown:
        return
    stored = defaultdict(list)
    for vote in ledger.votes.select(["phrase_id", "worker", "value"]).to_pylist():
        if vote["worker"] in unknown:
            stored[vote["phrase_id"]].append(vote)
    alike: dict[tuple[str, str], bool] = {}
    for vote in incoming.select(["phrase_id", "worker", "value"]).to_pylist():
        if vote["worker"] and vote["worker"] not in unknown:
            for old in stored.get(vote["phrase_id"], ()):
                pair = vote["worker"], old["worker"]
                alike[pair] = alike.get(pair, True) and vote["value"] == old["value"]
    if twins := [old for (_, old), same in alike.items() if same]:
        cause = f"the register lacks {twins[0]}, whose stored votes look like some of these, so they could be doubled"
        hint = (
            "If the treebank was moved, renamed or copied, do the same with its .private folder. "
            "Only if these are other people's votes, pass --unnamed new."
        )
        raise SstError(cause, path=register, hint=hint)


def find_renamed(incoming: pa.Table, ledger: Ledger) -> list[tuple[str, str]]:
    """Pairs of a new worker and a stored one who is absent from a table, where the first repeats all of the second."""
    old, new = (votes.filter(votes["worker"].is_valid()) for votes in (ledger.votes, incoming))
    old, new = _without_workers_of(old, new), _without_workers_of(new, old)
    if not len(old) or not len(new):
        return []
    old_answers, new_answers = (
        hash_keys(parse_ids(rows["phrase_id"]), arrays.to_numpy(rows["value"])) for rows in (old, new)
    )
    (old_names, old_worker), (new_names, new_worker) = _number_workers(old), _number_workers(new)
    signed = np.sort(hash_keys(new_answers, new_worker))
    repeated = np.bincount(old_worker, isin(old_answers, new_answers))
    pairs = []
    for worker in np.flatnonzero((repeated == np.bincount(old_worker)) & (repeated >= TELLING_VOTES)):
        answers = old_answers[old_worker == worker]
        for other in new_worker[new_answers == answers[0]]:
            if (arrays.find(signed, hash_keys(answers, other)) >= 0).all():
                pairs.append((new_names[other], old_names[worker]))
                break
    return pairs


def _without_workers_of(votes: pa.Table, others: pa.Table) -> pa.Table:
    return votes.filter(pc.invert(pc.is_in(votes["worker"], others["worker"].unique())))


def _number_workers(votes: pa.Table) -> tuple[list[str], Ints]:
    encoded = arrays.whole(votes["worker"]).dictionary_encode()
    return encoded.dictionary.to_pylist(), arrays.to_numpy(encoded.indices)
