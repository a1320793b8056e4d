"""Telling an open page that the log has moved.

The page then fetches its whole view again, so nothing that happens while a stream is down can be missed.
"""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import cast

from litestar import get
from litestar.response import Stream

from crows_gateway.doors.callers import Call, TheOwner, bearer
from crows_gateway.web.session import is_signed_in


@get("/live")
async def changes(request: Call, owner: TheOwner) -> Stream:
    frames = request.app.state.streams.follow(owner.gateway.settings.token, owner.flock.seq)
    return Stream(
        _nudges(request, frames), media_type="text/event-stream", headers={"X-Accel-Buffering": "no"}
    )


async def _nudges(request: Call, frames: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """One empty event for each batch of frames, the opening one included."""
    async with aclosing(cast(AsyncGenerator[bytes], frames)) as batches:
        async for _ in batches:
            yield b"retry: 1000\ndata:\n\n"
            if not (bearer(request) or is_signed_in(request)):
                return
