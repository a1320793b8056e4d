"""The tool-runner on the bus: run each step that waits, and record what it showed.

The tools only read, so a step that two runners take, or that a crash cuts short, is simply run again.
"""

import asyncio
import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING

from crows_shared.log import text_store
from crows_shared.log.bus import Overtaken, Unavailable
from crows_shared.log.follower import REPLICA_LAG
from crows_shared.log.loop import ServiceContext
from crows_shared.protocol.calls import Source
from crows_shared.protocol.events import Forgotten, ToolResult, ToolsAsked, ToolsRan
from crows_shared.protocol.text import Text, refs_in
from crows_shared.state import Attempt, Flock, Job
from crows_shared.state.fold import Entry
from crows_shared.state.texts import Texts

if TYPE_CHECKING:
    from crows_tools.library import Library

log = logging.getLogger(__name__)

LIBRARIES_KEPT = 3


def waiting(flock: Flock) -> Iterator[tuple[Job, Attempt, ToolsAsked]]:
    for job in flock.jobs.values():
        for attempt in job.attempts if job.stage == "flying" else ():
            yield from ((job, attempt, step.asked) for step in attempt.tools if step.results is None)


class ToolRunner:
    """Indexes are kept in memory only, so that what is forgotten is on no disk."""

    def __init__(self, context: ServiceContext) -> None:
        self._context = context
        self._flock = context.flock
        self._libraries: dict[tuple[Source[Text], ...], Library] = {}
        self._asked = asyncio.Event()

    async def serve(self) -> None:
        self._context.follower.listeners.append(self._on_entries)
        while True:
            self._asked.clear()
            try:
                for job, attempt, asked in list(waiting(self._flock)):
                    results = await self._run(job, attempt, asked)
                    if any(step.asked is asked for step in attempt.tools) and job.stage == "flying":
                        await self._context.record([[ToolsRan(asked.step, job.id, results)]], exclusive=False)
            except (Overtaken, Unavailable) as error:
                await self._context.recover(error)
            else:
                await self._asked.wait()

    def _on_entries(self, entries: list[Entry]) -> None:
        for _, _, event, _ in entries:
            if type(event) is ToolsAsked:
                self._asked.set()
            elif type(event) is Forgotten and event.texts:
                self._libraries = {}

    async def _run(self, job: Job, attempt: Attempt, asked: ToolsAsked) -> tuple[ToolResult, ...]:
        try:
            try:
                return await self._results(job, attempt, asked)
            except text_store.MissingText:
                await asyncio.sleep(REPLICA_LAG)
                return await self._results(job, attempt, asked)
        except text_store.MissingText as error:
            why = f"{error} Restore it from a backup."
        except Unavailable:
            raise
        except Exception as bug:
            log.exception("A tool failed unexpectedly")
            why = f"The tool failed unexpectedly ({type(bug).__name__})."
        return (ToolResult(note=why, failed=True),) * max(1, len(asked.calls))

    async def _results(self, job: Job, attempt: Attempt, asked: ToolsAsked) -> tuple[ToolResult, ...]:
        from crows_tools import calls

        texts = await self._load((calls.query_for(job, attempt), asked.calls))
        step = calls.Step.of(self._flock, job, attempt, asked, texts)
        library = await self._library(job.sources if step.needs_documents else ())
        return await asyncio.to_thread(calls.run, step, library)

    async def _library(self, sources: tuple[Source[Text], ...]) -> "Library":
        from crows_tools.library import Library

        kept = self._libraries  # which is replaced if anything is forgotten meanwhile
        if (library := kept.pop(sources, None)) is None:
            library = await asyncio.to_thread(Library, sources, (await self._load(sources)).read)
        if sources:
            kept[sources] = library
        for old in list(kept)[:-LIBRARIES_KEPT]:
            del kept[old]
        return library

    async def _load(self, value: object) -> Texts:
        """Apart from the process's own texts, which a long document would push out."""
        texts = Texts({})
        await text_store.load(self._context.bus, texts, {ref.bundle for ref in refs_in(value)})
        return texts
