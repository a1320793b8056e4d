"""Services at work in this process: one of them, as under Compose, or the whole flock."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, ClassVar, Self

from crows_shared.log import readiness, snapshots
from crows_shared.log.bus import Bus
from crows_shared.log.follower import Follower
from crows_shared.log.loop import ServiceContext
from crows_shared.protocol.subjects import Service
from crows_shared.settings import Settings

Login = Callable[[Service], Settings]


class HostedService:
    """How a service starts. The host takes all its services through one step before the next, in this order.

    Whatever a step spawns or leaves on `host.stack` is stopped in the reverse order.
    """

    name: ClassVar[Service]

    async def prepare(self, host: "ServiceHost") -> None:
        """Get what the service needs, or refuse to start, before anything connects."""

    async def prepare_log(self, host: "ServiceHost", bus: Bus) -> None:
        """Make the log fit to be read."""

    async def load_state(self, host: "ServiceHost", bus: Bus) -> ServiceContext | None:
        """Read the log from a store of the service's own. If none does, the host starts from the snapshot."""
        return None

    def start(self, host: "ServiceHost", context: ServiceContext) -> None:
        """Spawn the service's work. The state is up to date, and the pulse is beating."""

    async def until_ready(self, host: "ServiceHost", context: ServiceContext) -> None:
        """Wait for whatever must happen before the flock takes requests."""

    async def open_doors(self, host: "ServiceHost") -> None:
        """Begin to take requests from outside the flock."""


class ServiceHost:
    """The services share one copy of the state. Each still writes under its own NATS user.

    A `private` flock lasts for one command, and flies only work that arrives after it opened, or after
    the seq `since` if the command has had an earlier one.
    """

    def __init__(
        self, settings: Settings, services: Sequence[HostedService], private: bool = False, since: int = 0
    ) -> None:
        self.settings = settings
        self.private = private
        self.since = since
        self.services = {service.name: service for service in services}
        self.contexts: dict[Service, ServiceContext] = {}
        self.stack = AsyncExitStack()
        self._failure: BaseException | None = None
        self._owner: asyncio.Task[Any] | None = None  # the task that opened the host, until it closes

    @asynccontextmanager
    async def running(self, login: Login) -> AsyncIterator[Self]:
        """Run the services, each connected with `login(service)`."""
        owner = self._owner = asyncio.current_task()
        assert owner
        async with self.stack:
            try:
                await self._open(login)
                yield self
            except asyncio.CancelledError:
                if self._failure is None:
                    raise
                owner.uncancel()
                raise self._failure from None
            finally:
                self._owner = None

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Run `work` until the host closes. If it fails, so does whatever opened the host."""
        task = asyncio.create_task(work)
        task.add_done_callback(self._ended)
        self.stack.push_async_callback(_stop, task)

    def _ended(self, task: "asyncio.Task[None]") -> None:
        if not task.cancelled() and task.exception() and self._owner and not self._failure:
            self._failure = task.exception()
            self._owner.cancel()

    async def _open(self, login: Login) -> None:
        services = self.services.values()
        for service in services:
            await service.prepare(self)
        buses: dict[Service, Bus] = {}
        for name in self.services:
            buses[name] = await Bus.connect(name, login(name))
            self.stack.push_async_callback(buses[name].close)
        for service in services:
            await service.prepare_log(self, buses[service.name])
        follower = await self._load_state(buses)
        self.spawn(follower.run())
        for bus in buses.values():
            await self._start_pulse(bus, follower)
        for service in services:
            service.start(self, self.contexts[service.name])
        for service in services:
            await service.until_ready(self, self.contexts[service.name])
        for service in services:
            await service.open_doors(self)

    async def _load_state(self, buses: dict[Service, Bus]) -> Follower:
        bus = next(iter(buses.values()))
        await readiness.wait(bus)
        for name, service in self.services.items():
            if context := await service.load_state(self, buses[name]):
                self.contexts[name] = context
                return context.follower
        follower = Follower(bus, snapshots.thaw(await snapshots.latest(bus)))
        await follower.start()
        return follower

    async def _start_pulse(self, bus: Bus, follower: Follower) -> None:
        context = self.contexts[bus.service] = self.contexts.get(bus.service) or ServiceContext(bus, follower)
        await context.pulse.start()
        self.stack.push_async_callback(context.pulse.beat, leaving=True)
        self.spawn(context.pulse.run())


async def _stop(task: "asyncio.Task[None]") -> None:
    task.cancel()
    try:
        await asyncio.wait([task])
    finally:
        await asyncio.wait([task], timeout=3)  # a second Ctrl-C hurries the flights, not a closing door
