"""A whole flock on a real nats-server, and the ways a test talks to it."""

import asyncio
import json
import os
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import aiohttp
import nats

from crows_cli.home import Home
from crows_cli.local import local_flock
from crows_gateway.doors.listener import listen
from crows_gateway.operations.owner import Owner
from crows_sentry.quarantine import has_hit_too_often
from crows_shared import settings
from crows_shared.protocol.views import Answers, File, ListOrder, Post

PATIENCE = 20


def load_settings(environ):
    """Settings from `environ` alone, with room for as many requests as a test makes."""
    base = {"CROWS_REQUESTS_PER_MINUTE": "1000", "CROWS_NATS_SERVER": os.environ.get("CROWS_NATS_SERVER", "")}
    return settings.load(base | {name: str(value) for name, value in environ.items()}, Path(os.devnull))


class RunningFlock:
    def __init__(self, folder, environ, caller=None):
        self.home = Home(folder)
        self.environ = environ
        self._caller = caller
        self._task = None
        self._port = 0

    async def start(self):
        started = asyncio.get_running_loop().create_future()
        self._task = asyncio.create_task(self._run(started))
        await asyncio.wait([started, self._task], return_when=asyncio.FIRST_COMPLETED)
        if not started.done():
            self._task.result()

    async def _run(self, started):
        assert self.home.try_lock()
        listener = listen("127.0.0.1", self._port)
        self._port = listener.getsockname()[1]
        try:
            config = load_settings(self.environ)
            async with local_flock(
                config, self.home, listener=listener, caller=self._caller
            ) as self.service_host:
                self.gateway = self.service_host.gateway
                self.state, self.owner = self.gateway.flock, Owner(self.gateway)
                self.url, self.token = self.home.running().url, self.gateway.settings.token
                self.nats_url = self.home.running().nats_url
                async with aiohttp.ClientSession(self.url) as self.session:
                    started.set_result(None)
                    await asyncio.Future()
        finally:
            self.home.unlock()

    async def stop(self):
        self._task.cancel()
        with suppress(asyncio.CancelledError):
            await self._task

    async def restart(self, **environ):
        await self.stop()
        self.environ = self.environ | environ
        await self.start()

    async def until(self, condition):
        """Wait for `condition()` to hold of the state, and return its value."""
        assert await self.gateway.follower.until(condition, PATIENCE), "it never happened"
        return condition()

    async def quiet(self):
        """Wait until nothing more can happen without the owner or an outside crow."""
        state = self.state

        def is_quiet():
            busy = [job for job in state.jobs.values() if not (job.waits_for_owner or state.awaited(job))]
            commands = any(state.commands.values())
            suspects = any(has_hit_too_often(state.crow(name)) for name in state.last_hits)
            undecided = state.sent_lists or state.opinions or state.unjudged or suspects
            return not (busy or commands or undecided or state.flying or state.queued)

        assert await self.gateway.follower.until(is_quiet, PATIENCE), (
            f"never quiet: {[job.stage for job in state.jobs.values() if not job.waits_for_owner]}, "
            f"{len(state.flying)} flying, {state.queued} queued, {state.conditions}"
        )

    # Through the doors

    async def http(self, method, path, body=None, token=None, headers=None):
        """The status and the JSON. A `body` of bytes goes as it is."""
        headers = {"Authorization": f"Bearer {token or self.token}"} | (headers or {})
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        async with self.session.request(method, path, data=data, headers=headers) as reply:
            return reply.status, await reply.json()

    async def get(self, path, token=None):
        status, body = await self.http("GET", path, token=token)
        assert status == 200, body
        return body

    @asynccontextmanager
    async def nats(self, user="owner", **options):
        client = await nats.connect(self.nats_url, user=user, password=self.home.secret(user), **options)
        try:
            yield client
        finally:
            await client.close()

    # As the owner

    async def say(self, text, nest="lobby", **fields):
        return await self.owner.post(nest, Post(text=text, **fields))

    async def request(self, text, nest="lobby", **fields):
        return await self.say(text, nest, kind="request", **fields)

    async def store(self, texts):
        """The ids of documents, given the text of each by its name."""
        stored = await self.owner.store_files([File(name, text.encode()) for name, text in texts.items()])
        return tuple(each.document.id for each in stored.files)

    async def order(self, text):
        """Give Boss an order, and return its reply."""
        order = await self.say(text, to="Boss")
        return (await self.until(lambda: self.gateway.archive.replies(order.id)))[0].text

    async def enrol(self, name, *nests):
        status, body = await self.http("POST", "/api/crows", {"name": name, "nests": nests or ["lobby"]})
        assert status == 201, body
        return body["token"]

    async def fly(self, text, **fields):
        """Run a list until it needs the owner or is done, and return its report."""
        listed = await self.owner.run_list(ListOrder(text=text, **({"key": "todo"} | fields)))
        return await self.report(listed.id)

    async def report(self, id):
        await self.quiet()
        return await self.owner.report(id)

    async def asks(self, kind=None):
        await self.quiet()
        return [ask for ask in (await self.owner.asks()).asks if kind in (None, ask.kind)]

    async def answer(self, kind, answer="y", reason=""):
        """Give every open ask of a kind one answer."""
        await self.owner.answer(Answers([ask.id for ask in await self.asks(kind)], answer, reason))
        await self.quiet()

    async def messages(self, nest="lobby", kind=None):
        return [m for m in (await self.owner.messages(nest, limit=1000)).messages if kind in (None, m.kind)]

    async def events(self, name):
        return [event for event in (await self.owner.log(10_000)).log if event["event"] == name]

    async def trust(self):
        return {f"{row.crow}|{row.task_type}": row for row in (await self.owner.trust()).trust}


@asynccontextmanager
async def open_flock(folder, environ=None, caller=None):
    flock = RunningFlock(folder, environ or {}, caller)
    await flock.start()
    try:
        yield flock
    finally:
        await flock.stop()
