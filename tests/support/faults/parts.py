"""Services in this process, in groups that fail apart, and a wire to NATS that a test can tamper with."""

import asyncio
from contextlib import suppress

from crows_cli.service_host import open_host
from crows_gateway.operations.owner import Owner
from crows_shared.log import text_store
from crows_shared.log.bus import Bus, Unavailable
from crows_shared.protocol.text import refs_in
from crows_shared.protocol.views import ListOrder, Post
from tests.support.faults.processes import LOOPBACK, PATIENCE
from tests.support.flock import load_settings

GROUND = ("gateway", "boss", "sentry", "elder")


def after_the_next_bundle(monkeypatch, fault):
    """Await `fault()` once, when some texts have been stored and their record has not."""
    store = text_store.store

    async def interrupted(bus, bundle):
        monkeypatch.setattr(text_store, "store", store)
        number = await store(bus, bundle)
        await fault()
        return number

    monkeypatch.setattr(text_store, "store", interrupted)


class Part:
    """Some services that share a copy of the state. `task` ends if they fail."""

    async def start(self, settings, services, folder, private):
        opened = asyncio.Event()

        async def work():
            opening = open_host(settings, services, folder, lambda _: settings, private=private)
            async with opening as self.service_host:
                self.context = self.service_host.contexts[services[0]]
                self.state = self.context.flock
                opened.set()
                await asyncio.Future()

        self.task = asyncio.create_task(work())
        self.task.add_done_callback(lambda _: opened.set())
        await opened.wait()
        if self.task.done():
            self.task.result()

    async def stop(self):
        self.task.cancel()
        await asyncio.gather(self.task, return_exceptions=True)

    @property
    def owner(self):
        return Owner(self.service_host.gateway)

    async def until(self, condition):
        assert await self.context.follower.until(condition, PATIENCE), "it never happened"

    async def say(self, text):
        return await self.owner.post("lobby", Post(text=text))

    async def texts(self):
        await self.context.follower.catch_up()
        return [message.text for message in (await self.owner.messages("lobby", limit=1000)).messages]

    async def texts_if_available(self):
        with suppress(Unavailable):
            return await self.texts()

    async def read(self, text):
        await text_store.load(self.context.bus, self.state.texts, {ref.bundle for ref in refs_in(text)})
        return self.state.read(text)

    async def begin(self, text, **fields):
        await self.until(lambda: self.state.models)
        return (await self.owner.run_list(ListOrder(text=text, yes=True, **fields))).id

    async def results(self, id):
        await self.until(lambda: not (self.state.runs[id].busy or self.state.flying))
        return (await self.owner.report(id)).items


class Wire:
    """Carries connections to one server. It can hold up either direction, or lose what comes back."""

    def __init__(self, port):
        self._port = port
        self.up, self.down = asyncio.Event(), asyncio.Event()
        self.mend()
        self.loses = lambda data: False
        self._carriers = set()

    def cut(self):
        self.up.clear()
        self.down.clear()

    def mend(self):
        self.up.set()
        self.down.set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._join, LOOPBACK, 0)
        self.url = f"nats://{LOOPBACK}:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self._server.close()
        for carrier in self._carriers:
            carrier.cancel()
        await asyncio.gather(*self._carriers, return_exceptions=True)

    async def _join(self, reader, writer):
        far_reader, far_writer = await asyncio.open_connection(LOOPBACK, self._port)
        for leg in ((reader, far_writer, self.up), (far_reader, writer, self.down)):
            self._carriers.add(asyncio.create_task(self._carry(*leg)))

    async def _carry(self, reader, writer, gate):
        try:
            with suppress(ConnectionError):
                while data := await reader.read(1 << 16):
                    await gate.wait()
                    if gate is self.up or not self.loses(data):
                        writer.write(data)
        finally:
            writer.close()


class Parts:
    def __init__(self, broker, folder, environ, stack):
        self.broker = broker
        self.environ = environ | broker.environ
        self._folder, self._stack = folder, stack

    def _settings(self, url, environ):
        return load_settings(self.environ | environ | ({"CROWS_NATS_URL": url} if url else {}))

    async def seat(self, *services, url=None, folder=None, private=False, **environ):
        """A `private` runner gives its flights no time to land when it stops."""
        part = Part()
        await part.start(self._settings(url, environ), services, folder or self._folder, private)
        self._stack.push_async_callback(part.stop)
        return part

    async def bus(self, service, url=None):
        bus = await Bus.connect(service, self._settings(url, {}))
        self._stack.push_async_callback(bus.close)
        return bus

    async def wire(self):
        return await self._stack.enter_async_context(Wire(self.broker.ports[0]))

    async def posted(self):
        return [post["text"] for post in await self.events("posted") if post["nest"] == "lobby"]

    async def events(self, name):
        records = await self.broker.read_log()
        return [event for *_, record in records for event in record["events"] if event["event"] == name]
