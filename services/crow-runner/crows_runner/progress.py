"""How far a call has got, and the timeout on its next token."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from contextvars import ContextVar

from crows_shared.protocol.calls import Outcome

NOT_WANTED = Outcome(error="It was called off before it took off.")
FINAL_WAIT = 0.01
"""The last share of the timeout has a timer of its own, started when the rest has passed. So a process
that was suspended for longer than the timeout still reads a reply that arrived meanwhile."""


class Progress:
    def __init__(self, timeout: float, is_wanted: Callable[[], bool] = lambda: True) -> None:
        self.timeout = timeout
        self.is_wanted = is_wanted  # to be asked after any wait before the call is sent
        self.pieces: list[str] = []  # of the text so far
        self.started = False  # a token has come
        self._loop = asyncio.get_running_loop()
        self._sent = self._heard = self._loop.time()
        self._queue: set[Progress] = set()

    @property
    def words(self) -> int:
        return len("".join(self.pieces).split())

    def restart(self) -> None:
        """The call has waited, and is only now being sent."""
        self._sent = self._heard = self._loop.time()

    def token(self, text: str = "") -> None:
        """Tokens have come. Those of thinking have no `text`."""
        self.pieces.append(text)
        self.started, self._heard = True, self._loop.time()
        self._queue.discard(self)
        for waiting in self._queue:
            # Calls that are sent together may arrive in any order. A much later one is not ahead of it.
            if self._sent < waiting._sent + waiting.timeout:
                waiting._heard = self._heard

    @asynccontextmanager
    async def timed(self, queue: set["Progress"] | None) -> AsyncIterator[None]:
        """Raises `TimeoutError` once no token has come for the timeout.

        `queue` holds the calls that await their first token from a server that may answer one at a time.
        For them, a token of a call ahead counts too.
        """
        self._queue = self._queue if queue is None else queue
        self._queue.add(self)
        previous = current.set(self)
        try:
            async with asyncio.timeout(None) as self._deadline:
                self._timer = self._loop.call_later(self.timeout * (1 - FINAL_WAIT), self._look, False)
                try:
                    yield
                finally:
                    self._timer.cancel()
        finally:
            self._queue.discard(self)
            current.reset(previous)

    def _look(self, final: bool) -> None:
        due = self._heard + self.timeout * (1 - FINAL_WAIT)
        if due > self._loop.time():
            self._timer = self._loop.call_at(due, self._look, False)
        elif final:
            self._deadline.reschedule(self._loop.time())
        else:
            self._timer = self._loop.call_later(self.timeout * FINAL_WAIT, self._look, True)


current: ContextVar[Progress] = ContextVar("progress")
"""That of the call which this task is making."""
