"""A nats-server that is killed after it has marked a message as deleted, and before it has overwritten it."""

import asyncio
import os
import signal
from itertools import count

import pytest

from crows_gateway.forgetting import rewriting, sweeper
from crows_shared.log import text_store
from crows_shared.log.bus import MAX_BYTES, Bus, Unavailable
from crows_shared.protocol.bundles import Stored
from crows_shared.protocol.subjects import KEPT, SERVICES, TEXTS
from crows_shared.protocol.text import FORGOTTEN
from crows_shared.protocol.views import Forget, Post
from tests.support.disk import SECRET, holders
from tests.support.hosting import apart, eventually

OTHER = "tiger9Zp41kqw"


@pytest.fixture(autouse=True)
def on_any_server(monkeypatch):
    monkeypatch.setattr(rewriting, "_OVERWRITES_FIRST", (2, 9))


@pytest.fixture
def cut_short(monkeypatch):
    """`cut_short(home, 1, 3)` kills NATS in the first and third deletion from now. The bytes stay."""
    delete, calls = Bus.delete, count(1)

    def cut_short(home, *turns):
        async def dying(bus, stream, position, *, no_erase=True):
            if not await bus.get(stream, seq=position) or next(calls) not in turns:
                return await delete(bus, stream, position, no_erase=no_erase)
            await delete(bus, stream, position)
            if not no_erase and bus.client.connected_server_version.minor > 10:  # it had begun a new file
                oldest = min(home.path.glob(f"nats/**/{TEXTS}/msgs/*.blk"), key=lambda path: int(path.stem))
                oldest.with_suffix(".blk.tmp").write_bytes(oldest.read_bytes())
            reconnects = bus.reconnects
            os.kill(int((home.path / "nats/server.pid").read_text()), signal.SIGKILL)
            await eventually(lambda: not bus.client.is_connected or bus.reconnects > reconnects)
            raise Unavailable("NATS did not answer in time.")

        monkeypatch.setattr(Bus, "delete", dying)

    return cut_short


async def say_all(flock):
    return [await flock.say(text) for text in ("Before", SECRET, "Between", OTHER, "After")]


async def plans(bus):
    return await bus.get(TEXTS, last_by_subj=f"{KEPT}.plan")


@pytest.mark.parametrize("turns", [(1,), (1, 2), (1, 4), (1, 9)])
async def test_the_text_goes_and_all_others_stay_however_often_nats_is_killed(flock, cut_short, turns):
    _, pasted, _, other, _ = await say_all(flock)
    cut_short(flock.home, *turns)
    assert (await flock.owner.forget(Forget(pasted.id))).erased
    assert holders(flock.home.path) == []
    assert (await flock.owner.forget(Forget(other.id))).erased
    assert holders(flock.home.path, OTHER) == []

    await flock.stop()
    for archive in flock.home.path.glob("**/archive*.sqlite*"):
        archive.unlink()
    await flock.start()
    assert [m.text for m in await flock.messages()] == ["Before", FORGOTTEN, "Between", FORGOTTEN, "After"]


async def test_the_next_start_does_it_once_and_takes_no_leftover_along(flock, monkeypatch):
    async def refuse(*_):
        raise Unavailable("JetStream refused.")

    _, pasted, *_ = await say_all(flock)
    monkeypatch.setattr("crows_gateway.operations.forgetting.ERASE_WAIT", 0.1)
    with monkeypatch.context() as patch:
        patch.setattr(Bus, "overwrite", refuse)
        assert not (await flock.owner.forget(Forget(pasted.id))).erased
        bus = flock.gateway.service.bus
        await eventually(lambda: bus.get(TEXTS, last_by_subj=f"{KEPT}.2"))
        await bus.delete(TEXTS, 2)
        await text_store.store(bus, [Stored("lost", SECRET + " " * (MAX_BYTES // 2))])
        await flock.stop()
    assert holders(flock.home.path / "nats")

    await flock.start()
    await flock.until(lambda: sweeper.is_swept(flock.state))
    assert holders(flock.home.path) == []
    bus = flock.gateway.service.bus
    assert (await bus.stream_info(TEXTS))["state"]["messages"] == 5 + 1  # and the plan
    await rewriting.plan_after_crash(bus)
    assert await rewriting.unfinished(bus) is None


async def test_nothing_is_rewritten_for_a_crash_between_erasures(flock):
    _, pasted, _, other, _ = await say_all(flock)
    await flock.owner.forget(Forget(pasted.id))
    await flock.say("Once that is over")
    bus = flock.gateway.service.bus
    os.kill(int((flock.home.path / "nats/server.pid").read_text()), signal.SIGKILL)
    await eventually(lambda: bus.reconnects and bus.client.is_connected)
    assert (await flock.owner.forget(Forget(other.id))).erased
    assert await plans(bus) is None


async def test_two_gateways_rewrite_at_once(tmp_path, server, cut_short):
    texts = [f"Note {number}" for number in range(20)]
    keeping_up = asyncio.create_task(server.keep_up(lambda: False))
    try:
        async with (
            apart(SERVICES, tmp_path, server.login) as first,
            apart(["gateway"], tmp_path, server.login),
        ):
            owner = first["gateway"].owner
            pasted, *_ = [await owner.post("lobby", Post(text=text)) for text in (SECRET, *texts)]
            cut_short(server.home, 1)
            assert (await owner.forget(Forget(pasted.id))).erased
            bus = first["gateway"].context.bus
            assert [(await text_store.fetch(bus, number))[0].body for number in range(2, 22)] == texts
            assert holders(server.home.path) == []
    finally:
        keeping_up.cancel()
