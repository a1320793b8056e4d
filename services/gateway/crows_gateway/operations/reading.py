"""How a list is read, before anything flies."""

import asyncio

from crows_shared import todo
from crows_shared.protocol.views import ListReading


async def of_text(text: str) -> ListReading:
    found = await asyncio.to_thread(todo.read, text)
    return ListReading(text, found.title, found.items, found.skipped, found.unread, found.left_out())
