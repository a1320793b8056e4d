"""The page's views. Each gathers from the owner's operations, and a template draws it."""

import asyncio
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Any

from litestar import Response, get
from litestar.params import FromPath, FromQuery, QueryParameter

from crows_gateway.doors.callers import TheOwner
from crows_gateway.doors.routes import Hours, MaybeSeq, Start
from crows_gateway.forgetting.sweeper import is_swept
from crows_gateway.history.documents import document_id, is_forgotten
from crows_gateway.history.journal import DOCUMENTS_SHOWN
from crows_gateway.operations import finding, undone
from crows_gateway.operations.forgetting import out_of_reach
from crows_gateway.operations.owner import Owner
from crows_gateway.operations.revisions import latest_version
from crows_gateway.operations.tools import as_known, grantable
from crows_gateway.page import layout, talk
from crows_gateway.page.render import html
from crows_gateway.reports import presence, runs, waits
from crows_gateway.reports.items import item_view
from crows_shared.display import results
from crows_shared.errors import Refusal
from crows_shared.policy.list_rows import retry
from crows_shared.protocol.events import Listed, Posted
from crows_shared.protocol.names import LOBBY, quoted
from crows_shared.protocol.text import FORGOTTEN
from crows_shared.protocol.views import AskView, Forget, ItemView, Message, Writing
from crows_shared.state import Flock
from crows_shared.state.trust import LEVELS

ASKS_SHOWN = 40
ITEMS_SHOWN = 100
FRESH = timedelta(hours=1)
"""For this long after an answer, a nest opens ready to reply to it."""


Page = Response[str]


async def draw_page(owner: Owner, template: str, **context: Any) -> Page:
    context |= {"status": await owner.status(), "seq": owner.flock.seq}
    context |= {"grantable": grantable(owner.flock), "to_review": owner.gateway.archive.count_picked()}
    # In a thread: a long answer's Markdown must not hold up the flock that shares this event loop.
    return Response(await asyncio.to_thread(html, template, **context), media_type="text/html")


def _titles(owner: Owner, *nests: str) -> dict[str, str]:
    return owner.gateway.archive.list_titles(nests)


def _documents(owner: Owner, user: Posted | Listed | None) -> dict[str, Any]:
    """The first of those that are attached and not forgotten, by id, and how many more there are."""
    texts, sources = owner.flock.texts, user.sources if user else ()
    if isinstance(user, Listed):
        sources = (*(each for row in user.rows for each in row.sources), *sources)
    kept = (each for each in sources[:DOCUMENTS_SHOWN] if not is_forgotten(texts, each))
    titles = {id: texts.read(each.title) for each in kept if (id := document_id(each))}
    return {"titles": titles, "more": len(sources[DOCUMENTS_SHOWN:])}


def _item(owner: Owner, id: str) -> ItemView | None:
    row = owner.gateway.archive.job(id)
    return item_view(owner.flock, row) if row and (row.finished or id in owner.flock.jobs) else None


def _writing(owner: Owner) -> dict[str, list[Writing]]:
    """By job, for each one that has a reply in the air, even before its first words."""
    flock = owner.flock
    flights = (flock.flights[name].asked for name in flock.flying)
    found: dict[str, list[Writing]] = {each.job: [] for each in flights if each.purpose in ("crow", "merge")}
    for each in waits.writing(flock, owner.gateway.service.pulse, found):
        found[each.job].append(each)
    return found


def _is_revisable(flock: Flock, item: ItemView) -> bool:
    job = flock.jobs.get(item.id)
    return item.output not in (None, FORGOTTEN) and (job is None or job.stage == "output_asked")


def _is_left_to_fly(flock: Flock, item: ItemView) -> bool:
    """Whether running its list again would move it. One that only waits for an answer is in the inbox."""
    if job := flock.jobs.get(item.id):
        return bool(job.stalled or retry(job))
    return item.status in ("waiting", "failed") or bool(item.due and item.due <= date.today())


async def _cards(owner: Owner, template: str, asks: list[AskView], *nests: str, **context: Any) -> Page:
    """`nests` are those that the view names besides the cards' own."""
    shown, later = asks[:ASKS_SHOWN], asks[ASKS_SHOWN:]
    items = {ask.job: _item(owner, ask.job) for ask in shown if ask.job}
    titles = _titles(owner, *nests, *(ask.nest for ask in shown))
    return await draw_page(owner, template, asks=shown, later=later, items=items, titles=titles, **context)


@get("/")
async def inbox(owner: TheOwner, nest: FromQuery[str] = "") -> Page:
    reviews = await owner.reviews(ASKS_SHOWN)
    spot_checks = [review for review in reviews.reviews if review.doubts]
    asks, flock = [*(await owner.asks()).asks, *spot_checks], owner.flock
    jobs = [job for job in flock.jobs.values() if nest in ("", job.nest)]
    awaited = {
        undone.budget_ask(flock, job) for job in jobs if job.stalled
    }  # the day's money is asked for in the lobby
    writing, left = _writing(owner), await owner.undone(ASKS_SHOWN, nest)
    return await _cards(
        owner,
        "inbox.html",
        [each for each in asks if nest in ("", each.nest) or each.id in awaited],
        nest,
        *(each.nest for each in left.undone),
        nest=nest,
        unreviewed=reviews.total,
        undone=left,
        writing=writing,
        in_the_air={job.id: flock.read(job.text) for job in jobs if job.id in writing},
    )


@get("/unreviewed")
async def unreviewed(owner: TheOwner) -> Page:
    reviews = await owner.reviews(5 * ASKS_SHOWN)
    asks = [*(ask for ask in (await owner.asks()).asks if ask.kind == "review"), *reviews.reviews]
    autonomy = (await owner.trust()).autonomy
    return await _cards(owner, "unreviewed.html", asks, unreviewed=reviews.total, autonomy=autonomy)


@get("/digest")
async def digest(owner: TheOwner, hours: Hours = 24, start: Start = 0) -> Page:
    total = (await owner.reviews(1)).total
    return await draw_page(
        owner,
        "digest.html",
        digest=await owner.digest(hours),
        unreviewed=total,
        start=start,
        size=ITEMS_SHOWN,
    )


@get("/lists")
async def lists(owner: TheOwner) -> Page:
    return await draw_page(
        owner,
        "lists.html",
        lists=(await owner.lists()).lists,
        crows=(await owner.crows()).crows,
        limits=(await owner.limits()).limits,
    )


@get("/lists/{id:str}")
async def one_list(
    owner: TheOwner, id: FromPath[str], start: Start = 0, known: FromQuery[bool] = False
) -> Page:
    report, progress = await owner.report(id), await owner.progress(id, after=owner.flock.seq)
    listed = owner.gateway.archive.listed(id)
    return await draw_page(
        owner,
        "list.html",
        report=report,
        known=known,
        rest=sum(_is_left_to_fly(owner.flock, item) for item in report.items),
        before_taking=results.before_taking(report),
        progress=progress,
        documents=_documents(owner, listed),
        resumable=not (listed and listed.repository),  # only the command that runs its agent can
        writing=_writing(owner),
        revisable={item.id for item in report.items if _is_revisable(owner.flock, item)},
        start=start,
        size=ITEMS_SHOWN,
    )


@get(["/nests", "/nests/{name:str}"])
async def nest(
    owner: TheOwner,
    name: FromPath[str] = LOBBY,
    before: MaybeSeq = None,
    after: MaybeSeq = None,
    at: MaybeSeq = None,
    since: MaybeSeq = None,
) -> Page:
    """`since` keeps an open page's first message in place."""
    window = await talk.window(owner, name, before, after, at, since)
    shown = window.messages
    answers = layout.answers(shown, owner.flock.mock)
    latest, threads = layout.latest_answer(answers, shown), layout.threads(shown)
    unanswered = (_item(owner, each[-1].id) for each in threads if each[-1].kind == "request")
    nests = (await owner.nests()).nests
    return await draw_page(
        owner,
        "nest.html",
        name=name,
        nests=nests,
        titles=_titles(owner, name, *(each.name for each in nests)),
        crows={crow.name: crow for crow in (await owner.crows()).crows},
        threads=threads,
        cancelled={item.id for item in unanswered if item and item.cancelled},
        first=shown[0].seq if shown else 0,
        answers={each.id for each in answers},
        latest=latest,
        is_fresh=latest and datetime.now(UTC) - latest.at < FRESH,
        writing=_writing(owner),
        awaiting=presence.awaited(owner.flock, owner.gateway.waiting_agents, name),
        window=window,
        at=at,
        is_latest=(before, after, at) == (None, None, None),
        open_asks=talk.open_asks(owner.gateway.context, shown),
    )


@get("/find")
async def find(
    owner: TheOwner,
    q: FromQuery[str] = "",
    before: MaybeSeq = None,
    shown: Annotated[str | None, QueryParameter(pattern="^[0-9 ]*$", max_length=400)] = None,
    older: MaybeSeq = None,
) -> Page:
    """An open page reads again only the matches that it has `shown`, so that no news costs a search."""
    words, found = finding.words_of(q), None
    if words and shown is not None:
        found = finding.among(owner.gateway.context, words, list(map(int, shown.split())), older)
    elif words:
        found = await owner.search(q, before=before)
    return await draw_page(owner, "find.html", q=q, words=words, found=found, before=before)


def _message(owner: Owner, id: str) -> Message:
    if (message := owner.gateway.archive.message(id)) is None:
        raise Refusal(f"There is no message {quoted(id)}.", 404)
    return message


@get("/threads/{id:str}/briefs")
async def briefs(owner: TheOwner, id: FromPath[str], of: FromQuery[str] = "") -> Page:
    """One at a time, since each holds all the sources: the one `of` a flight, or else the latest."""
    found = (await owner.briefs(id)).briefs
    brief = next((each for each in reversed(found) if of in ("", each.id)), None)
    if of and brief is None:
        raise Refusal(f"There is no brief {quoted(of)}.", 404)
    message = _message(owner, id)
    return await draw_page(
        owner,
        "briefs.html",
        message=message,
        briefs=found,
        brief=brief,
        titles=_titles(owner, message.nest),
    )


@get("/threads/{id:str}/runs")
async def agent_runs(owner: TheOwner, id: FromPath[str], n: Start = 0) -> Page:
    """One at a time, and whole: the `n`th, or else the latest."""
    message, found = _message(owner, id), runs.recorded(owner.gateway.context, id)
    if n > len(found):
        raise Refusal(f"There is no run {n}.", 404)
    return await draw_page(
        owner,
        "run.html",
        message=message,
        run=runs.whole(owner.flock.texts, found[n - 1]) if found else None,
        number=n or len(found),
        total=len(found),
        titles=_titles(owner, message.nest),
    )


@get("/threads/{id:str}")
async def thread(owner: TheOwner, id: FromPath[str]) -> Page:
    """One message in full. For a request, the crows' answers beside the Elder's merge."""
    archive = owner.gateway.archive
    message, replies, item = _message(owner, id), archive.replies(id), _item(owner, id)
    newest = latest_version(owner.gateway.context, row).id if (row := archive.job(id)) else id
    rounds, answers = layout.rounds(replies), layout.answers([message, *replies], owner.flock.mock)
    said = talk.beside_answers(owner.gateway.context, replies)
    return await draw_page(
        owner,
        "thread.html",
        message=message,
        item=item,
        later=newest if newest != id else "",
        revisable=item and newest == id and _is_revisable(owner.flock, item),
        answer=answers[-1] if answers else None,
        writing=_writing(owner),
        awaiting=presence.awaited(owner.flock, owner.gateway.waiting_agents, message.nest),
        is_open=id in owner.flock.jobs,
        documents=_documents(owner, archive.post(id)),
        rounds=rounds,
        superseded=layout.superseded(rounds, item),
        open_asks=talk.open_asks(owner.gateway.context, [message, *replies, *said]),
        talk=said,
        undone=undone.entry(owner.gateway.context, id),
        titles=_titles(owner, message.nest),
    )


@get("/forget/{id:str}")
async def forget(owner: TheOwner, id: FromPath[str]) -> Page:
    """What would go with it or, once it is forgotten, what is out of reach."""
    plan = await owner.preview_forget(Forget(id))
    things = [*plan.going.things, *plan.quoting.things, *plan.staying.things]
    return await draw_page(
        owner,
        "forget.html",
        id=id,
        plan=plan,
        erased=is_swept(owner.flock),
        out_of_reach=await out_of_reach(owner.gateway),
        titles=_titles(owner, id, *(each.nest for each in things)),
    )


@get("/messages/{seq:int}")
async def cited(owner: TheOwner, seq: FromPath[int]) -> Page:
    """Leads to a message among its neighbours. A redirect would lose its anchor in open.js."""
    message = finding.message_at(owner.gateway.context, seq)
    to = f"/nests/{message.nest}?at={seq}#m:{message.id}"
    return Response(html("moved.html", to=to), media_type="text/html")


@get("/flock")
async def flock(owner: TheOwner) -> Page:
    trust = await owner.trust()
    return await draw_page(
        owner,
        "flock.html",
        crows=(await owner.crows()).crows,
        cases={
            crow.name: owner.gateway.archive.message(crow.case) for crow in owner.flock.roster() if crow.case
        },
        starts={crow.name: LEVELS[crow.start] for crow in owner.flock.roster()},
        trust=trust,
        grid=layout.trust_grid(trust.trust),
        task_types=layout.TASK_TYPES,
    )


@get("/notes")
async def notes(owner: TheOwner) -> Page:
    return await draw_page(
        owner,
        "notes.html",
        notes=(await owner.notes()).notes,
        proposed=sum(ask.asked.kind == "note" for ask in owner.flock.asks.values()),
        task_types=layout.TASK_TYPES,
    )


@get("/tools")
async def tools(owner: TheOwner) -> Page:
    return await draw_page(owner, "tools.html", tools=as_known(owner.flock))


@get("/limits")
async def limits(owner: TheOwner) -> Page:
    return await draw_page(owner, "limits.html", limits=await owner.limits())


@get("/replay")
async def replay(owner: TheOwner, threshold: FromQuery[float | None] = None) -> Page:
    return await draw_page(
        owner, "replay.html", replay=None if threshold is None else await owner.replay(threshold)
    )


@get("/budgets")
async def budgets(owner: TheOwner) -> Page:
    budget = await owner.budget()
    return await draw_page(
        owner, "budgets.html", budget=budget, chart=layout.chart(budget.hours, datetime.now(UTC))
    )
