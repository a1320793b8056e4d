"""A log that is restored from a backup, or lost, while services hold state made from it."""

import shutil

import pytest

from crows_shared.errors import Refusal
from crows_shared.log.follower import Replaced
from crows_shared.log.snapshots import freeze
from crows_shared.protocol import subjects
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


async def test_a_snapshot_that_is_ahead_of_the_log_is_ignored(parts, restore):
    gateway = await parts.seat("gateway")
    await gateway.say("Undone")
    await gateway.stop()
    await restore()
    await (await parts.bus("gateway")).store(subjects.SNAPSHOT, freeze(gateway.state))
    sentry = await parts.seat("sentry")
    assert [line.text for line in sentry.state.nests["lobby"].recent] == ["Kept"]


async def test_running_services_do_not_start_an_empty_log_in_place_of_a_lost_one(parts):
    flock = await parts.seat("gateway", "boss")
    await flock.say("Lost")
    await while_down(parts.broker, shutil.rmtree)
    await eventually(lambda: flock.context.bus.reconnects and flock.context.bus.client.is_connected)
    with pytest.raises(Refusal, match="has not loaded the log"):
        await flock.say("Next")
    assert await flock.context.bus.stream_info() is None
