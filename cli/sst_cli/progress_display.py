"""Showing progress: a live bar for a terminal, and plain lines for a log."""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from rich.console import Console

from sst_toolkit.progress import Progress

# A command that ends sooner than this logs nothing.
_QUIET_SECONDS = 5
_LOG_INTERVAL_SECONDS = 15
_SECONDS_TO_ESTIMATE = 2
_NUMBER = re.compile(r"[\d.,]+")


class _Pace:
    """How far each step is, and how long it still needs at its pace so far."""

    def __init__(self) -> None:
        self._starts: dict[str, tuple[float, int]] = {}
        self._latest: dict[str, int] = {}

    def describe(self, what: str, done: int, total: int | None) -> str:
        # The pace counts from the first finished unit, which may have waited for a compilation.
        if not self._latest.get(what) or done < self._latest[what]:
            self._starts[what] = monotonic(), done
        self._latest[what] = done
        if not done or total == 1:
            return ""
        if not total:
            return f"{done:,}"
        started_at, done_at_start = self._starts[what]
        seconds = monotonic() - started_at
        if seconds < _SECONDS_TO_ESTIMATE or not done_at_start < done < total:
            return f"{done:,} of {total:,}"
        return f"{done:,} of {total:,}, about {_duration(seconds * (total - done) / (done - done_at_start))} left"


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"


@contextmanager
def live_bar(console: Console, printable: Callable[[str], str]) -> Iterator[Progress]:
    from rich import progress

    columns = (
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.fields[amount]}", markup=False),
    )
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task, pace = bar.add_task("Starting", total=None, amount=""), _Pace()

        def update(what: str, done: int, total: int | None) -> None:
            # `update` takes a total of None to mean "unchanged", and leaves a step that was once finished so.
            bar.tasks[0].total, bar.tasks[0].finished_time = total, None
            bar.update(task, description=printable(what), completed=done, amount=pace.describe(what, done, total))

        yield update


@contextmanager
def step_log(write: Callable[[str], None]) -> Iterator[Progress]:
    """A line when each step starts, and more while it lasts. The first lines wait until the command proves long."""
    pace, lock = _Pace(), threading.Lock()
    kinds: dict[str, str] = {}
    held: list[str] | None = []
    last_line_at = monotonic()

    def release() -> None:
        nonlocal held
        with lock:
            for line in held or ():
                write(line)
            held = None

    def update(what: str, done: int, total: int | None) -> None:
        nonlocal last_line_at
        amount = pace.describe(what, done, total)
        waited, kind = monotonic() - last_line_at, _NUMBER.sub("", what)
        # Steps that differ only in their numbers, such as epochs, may come by the hundred in a few seconds.
        if kind not in kinds or (what != kinds[kind] and waited >= _QUIET_SECONDS):
            line = kinds[kind] = what
        elif amount and waited >= _LOG_INTERVAL_SECONDS:
            line = f"{what}: {amount}"
        else:
            return
        with lock:
            last_line_at = monotonic()
            (write if held is None else held.append)(line)

    timer = threading.Timer(_QUIET_SECONDS, release)
    timer.daemon = True
    timer.start()
    try:
        yield update
    finally:
        timer.cancel()
        timer.join()
