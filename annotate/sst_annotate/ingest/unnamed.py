"""Telling whether a sheet's unnamed votes are new, from the exported job that the sheet answers.

Two judges who both say 13 leave the same row. So votes can only be compared with those stored for the same job: a
top-up sheet's votes are new however much they look like the first sheet's. While a sheet has all its rows in
their order, a vote is known by its row too, so judges can send their blocks back one by one.
"""

import numpy as np
import pyarrow as pa

from sst_annotate.jobs.records import JobRecords
from sst_annotate.platforms.sheet import Sheet
from sst_toolkit import arrays
from sst_toolkit.arrays import Ints, Keys, Mask, isin, to_arrow, to_numpy
from sst_toolkit.errors import SstError
from sst_toolkit.io.files import StrPath
from sst_toolkit.trees.phrases import distinct, parse_ids
from sst_toolkit.votes.hashing import hash_keys, occurrence_numbers
from sst_toolkit.votes.identity import (
    SURELY_NEW_BELOW,
    TELLING_VOTES,
    Unnamed,
    identify_unnamed,
    is_surely_revised,
    numbered,
)
from sst_toolkit.votes.ledger import REPLACED, Ledger, make_votes

SOURCE = "table"
_NEARLY_ALL = 0.9
_CHOICE_HINT = "Pass --unnamed new if they are further judgements, or --unnamed revised if they correct those."


def table_batches(votes: pa.Table) -> Keys:
    """The assignments under which votes of plain tables were stored: one for each worker or unnamed sheet."""
    return distinct(to_numpy(votes["assignment"])[_is_from_table(votes)])


def unnamed_votes(
    sheet: Sheet, chosen: Mask, ledger: Ledger, records: JobRecords, choice: Unnamed, path: StrPath
) -> pa.Table:
    """Rows for the chosen votes of a sheet, with the ids of stored votes where they repeat or correct those."""
    phrases, values = sheet.phrases[chosen], sheet.values[chosen]
    jobs, is_intact = ([], False) if choice == Unnamed.NEW else _jobs_answered(sheet, records)
    candidates = ledger.votes.filter(to_arrow(_may_repeat(ledger.votes, jobs, records)))
    earlier = {
        batch: candidates.filter(to_arrow(to_numpy(candidates["assignment"]) == batch))
        for batch in table_batches(candidates)
    }
    # A place is a phrase's first, second or third row.
    places = hash_keys(sheet.asked, occurrence_numbers(sheet.asked))
    by_place = is_intact and all(
        isin(to_numpy(votes["vote_id"]), hash_keys(batch, places)).all() for batch, votes in earlier.items()
    )
    if by_place and sheet.answered is not None:
        places = places[sheet.answered[chosen]]
        batch = _batch_by_place(places, values, earlier, choice, path)
        if batch is None:
            _, batch = identify_unnamed(phrases, values, ledger, Unnamed.NEW, path)
        ids = hash_keys(batch, places)
    else:
        ids, batch = identify_unnamed(phrases, values, Ledger(candidates, ledger.withdrawn), choice, path)
        if batch not in earlier:
            ids, batch = identify_unnamed(phrases, values, ledger, Unnamed.NEW, path)
        elif choice == Unnamed.ASK and any(int(batch) in records.sheets[job] for job in jobs):
            if not isin(numbered(phrases, values), _stored_numbered(earlier[batch])).all():
                cause = "these votes name no worker, resemble stored ones, and could answer either of two jobs"
                raise SstError(cause, path=path, hint=_CHOICE_HINT)
            jobs = []
    if jobs and chosen.all() and batch not in earlier:
        _refuse_nameless_copy(sheet, ledger.votes, jobs, records, path)
    for other in records.sheets.keys() - jobs if jobs else ():
        records.sheets[other].add(int(batch))
    return make_votes(phrases, values, vote_ids=ids, source=SOURCE, assignments=np.full(len(ids), batch))


def _batch_by_place(
    places: Keys, values: Ints, earlier: dict[np.uint64, pa.Table], choice: Unnamed, path: StrPath
) -> np.uint64 | None:
    """The stored copy of the sheet that this one continues: the one that it contradicts least."""
    likeness = {}
    for batch, votes in earlier.items():
        ids, old_ids = hash_keys(batch, places), to_numpy(votes["vote_id"])
        common = int(np.count_nonzero(isin(ids, old_ids)))
        equal = np.count_nonzero(isin(hash_keys(ids, values), hash_keys(old_ids, to_numpy(votes["value"]))))
        likeness[batch] = (float(equal / common) if common else _NEARLY_ALL, common)
    if not likeness:
        return None
    best = max(likeness, key=likeness.__getitem__)
    share, common = likeness[best]
    if not common or is_surely_revised(share, common) or choice == Unnamed.REVISED:
        return best
    if share >= SURELY_NEW_BELOW:
        cause = f"these votes name no worker, and match stored ones in {share:.0%} of the rows that both fill"
        raise SstError(cause, path=path, hint=_CHOICE_HINT)
    return None


def withdraw_renamed(
    sheet: Sheet, fresh: Mask, ledger: Ledger, records: JobRecords, choice: Unnamed, path: StrPath
) -> int:
    """Deal with a sheet that was imported without names and comes back with them. `fresh` marks its new named votes.

    Returns:
        The number of unnamed votes that made way for named ones.
    """
    if choice == Unnamed.NEW or not fresh.any() or not _is_unnamed(ledger.votes).any():
        return 0
    candidates = _may_repeat(ledger.votes, _jobs_answered(sheet, records)[0], records)
    batches = to_numpy(ledger.votes["assignment"])
    nameless = np.array([not name for name in sheet.workers])
    for batch in distinct(batches[candidates]):
        rows = np.flatnonzero(candidates & (batches == batch))
        old = _stored_numbered(ledger.votes.take(to_arrow(rows)))
        still_unnamed = isin(old, numbered(sheet.phrases[nameless], sheet.values[nameless]))
        either = fresh | nameless
        present = isin(old, numbered(sheet.phrases[either], sheet.values[either]))
        renamed = present & ~still_unnamed
        if not renamed.any() or max(present.mean(), present.sum() / either.sum()) < _NEARLY_ALL:
            continue
        if choice == Unnamed.REVISED:
            ledger.move_aside(np.isin(np.arange(len(batches)), rows[renamed]), REPLACED)
            return int(renamed.sum())
        if present.mean() >= _NEARLY_ALL and renamed.sum() >= TELLING_VOTES:
            cause = f"{renamed.sum():,} of these votes equal stored ones that named no worker, so they could be doubled"
            hint = "Pass --unnamed revised if this is that sheet with names added, or else --unnamed new."
            raise SstError(cause, path=path, hint=hint)
    return 0


def _refuse_nameless_copy(sheet: Sheet, votes: pa.Table, jobs: list[str], records: JobRecords, path: StrPath) -> None:
    """Stop at a sheet that was imported with `--worker` and comes back without."""
    named = votes.filter(to_arrow(_is_from_table(votes) & ~_is_unnamed(votes) & ~_is_foreign(votes, jobs, records)))
    _, worker = np.unique(to_numpy(named["assignment"]), return_inverse=True)
    answers = hash_keys(parse_ids(named["phrase_id"]), to_numpy(named["value"]))
    equal = np.bincount(worker, isin(answers, hash_keys(sheet.phrases, sheet.values)))
    if len(twins := np.flatnonzero(equal >= np.maximum(_NEARLY_ALL * np.bincount(worker), TELLING_VOTES))):
        name = named["worker"][int(np.argmax(worker == twins[0]))]
        cause = f"these votes name no worker and include those stored for {name}, so they could be doubled"
        hint = f"Put the names back, or pass --worker {name}. If these are other people's votes, pass --unnamed new."
        raise SstError(cause, path=path, hint=hint)


def _is_from_table(votes: pa.Table) -> Mask:
    sources = arrays.whole(votes["source"]).dictionary_encode()
    from_table = np.array([name == SOURCE for name in sources.dictionary.to_pylist()], bool)[to_numpy(sources.indices)]
    return from_table & to_numpy(votes["assignment"].is_valid())


def _is_unnamed(votes: pa.Table) -> Mask:
    return _is_from_table(votes) & to_numpy(votes["worker"].is_null())


def _may_repeat(votes: pa.Table, jobs: list[str], records: JobRecords) -> Mask:
    """The stored unnamed votes that could be earlier answers to one of these jobs."""
    return _is_unnamed(votes) & ~_is_foreign(votes, jobs, records)


def _is_foreign(votes: pa.Table, jobs: list[str], records: JobRecords) -> Mask:
    foreign = set.intersection(*(records.sheets[job] for job in jobs)) if jobs else set()
    return np.isin(to_numpy(votes["assignment"]), np.array(sorted(foreign), np.uint64))


def _jobs_answered(sheet: Sheet, records: JobRecords) -> tuple[list[str], bool]:
    """The jobs that fit a sheet best: it has no rows but theirs, then keeps their order, then has all their rows.

    The second result says whether it is one job's sheet with no row moved or deleted.
    """
    asked = sheet.asked[~isin(sheet.asked, records.check_keys())]
    fits = {}
    for job in records.sheets if len(asked) else ():
        keys, rows = records.sheet(job)
        order = np.argsort(keys)
        found = arrays.find(keys[order], asked)
        places = order[found]
        if (found >= 0).all() and (np.bincount(places, minlength=len(keys)) <= rows).all():
            # The order starts again with each judge's block of rows.
            moved = np.count_nonzero(np.diff(places) <= 0) - (int(rows.max()) - 1)
            fits[job] = (bool(moved <= len(places) // 10), len(asked) == int(rows.sum()), bool(moved <= 0))
    best = max(fits.values(), default=())
    jobs = [job for job, fit in fits.items() if fit == best]
    return jobs, len(jobs) == 1 and all(best)


def _stored_numbered(votes: pa.Table) -> Keys:
    return numbered(parse_ids(votes["phrase_id"]), to_numpy(votes["value"]))
