"""Joining another treebank's votes to ours, for a merge or the import of its export."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from sst_toolkit import arrays
from sst_toolkit.arrays import Keys, is_in_texts, isin, to_numpy
from sst_toolkit.progress import Notes
from sst_toolkit.trees.phrases import distinct, parse_ids, text_keys
from sst_toolkit.votes.hashing import first_rows, groups, hash_keys, occurrence_numbers
from sst_toolkit.votes.identity.by_content import NEARLY_ALL
from sst_toolkit.votes.ledger import ERASED, REPLACED, WORKER_ERASED, WORKER_WITHDRAWN, Ledger
from sst_toolkit.votes.pseudonyms import Workers
from sst_toolkit.votes.rows import (
    answer_keys,
    assignment_keys,
    by_workers,
    has_reason,
    pseudonym_keys,
    vote_ids,
    where,
    with_column,
    with_ids,
    with_workers,
    worker_keys,
)
from sst_toolkit.votes.sheets import SOURCE

_STANDING = ""


def join_ledger(
    ledger: Ledger,
    other: Ledger,
    workers: Workers,
    renames: Mapping[str, str],
    registers: tuple[str, str],
    notes: Notes,
    place: str,
) -> None:
    """Add the other's votes to the ledger. One that both hold counts once, and one that either took out stays out.

    Args:
        renames: Our pseudonym for each of the other's.
        registers: The ids of our register and of the other's.
    """
    ours, theirs = ledger.history(), other.history()
    # The id of a named vote without a ticket is made from its pseudonym, which means someone else here.
    by_pseudonym = (worker_keys(theirs) != 0) & (assignment_keys(theirs) == worker_keys(theirs))
    our_salt, their_salt = text_keys(registers)
    theirs = _renamed(_salted(theirs, by_pseudonym, their_salt), renames)
    theirs = _with_our_ids(theirs, ours, by_pseudonym, our_salt)
    theirs = _salted(theirs, _is_someone_elses(theirs, ours, workers), their_salt)
    theirs = _with_our_workers(theirs, ours)

    is_new = ~isin(answer_keys(theirs), answer_keys(ours))
    notes.add("votes that were already stored", np.sum(~is_new & has_reason(theirs, _STANDING)), where=place)
    is_erased = isin(vote_ids(theirs), vote_ids(theirs)[has_reason(theirs, ERASED, WORKER_ERASED)])
    erased_ids = np.concatenate([vote_ids(ledger.erased), vote_ids(theirs)[is_erased]])
    history = _settled(ours, theirs, is_new, notes, place)
    is_erased = isin(vote_ids(history), erased_ids)
    erased = where(history, is_erased)
    ledger.votes = where(history, ~is_erased & has_reason(history, _STANDING)).drop_columns("reason")
    ledger.withdrawn = where(history, ~is_erased & ~has_reason(history, _STANDING))
    ledger.erased = erased

    gone = ledger.erased_workers()
    for table in (ledger.votes, ledger.withdrawn):
        ledger.erase(vote_ids(table)[by_workers(table, gone)], WORKER_ERASED)
    # Each side's withdrawn workers lose the votes that only the other side had.
    for side, opposite in ((ours, theirs), (theirs, ours)):
        stopped = set(where(side, has_reason(side, WORKER_WITHDRAWN))["worker"].to_pylist())
        unseen = vote_ids(opposite)[by_workers(opposite, stopped) & ~isin(vote_ids(opposite), vote_ids(side))]
        ledger.move_aside(isin(vote_ids(ledger.votes), unseen), WORKER_WITHDRAWN)
    ledger.removed_phrases = distinct(np.concatenate([ledger.removed_phrases, other.removed_phrases]))


def _settled(ours: pa.Table, theirs: pa.Table, is_new: arrays.Mask, notes: Notes, place: str) -> pa.Table:
    """Both histories as one, in which each id has one latest answer."""
    ours_answers, their_answers = answer_keys(ours), answer_keys(theirs)
    our_latest, their_latest = ~has_reason(ours, REPLACED), ~has_reason(theirs, REPLACED)
    # Their answer follows ours if they know ours as a former one, and we do not know theirs.
    follows = their_latest & is_new
    is_outdated = (
        our_latest & isin(ours_answers, their_answers[~their_latest]) & isin(vote_ids(ours), vote_ids(theirs)[follows])
    )
    conflicts = follows & isin(vote_ids(theirs), vote_ids(ours)[our_latest & ~is_outdated])
    notes.add("votes that both hold with different values; the first counts", conflicts.sum(), where=place)
    history = pa.concat_tables([ours, where(theirs, is_new)])
    reasons = np.array(history["reason"].to_pylist(), object)
    is_replaced = np.concatenate([is_outdated, conflicts[is_new]])

    # Whichever side withdrew, rejected or erased a vote, that holds for its latest answer. An erasure comes first.
    both = pa.concat_tables([ours, theirs])
    barred = pa.concat_tables(
        [where(both, has_reason(both, WORKER_ERASED, ERASED)), where(both, ~has_reason(both, _STANDING, REPLACED))]
    )
    found = first_rows(vote_ids(barred), vote_ids(history))
    is_barred = (found >= 0) & ~has_reason(history, REPLACED)
    reasons[is_barred] = np.array(barred["reason"].to_pylist(), object)[found[is_barred]]
    reasons[is_replaced] = REPLACED
    return with_column(history, "reason", arrays.strings(reasons))


def _salted(votes: pa.Table, chosen: arrays.Mask, salt: np.uint64) -> pa.Table:
    ids, assignments = (
        np.where(chosen, hash_keys(keys, salt), keys) for keys in (vote_ids(votes), assignment_keys(votes))
    )
    return with_ids(votes, ids, assignments)


def _renamed(votes: pa.Table, renames: Mapping[str, str]) -> pa.Table:
    encoded = arrays.whole(votes["worker"]).dictionary_encode()
    names = arrays.strings(renames[name] for name in encoded.dictionary.to_pylist())
    return with_column(votes, "worker", names.take(encoded.indices))


def _with_our_ids(theirs: pa.Table, ours: pa.Table, by_pseudonym: arrays.Mask, our_salt: np.uint64) -> pa.Table:
    """Recognise our own votes that come back from the other treebank, and one person's sheet that both imported."""
    found = first_rows(hash_keys(vote_ids(ours), our_salt), vote_ids(theirs))
    if by_pseudonym.any():
        our_slots, their_slots = _slots(ours), _slots(theirs)
        tables = np.flatnonzero(is_in_texts(ours["source"], [SOURCE]))
        same_answer = first_rows(our_slots[tables], their_slots)
        matched = np.flatnonzero(by_pseudonym & (same_answer >= 0) & ~isin(vote_ids(theirs), vote_ids(ours)))
        # The vote's other answers, former or later, go with the one that matched.
        through = first_rows(vote_ids(theirs)[matched], vote_ids(theirs))
        found[through >= 0] = tables[same_answer[matched]][through[through >= 0]]
    ids, assignments = vote_ids(theirs).copy(), assignment_keys(theirs)
    ids[found >= 0], assignments[found >= 0] = (
        vote_ids(ours)[found[found >= 0]],
        assignment_keys(ours)[found[found >= 0]],
    )
    return with_ids(theirs, ids, assignments)


def _slots(votes: pa.Table) -> Keys:
    answers = hash_keys(worker_keys(votes), parse_ids(votes["phrase_id"]), to_numpy(votes["value"]))
    return hash_keys(answers, occurrence_numbers(answers))


def _is_someone_elses(theirs: pa.Table, ours: pa.Table, workers: Workers) -> arrays.Mask:
    """Votes under one of our ids by another person, as when two servers number their assignments alike.

    Where one of the two workers is known by a pseudonym alone, they are one person if nearly all those votes are equal.
    """
    found, their_workers = first_rows(vote_ids(ours), vote_ids(theirs)), worker_keys(theirs)
    our_workers = np.append(worker_keys(ours), np.uint64(0))[found]
    rows = np.flatnonzero((our_workers != 0) & (their_workers != 0) & (our_workers != their_workers))
    is_equal = isin(answer_keys(theirs), answer_keys(ours))
    named = set(pseudonym_keys([name for name in workers.names if workers.has_real_name(name)]).tolist())
    is_other = np.zeros(len(theirs), bool)
    for group in groups(hash_keys(our_workers, their_workers)[rows]):
        pair = rows[group]
        both_are_named = {int(our_workers[pair[0]]), int(their_workers[pair[0]])} <= named
        is_other[pair] = both_are_named or is_equal[pair].mean() < NEARLY_ALL
    return is_other


def _with_our_workers(theirs: pa.Table, ours: pa.Table) -> pa.Table:
    """A vote that both hold keeps the worker that it has here."""
    named = where(ours, worker_keys(ours) != 0)
    return with_workers(theirs, named, first_rows(vote_ids(named), vote_ids(theirs)))
