"""Work that has no result and asks nothing: it closed without one, or it cannot go on."""

from msgspec.structs import replace

from crows_gateway.access import posts
from crows_gateway.access.results import actions_for
from crows_gateway.gateway import RuleContext, new_id
from crows_gateway.history import undone
from crows_gateway.history.documents import document_id, is_forgotten, is_stored
from crows_gateway.history.journal import moment
from crows_gateway.reports.items import item_view
from crows_shared.errors import Refusal
from crows_shared.protocol.events import Decision, Dismissed
from crows_shared.protocol.names import LIST_PREFIX, OWNER, quoted
from crows_shared.protocol.views import Dismissal, Post, Undone, UndoneView
from crows_shared.state import Flock, Job

DISMISSED_AT_ONCE = 10_000


def budget_ask(flock: Flock, job: Job) -> str:
    """The open ask whose yes would let a stalled job go on."""
    run = flock.runs.get(job.nest)
    asks = {"money": flock.today.ask, "budget": job.ask or (run.ask if run else "")}
    return ask if (ask := asks.get(job.lacks or "", "")) in flock.asks else ""


def stalled(flock: Flock) -> list[Job]:
    """Those that no open ask stands for."""
    return [job for job in flock.jobs.values() if job.stalled and not budget_ask(flock, job)]


def count(context: RuleContext) -> int:
    return undone.count(context.archive.db) + len(stalled(context.flock))


def listing(context: RuleContext, limit: int, nest: str = "") -> Undone:
    """What is stalled, then what has closed, the latest first."""
    ids = [job.id for job in stalled(context.flock) if nest in ("", job.nest)]
    shown = [*ids, *undone.ids(context.archive.db, nest, limit)][:limit]
    return Undone([_view(context, id) for id in shown], len(ids) + undone.count(context.archive.db, nest))


def entry(context: RuleContext, id: str) -> UndoneView | None:
    """The inbox's entry for this one, if it has closed with no result."""
    return _view(context, id) if undone.has(context.archive.db, id) else None


def _view(context: RuleContext, id: str) -> UndoneView:
    row, request = context.archive.job(id), context.archive.post(id)
    assert row and request
    item = item_view(context.flock, row)
    if row.finished is None:
        return UndoneView(item, request.nest, "stalled", moment(context.flock.jobs[id].at))
    view = UndoneView(item, request.nest, "failed", moment(row.closed_at), tools=request.tools)
    if row.finished.status == "waiting":
        view.ending = "cancelled" if item.cancelled else "left undone"
    view.revises = request.refers_to or "" if row.revises else ""
    return view


def dismiss(context: RuleContext, wish: Dismissal) -> tuple[Decision, str]:
    """One that is still open has to be cancelled first, or it could fly with nobody looking."""
    closed = undone.ids(context.archive.db)
    if bool(wish.ids) == wish.all:
        raise Refusal("Name what to dismiss, or dismiss all, but not both.")
    if stray := sorted(set(wish.ids).difference(closed)):
        if stray[0] in context.flock.jobs:
            raise Refusal(f"{stray[0]} is still open. Cancel it first.", 409)
        raise Refusal(f"Nothing in the inbox has the id {quoted(stray[0])}.", 404)
    jobs = tuple(dict.fromkeys(wish.ids or closed))[:DISMISSED_AT_ONCE]
    return [Dismissed(jobs)] if jobs else [], f"Dismissed: {len(jobs):,}."


def ask_again(context: RuleContext, id: str, awake: tuple[str, ...]) -> tuple[Decision, str]:
    """The same words, documents, tools and addressee. It is as private as it was, and repeats no action."""
    texts, request, row = context.flock.texts, context.archive.post(id), context.archive.job(id)
    if request is None or row is None or not undone.has(context.archive.db, id):
        raise Refusal(f"Nothing in the inbox that has closed has the id {quoted(id)}.", 404)
    if request.revises or request.nest.startswith(LIST_PREFIX):
        raise Refusal("Only a chat request can be asked again. Run its list, or revise the result.", 409)
    if any(is_forgotten(texts, each) for each in request.sources):
        raise Refusal("Some of its documents have been forgotten. Ask for it afresh.", 409)
    post = Post(
        text=texts.read(request.text),
        kind="request",
        to=request.to,
        tools=request.tools,
        refers_to=request.refers_to,
        sources=tuple(texts.resolve(each) for each in request.sources if not is_stored(each)),
        documents=tuple(document_id(each) for each in request.sources if is_stored(each)),
    )
    new = posts.admit(context, OWNER, request.nest, post, new_id(), awake)
    new = replace(new, from_files=request.from_files, actions=actions_for(context, row))
    return [new, Dismissed((id,))], new.id
