"""What a judge can do. Each action is one transaction, is on disk before it returns, and is safe to repeat."""

import secrets
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from sst_annotate.page.judges import Judge, Refusal
from sst_annotate.page.queue import Backlog, Question

MAX_UNDO = 20
_TICKET_BITS = 63  # SQLite's integers are signed.

State = dict[str, Any]


class Desk:
    """Use it from one thread. Each action returns the judge's new state, as docs/labelling-page.md describes it."""

    def __init__(self, store: sqlite3.Connection, backlog: Backlog, hold_seconds: float) -> None:
        self.store, self.backlog = store, backlog
        self.clock: Callable[[], float] = time.time
        self._hold_seconds = hold_seconds
        self._touched: list[tuple[str, int]] = []

    def next(self, judge: Judge) -> State:
        with self._transaction():
            return self._state(judge)

    def vote(self, judge: Judge, ticket_id: str, value: int, seconds: float | None = None) -> State:
        """Store an answer, even one that comes so late that its phrase has gone to someone else."""
        scheme = self.backlog.scheme
        allowed = range(1, scheme.ticks + 1) if scheme.is_slider else range(len(scheme.classes))
        if value not in allowed:
            raise Refusal(422, f"A vote must be a whole number from {allowed[0]} to {allowed[-1]}.")
        ticket = self._ticket(judge, ticket_id)
        if ticket["value"] not in (None, value):
            raise Refusal(409, "That phrase was already answered in another window. The first answer was kept.")
        with self._transaction():
            if ticket["value"] is None:
                self.store.execute(
                    "UPDATE tickets SET state = 'voted', changed_at = ?, value = ?, seconds = ? WHERE id = ?",
                    [self.clock(), value, seconds, ticket["id"]],
                )
                self._touch(ticket["phrase_id"], judge.id)
                if ticket["state"] == "lapsed":
                    self.backlog.forget([judge.id])
            return self._state(judge)

    def undo(self, judge: Judge, ticket_id: str) -> State:
        """Take an answer back, and ask its question again."""
        ticket = self._ticket(judge, ticket_id)
        if ticket["value"] is None:
            raise Refusal(409, "That phrase has no answer to take back.")
        if ticket["state"] == "voted" and (judge.finished or len(self._open_tickets(judge)) > MAX_UNDO):
            raise Refusal(409, "That answer can no longer be taken back.")
        with self._transaction():
            if ticket["state"] == "voted":
                self.store.execute("UPDATE tickets SET state = 'undone' WHERE id = ?", [ticket["id"]])
                self._ask(judge, Question(ticket["phrase_id"], ticket["text"], ticket["gold"]))
            return self._state(judge)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self._touched = []
        try:
            with self.store:
                yield
        except BaseException:
            self.backlog.update([phrase_id for phrase_id, _ in self._touched])
            self.backlog.forget(judge_id for _, judge_id in self._touched)
            raise

    def _touch(self, phrase_id: str, judge_id: int) -> None:
        self._touched.append((phrase_id, judge_id))
        self.backlog.update([phrase_id])

    def _ticket(self, judge: Judge, ticket_id: str) -> sqlite3.Row:
        query = "SELECT * FROM tickets WHERE id = ? AND judge = ?"
        if not (ticket := self.store.execute(query, [int(ticket_id, 16), judge.id]).fetchone()):
            raise Refusal(404, "That phrase was not given to you.")
        return ticket

    def _open_tickets(self, judge: Judge) -> list[sqlite3.Row]:
        """The newest first, so that after several undos the phrases come again in their old order."""
        query = "SELECT * FROM tickets WHERE judge = ? AND state = 'open' ORDER BY serial DESC"
        return self.store.execute(query, [judge.id]).fetchall()

    def _ask(self, judge: Judge, question: Question) -> None:
        # Noted first, so that the backlog is mended if the insert fails.
        self._touched.append((question.phrase_id, judge.id))
        self.store.execute(
            "INSERT INTO tickets (id, judge, phrase_id, text, gold, state, changed_at) "
            "VALUES (?, ?, ?, ?, ?, 'open', ?) ON CONFLICT (phrase_id, judge) WHERE state != 'undone' "
            "DO UPDATE SET state = 'open', gold = excluded.gold, changed_at = excluded.changed_at "
            "WHERE state = 'lapsed'",
            [secrets.randbits(_TICKET_BITS), judge.id, *question, self.clock()],
        )
        self.backlog.update([question.phrase_id])

    def _release_abandoned(self) -> None:
        overdue = "state = 'open' AND changed_at < ?", [self.clock() - self._hold_seconds]
        if lapsed := self.store.execute(f"SELECT * FROM tickets WHERE {overdue[0]}", overdue[1]).fetchall():
            self.store.execute(f"UPDATE tickets SET state = 'lapsed' WHERE {overdue[0]}", overdue[1])
            for ticket in lapsed:
                self._touch(ticket["phrase_id"], ticket["judge"])
            self.backlog.forget(ticket["judge"] for ticket in lapsed)

    def _state(self, judge: Judge) -> State:
        self._release_abandoned()
        answers = "FROM tickets WHERE judge = ? AND state = 'voted'"
        [done] = self.store.execute(f"SELECT count(*) {answers}", [judge.id]).fetchone()
        finished = judge.finished or (judge.quota is not None and done >= judge.quota)
        held = [] if finished else self._open_tickets(judge)
        if not finished and not held and (question := self.backlog.pick(judge, done)):
            self._ask(judge, question)
            held = self._open_tickets(judge)
        # A participant who runs out of phrases has done all that could be asked, and must be paid.
        if judge.quota is not None and done and not held:
            self.store.execute("UPDATE judges SET finished = 1 WHERE id = ? AND NOT finished", [judge.id])
            return {"item": None, "last": None, "done": done, "total": done, "code": judge.code}
        newest = f"SELECT * {answers} ORDER BY changed_at DESC, serial DESC LIMIT 1"
        last = self.store.execute(newest, [judge.id]).fetchone() if len(held) <= MAX_UNDO else None
        return {
            "item": _shown(held[0]) if held else None,
            "last": last and {**_shown(last), "value": last["value"]},
            "done": done,
            "total": judge.quota or done + len(held) + self.backlog.left_for(judge),
            "code": None,
        }


def _shown(ticket: sqlite3.Row) -> dict[str, str]:
    return {"ticket": f"{ticket['id']:016x}", "text": ticket["text"]}
