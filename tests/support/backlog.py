"""`Checkouts` on one list's branch, with the test in the agent's place."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from itertools import count
from pathlib import Path

from crows_cli.repository import Checkout, Checkouts
from crows_cli.sandbox import Sandbox
from crows_shared.protocol.agent_views import Landing
from crows_shared.protocol.coding import Change, Repository
from tests.support.repositories import CHECK, Files, write

BRANCH = "crows/list"
Opener = Callable[..., Awaitable["Backlog"]]
_items = count(1)


class Backlog:
    def __init__(self, path: Path, checkouts: Checkouts) -> None:
        self.path, self.checkouts = path, checkouts

    @classmethod
    @asynccontextmanager
    async def open(
        cls, path: Path, check: str = CHECK, sandbox: Sandbox | None = None, **terms
    ) -> AsyncIterator["Backlog"]:
        repository, environment = Repository(str(path), check, **terms), {"PATH": os.environ["PATH"]}
        async with Checkouts.open(repository, sandbox or Sandbox(), environment, ()) as checkouts:
            yield cls(path, checkouts)

    def checkout(self, after: Change[str] | None = None) -> AbstractAsyncContextManager[Checkout]:
        if after:
            return self.checkouts.checkout(BRANCH, after.branch, after.commit)
        return self.checkouts.checkout(BRANCH, f"crows/item-{next(_items)}")

    async def change(
        self, files: Files, after: Change[str] | None = None, own_check: str = ""
    ) -> Change[str]:
        async with self.checkout(after) as checkout:
            write(checkout.workplace, files)
            change = await self.checkouts.change(checkout, "Work", own_check)
        assert change
        return change

    async def land(self, change: Change[str], subject: str = "Work") -> str:
        return await self.checkouts.land(landing(change, subject))

    async def landed(self, files: Files, subject: str = "Work") -> Change[str]:
        change = await self.change(files)
        assert await self.land(change, subject) == ""
        return change

    async def remove(self, change: Change[str]) -> str:
        return await self.checkouts.remove(landing(change))


def landing(change: Change[str], subject: str = "Work") -> Landing:
    return Landing("r1", "list", "Ash", subject, change)
