"""Who is up: every running service beats once a second, and hears the others."""

import asyncio
import secrets
import time
from collections.abc import Callable

import msgspec
from msgspec.structs import replace
from nats.aio.msg import Msg

from crows_shared.log.bus import Bus
from crows_shared.protocol import subjects
from crows_shared.protocol.calls import Models
from crows_shared.protocol.subjects import Service
from crows_shared.protocol.text import Value

LEASE = 5.0
"""A runner that has not heard its own beat for this many seconds must stop its calls."""
GONE_AFTER = 8
"""Ticks of silence after which a service counts as dead. They outlast the lease by over a beat."""
_SHORTEST_TICK = 0.9


class Beat(Value, frozen=True):
    service: Service
    instance: str
    sent: float
    models: Models | None = None  # from a runner that is taking flights
    leaving: bool = False
    formerly: str = ""  # its last name, which takes no more flights
    refused: bool = False  # the log has turned down its write, or left it unanswered
    faults: tuple[str, ...] = ()  # bugs that it has lately run into
    written: dict[str, int] = msgspec.field(default_factory=dict)  # words so far, by flight


class Pulse:
    """Time is counted in echoes of our own beat, so being frozen or cut off ages nobody else."""

    def __init__(self, bus: Bus, on_change: Callable[[], None]) -> None:
        self.bus = bus
        self.instance = secrets.token_hex(4)
        self.models: Models | None = None
        self.faults: Callable[[], tuple[str, ...]] = tuple
        self.written: Callable[[], dict[str, int]] = dict
        self.ticks = 0
        self.confirmed = 0.0  # when the last beat that came back was sent
        self.boss_heard = 0.0
        self._formerly = ""
        self._on_change = on_change
        self._ticked = 0.0
        self._heard: dict[str, tuple[Beat, int]] = {}

    async def start(self) -> None:
        await self.bus.client.subscribe(f"{subjects.PULSE}.*", cb=self._on_beat)

    async def run(self) -> None:
        while not self.bus.client.is_closed:
            await self.beat()
            await asyncio.sleep(1)
        raise ConnectionError(f"NATS closed the connection: {self.bus.client.last_error}")

    async def beat(self, leaving: bool = False) -> None:
        now = time.monotonic()
        refused = self.bus.cannot_write
        beat = Beat(self.bus.service, self.instance, now, self.models, leaving, self._formerly, refused)
        beat = replace(beat, faults=self.faults(), written=self.written())
        await self.bus.publish(f"{subjects.PULSE}.{self.bus.service}", msgspec.json.encode(beat))

    @property
    def writes_refused(self) -> bool:
        """Whether the log is turning down some service's writes, as it does when its disk is full."""
        return any(beat.refused for beat, _ in self._heard.values())

    def rename(self) -> None:
        self._formerly, self.instance = self.instance, secrets.token_hex(4)

    def alive(self, service: Service, within: int = GONE_AFTER) -> list[Beat]:
        heard = self._heard.values()
        return [beat for beat, tick in heard if beat.service == service and self.ticks - tick < within]

    async def _on_beat(self, message: Msg) -> None:
        try:
            beat = msgspec.json.decode(message.data, type=Beat)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return
        if message.subject != f"{subjects.PULSE}.{beat.service}":
            return
        if beat.instance == self.instance:
            self._echoed(beat)
        elif beat.instance not in self._heard and not beat.leaving:
            await self.beat()  # so that a newcomer need not wait to learn of us
        self._heard[beat.instance] = (beat, self.ticks)
        if former := self._heard.get(beat.formerly):
            # It is not gone yet: its landings are on their way, and must not be written off.
            self._heard[beat.formerly] = (replace(former[0], models=None), former[1])
        if beat.service == "boss":
            self.boss_heard = time.monotonic()
        if beat.leaving:
            del self._heard[beat.instance]
        self._on_change()

    def _echoed(self, beat: Beat) -> None:
        self.confirmed = beat.sent
        if (now := time.monotonic()) - self._ticked >= _SHORTEST_TICK:
            self._ticked = now
            self.ticks += 1
            self._heard = {
                who: seen for who, seen in self._heard.items() if self.ticks - seen[1] < GONE_AFTER
            }
