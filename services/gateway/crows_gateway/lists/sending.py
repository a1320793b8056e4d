"""Handing a list to Boss, with what the history knows of each item. Boss decides which of them fly."""

import re
from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from crows_gateway.access import attachments, grants
from crows_gateway.access.cooldown import check_rate
from crows_gateway.access.posts import MAX_SOURCE_COUNT, check_sources, check_standing
from crows_gateway.access.results import RunScope
from crows_gateway.gateway import RuleContext, new_id
from crows_gateway.history.documents import Sources, document_id, is_forgotten, is_stored
from crows_gateway.history.keys import id_for_key
from crows_gateway.lists import matching, prerequisites
from crows_gateway.lists.sent_items import changes_since, unless_stored, with_history
from crows_gateway.reports.items import last_run, report
from crows_shared.errors import Refusal
from crows_shared.log.bus import MAX_BYTES, Unavailable
from crows_shared.protocol.events import Decision, Listed, ListSent, Row, SentItem
from crows_shared.protocol.names import LIST_PREFIX, LOBBY, OWNER, clip, quoted
from crows_shared.protocol.views import ListId, ListOrder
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
    changes = changes_since(flock, last, order, todo, earlier)
    sent, withheld = with_history(context, id, order, todo, sources, crows, earlier, changes, last)
    if order.text:
        sent = prerequisites.of_list(context, todo, earlier, sent, order.again)
    else:
        sent = prerequisites.of_rows(flock, last, sent)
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
    key = last.key if last else ""
    made = filter(None, (flock.jobs.get(row.id) or row.finished for row in earlier))
    event = ListSent(
        id,
        new_id(),
        unless_stored(flock, title, last.title if last else ""),
        tuple(sent),
        unless_stored(flock, order.key, key) if order.key else key,
        sources,
        crows,
        yes=order.yes,
        again=order.again,
        resumed=resumed,
        has_real_work=any(each.output and not each.mock for each in made),
        opening=unless_stored(flock, opening, last.opening if last else ""),
        overview=unless_stored(flock, _overview(items), last.overview if last else ""),
        text=unless_stored(flock, AS_SENT + order.text, text) if order.text else text,
        stamp=order.stamp,
        ticked=tuple({row.key: row.id for row in earlier if row.key in ticked}.values()),
        leave_rejected=order.leave_rejected,
        left_out=last.left_out if last and not order.text else todo.left_out(),
        detached=prerequisites.detached(context, id, RunScope.of_order(context, id, crows, sources, sent)),
        all=order.all,
        repository=order.repository,
        tools=grants.checked(flock, order.tools, crows, LOBBY),
    )
    return Draft(event, changes, withheld)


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


def _is_resumed(sent: SentItem, listed_before: bool) -> bool:
    return listed_before or (bool(sent.past) and sent.past[0].status == "accepted" and not sent.anew)
