"""The runner on the bus: fly what Boss releases to it, and record each landing."""

import asyncio
import logging
import time
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from crows_runner.caller import ModelCaller
from crows_runner.progress import NOT_WANTED, Progress
from crows_shared.fold import Entry
from crows_shared.log import text_store
from crows_shared.log.bus import Overtaken, Unavailable
from crows_shared.log.follower import REPLICA_LAG
from crows_shared.log.loop import ServiceContext
from crows_shared.log.pulse import LEASE
from crows_shared.protocol.calls import Call, Outcome
from crows_shared.protocol.events import Landed, Released
from crows_shared.protocol.text import refs_in
from crows_shared.settings import Settings
from crows_shared.state import Flight
from crows_shared.state.texts import NotLoaded

log = logging.getLogger(__name__)

LAST_LOOK = 0.5
"""Seconds past the lease in which a runner that was frozen reads the replies that came meanwhile."""


class Runner:
    """It flies only while Boss could hear it, since Boss hands a silent runner's slots to others."""

    def __init__(self, context: ServiceContext, caller: ModelCaller, settings: Settings) -> None:
        self._context = context
        self._caller = caller
        self._settings = settings
        self._former: set[str] = set()
        self._in_the_air: dict[asyncio.Task[None], Flight] = {}
        self._progress: dict[str, Progress] = {}  # by flight
        self._landed: list[Landed] = []
        self._to_record = asyncio.Event()
        self._recording = asyncio.Lock()
        self._taking_flights = True

    async def serve(self) -> None:
        self._context.follower.listeners.append(self._on_entries)
        self._context.pulse.models = self._caller.models
        self._context.pulse.written = self._written
        await self._context.pulse.beat()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._keep_lease())
            while True:
                await self._to_record.wait()
                await self._record()

    async def wind_down(self, wait: bool) -> None:
        """Take no more flights. Those in the air either land, or are cut short."""
        self._taking_flights, self._context.pulse.models = False, None
        await self._context.pulse.beat()
        if self._in_the_air and wait:
            await asyncio.wait(self._in_the_air)
        self._cut_short()
        with suppress(TimeoutError):
            async with asyncio.timeout(2):
                await self._record()

    def _on_entries(self, entries: list[Entry]) -> None:
        for _, _, event, void in entries:
            if type(event) is Released and not void:
                self._on_release(event)
            elif type(event) is Landed and event.lost and not void:
                self._on_write_off(event)

    def _on_release(self, event: Released) -> None:
        ours = event.runner == self._context.pulse.instance
        if not ours and event.runner not in self._former:
            return
        flight = replace(self._context.flock.flights[event.flight])  # this try, whatever follows
        if ours and self._taking_flights and self._lease_left() > 0:
            self._in_the_air[asyncio.create_task(self._fly(flight))] = flight
        else:
            self._note(flight.lose(self._caller.models, "Its runner handed it back.", took_off=False))

    def _on_write_off(self, event: Landed) -> None:
        """Boss has given the slot away, whatever the lease says."""
        for task, flight in list(self._in_the_air.items()):
            if (flight.asked.flight, flight.number) == (event.flight, event.number):
                task.cancel()
                del self._in_the_air[task]

    async def _fly(self, flight: Flight) -> None:
        call = await self._read(flight)
        outcome = call if isinstance(call, Outcome) else await self._call(flight.asked.flight, call)
        if (task := asyncio.current_task()) and self._in_the_air.pop(task, None):
            self._note(flight.land(self._caller.models, outcome))

    async def _call(self, name: str, call: Call) -> Outcome:
        timeout = self._context.flock.limited(self._settings).crow_timeout
        self._progress[name] = progress = Progress(timeout, partial(self._is_wanted, name))
        try:
            return await self._caller.fly(call, progress)
        finally:
            if self._progress.get(name) is progress:  # a later try may have begun
                del self._progress[name]

    def _written(self) -> dict[str, int]:
        return {name: progress.words for name, progress in self._progress.items() if progress.started}

    async def _read(self, flight: Flight) -> Call | Outcome:
        """A flight's call with its texts in place, or how it ends without being made."""
        flock, deadline = self._context.flock, time.monotonic() + REPLICA_LAG
        while self._is_wanted(flight.asked.flight):
            with suppress(NotLoaded):
                call: Call = flock.texts.resolve(flight.asked.call)
                is_whole = not (flock.texts_closed and flock.texts.is_forgotten(flight.asked.call))
                return call if is_whole else NOT_WANTED
            try:
                await text_store.load(
                    self._context.bus, flock.texts, {r.bundle for r in refs_in(flight.asked.call)}
                )
            except Unavailable as error:
                if isinstance(error, text_store.MissingText) and time.monotonic() > deadline:
                    return Outcome(error=f"{error} Restore it from a backup.")  # else it keeps its slot
                await self._context.recover(error)
        return NOT_WANTED

    def _is_wanted(self, name: str) -> bool:
        flight = self._context.flock.flights.get(name)
        return bool(flight and not (flight.abandoned or flight.saw_forgotten))

    def _note(self, landed: Landed) -> None:
        self._landed.append(landed)
        self._to_record.set()

    async def _record(self) -> None:
        """A landing is kept until the log has it. One recorded twice is void the second time."""
        async with self._recording:
            self._to_record.clear()
            while batch := self._landed[:]:
                try:
                    if any(landed.lost for landed in batch):
                        # Boss must hear our new name first, or it releases the flight back to the old one.
                        await self._context.follower.catch_up()
                        await self._context.pulse.beat()
                    await self._context.record([[self._as_wanted(each)] for each in batch], exclusive=False)
                    del self._landed[: len(batch)]
                except (Overtaken, Unavailable) as error:
                    await self._context.recover(error)

    def _as_wanted(self, landed: Landed) -> Landed:
        """A reply that may repeat what has been forgotten while it flew is not stored. Its cost is."""
        flock = self._context.flock
        flight = flock.flights.get(landed.flight)
        if flock.texts_closed and (not flight or flight.saw_forgotten or flight.number != landed.number):
            cost = replace(landed.outcome, text="", evidence=(), calls=(), verbatim="", browsing=None)
            return replace(landed, outcome=cost)
        return landed

    def _lease_left(self) -> float:
        """Our own echo is not enough: a server that is cut off from its cluster still gives that."""
        pulse = self._context.pulse
        in_touch = max(pulse.boss_heard, self._context.follower.answered)
        return min(pulse.confirmed, in_touch) + LEASE - time.monotonic()

    async def _keep_lease(self) -> None:
        pulse = self._context.pulse
        while True:
            while self._lease_left() <= 0:
                self._context.changed.clear()
                await self._context.changed.wait()
            if self._taking_flights and not pulse.models:
                pulse.models = self._caller.models
                await pulse.beat()
            while (left := self._lease_left()) > 0:
                await asyncio.sleep(left)
            # Under a new name, nothing that Boss has already written off can still take off.
            self._former.add(pulse.instance)
            pulse.rename()
            pulse.models = None
            if self._in_the_air:
                await asyncio.wait(self._in_the_air, timeout=LAST_LOOK)
            log.warning("Out of touch for %g s. Flights cut short: %d.", LEASE, len(self._in_the_air))
            self._cut_short()

    def _cut_short(self) -> None:
        cut, self._in_the_air = self._in_the_air, {}
        for task, flight in cut.items():
            task.cancel()
            self._note(flight.lose(self._caller.models, "Its runner stopped, or lost touch with the flock."))
