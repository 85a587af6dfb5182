"""The HTTP routes. docs/labelling-page.md describes them, and they are a promise to scripts that use them.

Handlers are coroutines that never wait while they use the desk, so one action ends before the next begins.
"""

import asyncio
import logging
import secrets
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, PlainTextResponse, Response
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from sst_annotate.page.guards import Guard, RateLimit, refusal_response
from sst_annotate.page.judges import Judge, Refusal, enrol, find_judge
from sst_annotate.page.overview import overview
from sst_annotate.page.site import Site
from sst_toolkit.errors import SstError
from sst_toolkit.report.palette import class_styles

_FILES = Path(__file__).parent
_NO_SUCH_LINK = "This link is not valid. Check that it is complete, or ask whoever sent it for yours."
_log = logging.getLogger(__name__)


class _Ticket(BaseModel):
    ticket: str = Field(pattern=r"^[0-7][0-9a-f]{15}$")


class _Vote(_Ticket):
    value: int = Field(strict=True)
    seconds: float | None = Field(None, ge=0, le=1e9)


class _Participant(BaseModel):
    participant: str


class _Invitation(BaseModel):
    name: str


def make_app(site: Site) -> Guard:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    for kind in (SstError, sqlite3.Error, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _explain)
    limit = RateLimit()
    _add_judge_routes(app, site, limit)
    _add_owner_routes(app, site, limit)
    if site.study:
        _add_study_routes(app, site, limit)
    app.mount("/static", StaticFiles(directory=_FILES / "static"))
    return Guard(app)


def _add_judge_routes(app: FastAPI, site: Site, limit: RateLimit) -> None:
    desk, scheme = site.desk, site.desk.backlog.scheme
    colours = [style.fill for style in class_styles(scheme)[:-1]]

    async def judge_of(token: str) -> Judge:
        if not (judge := find_judge(desk.store, token)):
            raise Refusal(404, _NO_SUCH_LINK)
        limit.admit(token)
        return judge

    @app.post("/judge/{token}/votes")
    async def votes(token: str, vote: _Vote) -> Response:
        return JSONResponse(desk.vote(await judge_of(token), vote.ticket, vote.value, vote.seconds))

    @app.post("/judge/{token}/next")
    async def next_phrase(token: str) -> Response:
        return JSONResponse(desk.next(await judge_of(token)))

    @app.post("/judge/{token}/undo")
    async def undo(token: str, answer: _Ticket) -> Response:
        return JSONResponse(desk.undo(await judge_of(token), answer.ticket))

    @app.get("/judge/{token}/task")
    async def task(judge: Annotated[Judge, Depends(judge_of)]) -> Response:
        return JSONResponse(
            {"judge": judge.name, "instructions": site.instructions, "scheme": scheme.to_json(), "colours": colours}
        )

    @app.get("/judge/{token}", dependencies=[Depends(judge_of)])
    async def judge_page() -> Response:
        return FileResponse(_FILES / "html/judge.html")


def _add_study_routes(app: FastAPI, site: Site, limit: RateLimit) -> None:
    only_study = [Depends(_requiring(site.study_token, limit))]

    @app.get("/study/{token}", dependencies=only_study)
    async def study_page() -> Response:
        return FileResponse(_FILES / "html/study.html")

    @app.post("/study/{token}/join", dependencies=only_study)
    async def join(who: _Participant) -> Response:
        return JSONResponse({"path": enrol(site.desk.store, who.participant, site.study).path})


def _add_owner_routes(app: FastAPI, site: Site, limit: RateLimit) -> None:
    only_owner, backlog = [Depends(_requiring(site.owner_token, limit))], site.desk.backlog

    @app.get("/owner/{token}", dependencies=only_owner)
    async def owner_page() -> Response:
        return FileResponse(_FILES / "html/owner.html")

    @app.get("/owner/{token}/progress", dependencies=only_owner)
    async def progress() -> Response:
        figures = await asyncio.to_thread(overview, site.bank, backlog.scheme)
        about = {"scheme": backlog.scheme.to_json(), "study": site.study_path}
        return JSONResponse(figures | backlog.lacking() | about)

    @app.post("/owner/{token}/judges", dependencies=only_owner)
    async def invite(who: _Invitation) -> Response:
        return JSONResponse({"path": enrol(site.desk.store, who.name).path})


def _requiring(secret: str, limit: RateLimit) -> Callable[[str], object]:
    async def check(token: str) -> None:
        if not secrets.compare_digest(token.encode(), secret.encode()):
            raise Refusal(404, _NO_SUCH_LINK)
        limit.admit(token)

    return check


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, Refusal):
        status, message = error.status, error.cause
    elif isinstance(error, RequestValidationError):
        first = error.errors()[0]
        status, message = 422, f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    elif isinstance(error, HTTPException):
        status, message = error.status_code, _NO_SUCH_LINK if error.status_code == 404 else error.detail
    else:
        _log.error("The vote store failed, and judges are waiting: %s", error)
        status, message = 503, "The server could not save that."
    if "text/html" in request.headers.get("accept", ""):
        return PlainTextResponse(message, status)
    return refusal_response(status, message)
