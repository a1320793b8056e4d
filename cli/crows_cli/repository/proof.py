"""Running the set-up and the checks in the sandbox, each time in a checkout that holds only the commit."""

import asyncio
import shlex
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from itertools import count
from pathlib import Path
from typing import TypeVar

from crows_cli.agents.command import Command, shell
from crows_cli.agents.secrets import hide, long_enough
from crows_cli.repository.folders import Folder
from crows_cli.repository.imports import Imports
from crows_cli.repository.store import Store
from crows_cli.repository.working_trees import WorkingTrees
from crows_cli.sandbox import Sandbox
from crows_shared.errors import Refusal
from crows_shared.protocol.coding import Ran, Repository

OUTPUT_KEPT = 8000
_THREADS = ThreadPoolExecutor(32, "git")  # the loop's own few are taken up with waiting for agents
T = TypeVar("T")


async def in_thread(work: Callable[..., T], *arguments: object) -> T:
    """If cancelled, it still waits for `work`, which may be writing to a folder that will be reused."""
    done = asyncio.get_running_loop().run_in_executor(_THREADS, work, *arguments)
    try:
        return await asyncio.shield(done)
    except asyncio.CancelledError:
        await asyncio.gather(done, return_exceptions=True)
        raise
    except OSError as error:
        raise Refusal(f"A checkout's files could not be read or written: {error}.") from None


class Prover:
    def __init__(
        self,
        terms: Repository[str],
        store: Store,
        place: Path,
        sandbox: Sandbox,
        environment: dict[str, str],
        secrets: Collection[str],
    ) -> None:
        self._terms, self._store, self._sandbox, self._environment = terms, store, sandbox, environment
        self._secrets = long_enough(secrets)
        self._places = (place / str(number) for number in count(1))
        self._idle: list[Folder] = []
        self.readable = tuple(store.origin.object_folders())
        self.imports = Imports(store.origin, environment)
        self.trees = WorkingTrees(store.origin, environment, place)

    @asynccontextmanager
    async def folder(self, commit: str, branch: str = "check") -> AsyncIterator[Folder]:
        folder = self._idle.pop() if self._idle else Folder(self._store, next(self._places))
        await in_thread(folder.fill, commit, branch)  # a folder that could not be filled is not used again
        try:
            yield folder
        finally:
            self._idle.append(folder)

    async def check(self, commit: str, commands: Sequence[str]) -> list[Ran[str]]:
        """A result for each command, or the set-up's alone if that fails."""
        async with self.folder(commit) as folder:
            if failed := await self.set_up(folder):
                return [failed]
            return [await self.run(folder, each) for each in commands]

    async def failure(self, commit: str, commands: Sequence[str]) -> Ran[str] | None:
        return next((each for each in await self.check(commit, commands) if not each.passed), None)

    async def set_up(self, folder: Folder) -> Ran[str] | None:
        """Its run, if it failed."""
        if not self._terms.setup:
            return None
        ran = await self.run(folder, self._terms.setup)
        return None if ran.passed else noted(ran, "This is the set-up command, so no check was run.")

    async def run(self, folder: Folder, command: str) -> Ran[str]:
        subfolder = self._store.origin.subfolder
        arguments = shell(f"cd ./{shlex.quote(subfolder)} || exit\n{command}" if subfolder else command)
        output, failure = await Command(
            arguments,
            folder.path,
            self._environment | self.imports.variables(folder.path),
            self._terms.timeout,
            self._sandbox,
            readable=self.readable,
            caches=folder.caches,
            disposable=True,
            overlay=self.trees.for_checks,
        ).capture(OUTPUT_KEPT)
        output = hide(output, self._secrets)
        return noted(Ran(command, False, output), f"It {failure}.") if failure else Ran(command, True, output)


def noted(ran: Ran[str], note: str) -> Ran[str]:
    return Ran(ran.command, ran.passed, f"{ran.output}\n[{note}]".lstrip("\n"))
