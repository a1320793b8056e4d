"""The page's views. Each gathers from the owner's operations, and a template draws it."""

import asyncio
import re
from collections import defaultdict
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files
from typing import Annotated, Any

import msgspec
from litestar import Response, get
from litestar.params import FromPath, FromQuery, QueryParameter
from litestar.response import Redirect

from crows_gateway.doors.api import MaybeSeq
from crows_gateway.doors.callers import TheOwner
from crows_gateway.forgetting.catalogue import document_id
from crows_gateway.forgetting.sweeper import is_swept
from crows_gateway.operations.forgetting import out_of_reach
from crows_gateway.operations.owner import Owner
from crows_gateway.page import layout
from crows_gateway.page.render import html
from crows_gateway.reports.items import item_view
from crows_shared import results
from crows_shared.errors import Refusal
from crows_shared.protocol.events import Listed, Posted
from crows_shared.protocol.names import LOBBY, quoted
from crows_shared.protocol.views import AskView, Forget, Message
from crows_shared.state.trust import LEVELS

ASKS_SHOWN = 40
MESSAGES_SHOWN = 40
MESSAGES_KEPT = 200
"""An open nest grows to this many messages before its oldest move behind "Earlier messages"."""
ITEMS_SHOWN = 100
MEDIA_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}

Page = Response[str]
Hours = Annotated[float, QueryParameter(gt=0, le=24 * 366)]
Start = Annotated[int, QueryParameter(ge=0)]


async def _page(owner: Owner, template: str, **context: Any) -> Page:
    context |= {"status": await owner.status(), "seq": owner.flock.seq, "open_asks": set(owner.flock.asks)}
    # In a thread: a long answer's Markdown must not hold up the flock that shares this event loop.
    return Response(await asyncio.to_thread(html, template, **context), media_type="text/html")


async def _titles(owner: Owner) -> dict[str, str]:
    return {each.id: each.title for each in (await owner.lists()).lists}


def _documents(owner: Owner, user: Posted | Listed | None) -> dict[str, str]:
    """The titles of those that are attached and not forgotten, by id."""
    texts = owner.flock.texts
    kept = (each for each in (user.sources if user else ()) if not texts.is_forgotten(each.text))
    return {id: texts.read(each.title) for each in kept if (id := document_id(each))}


async def _cards(owner: Owner, template: str, asks: list[AskView], **context: Any) -> Page:
    shown, later = asks[:ASKS_SHOWN], asks[ASKS_SHOWN:]
    return await _page(owner, template, asks=shown, later=later, titles=await _titles(owner), **context)


@get("/")
async def inbox(owner: TheOwner, nest: FromQuery[str] = "") -> Page:
    reviews = await owner.reviews(ASKS_SHOWN)
    spot_checks = [review for review in reviews.reviews if review.doubts]
    asks = [ask for ask in (*(await owner.asks()).asks, *spot_checks) if nest in ("", ask.nest)]
    stalled = defaultdict(list)
    for job in owner.flock.jobs.values():
        if job.stalled and nest in ("", job.nest):
            stalled[job.nest].append(owner.flock.read(job.stalled))
    return await _cards(owner, "inbox.html", asks, nest=nest, unreviewed=reviews.total, stalled=stalled)


@get("/unreviewed")
async def unreviewed(owner: TheOwner) -> Page:
    reviews = await owner.reviews(5 * ASKS_SHOWN)
    asks = [*(ask for ask in (await owner.asks()).asks if ask.kind == "review"), *reviews.reviews]
    autonomy = (await owner.trust()).autonomy
    return await _cards(owner, "unreviewed.html", asks, unreviewed=reviews.total, autonomy=autonomy)


@get("/digest")
async def digest(owner: TheOwner, hours: Hours = 24) -> Page:
    total = (await owner.reviews(1)).total
    return await _page(owner, "digest.html", digest=await owner.digest(hours), unreviewed=total)


@get("/lists")
async def lists(owner: TheOwner) -> Page:
    return await _page(
        owner, "lists.html", lists=(await owner.lists()).lists, crows=(await owner.crows()).crows
    )


@get("/lists/{id:str}")
async def one_list(owner: TheOwner, id: FromPath[str], start: Start = 0) -> Page:
    report, progress = await owner.report(id), await owner.progress(id, after=owner.flock.seq)
    documents = _documents(owner, owner.gateway.archive.listed(id))
    return await _page(
        owner,
        "list.html",
        report=report,
        progress=progress,
        documents=documents,
        start=start,
        size=ITEMS_SHOWN,
    )


@get("/lists/{id:str}/results")
async def download(owner: TheOwner, id: FromPath[str]) -> Page:
    report = await owner.report(id)
    stem = "-".join(re.findall("[a-z0-9]+", re.sub(r"\.(md|txt)$", "", report.title.lower())))[:60] or "list"
    headers = {"Content-Disposition": f'attachment; filename="{stem}.crows.md"'}
    return Response(results.render(report), media_type="text/markdown", headers=headers)


@get(["/nests", "/nests/{name:str}"])
async def nest(
    owner: TheOwner, name: FromPath[str] = LOBBY, before: MaybeSeq = None, since: MaybeSeq = None
) -> Page:
    """The latest messages or those `before` a seq. `since` keeps an open page's first message in place."""
    size = MESSAGES_SHOWN if since is None else MESSAGES_KEPT
    end = owner.flock.seq + 1 if before is None else before
    found = (await owner.messages(name, limit=size + 1, before=end)).messages
    shown = [message for message in found[-size:] if message.seq >= (since or 0)]
    return await _page(
        owner,
        "nest.html",
        name=name,
        nests=(await owner.nests()).nests,
        titles=await _titles(owner),
        crows={crow.name: crow for crow in (await owner.crows()).crows},
        threads=layout.threads(shown),
        earlier=len(found) > len(shown),
        before=before,
    )


@get("/threads/{id:str}")
async def thread(owner: TheOwner, id: FromPath[str]) -> Page:
    """One message in full. For a request, the crows' answers beside the Elder's merge."""
    archive = owner.gateway.archive
    if (message := archive.message(id)) is None:
        raise Refusal(f"There is no message {quoted(id)}.", 404)
    replies, job = archive.replies(id), archive.job(id)
    return await _page(
        owner,
        "thread.html",
        message=message,
        item=item_view(owner.flock, job) if job and (job.finished or id in owner.flock.jobs) else None,
        is_open=id in owner.flock.jobs,
        documents=_documents(owner, archive.post(id)),
        rounds=layout.rounds(replies),
        talk=[reply for reply in replies if reply.kind != "deliver"],
        titles=await _titles(owner),
    )


@get("/forget/{id:str}")
async def forget(owner: TheOwner, id: FromPath[str]) -> Page:
    """What would go with it or, once it is forgotten, what is out of reach."""
    return await _page(
        owner,
        "forget.html",
        id=id,
        plan=await owner.preview_forget(Forget(id)),
        erased=is_swept(owner.flock),
        out_of_reach=await out_of_reach(owner.gateway),
        titles=await _titles(owner),
    )


@get("/messages/{seq:int}")
async def cited(owner: TheOwner, seq: FromPath[int]) -> Redirect:
    """Quill cites a message by its seq."""
    match owner.gateway.archive.events(min(seq, owner.flock.seq + 1) - 1, 1):
        case [(found, "message", body)] if found == seq:
            return Redirect(f"/threads/{msgspec.json.decode(body, type=Message).id}")
    raise Refusal(f"There is no message #{seq}.", 404)


@get("/flock")
async def flock(owner: TheOwner) -> Page:
    trust = await owner.trust()
    return await _page(
        owner,
        "flock.html",
        crows=(await owner.crows()).crows,
        cases={ask.asked.crow for ask in owner.flock.asks.values() if ask.asked.kind == "case"},
        starts={crow.name: LEVELS[crow.start] for crow in owner.flock.roster()},
        trust=trust,
        grid=layout.trust_grid(trust.trust),
        task_types=layout.TASK_TYPES,
    )


@get("/replay")
async def replay(owner: TheOwner, threshold: FromQuery[float | None] = None) -> Page:
    return await _page(
        owner, "replay.html", replay=None if threshold is None else await owner.replay(threshold)
    )


@get("/budgets")
async def budgets(owner: TheOwner) -> Page:
    budget = await owner.budget()
    return await _page(
        owner, "budgets.html", budget=budget, chart=layout.chart(budget.hours, datetime.now(UTC))
    )


@cache
def _assets() -> dict[str, bytes]:
    return {file.name: file.read_bytes() for file in (files(__package__) / "static").iterdir()}


@get("/static/{name:str}")
async def asset(name: FromPath[str]) -> Response[bytes]:
    if name not in _assets():
        raise Refusal(f"There is no file {quoted(name)}.", 404)
    return Response(_assets()[name], media_type=MEDIA_TYPES[name.rpartition(".")[2]])


ROUTES = [
    inbox,
    unreviewed,
    digest,
    lists,
    one_list,
    download,
    nest,
    thread,
    forget,
    cited,
    flock,
    replay,
    budgets,
    asset,
]
