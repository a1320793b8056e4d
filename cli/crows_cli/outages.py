"""Keeping a command going while its flock, or the NATS under it, restarts."""

import asyncio
import secrets
import time
from collections.abc import Callable
from typing import Any

from crows_cli.text import note
from crows_shared.errors import Refusal

MINUTES = 30
RETRY = 0.5


class Retrying:
    """Stands in for a client, and repeats each call through 503s and the refusals in `also`.

    `keyed` gives the client that writes under an idempotency key. Every try of a call has the same
    key, so a write whose answer was lost is applied once.
    """

    def __init__(self, keyed: Callable[[str], object], also: tuple[type[Refusal], ...] = ()) -> None:
        self._keyed = keyed
        self._also = also
        self._deadline: float | None = None  # of the outage that is going on

    def __getattr__(self, name: str) -> Any:
        if not callable(found := getattr(self._keyed(""), name)):
            return found

        async def call(*args: object, **options: object) -> object:
            key = secrets.token_hex(16)
            while True:
                try:
                    result = await getattr(self._keyed(key), name)(*args, **options)
                except Refusal as refusal:
                    if refusal.status != 503 and not isinstance(refusal, self._also):
                        self._is_back()
                        raise
                    await self._wait(refusal)
                else:
                    self._is_back()
                    return result

        return call

    async def _wait(self, refusal: Refusal) -> None:
        if self._deadline is None:
            self._deadline = time.monotonic() + 60 * MINUTES
            note(f"{refusal.message} Waiting up to {MINUTES} minutes for the flock.")
        if (task := asyncio.current_task()) and task.cancelling():  # a stopped command, tidying up
            raise asyncio.CancelledError
        if time.monotonic() >= self._deadline:
            raise Refusal(f"Gave up after {MINUTES} minutes. {refusal.message}", 503)
        await asyncio.sleep(RETRY)

    def _is_back(self) -> None:
        if self._deadline is not None:
            self._deadline = None
            note("The flock is back.")
