"""Getting a treebank ready to be labelled on the page, and keeping up with changes to it."""

import asyncio
import logging
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from sst_annotate.jobs.cost import affordable
from sst_annotate.jobs.page_store import adopt_treebank, open_store, setting
from sst_annotate.jobs.selection import Selection
from sst_annotate.page.actions import Desk
from sst_annotate.page.external_votes import Elsewhere
from sst_annotate.page.judges import all_judges, invite, new_token
from sst_annotate.page.queue import Backlog
from sst_annotate.page.settings import PageSettings
from sst_annotate.page.studies import Study, all_studies, open_study, set_open
from sst_annotate.page.task import Task
from sst_annotate.page.work import Work
from sst_toolkit.errors import SstError
from sst_toolkit.io.files import StrPath
from sst_toolkit.progress import Progress, silent
from sst_toolkit.treebank.reader import Treebank
from sst_toolkit.treebank.schema import CARD_NAME
from sst_toolkit.votes.pseudonyms import private_folder

_log = logging.getLogger(__name__)


@dataclass
class Site:
    """What the routes serve. Whatever is slow runs in a thread, and its result is put in place between two actions.

    Attributes:
        study: The one that this run was started with.
    """

    desk: Desk
    settings: PageSettings
    owner_token: str
    study: Study | None
    public_url: str | None = None
    _refreshing: asyncio.Lock = field(default_factory=asyncio.Lock)
    _card_time: int | None = None
    _is_outdated: bool = False

    def __post_init__(self) -> None:
        self._planned_on = self.desk.backlog.elsewhere

    @property
    def bank(self) -> Treebank:
        return self.desk.backlog.elsewhere.bank

    def links(self, url: str) -> dict[str, Any]:
        """The ways in, below `url`, and the work that waits."""
        judges = [judge for judge in all_judges(self.desk.store) if judge.study is None]
        work = self.desk.backlog.work
        return {
            "url": url,
            "owner": f"{url}/owner/{self.owner_token}",
            "judges": {judge.name: url + judge.path for judge in judges},
            "study": self.study and url + self.study.path,
            "quota": self.study and self.study.quota,
            "completion_code": self.study and self.study.code,
            **self.desk.backlog.lacking(),
            "postponed_phrases": work.postponed,
            "practice": min(self.settings.practice, len(work.practice)),
        }

    async def follow_scheme(self) -> None:
        """Call it before a judge's action, so that no vote is taken on a scale that the treebank has just left."""
        with _going_on():
            card_time = (self.bank.path / CARD_NAME).stat().st_mtime_ns
            if card_time != self._card_time:
                self._is_outdated = True
                if Treebank.open(self.bank).scheme != self.bank.scheme:
                    await self.refresh()
                self._card_time = card_time

    async def follow_treebank(self) -> None:
        """Take in whatever has changed. Judges go on meanwhile."""
        await self.follow_scheme()
        if self._is_outdated:
            self._is_outdated = False
            await self.refresh()
        with _going_on():
            await self._revise_work()

    async def refresh(self) -> None:
        """Take in the treebank's votes, exclusions, corrections and scheme."""
        async with self._refreshing:
            with _going_on():
                bank, backlog = await asyncio.to_thread(Treebank.open, self.bank), self.desk.backlog
                if bank.card == self.bank.card:
                    return
                elsewhere = await asyncio.to_thread(Elsewhere, bank, backlog.work.selection.unit_in(bank))
                if bank.scheme == self.bank.scheme:
                    backlog.follow(elsewhere)
                else:
                    await self._change_scheme(elsewhere)
                self.desk.release_removed()

    async def prepare_practice(self) -> None:
        async with self._refreshing:
            backlog = self.desk.backlog
            backlog.work = await asyncio.to_thread(backlog.work.with_practice, self.bank, self.settings.gold)

    async def _change_scheme(self, elsewhere: Elsewhere) -> None:
        bank, backlog = elsewhere.bank, self.desk.backlog
        work = await asyncio.to_thread(Work.of, bank, backlog.work.selection, self.settings)
        if backlog.work.practice:
            work = await asyncio.to_thread(work.with_practice, bank, self.settings.gold)
        task = Task.of(bank.scheme, work.selection.unit_in(bank), self.settings)
        adopt_treebank(self.desk.store, bank)
        self.desk.task, backlog.elsewhere, self._planned_on = task, elsewhere, elsewhere
        backlog.take_on(work)

    async def _revise_work(self) -> None:
        backlog = self.desk.backlog
        before, now, work = self._planned_on, backlog.elsewhere, backlog.work
        if now is before:
            return
        self._planned_on = now
        new_phrases = np.setdiff1d(now.asked, before.asked, assume_unique=True)
        has_learnt = any(now.bank.card.paths(name) != before.bank.card.paths(name) for name in ("votes", "predictions"))
        if len(new_phrases) or (work.is_guided and has_learnt):
            revised = await asyncio.to_thread(work.revised, now.bank, new_phrases)
            if revised.scheme == backlog.work.scheme:
                backlog.take_on(replace(revised, practice=backlog.work.practice))


@contextmanager
def open_site(
    bank: StrPath, selection: Selection, settings: PageSettings, *, progress: Progress = silent
) -> Iterator[Site]:
    bank = Treebank.open(bank)
    selection = replace(selection, budget=affordable(selection.budget, settings.price, settings.max_cost))
    task = Task.of(bank.scheme, selection.unit_in(bank), settings)
    with _only_server(bank.path), open_store(bank, to_serve=True) as store:
        adopt_treebank(store, bank)
        work = Work.of(bank, selection, settings, progress)
        if settings.practice or any(study.practice for study in all_studies(store)):
            work = work.with_practice(bank, settings.gold)
        progress("Counting the votes so far", 0, None)
        desk = Desk(store, Backlog(store, Elsewhere(bank, task.unit), work), task, settings.hold_minutes * 60)
        desk.release_removed()
        _invite(store, selection, settings)
        yield Site(desk, settings, setting(store, "owner_token", new_token()), _study(store, settings, task))


@contextmanager
def _going_on() -> Iterator[None]:
    try:
        yield
    except (SstError, OSError, sqlite3.Error) as error:
        _log.warning("The treebank could not be read again, so the page goes on with what it knows: %s", error)


@contextmanager
def _only_server(bank: Path) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            stack.enter_context(filelock.FileLock(private_folder(bank, create=True) / "page.lock", timeout=0))
        except filelock.Timeout:
            raise SstError("this treebank is already being served", path=bank, hint="Stop that server first.") from None
        yield


def _invite(store: sqlite3.Connection, selection: Selection, settings: PageSettings) -> None:
    count = settings.links
    if not (count or settings.invite or settings.quota or any(judge.study is None for judge in all_judges(store))):
        count = selection.judges + selection.extra_judges * selection.disputed
    for name in [*settings.invite, *(f"link-{number + 1}" for number in range(count))]:
        invite(store, name)


def _study(store: sqlite3.Connection, settings: PageSettings, task: Task) -> Study | None:
    """A study with no name is open only while it is asked for. A named one stays so until the owner closes it."""
    for study in all_studies(store):
        if study.is_open and not study.name:
            set_open(store, study.id, False)
    return open_study(store, settings, task.consent) if settings.quota else None
