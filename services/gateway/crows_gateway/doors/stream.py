"""Server-sent events. A stream is a cursor into the archive, so it resumes exactly and never buffers."""

import asyncio
import time
from collections.abc import AsyncIterator

import msgspec

from crows_gateway import feeds, posts
from crows_gateway.gateway import Gateway
from crows_shared.errors import Refusal
from crows_shared.names import OWNER
from crows_shared.views import Message

PAGE = 500
KEEP_ALIVE = 15
_REST_PER_STREAM = 0.0005


class Streams:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._open = 0
        self._closing = False
        self._pages: dict[int, tuple[int, bytes]] = {}  # the owner's streams mostly want the same page
        self._next_tick: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    async def run(self) -> None:
        """Wake the streams together when there is news, the more seldom the more of them there are."""
        flock, seen = self._gateway.flock, -1
        while True:
            await self._gateway.follower.until(lambda: flock.seq != seen, KEEP_ALIVE / 3)  # noqa: B023
            seen = flock.seq
            self._tick()
            await asyncio.sleep(max(0.005, self._open * _REST_PER_STREAM))

    def close(self) -> None:
        self._closing = True
        self._tick()

    def _tick(self) -> None:
        self._pages.clear()
        tick, self._next_tick = self._next_tick, asyncio.get_running_loop().create_future()
        tick.set_result(None)

    async def follow(self, token: str, after: int) -> AsyncIterator[bytes]:
        """Frames after the seq `after`, for as long as `token` is good."""
        self._open += 1
        try:
            # The id tells a browser where to resume even if the stream drops before any event.
            yield b"retry: 1000\nid: %d\n\n" % after
            spoke = time.monotonic()
            while not self._closing:
                tick, before = self._next_tick, after
                try:
                    after, frames = self._page(self._gateway.identify(token), after)
                except Refusal:
                    return
                if frames or time.monotonic() - spoke > KEEP_ALIVE:
                    spoke = time.monotonic()
                    yield frames or b": caw\n\n"
                await (asyncio.shield(tick) if after - before < PAGE else asyncio.sleep(0))
        finally:
            self._open -= 1

    def _page(self, reader: str, after: int) -> tuple[int, bytes]:
        if reader != OWNER:
            return self._crows_page(reader, after)
        if (page := self._pages.get(after)) is None:
            events = self._gateway.archive.events(after, PAGE)
            page = (events[-1][0] if events else after, b"".join(_frame(*event) for event in events))
            if 0 < len(events) < PAGE:
                self._pages[after] = page
        return page

    def _crows_page(self, name: str, after: int) -> tuple[int, bytes]:
        flock, frames = self._gateway.flock, []
        crow = posts.check_standing(flock, name)
        for seq, event, body in self._gateway.archive.events(after, PAGE):
            message = msgspec.json.decode(body, type=Message) if event == "message" else None
            if message and flock.is_member(crow, message.nest):
                if (seen := next(feeds.as_crow_sees(flock, name, [message]), None)) is None:
                    break
                frames.append(_frame(seq, event, msgspec.json.encode(seen)))
            after = seq
        return after, b"".join(frames)


def _frame(seq: int, name: str, body: bytes) -> bytes:
    return b"id: %d\nevent: %b\ndata: %b\n\n" % (seq, name.encode(), body)
