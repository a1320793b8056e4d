"""Server-sent events. A stream is a cursor into the archive, so it resumes exactly and holds one page."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator

import msgspec
from litestar.response import Stream

from crows_gateway.access import feeds, posts
from crows_gateway.gateway import Gateway
from crows_shared.errors import Refusal
from crows_shared.protocol.names import OWNER
from crows_shared.protocol.views import Message

PAGE = 500
KEEP_ALIVE = 15
THE_PAGE = "the page"
"""A caller of its own, so that the owner's scripts cannot use up its streams."""
OWNERS_STREAMS = 256
CROWS_STREAMS = 8
_PAGES_KEPT = 8
_REST_PER_STREAM = 0.0005


class Streams:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._open: Counter[str] = Counter()
        self._newest = 0  # as of the last tick
        self._closing = False
        self._pages: dict[int, tuple[int, bytes]] = {}  # the owner's streams mostly want the same page
        self._next_tick: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    async def run(self) -> None:
        """Wake the streams together when there is news, the more seldom the more of them there are."""
        flock, seen = self._gateway.flock, -1
        while True:
            await self._gateway.follower.until(lambda: flock.seq != seen, KEEP_ALIVE / 3)  # noqa: B023
            seen, self._newest = flock.seq, self._gateway.archive.last_event()
            self._tick()
            await asyncio.sleep(max(0.005, self._open.total() * _REST_PER_STREAM))

    def respond(self, caller: str, frames: AsyncIterator[bytes]) -> Stream:
        """`frames` as one of the caller's streams, which counts until this request's task ends."""
        limit = OWNERS_STREAMS if caller in (OWNER, THE_PAGE) else CROWS_STREAMS
        if self._open[caller] >= limit:
            way_on = "Close one, then resume with `Last-Event-ID`."
            raise Refusal(f"The limit is {limit} open streams for {caller}. {way_on}", 429, KEEP_ALIVE)
        request = asyncio.current_task()
        assert request
        self._open[caller] += 1
        request.add_done_callback(lambda _: self._open.subtract([caller]))
        return Stream(frames, media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})

    def close(self) -> None:
        self._closing = True
        self._tick()

    def _tick(self) -> None:
        self._pages.clear()
        tick, self._next_tick = self._next_tick, asyncio.get_running_loop().create_future()
        tick.set_result(None)

    async def follow(self, token: str, after: int) -> AsyncIterator[bytes]:
        """Frames after the seq `after`, for as long as `token` is good."""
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
            await (asyncio.sleep(0) if before < after < self._newest else asyncio.shield(tick))

    def _page(self, reader: str, after: int) -> tuple[int, bytes]:
        if reader != OWNER:
            return self._crows_page(reader, after)
        if (page := self._pages.get(after)) is None:
            events = self._gateway.archive.events(after, PAGE)
            page = (events[-1][0] if events else after, b"".join(_frame(*event) for event in events))
            if events and page[0] >= self._newest and len(self._pages) < _PAGES_KEPT:
                self._pages[after] = page
        return page

    def _crows_page(self, name: str, after: int) -> tuple[int, bytes]:
        flock, frames = self._gateway.flock, []
        crow = posts.check_standing(flock, name)
        for seq, event, body in self._gateway.archive.events(after, PAGE):
            message = msgspec.json.decode(body, type=Message) if event == "message" else None
            if message and flock.is_member(crow, message.nest):
                if (
                    seen := next(feeds.as_crow_sees(flock, self._gateway.archive, name, [message]), None)
                ) is None:
                    break
                frames.append(_frame(seq, event, msgspec.json.encode(seen)))
            after = seq
        return after, b"".join(frames)


def _frame(seq: int, name: str, body: bytes) -> bytes:
    return b"id: %d\nevent: %b\ndata: %b\n\n" % (seq, name.encode(), body)
