"""How a list is read, before anything flies."""

import asyncio

from crows_shared import todo
from crows_shared.protocol.views import ListReading


async def of_text(text: str) -> ListReading:
    from crows_shared.todo import links, numbering

    found = await asyncio.to_thread(todo.read, text)
    after = [tuple(place + 1 for place in each.after) for each in await asyncio.to_thread(links.read, found)]
    numbers, left_out = await asyncio.to_thread(numbering.of_open_items, found), found.left_out()
    return ListReading(text, found.title, found.items, found.skipped, found.unread, left_out, after, numbers)
