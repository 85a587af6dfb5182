"""Which stored vote a row with a ticket is: a ticket holds one, and nobody's answer replaces another's in silence.

If the owner says that a second person answered the same rows, those answers form a further *copy* of the tickets.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from sst_toolkit.arrays import Ints, Keys, Mask, isin
from sst_toolkit.errors import SstError
from sst_toolkit.io.files import StrPath
from sst_toolkit.votes.hashing import groups, hash_keys, occurrence_numbers
from sst_toolkit.votes.sheets import SheetRows, StoredRows, Unnamed, doubt
from sst_toolkit.votes.tickets import ticket_keys


class _Match(Enum):
    FREE = auto()
    SAME = auto()
    CHANGED = auto()
    OTHER_NAME = auto()


@dataclass
class _Held:
    """A vote under a ticket, with every value that it has had."""

    worker: int
    values: set[int]


def identify_tickets(
    rows: SheetRows, stored: StoredRows, choice: Unnamed, paths: Sequence[StrPath], describe: Callable[[int], str]
) -> None:
    """Fill in the ids of rows that have tickets. `describe` names the worker of a key, for messages."""
    stored = stored[stored.has_ticket]
    tickets = ticket_keys(rows.assignments, rows.phrases)
    rows.ids[:] = tickets
    answers = hash_keys(tickets, rows.workers, rows.values)
    is_first = occurrence_numbers(answers) == 0
    stored_tickets = ticket_keys(stored.assignments, stored.phrases)
    is_fresh = ~isin(tickets, stored_tickets) & ~_is_shared(tickets, is_first)
    is_repeat = isin(answers, hash_keys(stored.ids, stored.workers, stored.values))
    # What one person sent is settled as a whole: a block of a file, under one name. Most hold no surprise.
    senders = hash_keys(rows.files, rows.assignments, rows.workers)
    unsettled = np.flatnonzero(isin(senders, senders[~is_fresh & ~is_repeat]))
    if not len(unsettled):
        return
    # Two files that name nobody may be two people's, and so may two rows of one file.
    author = hash_keys(tickets, rows.workers, np.where(rows.workers == 0, 0, rows.files))
    has_rival = _is_shared(author, occurrence_numbers(hash_keys(author, rows.values)) == 0)
    relevant = isin(stored_tickets, tickets[unsettled])
    rules = _Rules(rows, tickets, has_rival, _held(stored[relevant], stored_tickets[relevant]), choice, paths, describe)
    turns = occurrence_numbers(hash_keys(senders, tickets)[unsettled])
    for group in groups(hash_keys(senders[unsettled], turns)):
        rules.settle(unsettled[group])


def _is_shared(keys: Keys, counted: Mask) -> Mask:
    """Whether each key occurs more than once among the counted rows."""
    return isin(keys, keys[counted][occurrence_numbers(keys[counted]) > 0])


def _held(stored: StoredRows, tickets: Keys) -> dict[int, dict[int, _Held]]:
    held: dict[int, dict[int, _Held]] = defaultdict(dict)
    columns = (tickets, stored.ids - tickets, stored.workers, stored.values)
    for ticket, copy, worker, value in zip(*(column.tolist() for column in columns), strict=True):
        held[ticket].setdefault(copy, _Held(worker, set())).values.add(value)
    return held


@dataclass
class _Rules:
    """`held` has the copies of each ticket, and takes in each group of rows as it is settled."""

    rows: SheetRows
    tickets: Keys
    has_rival: Mask
    held: dict[int, dict[int, _Held]]
    choice: Unnamed
    paths: Sequence[StrPath]
    describe: Callable[[int], str]

    def settle(self, group: Ints) -> None:
        worker, values = int(self.rows.workers[group[0]]), self.rows.values[group].tolist()
        held = [self.held[ticket] for ticket in self.tickets[group].tolist()]
        own = [_own_copy(copies, worker, value) for copies, value in zip(held, values, strict=True)]
        likeliest = _likeliest_copy(held, worker, values)
        copies = [likeliest if copy is None else copy for copy in own]
        votes = [ticket.get(copy) for ticket, copy in zip(held, copies, strict=True)]
        matches = [_match(vote, worker, value) for vote, value in zip(votes, values, strict=True)]

        question = self._question(group, held, votes, matches)
        if question and self.choice == Unnamed.ASK:
            raise question
        is_contradicted = not worker and _Match.CHANGED in matches
        if self.choice == Unnamed.NEW and (question or is_contradicted):
            further = 1 + max(max(ticket, default=0) for ticket in held)
            is_kept = [copy is not None and match is _Match.SAME for copy, match in zip(own, matches, strict=True)]
            copies = [copy if kept else further for copy, kept in zip(copies, is_kept, strict=True)]

        for ticket, copy, value in zip(held, copies, values, strict=True):
            vote = ticket.setdefault(copy, _Held(worker, set()))
            vote.worker = worker or vote.worker
            vote.values.add(value)
        self.rows.ids[group] += np.array(copies, np.uint64)

    def _question(
        self, group: Ints, held: list[dict[int, _Held]], votes: list[_Held | None], matches: list[_Match]
    ) -> SstError | None:
        """Why these rows may be another person's work, if they may."""
        counts, worker = Counter(matches), int(self.rows.workers[group[0]])
        changed, answered = counts[_Match.CHANGED], len(matches) - counts[_Match.FREE]
        is_mostly_changed = changed > 1 and 2 * changed > answered
        for row, ticket, vote, match in zip(group.tolist(), held, votes, matches, strict=True):
            if vote is None or match is _Match.SAME:
                continue
            if match is _Match.OTHER_NAME:
                cause = f"{counts[match]:,} of these rows were answered before, by {self.describe(vote.worker)}"
            elif vote.worker != worker:
                cause = f"{changed:,} answers differ from those given before by {self.describe(vote.worker)}"
            elif self.has_rival[row] or (not worker and len(ticket) > 1):
                cause = "this row's ticket has several answers, and nothing says whose they are or which is the latest"
            elif is_mostly_changed:
                cause = f"{changed:,} of the {answered:,} rows that were answered before have other answers now"
            else:
                continue
            path, line = self.paths[self.rows.files[row]], int(self.rows.lines[row])
            return doubt(f"{cause}, so this may be another person's work", path, line)
        return None


def _own_copy(copies: dict[int, _Held], worker: int, value: int) -> int | None:
    own = [copy for copy, vote in copies.items() if worker and vote.worker == worker]
    return max(own, key=lambda copy: value in copies[copy].values, default=None)


def _likeliest_copy(held: list[dict[int, _Held]], worker: int, values: list[int]) -> int:
    """The copy that these answers repeat most and contradict least."""
    support = Counter({0: 0})
    for copies, value in zip(held, values, strict=True):
        for copy, vote in copies.items():
            support[copy] += 1 if _match(vote, worker, value) is _Match.SAME else -1
    # A further copy needs support of its own, or its unanswered tickets would take in anyone's rows.
    return max(support, key=lambda copy: (copy == 0 or support[copy] > 0, support[copy]))


def _match(vote: _Held | None, worker: int, value: int) -> _Match:
    if vote is None:
        return _Match.FREE
    if worker and vote.worker and worker != vote.worker:
        return _Match.OTHER_NAME
    return _Match.SAME if value in vote.values else _Match.CHANGED
