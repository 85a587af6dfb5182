"""Getting a treebank ready to be labelled on the page."""

import secrets
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock

from sst_annotate.jobs.gold import choose_checks, share_of_checks, without_checks
from sst_annotate.jobs.instructions import instructions
from sst_annotate.jobs.page_store import open_store, setting
from sst_annotate.jobs.selection import Selection, select
from sst_annotate.page.actions import Desk
from sst_annotate.page.external_votes import Elsewhere
from sst_annotate.page.judges import MAX_LINKS, Study, all_judges, enrol, new_token
from sst_annotate.page.queue import Backlog
from sst_toolkit.errors import SstError
from sst_toolkit.io.files import StrPath, read_lines
from sst_toolkit.progress import Progress, silent
from sst_toolkit.treebank.reader import Treebank
from sst_toolkit.votes.pseudonyms import private_folder

MAX_INSTRUCTION_CHARS = 20_000


@dataclass(frozen=True, kw_only=True)
class PageSettings:
    """Who may label, and what they see.

    Attributes:
        invite: Names that get a personal link.
        links: How many personal links named `link-1`, `link-2` and so on. If there would be no way in at all, there
            is one for each vote that a phrase needs.
        quota: Opens the study link: the answers for which a participant gets the completion code.
        completion_code: By default it is drawn once, and kept.
        instructions: A text file to show instead of the usual instructions.
        gold: A table of checks. With only `gold_share`, they are drawn from the treebank.
        hold_minutes: How long a phrase waits for its judge before it returns to the queue.
    """

    invite: Sequence[str] = ()
    links: int = 0
    quota: int | None = None
    completion_code: str | None = None
    instructions: StrPath | None = None
    gold: StrPath | None = None
    gold_share: float | None = None
    hold_minutes: float = 10

    def __post_init__(self) -> None:
        if not 0 <= self.links <= MAX_LINKS:
            raise SstError(f"the number of links must be from 0 to {MAX_LINKS:,}", hint="Check --links.")
        if self.quota is not None and not 1 <= self.quota <= 1_000_000:
            raise SstError("the quota must be from 1 to 1,000,000", hint="Give the answers that a participant owes.")
        if self.completion_code is not None and self.quota is None:
            raise SstError("a completion code needs a quota", hint="Add --quota, which opens the study link.")
        if not self.hold_minutes > 0:
            raise SstError("a phrase must be held for some time", hint="Give --hold-minutes a number above 0.")


@dataclass(frozen=True)
class Site:
    """What the routes serve."""

    bank: Treebank
    desk: Desk
    instructions: str
    owner_token: str
    study_token: str
    study: Study | None

    @property
    def study_path(self) -> str | None:
        return f"/study/{self.study_token}" if self.study else None

    def links(self, url: str) -> dict[str, Any]:
        """The ways in, below `url`, and the work that waits."""
        judges = [judge for judge in all_judges(self.desk.store) if judge.quota is None]
        return {
            "url": url,
            "owner": f"{url}/owner/{self.owner_token}",
            "judges": {judge.name: url + judge.path for judge in judges},
            "study": self.study and f"{url}{self.study_path}",
            "quota": self.study and self.study.quota,
            "completion_code": self.study and self.study.code,
            **self.desk.backlog.lacking(),
            "postponed_phrases": self.desk.backlog.postponed,
        }


@contextmanager
def open_site(
    bank: StrPath, selection: Selection, settings: PageSettings, *, progress: Progress = silent
) -> Iterator[Site]:
    bank = Treebank.open(bank)
    text = _instructions(bank, selection, settings.instructions)
    share = share_of_checks(settings.gold, settings.gold_share)
    checks = choose_checks(bank, selection, settings.gold) if share else []
    items = select(bank, without_checks(selection, share), progress=progress)
    with _only_server(bank.path), open_store(bank, to_serve=True) as store:
        progress("Counting the votes so far", 0, None)
        backlog = Backlog(store, Elsewhere(bank), selection, items, checks, share)
        _invite(store, selection, settings)
        code = settings.completion_code or setting(store, "completion_code", secrets.token_hex(4).upper())
        yield Site(
            bank,
            Desk(store, backlog, settings.hold_minutes * 60),
            text,
            setting(store, "owner_token", new_token()),
            setting(store, "study_token", new_token()),
            Study(settings.quota, code) if settings.quota else None,
        )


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
    if not (count or settings.invite or settings.quota or any(judge.quota is None for judge in all_judges(store))):
        count = selection.judges + selection.extra_judges * selection.disputed
    for name in [*settings.invite, *(f"link-{number + 1}" for number in range(count))]:
        enrol(store, name)


def _instructions(bank: Treebank, selection: Selection, path: StrPath | None) -> str:
    if path is None:
        return "\n\n".join(instructions(bank.scheme, selection.unit_in(bank)))
    text = ""
    hint = f"Give a plain text file in UTF-8, of up to {MAX_INSTRUCTION_CHARS:,} characters."
    try:
        for line in read_lines(path):
            text += line.rstrip() + "\n"
            if len(text) > MAX_INSTRUCTION_CHARS:
                raise SstError("the instructions are too long")
    except SstError as error:
        raise SstError(error.cause, path=path, line=error.line, hint=hint) from None
    if not text.strip():
        raise SstError("the instructions are empty", path=path, hint=hint)
    return text.strip()
