"""A log that is restored from a backup, or lost, while services hold state made from it."""

import shutil

import pytest

from crows_shared.errors import Refusal
from crows_shared.log import snapshots
from crows_shared.log.bus import MAX_BYTES
from crows_shared.log.follower import Replaced
from crows_shared.log.loop import TooLarge
from crows_shared.protocol.events import Posted
from crows_shared.protocol.text import join
from tests.support.faults.parts import after_the_next_bundle
from tests.support.faults.processes import eventually


async def while_down(broker, step):
    broker.kill()
    step(broker.stores[0])
    await broker.start()


@pytest.fixture
async def restore(parts, tmp_path):
    """The log holds "Kept", and `await restore()` takes it back to that."""
    first = await parts.seat("gateway", "boss")
    await first.say("Kept")
    await first.stop()
    await while_down(parts.broker, lambda store: shutil.copytree(store, tmp_path / "backup"))

    def put_back(store):
        shutil.rmtree(store)
        shutil.copytree(tmp_path / "backup", store)

    return lambda: while_down(parts.broker, put_back)


async def write_elsewhere(parts, folder, *texts):
    other = await parts.seat("gateway", folder=folder)
    for text in texts:
        await other.say(text)
    await other.stop()


async def test_a_running_service_stops_when_the_log_is_taken_back(parts, restore):
    gateway = await parts.seat("gateway")
    await gateway.say("Undone")
    await restore()
    with pytest.raises(Replaced):
        await gateway.task
    assert await (await parts.seat("gateway")).texts() == ["Kept"]


async def test_it_stops_even_if_the_log_has_grown_past_it_meanwhile(parts, restore, tmp_path_factory):
    wire = await parts.wire()
    gateway = await parts.seat("gateway", url=wire.url)
    await gateway.say("Undone")
    wire.cut()
    await restore()
    await write_elsewhere(parts, tmp_path_factory.mktemp("other"), "New", "Newer")
    wire.mend()
    with pytest.raises(Replaced):
        await gateway.task


async def test_an_archive_of_the_undone_history_is_rebuilt(parts, restore, tmp_path_factory):
    gateway = await parts.seat("gateway")
    await gateway.say("Undone")
    await gateway.stop()
    await restore()
    await write_elsewhere(parts, tmp_path_factory.mktemp("other"), "New", "Newer")
    assert await (await parts.seat("gateway")).texts() == ["Kept", "New", "Newer"]


async def test_a_cached_text_that_a_restore_undid_is_not_read_for_the_next_in_its_place(
    parts, restore, tmp_path_factory
):
    gateway = await parts.seat("gateway")
    never_recorded = [
        Posted("a", "lobby", "owner", "say", text) for text in ("Undone", join("x" * MAX_BYTES))
    ]
    with pytest.raises(TooLarge):
        await gateway.context.record([never_recorded])
    assert gateway.state.texts.held(2)[0].body == "Undone"
    await restore()
    await write_elsewhere(parts, tmp_path_factory.mktemp("other"), "New")
    assert await eventually(gateway.texts_if_available) == ["Kept", "New"]


@pytest.mark.parametrize("meanwhile", [(), ("New",)], ids=["gone", "taken by another"])
async def test_no_record_names_a_text_that_a_restore_undid(parts, restore, monkeypatch, meanwhile):
    async def restore_and_write():
        await restore()
        quill = await parts.seat("quill")
        for text in meanwhile:
            await quill.context.record([[Posted("new", "lobby", "Quill", "say", text)]])

    gateway = await parts.seat("gateway")
    after_the_next_bundle(monkeypatch, restore_and_write)
    with pytest.raises(Refusal, match="restored"):
        await gateway.say("Undone")
    await gateway.say("Next")
    assert await parts.posted() == await gateway.texts() == ["Kept", *meanwhile, "Next"]


async def test_a_snapshot_that_is_ahead_of_the_log_is_ignored(parts, restore):
    gateway = await parts.seat("gateway")
    await gateway.say("Undone")
    await gateway.stop()
    await restore()
    bus = await parts.bus("gateway")
    await snapshots.publish(bus, gateway.state.position, snapshots.freeze(gateway.state))
    assert snapshots.thaw(await snapshots.latest(bus)).position == gateway.state.position
    sentry = await parts.seat("sentry")
    assert [await sentry.read(line.text) for line in sentry.state.nests["lobby"].recent] == ["Kept"]


async def test_running_services_do_not_start_an_empty_log_in_place_of_a_lost_one(parts):
    flock = await parts.seat("gateway", "boss")
    await flock.say("Lost")
    await while_down(parts.broker, shutil.rmtree)
    await eventually(lambda: flock.context.bus.reconnects and flock.context.bus.client.is_connected)
    with pytest.raises(Refusal, match="has not loaded the log"):
        await flock.say("Next")
    assert await flock.context.bus.stream_info() is None
