"""Telling an open page that the log has moved.

The page then fetches its whole view again, so nothing that happens while a stream is down can be missed.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing

from litestar import get
from litestar.response import Stream

from crows_gateway.doors.callers import Call, TheOwner, bearer
from crows_gateway.doors.stream import THE_PAGE, Streams
from crows_gateway.gateway import Gateway
from crows_gateway.page.session import is_signed_in

REST = 0.5
"""Seconds between signals. A page that finds news looks again by itself until there is none."""


@get("/live")
async def changes(request: Call, owner: TheOwner) -> Stream:
    streams: Streams = request.app.state.streams
    return streams.respond(THE_PAGE, _signals(request, owner.gateway))


async def _signals(request: Call, gateway: Gateway) -> AsyncIterator[bytes]:
    while bearer(request) or is_signed_in(request):
        seen = gateway.flock.seq
        yield b"data:\n\n"
        await asyncio.sleep(REST)
        if gateway.flock.seq != seen:
            continue  # there is news, and no need to read it
        async with aclosing(request.app.state.streams.follow(gateway.settings.token, seen)) as frames:
            await anext(frames)  # the opening one
            if await anext(frames, None) is None:  # the gateway is stopping
                return
