"""The review screen's routes. `app` admits only the owner's link to them."""

import asyncio
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel, Field, StrictInt

from sst_annotate.page.review.editor import Editor, View
from sst_annotate.page.review.models import Models
from sst_annotate.page.review.queues import Kind
from sst_annotate.page.site import Site
from sst_toolkit.limits import MAX_TREE_TOKENS
from sst_toolkit.trees.phrases import PHRASE_ID

MAX_TYPED_CHARS = 2_000

_Place = Annotated[StrictInt, Field(ge=0, le=MAX_TREE_TOKENS)]
_Id = Annotated[str, Field(min_length=1)]


class _Labels(BaseModel):
    sentence: _Id
    labels: dict[Annotated[str, Field(pattern=f"^{PHRASE_ID.pattern}$")], StrictInt | None] = Field(min_length=1)


class _Group(BaseModel):
    sentence: _Id
    words: tuple[_Place, _Place]


class _Tree(BaseModel):
    sentence: _Id
    spans: list[tuple[_Place, _Place]] | None


class _Typed(BaseModel):
    text: str = Field(max_length=MAX_TYPED_CHARS)


def review_routes(site: Site, models: Models) -> APIRouter:
    routes, editor, turn = APIRouter(prefix="/review"), Editor(site.bank.path, models), asyncio.Lock()

    async def reply(method: Callable[..., View], *arguments: Any) -> Response:
        """One at a time, in the order of their arrival, and beside the judges."""
        async with turn:
            with site.reading():
                return JSONResponse(await asyncio.to_thread(method, *arguments))

    @routes.get("/about")
    async def about() -> Response:
        return await reply(editor.about)

    @routes.get("/queue")
    async def queue(
        kind: Kind = "all",
        query: Annotated[str, Query(max_length=MAX_TYPED_CHARS)] = "",
        offset: Annotated[int, Query(ge=0, le=2**40)] = 0,
    ) -> Response:
        return await reply(editor.queue, kind, query, offset)

    @routes.get("/sentence")
    async def sentence(id: str) -> Response:
        return await reply(editor.sentence, id)

    @routes.post("/labels")
    async def label(change: _Labels) -> Response:
        return await reply(editor.label, change.sentence, change.labels)

    @routes.post("/group")
    async def group(change: _Group) -> Response:
        return await reply(editor.group, change.sentence, change.words)

    @routes.post("/tree")
    async def rebracket(change: _Tree) -> Response:
        return await reply(editor.rebracket, change.sentence, change.spans)

    @routes.post("/draft")
    async def draft(typed: _Typed) -> Response:
        return await reply(editor.draft, typed.text)

    @routes.post("/add")
    async def add(typed: _Typed) -> Response:
        return await reply(editor.add, typed.text)

    return routes
