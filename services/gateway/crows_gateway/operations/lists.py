"""Handing a list to Boss, with what the history knows of each item. Boss decides which of them fly."""

import re
from collections import defaultdict
from collections.abc import Iterable

from crows_gateway.access.cooldown import check_rate
from crows_gateway.access.posts import check_sources, check_standing
from crows_gateway.gateway import RuleContext, new_id
from crows_gateway.history.archive import JobRow
from crows_gateway.history.keys import fingerprint, item_keys, sources_key
from crows_gateway.reports.items import last_run
from crows_shared.errors import Refusal
from crows_shared.excuses import read_excuse
from crows_shared.log.bus import Unavailable
from crows_shared.protocol.events import Decision, ListSent, Past, Row, SentItem
from crows_shared.protocol.names import LIST_PREFIX, OWNER, clip
from crows_shared.protocol.text import Text
from crows_shared.protocol.views import ListOrder
from crows_shared.state import Flock
from crows_shared.todo import Item, TodoList

LONGEST_KEY = 4096
OVERVIEW = "Each item of this list is worked on separately:"
OVERVIEW_ITEMS = 25
OVERVIEW_CHARACTERS = 60
_TITLE = "Title: "
_EXTENSION = re.compile(r"\w\.[A-Za-z]{1,9}$")


def list_id(key: str) -> str:
    return LIST_PREFIX + (fingerprint(key)[:12] if key else new_id())


def check_started(flock: Flock, id: str) -> None:
    if id in flock.sent_lists:
        raise Unavailable(
            "Boss has yet to start this list's last run. `crows status` shows whether it is up."
        )


def send(
    context: RuleContext, id: str, order: ListOrder, todo: TodoList, limited: bool = True
) -> tuple[Decision, str]:
    flock, archive, items = context.flock, context.archive, todo.items
    if flock.models is None:
        raise Unavailable("No crow-runner has started yet, so nothing can fly.")
    if len(order.key) > LONGEST_KEY:
        raise Refusal(f"A list's key can be at most {LONGEST_KEY} characters long.", 413)
    check_started(flock, id)
    check_sources(flock, OWNER, id, order.sources)
    crows = _named_crows(flock, order.crows)
    earlier = archive.jobs_in(id)
    last = archive.listed(id)
    rows = last.rows if last else ()
    before = dict(zip(item_keys(flock.texts.resolve(row.item) for row in rows), rows, strict=True))
    history: dict[str, list[JobRow]] = defaultdict(list)
    for row in (row for row in earlier if row.stands):
        history[row.key].append(row)
    sources = sources_key(order.sources)
    sent = {
        key: _sent_item(flock, item, prose, before.get(key), _past(context, history[key], sources, crows))
        for key, item, prose in zip(item_keys(items), items, todo.prose, strict=True)
    }
    resumed = not limited or (not order.again and all(key in before or _is_done(sent[key]) for key in sent))
    if not resumed:
        check_rate(context, OWNER, id)
    title = clip(order.title.strip() or items[0].text, 120)
    # Without a title, the list is called after its first item, which says nothing about the others.
    given = "" if title == clip(items[0].text, 120) else title
    is_file_name = bool(_EXTENSION.search(given)) or given == order.key.rpartition("/")[2]
    told = (todo.title or given) if is_file_name or not given else given
    opening = "\n\n".join(filter(None, (told and _TITLE + told, todo.opening)))
    made = filter(None, (flock.jobs.get(row.id) or row.finished for row in earlier))
    event = ListSent(
        id,
        new_id(),
        _unless_stored(flock, title, last.title if last else ""),
        tuple(sent.values()),
        _unless_stored(flock, order.key, last.key if last else ""),
        archive.stored_once(order.sources),
        crows,
        yes=order.yes,
        again=order.again,
        resumed=resumed,
        has_real_work=any(each.output and not each.mock for each in made),
        opening=_unless_stored(flock, opening, last.opening if last else ""),
        overview=_unless_stored(flock, _overview(items), last.overview if last else ""),
        all=order.all,
    )
    return [event], id


def resume(context: RuleContext, id: str) -> tuple[Decision, str]:
    """The list as it was last sent, less whatever has been forgotten since."""
    texts = context.flock.texts
    check_started(context.flock, id)
    was = last_run(context, id)
    rows = [row for row in was.rows if not texts.is_forgotten(row.item)]
    if not rows:
        raise Refusal("That list has been forgotten.", 409)
    sources = tuple(texts.resolve(each) for each in was.sources if not texts.is_forgotten(each))
    title, key = texts.read(was.title), texts.read(was.key)
    order = ListOrder(text="", title=title, key=key, sources=sources, crows=was.crows, yes=was.yes)
    opening = "" if texts.is_forgotten(was.opening) else texts.read(was.opening)
    told, _, untitled = opening.partition("\n\n") if opening.startswith(_TITLE) else ("", "", opening)
    order.all = bool(was.granted)
    prose = ["" if texts.is_forgotten(row.prose) else texts.read(row.prose) for row in rows]
    items = [texts.resolve(row.item) for row in rows]
    return send(context, id, order, TodoList(items, untitled, prose, told.removeprefix(_TITLE)))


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
    return SentItem(row.item, past, not row.job, _unless_stored(flock, prose, row.prose))


def _is_done(sent: SentItem) -> bool:
    return bool(sent.past) and sent.past[0].status == "accepted" and sent.past[0].same_sources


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
            )
    return tuple(latest.values())


def _is_discredited(flock: Flock, row: JobRow) -> bool:
    """Of an accepted result: it is forgotten, or it is unreviewed and has turned out to be no work."""
    done = row.finished
    if done is None or done.status != "accepted":
        return False
    if row.review == "repeated" or flock.texts.is_forgotten(done.output):
        return True
    excuse = None if done.reviewed else read_excuse(flock.read(done.output), flock.read(row.item.text))
    return excuse is not None and not excuse.may_be_work
