"""Notifications, sent by Apprise to a receiver on loopback."""

import asyncio
import logging
import sys
from contextlib import AsyncExitStack

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server

from crows_cli.service_host import open_host
from crows_gateway.notifications import news, notify
from crows_shared.protocol.views import Answers
from crows_shared.settings import Settings
from tests.support.flock import PATIENCE
from tests.support.outside import BAKERY, FABRICATION, NAME, asked, give_list, offered, outside_crow

pytest.importorskip("apprise")

SECRET = "s3cret"


class Receiver:
    def __init__(self):
        self.messages = asyncio.Queue()
        self.statuses = []

    async def handle(self, request):
        self.messages.put_nowait((await request.json())["message"])
        return web.Response(status=self.statuses.pop(0) if self.statuses else 200)

    async def next(self):
        return await asyncio.wait_for(self.messages.get(), PATIENCE)


@pytest.fixture
async def phone(monkeypatch):
    monkeypatch.setattr(notify, "GATHER", 0.05)
    monkeypatch.setattr(notify, "GAP", 0.05)
    receiver, app = Receiver(), web.Application()
    app.router.add_post(f"/{SECRET}", receiver.handle)
    async with Server(app, host="127.0.0.1", access_log=None) as server:
        receiver.url = f"json://127.0.0.1:{server.port}/{SECRET}"
        yield receiver


async def test_news_is_batched_and_holds_no_crows_words_unless_asked_to(start, phone):
    flock = await start()
    await flock.fly("- Draft a menu\n- Draft a sign", title="Monday", yes=True)
    await flock.fly("- Draft a poster\n- Draft a flyer", title="Tuesday", key="other")
    async with outside_crow(flock) as ash:
        for texts in ([NAME], [FABRICATION] * 2):
            await flock.request(BAKERY, to="Ash")
            for text in texts:
                await ash.deliver((await offered(ash)).id, text)
                await flock.quiet()
    await flock.restart(CROWS_NOTIFY=phone.url)
    assert (await phone.next()).splitlines() == [
        "Ash is quarantined, and waits for your ruling.",
        'The list "Tuesday": 2 plans to approve.',
        "In lobby: 1 result to approve.",
        'The list "Monday" has ended: 2 accepted.',
        "Answer with `crows review`.",
    ]
    await flock.restart(CROWS_NOTIFY_TEXT="true")
    assert "Aldermoor" in news.since(flock.gateway.context, 0)


async def test_news_is_told_once_by_two_gateways_and_across_a_restart(start, phone, tmp_path):
    flock = await start(CROWS_NOTIFY=phone.url)
    login = Settings(nats_url=flock.nats_url, nats_password=flock.home.secret("gateway"))
    (tmp_path / "second").mkdir()
    async with AsyncExitStack() as stack:
        second = await stack.enter_async_context(
            open_host(flock.gateway.settings, ["gateway"], tmp_path / "second", lambda _: login)
        )
        await stack.enter_async_context(notify.telling(second.gateway))
        for _ in range(3):
            await flock.request(BAKERY, to="Bran")
            assert (await phone.next()).startswith("In lobby: 1 result")
    await flock.restart()
    await flock.fly("Draft a menu", title="Monday", yes=True)
    assert await phone.next() == 'The list "Monday" has ended: 1 accepted.'
    assert phone.messages.empty()


async def test_bad_and_failing_urls_hold_nothing_up_and_are_never_logged(start, phone, caplog):
    caplog.set_level(logging.INFO)
    phone.statuses = [500] * (notify.TRIES + 1)
    flock = await start(CROWS_NOTIFY=f"nonsense://{SECRET},{phone.url} {SECRET}")
    await flock.request(BAKERY, to="Bran")
    assert len({await phone.next() for _ in range(notify.TRIES)}) == 1
    await asked(flock, "output")
    await flock.fly("Draft a menu", title="Monday", yes=True)
    assert await phone.next() == await phone.next() == 'The list "Monday" has ended: 1 accepted.'
    logged = "\n".join(each.getMessage() for each in caplog.records if each.name != "aiohttp.access")
    assert all(f"URL {n} in CROWS_NOTIFY" in logged for n in (1, 2, 3)) and SECRET not in logged


async def test_a_list_that_runs_out_of_budget_asks_for_more(start, phone):
    flock = await start(CROWS_NOTIFY=phone.url, CROWS_TOKENS_PER_LIST=10)
    await flock.fly("Draft a menu", title="Monday", yes=True)
    assert (await phone.next()).splitlines()[:2] == [
        'The list "Monday": 1 budget to raise.',
        'The list "Monday" has gone as far as it can: 1 waiting.',
    ]


async def test_a_list_is_told_when_it_comes_to_rest_but_not_at_each_answer(flock):
    def news_after(seq):
        return news.since(flock.gateway.context, seq)

    async with outside_crow(flock) as ash:
        await give_list(flock, "\n".join(f"- {BAKERY} on street {letter}" for letter in "ABC"))
        await flock.answer("plan")
        for _ in range(2):
            await ash.deliver((await offered(ash)).id, NAME)
        first, second = await flock.asks("output")
        assert "as far as" not in news_after(0)
        seq = flock.state.seq
        await ash.give_up((await offered(ash)).id, "No idea.")
    await flock.quiet()
    assert news_after(seq).endswith("has gone as far as it can: 2 waiting, 1 failed.")
    for ask, told in ((first, ""), (second, "2 accepted, 1 failed.")):
        seq = flock.state.seq
        await flock.owner.answer(Answers([ask.id], "y"))
        await flock.quiet()
        assert news_after(seq).rpartition("has ended: ")[2] == told


async def test_a_missing_apprise_is_named(start, phone, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "apprise", None)
    flock = await start(CROWS_NOTIFY=phone.url)
    await notify.serve(flock.gateway)
    assert "Install the `notify` extra" in caplog.text


async def test_a_run_on_its_own_notifies_before_it_exits(crows, phone, tmp_path):
    (tmp_path / "work/todo.txt").write_text("Draft a menu\nDraft a sign\n")
    run = await crows("run", "todo.txt", "--yes", CROWS_NOTIFY=phone.url)
    assert (await run.ends())[0] == 0
    assert phone.messages.get_nowait().endswith("has ended: 2 accepted.")
