"""A list's items as Boss gets them: each with what the history knows of it."""

from collections import defaultdict

from msgspec.structs import replace

from crows_gateway.access import attachments
from crows_gateway.access.results import RunScope, actions_for, is_struck
from crows_gateway.gateway import RuleContext
from crows_gateway.history.actions import had_tools
from crows_gateway.history.archive import JobRow
from crows_gateway.history.documents import Sources
from crows_gateway.lists import matching, repeating
from crows_shared.errors import Refusal
from crows_shared.prose.excuses import read_excuse
from crows_shared.protocol.events import Action, Listed, Past, Row, SentItem
from crows_shared.protocol.names import quoted
from crows_shared.protocol.text import Text
from crows_shared.protocol.views import ListOrder
from crows_shared.state import Flock
from crows_shared.todo import Item, TodoList


def changes_since(
    flock: Flock, last: Listed | None, order: ListOrder, todo: TodoList, earlier: list[JobRow]
) -> matching.Changes:
    rows = last.rows if last else ()
    ticks = [row.ticks for row in rows] if last and last.text else None
    old = [flock.texts.resolve(row.item) for row in rows]
    changes = matching.compare(old, ticks, todo, {row.key for row in earlier})
    for place, before in () if order.text else changes.earlier.items():
        changes.ticks[place] = rows[before].ticks
    return changes


def with_history(
    context: RuleContext,
    id: str,
    order: ListOrder,
    todo: TodoList,
    sources: Sources,
    crows: tuple[str, ...],
    earlier: list[JobRow],
    changes: matching.Changes,
    last: Listed | None,
) -> tuple[list[SentItem], set[int]]:
    """Each item, and the places of those whose last result is withheld."""
    flock, items = context.flock, todo.items
    if stray := [number for number in order.item_documents if not 0 < number <= len(items)]:
        raise Refusal(f"`item_documents` names item {stray[0]}, and the open items are 1 to {len(items):,}.")
    history: dict[str, list[JobRow]] = defaultdict(list)
    for job in (job for job in earlier if job.stands):
        history[job.key].append(job)
    if unknown := set(order.anew).difference(row.id for row in earlier):
        raise Refusal(f"`anew` names {quoted(min(unknown))}, and this list has no such item.", 404)
    key_with, shared, anew = context.archive.documents.keys(sources), set(order.documents), set(order.anew)
    sent, withheld = [], set()
    for place, (key, item, prose) in enumerate(zip(changes.keys, items, todo.prose, strict=True)):
        named = [each for each in order.item_documents.get(place + 1, ()) if each not in shared]
        own, before = attachments.stored(context, named), changes.earlier.get(place)
        row = last.rows[before] if last and before is not None else None
        jobs, ticked = history[key if before is None else changes.old_keys[before]], before in changes.ticked
        past = _past(context, jobs, key_with(own), crows)
        found = repeating.last_result(context, item.text, jobs, ticked)
        if found and not repeating.may_show(context, id, found[0], sources + own, crows):
            withheld.add(place)
        each = replace(
            _sent_item(flock, item, prose, row, past),
            sources=own,
            # An id stands for its item only while that is the item's result, so no order flies it twice.
            anew=any(earlier.job in anew for earlier in past),
            due=repeating.is_due(context, item.text, jobs, ticked),
            last=found[1] if found and place not in withheld else None,
            was=jobs[-1].id if jobs and jobs[-1].key != key else "",
            ticks=changes.ticks[place],
        )
        sent.append(replace(each, stays=True) if row and _stays(order, each) else each)
    return sent, withheld


def _stays(order: ListOrder, each: SentItem) -> bool:
    """Of an item that the last run had too."""
    if not order.only_changes or order.again or each.anew or each.due:
        return False
    return (
        not order.all if each.put_off else bool(each.past) and each.past[0].status not in (None, "accepted")
    )


def unless_stored(flock: Flock, words: str, stored: Text) -> Text:
    return stored if flock.read(stored) == words else words


def _sent_item(flock: Flock, item: Item, prose: str, row: Row | None, past: tuple[Past, ...]) -> SentItem:
    if row is None:
        return SentItem(item, past, prose=prose)
    same_headings = flock.texts.resolve(row.item.headings) == item.headings
    text = unless_stored(flock, item.text, row.item.text)
    notes = unless_stored(flock, item.notes, row.item.notes)
    stored = Item[Text](text, notes, row.item.headings if same_headings else item.headings)
    return SentItem(stored, past, not row.job, unless_stored(flock, prose, row.prose))


def _feedback(context: RuleContext, row: JobRow, sources: str, crows: tuple[str, ...]) -> Text:
    """The owner's reason may quote all that the try saw. Other crows get it only if they get that too."""
    if not ((done := row.finished) and done.status == "rejected" and done.output):
        return ""
    may_know = row.sources in ("", sources) or context.archive.crows_named_for(row.id) == crows
    if done.built_on or had_tools(context.archive.db, row.id):
        may_know &= RunScope(context, done.nest, crows, ()).lack([row.id]) != "crows"
    return done.note if may_know and not context.flock.texts.is_forgotten(done.note) else ""


def _past(
    context: RuleContext, history: list[JobRow], sources: str, crows: tuple[str, ...]
) -> tuple[Past, ...]:
    flock = context.flock
    latest: dict[bool, Past] = {}
    for row in reversed(history):
        made, done = flock.jobs.get(row.id) or row.finished, row.finished
        if made and made.mock not in latest:
            latest[made.mock] = Past(
                row.id,
                row.seq,
                done.status if done else None,
                made.mock,
                same_sources=row.sources == sources,
                discredited=_is_discredited(flock, row),
                feedback=_feedback(context, row, sources, crows),
                actions=_not_to_repeat(context, row),
                struck=is_struck(context, done),
            )
    return tuple(latest.values())


def _not_to_repeat(context: RuleContext, row: JobRow) -> tuple[Action, ...]:
    """An item that flies again after it was accepted is a new piece of work, and may act again."""
    done = row.finished
    if done is None or (done.status == "accepted" and not _is_discredited(context.flock, row)):
        return ()
    return actions_for(context, row)


def _is_discredited(flock: Flock, row: JobRow) -> bool:
    """Of an accepted result: it is forgotten, or it is unreviewed and has turned out to be no work."""
    done = row.finished
    if done is None or done.status != "accepted":
        return False
    if row.review == "repeated" or flock.texts.is_forgotten(done.output):
        return True
    excuse = None if done.reviewed else read_excuse(flock.read(done.output), flock.read(row.item.text))
    return excuse is not None and not excuse.may_be_work
