"""A list's text, and the order that an edit of it comes to."""

import asyncio
import re
from collections.abc import Sequence
from itertools import islice

from msgspec.structs import replace

from crows_gateway.gateway import RuleContext
from crows_gateway.history import documents
from crows_gateway.history.documents import document_id, is_forgotten, is_stored
from crows_gateway.history.keys import fingerprint
from crows_gateway.lists import sending
from crows_gateway.reports.items import last_run
from crows_shared import todo
from crows_shared.errors import Refusal
from crows_shared.protocol.events import Listed
from crows_shared.protocol.text import FORGOTTEN
from crows_shared.protocol.views import ListEdit, ListOrder, ListText
from crows_shared.todo import TodoList, writing

COMPARED = 20  # lists from the page, with one that is pasted
PASTED = "page:"
"""The start of the key of a list that came by the page."""


def text_of(context: RuleContext, id: str) -> ListText:
    listed, texts = last_run(context, id), context.flock.texts
    stored = _stored_text(context, listed)
    title = texts.read(listed.title)
    attached = (each for each in listed.sources if not is_forgotten(texts, each))
    return ListText(
        id=id,
        text=stored or writing.write(sending.items_of(context, listed)[1]),
        title="" if title == FORGOTTEN else title,
        key=texts.read(listed.key),
        stamp=listed.stamp,
        documents=[documents.view(texts, each) for each in attached],
        tools=listed.tools,
        crows=listed.crows,
        yes=listed.yes,
        all=bool(listed.granted),
        version=_version(listed),
        rebuilt=not stored,
    )


async def edited(context: RuleContext, id: str, edit: ListEdit) -> tuple[ListOrder, TodoList, str]:
    """The order, its items, and the version that it was made of. Rejected items stay so, unless edited."""
    (was, old), now, listed = sending.as_sent(context, id), text_of(context, id), last_run(context, id)
    check_version(context, id, edit.version)
    text = await asyncio.to_thread(writing.with_items, now.text if edit.text is None else edit.text, edit.add)
    new = await asyncio.to_thread(todo.read, text, True)
    order = replace(was, text=text, id=id, tools=edit.tools, anew=edit.anew, leave_rejected=True)
    order.only_changes = not edit.rest
    order.title = now.title if edit.title is None else edit.title
    if order.title in (old.title, *(item.text for item in old.items[:1])):  # so it follows the text
        order.title = ""
    order.yes = was.yes if edit.yes is None else edit.yes
    order.all = was.all if edit.all is None else edit.all
    order.item_documents = _own_documents(context, was, old, new)
    if edit.documents is not None:
        inline = {document_id(each): each for each in listed.sources if not is_stored(each)}
        order.sources = tuple(
            context.flock.texts.resolve(inline[id]) for id in edit.documents if id in inline
        )
        order.documents = tuple(id for id in edit.documents if id not in inline)
    return order, new, now.version


def check_version(context: RuleContext, id: str, version: str) -> None:
    if version and version != _version(last_run(context, id)):
        raise Refusal("The list has changed since you began to edit it. Copy your text, and reload.", 409)


def pasted_before(context: RuleContext, text: str, ids: Sequence[str], crows: Sequence[str]) -> str:
    """The list from the page that has just this text, these documents and these crows, if there is one."""
    archive, read, lines = context.archive, context.flock.read, text.strip().splitlines()
    wanted = archive.documents.contents(archive.documents.stored(ids).values()), sorted(crows)
    released = PASTED + fingerprint(text.strip())  # release 0.1.0 stored no text, and made the key of it
    for id, key in archive.list_keys().items():
        if key.startswith(PASTED) and (run := context.flock.sent_lists.get(id) or archive.listed(id)):
            its = read(run.text).removeprefix(sending.AS_SENT)
            same_text = its.strip().splitlines() == lines if its else key == released
            if same_text and (archive.documents.contents(run.sources), sorted(run.crows)) == wanted:
                return id
    return ""


def pasted_like(context: RuleContext, items: Sequence[todo.Item]) -> str:
    """The latest list from the page of which these items seem an edit: over half have flown there."""
    archive, texts = context.archive, {item.text for item in items}
    pasted = (id for id, key in archive.list_keys().items() if key.startswith(PASTED))
    for listed in filter(None, map(archive.listed, islice(pasted, COMPARED))):
        had = {context.flock.read(row.item.text): row.job for row in listed.rows}
        shared = sum(bool(had.get(text)) for text in texts)
        if 2 * shared > min(len(texts), sum(map(bool, had.values()))):
            return listed.id
    return ""


def _stored_text(context: RuleContext, listed: Listed) -> str:
    if context.flock.texts.is_forgotten((listed.text, [row.item for row in listed.rows])):
        return ""
    return context.flock.read(listed.text).removeprefix(sending.AS_SENT)


def _version(listed: Listed) -> str:
    """Of where its texts are stored, so that it tells nothing about them."""
    return fingerprint((listed.text, listed.sources))


def _own_documents(
    context: RuleContext, was: ListOrder, old: TodoList, new: TodoList
) -> dict[int, tuple[str, ...]]:
    """An item keeps the documents that went to it alone. An edited or new one gets those that it names."""
    if not was.item_documents:
        return {}
    stored = context.archive.documents.stored([id for ids in was.item_documents.values() for id in ids])
    names = {id: context.flock.read(each.title) for id, each in stored.items()}
    had = {(item.text, item.notes): was.item_documents.get(n, ()) for n, item in enumerate(old.items, 1)}
    found = {}
    for number, item in enumerate(new.items, 1):
        if (own := had.get((item.text, item.notes))) is None:
            own = tuple(id for id, name in names.items() if _mentions(item, name))
        found[number] = own
    return found


def _mentions(item: todo.Item, name: str) -> bool:
    """As a whole name: neither `back-pay.txt` nor `2024/pay.txt` mentions `pay.txt`."""
    pattern = rf"(?<![\w-])(?<!\w[./]){re.escape(name)}(?![./-]?\w)"
    return bool(re.search(pattern, f"{item.text}\n{item.notes}", re.ASCII))
