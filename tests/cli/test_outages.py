"""Commands that have begun go on when their flock, or the NATS under it, restarts."""

import asyncio
import os
import signal
from contextlib import asynccontextmanager

import pytest
from aiohttp import web

from crows_cli.attach import attach
from crows_gateway.doors.listener import listen, url_of
from crows_shared.errors import Refusal
from crows_shared.protocol.views import Post
from tests.support.faults.processes import eventually
from tests.support.flock import load_settings

WAITING = "Waiting up to 30 minutes for the flock."


def kill_nats(home):
    os.kill(int((home / "nats/server.pid").read_text()), signal.SIGKILL)


def in_the_air(api):
    return eventually(lambda: api.stats()["active"]["messages"])


async def test_a_run_goes_on_when_the_nats_under_crows_up_restarts(crows, start, api):
    crows.use(flock := await start(**api.environ))
    crows.write()
    api.control(latency_ms=1000)
    run = await crows.start("run", "todo.txt", "--yes", "--json")
    await in_the_air(api)
    kill_nats(flock.home.path)
    assert (await run.end()).statuses == ["accepted"] * 3


@pytest.mark.parametrize(
    "command", [("run", "todo.txt", "--yes"), ("say", "--ask", "Name my bakery")], ids=["run", "say"]
)
async def test_a_command_follows_crows_up_to_another_port(crows, flock, command):
    crows.write()
    crows.use(flock)
    async with flock.gateway._writing:  # so that the command cannot end before the flock does
        running = await crows.start(*command)
        await running.says("Using the flock")
        await flock.stop()
    await running.says(WAITING)
    with listen("127.0.0.1", flock._port):
        flock._port = 0
        await flock.start()
        ended = await running.end()
    assert ended.status == 0
    assert "3 accepted" in ended.out if "run" in command else "placeholder" in ended.out
    assert (ended.err.count(WAITING), ended.err.count("The flock is back.")) == (1, 1)


async def test_a_private_run_goes_on_when_its_nats_is_killed_in_flight(crows, api):
    crows.write()
    api.control(latency_ms=1000)
    run = await crows.start("run", "todo.txt", "--yes", "--json", **api.environ)
    await in_the_air(api)
    kill_nats(crows.folder / ".crows")
    assert (await run.end()).statuses == ["accepted"] * 3


async def test_an_answer_typed_while_a_private_flocks_nats_is_dead_counts_once(crows):
    crows.write("Write a haiku\n")
    run = await crows.start("run", "todo.txt")
    run.type("y")
    await run.says("Accept?")
    kill_nats(crows.folder / ".crows")
    assert (await run.end("y\n")).status == 0
    assert {row["approvals"] for row in (await crows("trust", "--json")).json["trust"]} == {1}


async def test_ctrl_c_ends_a_review_that_waits(crows, flock):
    crows.use(flock)
    await flock.fly("Write a haiku\nWrite a limerick")
    await flock.answer("plan")
    await flock.answer("output", "n", "Longer")
    review = await crows.start("review")
    review.type("y")
    await review.says("Accept?")
    await review.says("Accept?")
    await flock.stop()
    review.type("y")
    await review.says(WAITING)
    review.process.send_signal(signal.SIGINT)
    assert (await review.end(typed=None)).status == 130


@asynccontextmanager
async def behind_proxy(flock, failures):
    """A client whose writes reach the flock, and are answered with each of `failures` first."""

    async def forward(request):
        headers = {name: value for name, value in request.headers.items() if name != "Host"}
        sent = flock.session.request(
            request.method, request.path_qs, data=await request.read(), headers=headers
        )
        async with sent as reply:
            if request.method == "POST" and failures:
                status, text = failures.pop(0)
                return web.Response(status=status, text=text)
            return web.Response(status=reply.status, body=await reply.read())

    await (runner := web.ServerRunner(web.Server(forward))).setup()
    try:
        await web.SockSite(runner, listener := listen("127.0.0.1", 0)).start()
        async with attach(
            load_settings({"CROWS_URL": url_of(listener), "CROWS_TOKEN": flock.token})
        ) as client:
            yield client
    finally:
        await runner.cleanup()


async def test_a_write_whose_answers_are_lost_is_applied_once(flock, capsys):
    failures = [(503, '{"message": "In doubt."}'), (502, "<h1>Bad Gateway</h1>")]
    async with behind_proxy(flock, failures) as client:
        await client.post("lobby", Post(text="Same"))
        assert [message.text for message in await flock.messages()] == ["Same"]
        await client.post("lobby", Post(text="Same"))
        with pytest.raises(Refusal, match="no nest"):
            await client.post("nowhere", Post(text="Refused at once"))
    assert len(await flock.messages()) == 2
    assert capsys.readouterr().err.splitlines()[1:] == [f"In doubt. {WAITING}", "The flock is back."]


async def test_a_private_flock_applies_a_write_in_doubt_once(tmp_path, monkeypatch):
    async with attach(load_settings({"CROWS_HOME": tmp_path})) as client:
        context = client.gateway.service

        async def store_and_doubt(*write):
            monkeypatch.undo()
            await context.bus.store(*write)
            raise Refusal("In doubt.", 503)

        monkeypatch.setattr(context.bus, "store", store_and_doubt)
        await client.post("lobby", Post(text="Once"))
        assert [message.text for message in (await client.messages("lobby")).messages] == ["Once"]


async def test_the_wait_has_an_end(flock, monkeypatch):
    monkeypatch.setattr("crows_cli.outages.MINUTES", 0.01)
    async with attach(load_settings({"CROWS_HOME": flock.home.path})) as client:
        await flock.stop()
        with pytest.raises(Refusal, match=r"Gave up after .* `crows up` has stopped") as refusal:
            await asyncio.wait_for(client.asks(), 20)
    assert refusal.value.status == 503
