"""Which stored vote a row with a name and no ticket is: the one that its worker gave on its phrase."""

from collections import defaultdict

import numpy as np

from sst_toolkit import arrays
from sst_toolkit.arrays import isin
from sst_toolkit.votes.hashing import first_rows, groups, hash_keys, occurrence_numbers
from sst_toolkit.votes.identity.batches import TELLING_VOTES
from sst_toolkit.votes.sheets import SheetRows, StoredRows


def identify_named(rows: SheetRows, stored: StoredRows) -> None:
    """Fill in the rows' ids and assignments.

    A value that the worker has given the phrase before is that vote. Another value corrects a vote of theirs which
    the file does not repeat, or else is a further one.
    """
    slots, stored_slots = hash_keys(rows.workers, rows.phrases), hash_keys(stored.workers, stored.phrases)
    values = hash_keys(rows.values, rows.repeats)
    stored_values = hash_keys(stored.values, occurrence_numbers(hash_keys(stored_slots, stored.values)))
    answers = hash_keys(slots, values)
    known = first_rows(hash_keys(stored_slots, stored_values), answers)
    rows.assignments[:], rows.ids[:] = rows.workers, hash_keys(slots, 0)
    rows.ids[known >= 0] = stored.ids[known[known >= 0]]

    unknown_slots = slots[(known < 0) & (occurrence_numbers(answers) == 0)]
    contested = unknown_slots[(occurrence_numbers(unknown_slots) > 0) | isin(unknown_slots, stored_slots)]
    held: dict[int, dict[int, int]] = defaultdict(dict)
    for row in np.flatnonzero(isin(stored_slots, contested)).tolist():
        held[int(stored_slots[row])].setdefault(int(stored_values[row]), int(stored.ids[row]))
    unsettled = np.flatnonzero(isin(slots, contested))
    for group in groups(hash_keys(rows.files, slots)[unsettled]):
        chosen, slot = unsettled[group], slots[unsettled[group[0]]]
        rows.ids[chosen] = np.array(_ids_in_slot(slot, values[chosen].tolist(), held[int(slot)]), np.uint64)


def _ids_in_slot(slot: np.uint64, values: list[int], id_of_value: dict[int, int]) -> list[int]:
    """The ids for one file's votes by one worker on one phrase. `id_of_value` takes them in."""
    repeated = {id_of_value[value] for value in values if value in id_of_value}
    spare = [vote for vote in dict.fromkeys(id_of_value.values()) if vote not in repeated]
    for value in values:
        if value not in id_of_value:
            count = len(set(id_of_value.values()))
            id_of_value[value] = spare.pop(0) if spare else int(hash_keys(slot, count)[0])
    return [id_of_value[value] for value in values]


def find_renamed(rows: SheetRows, stored: StoredRows) -> list[tuple[int, int]]:
    """Pairs of a new worker and a stored one who is absent from the rows, where the first repeats all of the second."""
    old = stored[stored.is_latest & (stored.workers != 0) & ~isin(stored.workers, rows.workers)]
    new = rows[~isin(rows.workers, stored.workers)]
    if not len(old) or not len(new):
        return []
    old_answers, new_answers = hash_keys(old.phrases, old.values), hash_keys(new.phrases, new.values)
    old_workers, old_worker = np.unique(old.workers, return_inverse=True)
    signed = np.sort(hash_keys(new_answers, new.workers))
    repeated = np.bincount(old_worker, isin(old_answers, new_answers))
    pairs = []
    for worker in np.flatnonzero((repeated == np.bincount(old_worker)) & (repeated >= TELLING_VOTES)):
        answers = old_answers[old_worker == worker]
        for other in new.workers[new_answers == answers[0]]:
            if (arrays.find(signed, hash_keys(answers, other)) >= 0).all():
                pairs.append((int(other), int(old_workers[worker])))
                break
    return pairs
