"""The owner's routes for judges, studies and money. `app` admits only the owner's link to them."""

import asyncio
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Path
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel, Field

from sst_annotate.aggregation.relabel import Relabelled, aggregate
from sst_annotate.ingest.importing import collect_votes
from sst_annotate.jobs.cost import cost_of
from sst_annotate.page.judges import MAX_NAME_CHARS, Refusal, invite, judge_numbered, judges_named, renew_link
from sst_annotate.page.owner.overview import overview, payments
from sst_annotate.page.settings import MAX_TEXT_CHARS
from sst_annotate.page.site import Site
from sst_annotate.page.studies import all_studies, open_study, set_open
from sst_toolkit.errors import excerpt
from sst_toolkit.io.files import locked
from sst_toolkit.report.palette import caption_note, class_styles
from sst_toolkit.treebank.reader import Treebank
from sst_toolkit.treebank.vote_record import VoteRecord

_Number = Annotated[int, Path(ge=1, le=2**31)]


class _Invitation(BaseModel):
    name: str


class _NewStudy(BaseModel, str_strip_whitespace=True):
    name: str = Field(min_length=1, max_length=MAX_NAME_CHARS)
    quota: int
    code: str = Field("", max_length=MAX_NAME_CHARS)
    completion_url: str = Field("", max_length=2_000)
    consent: str = Field("", max_length=MAX_TEXT_CHARS)
    practice: int = 0


class _Opening(BaseModel):
    open: bool


def owner_routes(site: Site) -> APIRouter:
    routes, store = APIRouter(), site.desk.store

    async def figures() -> dict[str, Any]:
        with site.reading():
            await site.refresh()
            return await asyncio.to_thread(overview, site.bank, site.desk.task, site.settings.price)

    @routes.get("/progress")
    async def progress() -> Response:
        return JSONResponse(await figures() | _about(site))

    @routes.get("/payments.csv")
    async def download_payments() -> Response:
        headers = {"content-disposition": 'attachment; filename="payments.csv"'}
        return Response(payments(await figures()), headers=headers, media_type="text/csv")

    @routes.post("/collect")
    async def collect() -> Response:
        return JSONResponse(await asyncio.to_thread(collect_votes, site.bank.path))

    @routes.post("/judges")
    async def add_judge(who: _Invitation) -> Response:
        is_new, judge = not judges_named(store, who.name), invite(store, who.name)
        return JSONResponse({"path": judge.path, "name": judge.name, "new": is_new})

    @routes.post("/judges/{number}/renew")
    async def renew(number: _Number) -> Response:
        return JSONResponse({"path": renew_link(store, number).path})

    async def set_stopped(number: int, is_stopped: bool) -> Response:
        judge = judge_numbered(store, number)
        result = await asyncio.to_thread(_exclude, site.bank, judge.name, is_stopped)
        await site.refresh()
        if site.desk.backlog.is_stopped(judge) and not is_stopped:
            raise Refusal(409, f"{excerpt(judge.name)} was withdrawn. Only `sst withdraw --restore` undoes that.")
        return JSONResponse({"stopped": is_stopped, "labels_changed": result["labels_changed"]})

    @routes.post("/judges/{number}/stop")
    async def stop(number: _Number) -> Response:
        return await set_stopped(number, True)

    @routes.post("/judges/{number}/reinstate")
    async def reinstate(number: _Number) -> Response:
        return await set_stopped(number, False)

    @routes.post("/studies")
    async def add_study(new: _NewStudy) -> Response:
        if any(study.name.casefold() == new.name.casefold() for study in all_studies(store)):
            raise Refusal(409, f"There is a study {excerpt(new.name)} already. Give another name.")
        terms = replace(
            site.settings,
            study=new.name,
            quota=new.quota,
            completion_code=new.code or None,
            completion_url=new.completion_url or None,
            practice=new.practice,
        )
        if new.practice:
            await site.prepare_practice()
        study = open_study(store, terms, new.consent or None)
        practice = min(study.practice, len(site.desk.backlog.work.practice))
        return JSONResponse({"path": study.path, "code": study.code, "practice": practice})

    @routes.post("/studies/{number}")
    async def open_or_close(number: _Number, change: _Opening) -> Response:
        return JSONResponse({"open": set_open(store, number, change.open).is_open})

    return routes


def _about(site: Site) -> dict[str, Any]:
    backlog, scheme, price = site.desk.backlog, site.bank.scheme, site.settings.price
    left = backlog.budget_left(states=("open", "lapsed", "undone"))
    return backlog.lacking() | {
        "treebank": site.bank.path.resolve().name,
        "scheme": scheme.to_json(),
        "styles": [style.to_json() for style in class_styles(scheme)],
        "caption_note": caption_note(scheme),
        "study": site.study and site.study.path,
        "public_url": site.public_url,
        "price": price,
        "budget": backlog.work.selection.budget,
        "budget_left": left,
        "money_left": cost_of(left, price),
    }


def _exclude(bank: Treebank, name: str, is_excluded: bool) -> Relabelled:
    """As `sst aggregate --exclude` does, also for a judge who has no vote in the treebank yet."""
    with locked(bank.path):
        record = VoteRecord(bank.path, Treebank.open(bank))
        record.workers.pseudonyms([name])
        record.save_private()
    return aggregate(bank.path, exclude=[name]) if is_excluded else aggregate(bank.path, include=[name])
