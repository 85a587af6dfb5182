"""Limits on requests, and the headers that every response carries."""

import time
from collections.abc import Callable

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sst_annotate.page.judges import Refusal

MAX_BODY_BYTES = 2_048
MAX_OWNER_BODY_BYTES = 1_000_000
REQUESTS_PER_SECOND = 20
BURST_REQUESTS = 200
NO_SUCH_LINK = "This link is not valid. Check that it is complete, or ask whoever sent it for yours."

_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        b"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    # The address is the secret.
    (b"referrer-policy", b"no-referrer"),
    (b"cache-control", b"no-store"),
    (b"x-robots-tag", b"noindex"),
    (b"x-content-type-options", b"nosniff"),
]


def refusal_response(status: int, message: str) -> JSONResponse:
    return JSONResponse({"error": message}, status, {"retry-after": "1"} if status in (429, 503) else None)


class Guard:
    """Middleware that limits a body's size, answers HEAD as GET, and adds the headers.

    Attributes:
        is_crowded: Whether connections are scarce, so that none should be kept open between requests.
    """

    def __init__(self, app: ASGIApp, is_owners: Callable[[str], bool]) -> None:
        self._app, self._is_owners = app, is_owners
        self.is_crowded: Callable[[], bool] = lambda: False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        limit = MAX_OWNER_BODY_BYTES if self._is_owners(scope["path"]) else MAX_BODY_BYTES
        too_large, received = f"A request can hold at most {limit:,} bytes.", 0

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                closing = [(b"connection", b"close")] if self.is_crowded() else []
                message["headers"] = [*message["headers"], *_HEADERS, *closing]
            await send(message)

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, too_large)
            return message

        stated = int(dict(scope["headers"]).get(b"content-length", 0))
        app = refusal_response(413, too_large) if stated > limit else self._app
        # The server, which keeps the first scope, leaves out the body of a reply to HEAD.
        scope = {**scope, "method": "GET"} if scope["method"] == "HEAD" else scope
        await app(scope, receive_within_limit, send_with_headers)


class RateLimit:
    """A token bucket for each valid link. Judges often share an address, so addresses are not counted."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._buckets: dict[str, tuple[float, float]] = {}

    def admit(self, token: str, weight: float = 1) -> None:
        now = self._clock()
        level, then = self._buckets.get(token, (BURST_REQUESTS, now))
        level = min(level + (now - then) * REQUESTS_PER_SECOND, BURST_REQUESTS)
        if level < weight:
            raise Refusal(429, "This link is sending too many requests.")
        self._buckets[token] = level - weight, now
