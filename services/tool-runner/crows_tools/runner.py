"""The tool-runner on the bus: list servers, run approved actions, and run each step that waits.

A step's own calls only read, so one that two runners take, or that a crash cuts short, is simply run again.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from crows_shared.errors import Refusal
from crows_shared.fold import Entry
from crows_shared.log import text_store
from crows_shared.log.bus import Overtaken, Unavailable
from crows_shared.log.loop import ServiceContext
from crows_shared.protocol import events as e
from crows_shared.protocol.calls import Source
from crows_shared.protocol.text import Text, join
from crows_shared.protocol.tools import arguments_of
from crows_shared.state import Attempt, Flock, Job
from crows_tools import acting, results
from crows_tools.recording import load

if TYPE_CHECKING:
    from crows_tools.mcp_client.servers import Servers
    from crows_tools.search.library import Library

log = logging.getLogger(__name__)

LIBRARIES_KEPT = 3
AT_ONCE = 32
STOP_WAIT = 2.5
"""Seconds that actions under way get to end when the flock stops."""

_MAY_BRING_WORK = {e.ToolsAsked, e.ServersAsked, e.Answered, e.Paused, e.Listed}
"""So may any change to a job that has actions."""
Work = Callable[[], Awaitable[None]]


def waiting(flock: Flock) -> Iterator[tuple[Job, Attempt, e.ToolsAsked]]:
    """The steps that need nothing but to be run."""
    for job in flock.jobs.values():
        for attempt in job.attempts if job.stage == "flying" else ():
            for step in attempt.tools:
                if step.results is None and not job.awaited(step):
                    yield job, attempt, step.asked


class ToolRunner:
    """Indexes are kept in memory only, so that what is forgotten is on no disk.

    In a private flock, `since` is the seq at which it opened.
    """

    def __init__(self, context: ServiceContext, servers_file: str = "", since: int | None = None) -> None:
        self._context = context
        self._flock = context.flock
        self._servers_file = servers_file
        self._since = since
        self._started_servers: Servers | None = None
        self._libraries: dict[tuple[Source[Text], ...], Library] = {}
        self._searching = asyncio.Lock()  # an index is built once, and used by one thread at a time
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._woken = asyncio.Event()

    async def serve(self) -> None:
        self._context.follower.listeners.append(self._on_entries)
        try:
            while True:
                self._woken.clear()
                for id in [id for id, task in self._tasks.items() if task.done()]:
                    self._tasks.pop(id).result()
                for id, work in self._work():
                    if id not in self._tasks and len(self._tasks) < AT_ONCE:
                        self._tasks[id] = asyncio.create_task(self._do(work))
                        self._tasks[id].add_done_callback(lambda _: self._woken.set())
                # Nothing in the log says that another runner has died.
                is_acting = any(job.is_acting for job in self._flock.jobs.values() if job.actions)
                with suppress(TimeoutError):
                    async with asyncio.timeout(1 if is_acting else None):
                        await self._woken.wait()
        finally:
            await self._stop()

    def _on_entries(self, entries: list[Entry]) -> None:
        if any(job and job.actions for job in map(self._flock.jobs.get, self._flock.touched)):
            self._woken.set()
        for _, _, event, _ in entries:
            if type(event) in _MAY_BRING_WORK:
                self._woken.set()
            elif type(event) is e.Forgotten and event.texts:
                self._libraries = {}

    def _work(self) -> Iterator[tuple[str, Work]]:
        context, flock, since = self._context, self._flock, self._since or 0
        for id, asked in flock.servers.wanted.items():
            yield id, partial(self._list, asked)
        for job in (job for job in flock.jobs.values() if job.actions):
            for action in job.actions:
                if acting.is_lost(context, action, private=self._since is not None):
                    yield action.id, partial(acting.give_up, context, job, action)
            for action in job.next_actions if acting.may_start(context, job, since) else ():
                yield action.id, partial(acting.act, context, self._servers, job, action)
        for job, attempt, step in waiting(flock):
            if not job.tools or (flock.budgets[job.id].woken > since and job.nest not in flock.sent_lists):
                yield step.step, partial(self._step, job, attempt, step)

    async def _do(self, work: Work) -> None:
        try:
            await work()
        except (Overtaken, Unavailable) as error:
            await self._context.recover(error)

    async def _stop(self) -> None:
        running = (each.id for job in self._flock.jobs.values() for each in job.actions if each.runner)
        try:
            if under_way := [self._tasks[id] for id in running if id in self._tasks]:
                await asyncio.wait(under_way, timeout=STOP_WAIT)
        finally:
            for task in self._tasks.values():
                task.cancel()
            await asyncio.gather(*self._tasks.values(), return_exceptions=True)
            if self._started_servers:
                await self._started_servers.aclose()

    def _servers(self) -> "Servers":
        """Only a grant, or a look at the tools, imports the client."""
        from crows_tools.mcp_client.servers import Servers

        self._started_servers = self._started_servers or Servers(self._servers_file)
        return self._started_servers

    async def _list(self, asked: e.ServersAsked) -> None:
        try:
            known = self._servers().names()
        except Refusal as refusal:
            listed = e.ServersListed(asked.id, (), (), refusal.message)
        else:
            wanted = (name for name in known if name in (asked.servers or known))
            offers = await asyncio.gather(*map(self._servers().offer, wanted))
            listed = e.ServersListed(asked.id, known, tuple(offers))
        await self._context.record([[listed]], exclusive=False)

    async def _step(self, job: Job, attempt: Attempt, asked: e.ToolsAsked) -> None:
        found = await self._run(job, attempt, asked)
        if any(step.asked is asked for step in attempt.tools) and job.stage == "flying":
            await self._context.record([[e.ToolsRan(asked.step, job.id, found)]], exclusive=False)

    async def _run(self, job: Job, attempt: Attempt, asked: e.ToolsAsked) -> tuple[e.ToolResult, ...]:
        try:
            return await self._results(job, attempt, asked)
        except text_store.MissingText as error:
            why = f"{error} Restore it from a backup."
        except Unavailable:
            raise
        except Exception as bug:
            log.exception("A tool failed unexpectedly")
            why = f"The tool failed unexpectedly ({type(bug).__name__})."
        failed = e.ToolResult(note=why, failed=True)
        return tuple(_of_action(job, asked, place) or failed for place in range(max(1, len(asked.calls))))

    async def _results(self, job: Job, attempt: Attempt, asked: e.ToolsAsked) -> tuple[e.ToolResult, ...]:
        """Those of actions and of servers' reads are found first. What is left works on the documents."""
        from crows_tools import calls

        texts = await load(self._context, asked.calls or calls.query_for(job, attempt))
        step = calls.Step.of(self._flock, job, attempt, asked, texts)
        found = [
            _of_action(job, asked, place) or await self._read(job, asked, place, call.name, call.arguments)
            for place, call in enumerate(step.calls)
        ]
        if found and all(found):
            return tuple(filter(None, found))
        left = tuple(call for call, result in zip(step.calls, found, strict=True) if not result)
        step = step._replace(calls=left, room=step.room * len(left) // len(found) if found else step.room)
        async with self._searching:
            library = await (self._documents(job, attempt) if step.needs_documents else self._library(()))
            own = iter(await asyncio.to_thread(calls.run, step, library))
        return tuple(result or next(own) for result in found or [None])

    async def _read(
        self, job: Job, asked: e.ToolsAsked, place: int, name: str, arguments: str
    ) -> e.ToolResult | None:
        """Only an action runs a tool that does more than read, whatever a step asks for."""
        if not (found := self._flock.servers.find(name, job.tools)):
            return None
        offer, tool = found
        if arguments_of(arguments) is None:
            return results.failure("The arguments must be a JSON object.")
        if not tool.read_only:
            return results.failure("You may not call that tool here.")
        reply = await self._servers().call(
            offer.server, offer.identity, name, arguments or "{}", only_reads=True
        )
        return results.of_read(
            name, asked.calls[place].arguments or join("{}"), reply, asked.room // len(asked.calls)
        )

    async def _documents(self, job: Job, attempt: Attempt) -> "Library":
        """Items that build on others share the index of their list's documents."""
        from crows_tools import calls
        from crows_tools.search.library import Library

        shown = calls.shown_whole(job, attempt)
        library = await self._library((*(job.documents if shown else job.sources), *job.long_results))
        return library.beside(Library(shown, (await load(self._context, shown)).read)) if shown else library

    async def _library(self, sources: tuple[Source[Text], ...]) -> "Library":
        from crows_tools.search.library import Library

        kept = self._libraries  # which is replaced if anything is forgotten meanwhile
        if (library := kept.pop(sources, None)) is None:
            library = await asyncio.to_thread(Library, sources, (await load(self._context, sources)).read)
        if sources:
            kept[sources] = library
        for old in list(kept)[:-LIBRARIES_KEPT]:
            del kept[old]
        return library


def _of_action(job: Job, asked: e.ToolsAsked, place: int) -> e.ToolResult | None:
    action = job.action(asked.actions[place]) if asked.actions else None
    if not (action and (result := action.result)):
        return None
    if action.state == "done" and (action.step != asked.step or asked.actions.index(action.id) < place):
        return replace(result, note=join("That had been done already, so it was not run again."))
    return result
