"""Items that come round: those that were ticked and written again, and those that repeat."""

from collections.abc import Sequence
from datetime import date

from crows_gateway.access.results import RunScope
from crows_gateway.gateway import RuleContext
from crows_gateway.history.archive import JobRow
from crows_gateway.history.documents import Sources
from crows_shared.protocol.events import LastResult
from crows_shared.todo import recurring


def due_on(context: RuleContext, text: str, flown: JobRow) -> date | None:
    """When an item that repeats is next due. `flown` is the job of its last result, before any revision."""
    if not recurring.repeats(text):
        return None
    return recurring.due_again(text, context.flock.read(flown.item.text), _day(context, flown))


def next_due(context: RuleContext, text: str, result: JobRow) -> date | None:
    """The same, given any version of its last result."""
    if not recurring.repeats(text):
        return None
    versions = sorted(context.archive.same_item(result.id)) if result.revises else [result]
    flown = _first_version([row for row in versions if row.seq <= result.seq])
    return due_on(context, text, flown) if flown else None


def is_due(context: RuleContext, text: str, history: Sequence[JobRow], ticked_now: bool) -> bool:
    """Whether an item's latest job was for an earlier time round. A rule for repeating outweighs a tick."""
    if (flown := _first_version(history)) is None:
        return False
    if not recurring.rule(text) and (ticked_now or flown.ticked):
        return True
    due = due_on(context, text, flown) if flown.finished else None
    return bool(due and due <= date.fromtimestamp(context.now))


def last_result(
    context: RuleContext, text: str, history: Sequence[JobRow], ticked_now: bool
) -> tuple[JobRow, LastResult] | None:
    """The latest accepted result of an item that has come round since, with the job that first made it."""
    flock = context.flock
    for end, row in reversed(list(enumerate(history, 1))):
        if (done := row.finished) and done.status == "accepted" and (flock.mock or not done.mock):
            flown = _first_version(history[:end])
            if (
                flown
                and is_due(context, text, [flown], ticked_now)
                and not flock.texts.is_forgotten(done.output)
            ):
                return flown, LastResult(done.output, _day(context, flown))
            break
    return None


def may_show(context: RuleContext, id: str, flown: JobRow, sources: Sources, crows: tuple[str, ...]) -> bool:
    """As for any result that is handed on, except that later versions of its documents will do."""
    scope, read = RunScope(context, id, crows, [sources]), context.flock.read
    if (lacking := scope.lack([flown.id])) != "documents":
        return not lacking
    had = {read(each.title) for each in context.archive.documents.given_to(id, flown.id)}
    built_on = flown.finished.built_on if flown.finished else ()
    return had <= {read(each.title) for each in sources} and not scope.lack(built_on)


def _first_version(history: Sequence[JobRow]) -> JobRow | None:
    return next((row for row in reversed(history) if not row.revises), None)


def _day(context: RuleContext, row: JobRow) -> date:
    return date.fromtimestamp(context.archive.flown_at(row))
