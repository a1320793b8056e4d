"""When to mark a call's opening for Anthropic's prompt cache, and who writes it there.

A write costs a quarter more than plain input, and can be read only once its reply has begun.
"""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from crows_runner.apis.chat import Request

CACHED_FROM = 1500
"""Characters. No model caches fewer than 512 tokens."""
AWAITED_FROM = 3000
"""Characters. Writing fewer again costs too little to wait for."""
TOOLS_TAKE = 2000
"""Characters: the least that tools and the provider's words on them amount to."""
LONGEST_WAIT = 5.0
LIFETIME = 300.0
"""Seconds for which the provider keeps an opening after its last use."""


def can_be_cached(request: Request) -> bool:
    return bool(request.shared and request.turns[0].text.strip()) and _size(request) >= CACHED_FROM


class Openings:
    """Those that this runner has in the cache, or on their way there. It keeps hashes, and no text."""

    def __init__(self) -> None:
        self._used: dict[int, float] = {}  # when, the oldest first
        self._writing: dict[int, asyncio.Event] = {}

    def is_worth_marking(self, request: Request) -> bool:
        """A call that no other will follow still reads what is there."""
        if not can_be_cached(request):
            return False
        return not request.alone or _key(request) in self._writing or self._is_cached(_key(request))

    async def wait_for_writer(self, request: Request, seconds: float) -> bool:
        """Whether another call was writing the same opening. A slow one is not waited out."""
        if _size(request) < AWAITED_FROM or not (written := self._writing.get(_key(request))):
            return False
        with suppress(TimeoutError):
            async with asyncio.timeout(min(seconds, LONGEST_WAIT)):
                await written.wait()
        return True

    @contextmanager
    def sending(self, request: Request) -> Iterator[None]:
        """Around a marked call. It is the writer if there is none and one is needed."""
        key, written = _key(request), asyncio.Event()
        if not self._is_cached(key):
            self._writing.setdefault(key, written)
        try:
            yield
        finally:
            if self._writing.get(key) is written:
                self._writing.pop(key).set()

    def note_begun(self, request: Request) -> None:
        """The reply to a marked call has begun."""
        key = _key(request)
        self._used.pop(key, None)
        self._used[key] = time.monotonic()
        while not self._is_cached(oldest := next(iter(self._used))):
            del self._used[oldest]
        if written := self._writing.pop(key, None):
            written.set()

    def _is_cached(self, key: int) -> bool:
        return key in self._used and time.monotonic() < self._used[key] + LIFETIME


def _size(request: Request) -> int:
    return TOOLS_TAKE * request.has_tools + len(request.system) + len(request.shared)


def _key(request: Request) -> int:
    tools = request.tools, request.granted, request.web, request.last
    return hash((request.to.model, request.effort, tools, request.system, request.shared))
