"""Services at work in this process: one of them, as under Compose, or the whole flock."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crows_shared.log.bus import Bus, Unavailable, patiently
from crows_shared.log.follower import NO_LOG_YET, Follower
from crows_shared.log.loop import ServiceContext
from crows_shared.log.snapshots import thaw
from crows_shared.protocol.subjects import Service
from crows_shared.settings import Settings

if TYPE_CHECKING:
    from crows_gateway.gateway import Gateway
    from crows_runner.caller import ModelCaller
    from crows_runner.service import Runner

Login = Callable[[Service], Settings]


class ServiceHost:
    """The services share one copy of the state. Each still writes under its own NATS user."""

    def __init__(self, settings: Settings, stack: AsyncExitStack) -> None:
        self.settings = settings
        self.contexts: dict[Service, ServiceContext] = {}
        self.failure: BaseException | None = None
        self.closing = False
        self._gateway: Gateway | None = None
        self._stack = stack
        self._owner = asyncio.current_task()

    @property
    def gateway(self) -> "Gateway":
        assert self._gateway, "this process runs no gateway"
        return self._gateway

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Run `work` until the host closes. If it fails, so does whatever opened the host."""
        task = asyncio.create_task(work)
        task.add_done_callback(self._ended)
        self._stack.push_async_callback(_stop, task)

    def _ended(self, task: "asyncio.Task[None]") -> None:
        if not task.cancelled() and task.exception() and self._owner and not (self.failure or self.closing):
            self.failure = task.exception()
            self._owner.cancel()

    async def open(
        self,
        services: Sequence[Service],
        folder: Path,
        login: Login,
        private: bool,
        caller: "ModelCaller | None",
    ) -> None:
        if "crow-runner" in services and caller is None:
            from crows_runner.caller import ModelCaller

            caller = await ModelCaller.open(self.settings)
            self._stack.push_async_callback(caller.close)
        buses: dict[Service, Bus] = {}
        for service in services:
            buses[service] = await Bus.connect(service, login(service))
            self._stack.push_async_callback(buses[service].close)
        follower = await self._follow(buses, folder)
        for bus in buses.values():
            await self._seat(bus, follower)
        for service in services:
            self._set_to_work(service, caller, private)
        if caller and "boss" in services:
            await follower.until(lambda: follower.flock.models == caller.models, timeout=10)

    async def _follow(self, buses: dict[Service, Bus], folder: Path) -> Follower:
        bus = buses.get("gateway") or next(iter(buses.values()))
        if "boss" in buses:
            await patiently(lambda: buses["boss"].create_streams(self.settings.nats_replicas))
        await patiently(lambda: _require_log(bus))
        if "gateway" in buses:
            from crows_gateway.gateway import Gateway

            self._gateway = await Gateway.open(bus, self.settings, folder)
            self._stack.callback(self._gateway.close)
            self.spawn(self._gateway.keep_checkpoints())
            follower, self.contexts["gateway"] = self._gateway.follower, self._gateway.service
        else:
            follower = Follower(bus, thaw(await bus.latest_snapshot()))
            await follower.start()
        self.spawn(follower.run())
        return follower

    async def _seat(self, bus: Bus, follower: Follower) -> None:
        context = self.contexts[bus.service] = self.contexts.get(bus.service) or ServiceContext(bus, follower)
        await context.pulse.start()
        self._stack.push_async_callback(context.pulse.beat, leaving=True)
        self.spawn(context.pulse.run())

    def _set_to_work(self, service: Service, caller: "ModelCaller | None", private: bool) -> None:
        context, settings = self.contexts[service], self.settings
        match service:
            case "boss":
                from crows_boss import service as boss

                self.spawn(boss.serve(context, settings, since=context.flock.seq if private else None))
            case "sentry":
                from crows_sentry.rules import Sentry

                self.spawn(context.serve(Sentry(settings)))
            case "elder":
                from crows_elder.rules import Elder

                self.spawn(context.serve(Elder()))
            case "quill":
                from crows_quill.rules import Quill

                self.spawn(context.serve(Quill()))
            case "crow-runner" if caller:
                from crows_runner.service import Runner

                runner = Runner(context, caller)
                self.spawn(runner.serve())
                self._stack.push_async_callback(_land, runner, 0 if private else settings.crow_timeout)


@asynccontextmanager
async def open_host(
    settings: Settings,
    services: Sequence[Service],
    folder: Path,
    login: Login,
    *,
    private: bool = False,
    caller: "ModelCaller | None" = None,
) -> AsyncIterator[ServiceHost]:
    """Run `services`, each connected with `login(service)`. A gateway keeps its archive in `folder`.

    A `private` flock flies only work that arrives after it opened.
    """
    async with AsyncExitStack() as stack:
        service_host = ServiceHost(settings, stack)
        try:
            await service_host.open(services, folder, login, private, caller)
            yield service_host
        except asyncio.CancelledError:
            if service_host.failure is None:
                raise
            if task := asyncio.current_task():
                task.uncancel()
            raise service_host.failure from None
        finally:
            service_host.closing = True


async def _land(runner: "Runner", grace: float) -> None:
    """Neither a private flock nor a second Ctrl-C waits for a model."""
    task = asyncio.current_task()
    try:
        await runner.wind_down(0 if task and task.cancelling() > 1 else grace)
    except asyncio.CancelledError:
        await runner.wind_down(0)
        raise


async def _stop(task: "asyncio.Task[None]") -> None:
    task.cancel()
    try:
        await asyncio.wait([task])
    finally:
        await asyncio.wait([task], timeout=3)  # a second Ctrl-C hurries the flights, not a closing door


async def _require_log(bus: Bus) -> None:
    if not await bus.stream_info():
        raise Unavailable(NO_LOG_YET)
