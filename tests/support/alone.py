"""One service alone on a real nats-server, with the test standing in for all the others.

    async def test_something(alone):
        sentry = await alone("sentry")
        await sentry.write("gateway", Posted(...))
        assert await sentry.out() == [like(FlightAsked, purpose="check")]

The `alone` fixture runs each test in all of `WAYS`, and the service must write the same events in each.
It holds no text but its own until it fetches some. What it writes is returned with its texts read.
"""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import msgspec
from msgspec.structs import replace

from crows_cli import nats_binary
from crows_cli.home import Home
from crows_cli.nats_server import Server
from crows_cli.service_host import open_host
from crows_gateway.operations.member import Member
from crows_gateway.operations.owner import Owner
from crows_shared.log import text_store
from crows_shared.log.bus import Bus
from crows_shared.log.follower import Follower
from crows_shared.log.loop import ServiceContext
from crows_shared.protocol import subjects
from crows_shared.protocol.bounds import bound
from crows_shared.protocol.calls import Models, Outcome, Price
from crows_shared.protocol.events import Equipped, Record, Released
from crows_shared.protocol.text import refs_in
from crows_shared.settings import Settings
from crows_shared.state import Flock
from tests.support.flock import PATIENCE, load_settings

WAYS = ("plainly", "input twice", "restarting", "two copies")
MODELS = Models("claude", "a-brain", "jev", "a-judge")
PRICED = replace(
    MODELS,
    price=Price(3, 15),
    small_price=Price(1, 5),
    judge_price=Price(1, 5),
    small_thinking=200,
    judge_thinking=100,
)


class like:
    """Equal to any event of a kind that has these fields. A callable field is a test of the value."""

    def __init__(self, kind, /, **fields):
        self._kind, self._fields = kind, fields

    def __eq__(self, event):
        return type(event) is self._kind and all(
            wanted(getattr(event, name)) if callable(wanted) else getattr(event, name) == wanted
            for name, wanted in self._fields.items()
        )

    def __repr__(self):
        return f"like({self._kind.__name__}, {self._fields})"


def saying(*parts):
    return lambda text: all(part in text for part in parts)


class Copy:
    """The service as `crows serve` runs it, in a task of its own."""

    def __init__(self, service, opening):
        self._service = service
        self._writes = 0
        self.ready = asyncio.get_running_loop().create_future()
        self.task = asyncio.create_task(self._run(opening))

    async def _run(self, opening):
        async with opening as self.service_host:
            self.context = self.service_host.contexts[self._service]
            self._record, self.context.record = self.context.record, self._counted
            self.ready.set_result(None)
            await asyncio.Future()

    async def _counted(self, *arguments, **options):
        self._writes += 1
        try:
            await self._record(*arguments, **options)
        finally:
            self._writes -= 1

    def is_idle_at(self, position):
        if self.task.done():
            self.task.result()
        has_rules = self._service not in ("gateway", "crow-runner", "tool-runner")
        undecided = has_rules and self.context.changed.is_set()
        return self.context.flock.position == position and not self._writes and not undecided

    async def stop(self):
        if self.task.cancel():
            with suppress(asyncio.CancelledError):
                await self.task


class Alone:
    def __init__(self, service, way, home, url, settings, caller):
        self.service, self.way, self.home, self.url = service, way, home, url
        self.state = Flock()
        self.copies = []
        self.contexts = {}
        self._settings, self._caller = settings, caller
        self._read = self._turn = 0

    def login(self, service):
        return Settings(nats_url=self.url, nats_password=self.home.secret(service))

    async def open(self, stack, models):
        buses = {service: await Bus.connect(service, self.login(service)) for service in subjects.SERVICES}
        for bus in buses.values():
            stack.push_async_callback(bus.close)
        await buses["boss"].create_streams(replicas=1)
        self._follower = Follower(buses["boss"], self.state)
        await self._follower.start()
        self.contexts = {service: ServiceContext(bus, self._follower) for service, bus in buses.items()}
        if self.service == "boss":
            pulse = self.contexts["crow-runner"].pulse
            pulse.models = models
            await pulse.start()
            stack.callback(asyncio.create_task(pulse.run()).cancel)
        else:
            await self.write("boss", Equipped(models))
        stack.push_async_callback(self.stop)
        await self.start()
        assert await self.out() == ([Equipped(models)] if self.service == "boss" else [])

    async def start(self):
        for _ in range(2 if self.way == "two copies" else 1):
            folder = self.home.folder("archive")
            opening = open_host(self._settings, [self.service], folder, self.login, caller=self._caller)
            copy = Copy(self.service, opening)
            await asyncio.wait([copy.ready, copy.task], return_when=asyncio.FIRST_COMPLETED)
            if copy.task.done():
                copy.task.result()
            self.copies.append(copy)
        if self.service in ("boss", "crow-runner"):
            await self._until(lambda _: all(c.context.pulse.alive("crow-runner") for c in self.copies))

    async def stop(self):
        while self.copies:
            await self.copies.pop().stop()

    def copy(self):
        """Each of the running copies in turn."""
        self._turn += 1
        return self.copies[self._turn % len(self.copies)]

    # In

    async def write(self, writer, *events):
        """Store one record as another service."""
        assert writer != self.service
        await self._follower.catch_up()
        await self.contexts[writer].record([list(events)], exclusive=writer != "crow-runner")
        if self.way == "input twice":
            await self.repeat(self.state.heads[writer])

    async def repeat(self, position):
        """Store the record at `position` once more, byte for byte."""
        _, subject, body = await self.contexts["boss"].bus.read(position)
        await self.write_bytes(subject.rpartition(".")[2], body)

    async def write_bytes(self, writer, body):
        await self.contexts[writer].bus.store(f"{subjects.LOG}.{writer}", body)

    async def release(self, flight):
        """As Boss, give a flight a slot. If the runner is under test, it goes to one of its copies."""
        await self._follower.catch_up()
        waiting = self.state.flights[flight]
        runner = self.copy().context.pulse.instance if self.service == "crow-runner" else "a-runner"
        reserved = bound(await self.read(waiting.asked.call), self.state.models)
        await self.write("boss", Released(flight, waiting.number + 1, runner, reserved))

    async def land(self, flight, **outcome):
        """As the runner, and as Boss unless Boss is under test, fly a flight to this outcome."""
        if self.service != "boss":
            await self.release(flight)
        await self.write(
            "crow-runner", self.state.flights[flight].land(self.state.models, Outcome(**outcome))
        )

    async def caller(self, name="owner", once=None):
        """A caller of the gateway under test, as any door hands it over."""
        gateway = self.copy().service_host.gateway
        await gateway.follower.catch_up()
        return Owner(gateway, once) if name == "owner" else Member(gateway, name, once)

    # Out

    async def read(self, value):
        """A text, or a value that names some, as it reads from the text store."""
        numbers = {ref.bundle for ref in refs_in(value)}
        await text_store.load(self.contexts["boss"].bus, self.state.texts, numbers)
        return self.state.texts.resolve(value)

    async def out(self, at_least=0):
        """All that the service has written since the last call, once it has nothing left to decide."""
        events = await self.gather(at_least)
        if self.way == "restarting":
            await self.stop()
            await self.start()
            events += await self.gather(0)
        return events

    async def gather(self, at_least):
        """The same, but never with a restart, for while a call to the service is waiting."""
        events = []
        async with asyncio.timeout(PATIENCE):
            while True:
                await self._until(lambda end: all(copy.is_idle_at(end) for copy in self.copies))
                while self._read < self.state.position:
                    self._read += 1
                    _, subject, body = await self.contexts["boss"].bus.read(self._read)
                    if subject.endswith(f".{self.service}"):
                        events += msgspec.json.decode(body, type=Record).events
                if len(events) >= at_least:
                    return list(await self.read(tuple(events)))
                await self._follower.until(lambda: self.state.position > self._read)

    async def _until(self, condition):
        """Each look is a round trip to the server, which gives the service its turn."""
        async with asyncio.timeout(PATIENCE):
            while True:
                await self._follower.catch_up()
                if condition(self.state.position):
                    return


@asynccontextmanager
async def open_alone(folder, service, way="plainly", environ=None, caller=None, models=MODELS):
    home = Home(folder)
    settings = replace(load_settings(environ or {}), token="the-owner's-token")
    async with Server(home, nats_binary.find(settings)) as server, AsyncExitStack() as stack:
        alone = Alone(service, way, home, await server.ready(), settings, caller)
        await alone.open(stack, models)
        yield alone
