"""Handing a list to Boss, with what the history knows of each item. Boss decides which of them fly."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from crows_gateway.access import attachments, grants
from crows_gateway.access.cooldown import check_rate
from crows_gateway.access.posts import MAX_SOURCE_COUNT, check_sources, check_standing
from crows_gateway.access.results import Terms, is_struck
from crows_gateway.gateway import RuleContext, new_id
from crows_gateway.history.archive import JobRow
from crows_gateway.history.documents import Sources, document_id, is_forgotten, is_stored
from crows_gateway.history.keys import id_for_key
from crows_gateway.operations import coming_round, matching, prerequisites
from crows_gateway.reports.items import last_run, report
from crows_shared.errors import Refusal
from crows_shared.excuses import read_excuse
from crows_shared.log.bus import MAX_BYTES, Unavailable
from crows_shared.protocol.events import Action, Decision, Listed, ListSent, Past, Row, SentItem
from crows_shared.protocol.names import LIST_PREFIX, OWNER, clip, quoted
from crows_shared.protocol.text import Text
from crows_shared.protocol.views import ItemView, ListId, ListOrder
from crows_shared.state import Flock
from crows_shared.todo import Item, TodoList

LONGEST_KEY, LONGEST_STAMP = 4096, 100
OVERVIEW = "Each item of this list is worked on separately:"
AS_SENT = "The list, as it was sent:\n"
"""Before a list's stored text, which is thereby never the same text as one of its items."""
OVERVIEW_ITEMS = 25
OVERVIEW_CHARACTERS = 60
_ROW_BYTES, _HEADING_BYTES = 200, 16  # the most that each adds to a run's record
_TITLE = "Title: "
_EXTENSION = re.compile(r"\w\.[A-Za-z]{1,9}$")


class Draft(NamedTuple):
    """A run that is ready to be sent."""

    event: ListSent
    changes: matching.Changes
    withheld: set[int]  # the places of items that have come round, and may not be shown their last result


def list_id(key: str) -> str:
    return id_for_key(key) if key else LIST_PREFIX + new_id()


def identify(context: RuleContext, order: ListOrder) -> str:
    """The id of the list that an order is for, which may be a new one."""
    archive, texts = context.archive, context.flock.texts
    id = (order.key and archive.renamed_to(order.key)) or list_id(order.key)
    for taken in count(1):
        if (key := archive.list_key(id)) is None or texts.is_forgotten(key) or texts.read(key) == order.key:
            break
        id = id_for_key(order.key, taken)
    if order.id and order.id != id:
        last_run(context, order.id)
        if key and not texts.is_forgotten(key):
            raise Refusal(f"{quoted(order.key)} is another list already: {id}.", 409)
    return order.id or id


def check_started(flock: Flock, id: str) -> None:
    if id in flock.sent_lists:
        raise Unavailable(
            "Boss has yet to start this list's last run. `crows status` shows whether it is up."
        )


def send(
    context: RuleContext, id: str, order: ListOrder, todo: TodoList, limited: bool = True
) -> tuple[Decision, str]:
    if context.flock.models is None:
        raise Unavailable("No crow-runner has started yet, so nothing can fly.")
    event = draft(context, id, order, todo).event
    if limited and not event.resumed:
        check_rate(context, OWNER, id)
    return [event if limited else replace(event, resumed=True)], id


def draft(context: RuleContext, id: str, order: ListOrder, todo: TodoList) -> Draft:
    """An order without `text` is a resumed one, whose `todo` is made of the last run's rows."""
    flock, archive, items = context.flock, context.archive, todo.items
    if len(order.stamp) > LONGEST_STAMP:
        raise Refusal(f"A list's stamp can be at most {LONGEST_STAMP} characters long.", 413)
    if len(order.key) > LONGEST_KEY:
        raise Refusal(f"A list's key can be at most {LONGEST_KEY} characters long.", 413)
    check_started(flock, id)
    crows, sources = _named_crows(flock, order.crows), _sources(context, id, order)
    earlier, last = archive.jobs_in(id), archive.listed(id)
    changes = _changes(flock, last, order, todo, earlier)
    sent, withheld = _sent_items(context, id, order, todo, sources, earlier, changes, last)
    needs = (
        prerequisites.of_list(context, todo, earlier) if order.text else prerequisites.of_rows(flock, last)
    )
    sent = [replace(each, needs=own) if own else each for each, own in zip(sent, needs, strict=True)]
    _check_size(sources, sent)
    resumed = not order.again and all(
        _is_resumed(each, place in changes.earlier) for place, each in enumerate(sent)
    )
    text, ticked = last.text if last else "", {changes.old_keys[place] for place in changes.ticked}
    # Without a title, the list is called after its first item, which says nothing about the others.
    first = clip(items[0].text, 120) if items else ""
    given = "" if (named := clip(order.title.strip(), 120)) == first else named
    is_file_name = bool(_EXTENSION.search(given)) or given == order.key.rpartition("/")[2]
    told = (todo.title or given) if is_file_name or not given else given
    title = clip(told, 120) or first or (flock.read(last.title) if last else "")
    opening = "\n\n".join(filter(None, (told and _TITLE + told, todo.opening)))
    if order.repository and [flock.crows[name.lower()].outside for name in crows] != [True]:
        raise Refusal("A list with a `repository` needs exactly one outside crow in `crows`.")
    made = filter(None, (flock.jobs.get(row.id) or row.finished for row in earlier))
    event = ListSent(
        id,
        new_id(),
        _unless_stored(flock, title, last.title if last else ""),
        tuple(sent),
        last.key
        if last and order.id and not order.key
        else _unless_stored(flock, order.key, last.key if last else ""),
        sources,
        crows,
        yes=order.yes,
        again=order.again,
        resumed=resumed,
        has_real_work=any(each.output and not each.mock for each in made),
        opening=_unless_stored(flock, opening, last.opening if last else ""),
        overview=_unless_stored(flock, _overview(items), last.overview if last else ""),
        text=_unless_stored(flock, AS_SENT + order.text, text) if order.text else text,
        stamp=order.stamp,
        ticked=tuple({row.key: row.id for row in earlier if row.key in ticked}.values()),
        leave_rejected=order.leave_rejected,
        left_out=last.left_out if last and not order.text else todo.left_out(),
        detached=prerequisites.detached(context, id, Terms.of_order(context, id, crows, sources, sent)),
        all=order.all,
        repository=order.repository,
        tools=grants.checked(
            flock, order.tools, [flock.crows[name.lower()] for name in crows] or flock.roster()
        ),
    )
    return Draft(event, changes, withheld)


def outdated(context: RuleContext, id: str, order: ListOrder, todo: TodoList) -> list[ItemView]:
    """The finished items that a run of `order` would keep, although what went into them has changed."""
    return prerequisites.outdated(context, draft(context, id, order, todo).event)


def started(context: RuleContext, id: str) -> ListId:
    listed = None if id in context.flock.sent_lists else context.archive.listed(id)
    has_kept = listed and any(row.job and not row.new for row in listed.rows)
    if not (kept := [item for item in report(context, id).items if item.outdated] if has_kept else []):
        return ListId(id)
    why = " or ".join(dict.fromkeys(item.why_outdated for item in kept))
    advice = 'To fly them again, send or resume the list with these ids as "anew".'
    return ListId(
        id, tuple(item.id for item in kept), f"Results kept that were {why}: {len(kept):,}. {advice}"
    )


def resume(
    context: RuleContext, id: str, anew: tuple[str, ...] = (), leave_rejected: bool = False
) -> tuple[Decision, str]:
    order, todo = as_sent(context, id)
    return send(context, id, replace(order, anew=anew, leave_rejected=leave_rejected), todo)


def as_sent(context: RuleContext, id: str) -> tuple[ListOrder, TodoList]:
    """The list as it was last sent, less whatever has been forgotten since."""
    texts = context.flock.texts
    check_started(context.flock, id)
    was = last_run(context, id)
    rows, todo = items_of(context, was)
    if not rows and (was.rows or texts.is_forgotten(was.text)):
        raise Refusal("That list has been forgotten.", 409)

    def ids(sources: Sources) -> tuple[str, ...]:
        return tuple(
            document_id(each) for each in sources if is_stored(each) and not is_forgotten(texts, each)
        )

    inline = (each for each in was.sources if not (is_stored(each) or texts.is_forgotten(each)))
    sources = tuple(map(texts.resolve, inline))
    title, key = texts.read(was.title), texts.read(was.key)
    order = ListOrder(text="", title=title, key=key, sources=sources, crows=was.crows, yes=was.yes)
    order.documents, order.stamp = ids(was.sources), was.stamp
    order.item_documents = {number: ids(row.sources) for number, row in enumerate(rows, 1) if row.sources}
    order.all, order.tools = bool(was.granted), was.tools
    if was.repository:
        raise Refusal("A coding agent works on this list. Run it again with `crows run --repo`.", 409)
    return order, todo


def items_of(context: RuleContext, was: Listed) -> tuple[list[Row], TodoList]:
    """The rows of a run that are not forgotten, and what they say."""
    texts = context.flock.texts
    rows = [row for row in was.rows if not texts.is_forgotten(row.item)]
    opening = "" if texts.is_forgotten(was.opening) else texts.read(was.opening)
    told, _, untitled = opening.partition("\n\n") if opening.startswith(_TITLE) else ("", "", opening)
    prose = ["" if texts.is_forgotten(row.prose) else texts.read(row.prose) for row in rows]
    items = [texts.resolve(row.item) for row in rows]
    return rows, TodoList(items, untitled, prose, told.removeprefix(_TITLE))


def _sources(context: RuleContext, id: str, order: ListOrder) -> Sources:
    check_sources(context.flock, OWNER, id, order.sources)
    return context.archive.documents.stored_once(order.sources) + attachments.stored(context, order.documents)


def _changes(
    flock: Flock, last: Listed | None, order: ListOrder, todo: TodoList, earlier: list[JobRow]
) -> matching.Changes:
    rows = last.rows if last else ()
    ticks = [row.ticks for row in rows] if last and last.text else None
    old = [flock.texts.resolve(row.item) for row in rows]
    changes = matching.compare(old, ticks, todo, {row.key for row in earlier})
    for place, before in () if order.text else changes.earlier.items():
        changes.ticks[place] = rows[before].ticks
    return changes


def _sent_items(
    context: RuleContext,
    id: str,
    order: ListOrder,
    todo: TodoList,
    sources: Sources,
    earlier: list[JobRow],
    changes: matching.Changes,
    last: Listed | None,
) -> tuple[list[SentItem], set[int]]:
    """Each item, and the places of those whose last result is withheld."""
    flock, items, crows = context.flock, todo.items, _named_crows(context.flock, order.crows)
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
        found = coming_round.last_result(context, item.text, jobs, ticked)
        if found and not coming_round.may_show(context, id, found[0], sources + own, crows):
            withheld.add(place)
        each = replace(
            _sent_item(flock, item, prose, row, past),
            sources=own,
            # An id stands for its item only while that is the item's result, so no order flies it twice.
            anew=any(earlier.job in anew for earlier in past),
            due=coming_round.is_due(context, item.text, jobs, ticked),
            last=found[1] if found and place not in withheld else None,
            was=jobs[-1].id if jobs and jobs[-1].key != key else "",
            ticks=changes.ticks[place],
        )
        sent.append(each)
    return sent, withheld


def _check_size(sources: Sources, items: list[SentItem]) -> None:
    """A run names all its documents in one record."""
    documents = [*filter(is_stored, sources), *(each for item in items for each in item.sources)]
    rows = sum(_ROW_BYTES + _HEADING_BYTES * len(each.item.headings) for each in items)
    if len(documents) > MAX_SOURCE_COUNT and len(msgspec.json.encode(documents)) + rows > MAX_BYTES * 0.98:
        raise Refusal(
            f"{len(documents):,} documents and {len(items):,} items are too many for one run. "
            "Attach fewer, or split the list.",
            413,
        )


def _overview(items: list[Item]) -> str:
    """So that a crow keeps to its own item. The same for every item, so that a provider can cache it."""
    lines = [f"- {clip(item.text, OVERVIEW_CHARACTERS)}" for item in items[:OVERVIEW_ITEMS]]
    more = [f"And {len(items) - OVERVIEW_ITEMS:,} more."] if len(items) > OVERVIEW_ITEMS else []
    return "\n".join([OVERVIEW, *lines, *more]) if len(items) > 1 else ""


def _named_crows(flock: Flock, names: Iterable[str]) -> tuple[str, ...]:
    crows = [check_standing(flock, name) for name in names]
    if flock.mock and len({crow.outside for crow in crows}) > 1:
        raise Refusal("Built-in crows need a real brain to share a list with outside crows.")
    return tuple(dict.fromkeys(crow.name for crow in crows))


def _unless_stored(flock: Flock, words: str, stored: Text) -> Text:
    return stored if flock.read(stored) == words else words


def _sent_item(flock: Flock, item: Item, prose: str, row: Row | None, past: tuple[Past, ...]) -> SentItem:
    if row is None:
        return SentItem(item, past, prose=prose)
    same_headings = flock.texts.resolve(row.item.headings) == item.headings
    text = _unless_stored(flock, item.text, row.item.text)
    stored = Item[Text](text, row.item.notes, row.item.headings if same_headings else item.headings)
    return SentItem(stored, past, not row.job, _unless_stored(flock, prose, row.prose))


def _is_resumed(sent: SentItem, listed_before: bool) -> bool:
    return listed_before or (bool(sent.past) and sent.past[0].status == "accepted" and not sent.anew)


def _feedback(context: RuleContext, row: JobRow, sources: str, crows: tuple[str, ...]) -> Text:
    """The owner's reason may quote that try's files, so other crows get it only with those files."""
    if not ((done := row.finished) and done.status == "rejected" and done.output):
        return ""
    may_know = row.sources in ("", sources) or context.archive.crows_named_for(row.id) == crows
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
                actions=_not_to_repeat(flock, row),
                struck=is_struck(context, done),
            )
    return tuple(latest.values())


def _not_to_repeat(flock: Flock, row: JobRow) -> tuple[Action, ...]:
    """An item that flies again after it was accepted is a new piece of work, and may act again."""
    done = row.finished
    if done is None or (done.status == "accepted" and not _is_discredited(flock, row)):
        return ()
    return tuple(each for each in done.actions if not flock.texts.is_forgotten(each))


def _is_discredited(flock: Flock, row: JobRow) -> bool:
    """Of an accepted result: it is forgotten, or it is unreviewed and has turned out to be no work."""
    done = row.finished
    if done is None or done.status != "accepted":
        return False
    if row.review == "repeated" or flock.texts.is_forgotten(done.output):
        return True
    excuse = None if done.reviewed else read_excuse(flock.read(done.output), flock.read(row.item.text))
    return excuse is not None and not excuse.may_be_work
