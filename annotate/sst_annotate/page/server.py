"""Running the labelling page on uvicorn."""

import asyncio
import logging
import os
import socket
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import uvicorn

from sst_annotate.jobs.selection import Selection
from sst_annotate.page.app import make_app
from sst_annotate.page.external_votes import Elsewhere
from sst_annotate.page.site import PageSettings, Site, open_site
from sst_toolkit.errors import SstError, excerpt
from sst_toolkit.io.files import StrPath
from sst_toolkit.progress import Progress, silent
from sst_toolkit.treebank.reader import Treebank
from sst_toolkit.treebank.schema import CARD_NAME

MAX_CONNECTIONS = 2_000
_FOLLOW_SECONDS = 1
_log = logging.getLogger(__name__)


def serve(
    bank: StrPath,
    *,
    on_ready: Callable[[dict[str, Any]], None],
    selection: Selection | None = None,
    settings: PageSettings | None = None,
    host: str = "127.0.0.1",
    port: int = 8765,
    public_url: str | None = None,
    progress: Progress = silent,
) -> None:
    """Serve the labelling page until Ctrl-C.

    Args:
        on_ready: Is given the links, once they work.
        port: 0 picks a free one.
        public_url: Where judges reach the server, if that is through a proxy. It only changes the links.
    """
    if public_url and not public_url.startswith(("http://", "https://")):
        raise SstError(f"{excerpt(public_url)} is not a web address", hint="Begin --public-url with https://.")
    with (
        open_site(bank, selection or Selection(), settings or PageSettings(), progress=progress) as site,
        _listen(host, port) as listener,
    ):
        config = uvicorn.Config(
            make_app(site),
            lifespan="off",
            ws="none",
            # Unlike httptools, it limits the size of a request's headers.
            http="h11",
            # An access log would be a list of secret links.
            access_log=False,
            log_config=None,
            server_header=False,
            limit_concurrency=MAX_CONNECTIONS,
            timeout_keep_alive=30,
            timeout_graceful_shutdown=3,
        )
        with suppress(KeyboardInterrupt):
            on_ready(site.links(public_url.rstrip("/") if public_url else _url(host, listener)))
            asyncio.run(_run(uvicorn.Server(config), listener, site))


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError, TypeError) as error:
        number = getattr(error, "errno", None) or 0
        cause = f"cannot listen on {excerpt(host)}, port {port}: {os.strerror(number) if number > 0 else error}"
        raise SstError(cause, hint="Choose another --port or --host. Port 0 picks a free one.") from None
    # Otherwise each reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(host: str, listener: socket.socket) -> str:
    address, port = listener.getsockname()[:2]
    if address in ("0.0.0.0", "::"):
        host = socket.gethostname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


async def _run(server: uvicorn.Server, listener: socket.socket, site: Site) -> None:
    following = asyncio.create_task(_follow_treebank(site))
    try:
        await server.serve([listener])
    finally:
        following.cancel()


async def _follow_treebank(site: Site) -> None:
    """Take in votes that are imported, and workers who are excluded, while the page runs."""
    bank, card_time = site.bank, None
    while True:
        await asyncio.sleep(_FOLLOW_SECONDS)
        try:
            if card_time == (card_time := (bank.path / CARD_NAME).stat().st_mtime_ns):
                continue
            now = await asyncio.to_thread(Treebank.open, bank)
            if now.card != bank.card:
                site.desk.backlog.follow(await asyncio.to_thread(Elsewhere, now))
                bank = now
        except (SstError, OSError, sqlite3.Error) as error:
            _log.warning("The treebank could not be read again, so the page goes on with what it knows: %s", error)
