"""A real full disk: a small tmpfs. These skip where one cannot be mounted."""

import asyncio
import itertools
import os
import signal
import subprocess
from contextlib import suppress

import pytest

from crows_cli.hosting.status import show_status
from crows_shared.errors import Refusal
from crows_shared.log.bus import DiskFull
from tests.support.faults.parts import GROUND, after_the_next_bundle
from tests.support.faults.processes import eventually
from tests.support.flock import load_settings, open_flock


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setattr("crows_shared.log.bus._ANSWER_WITHIN", 1)


@pytest.fixture
def disk(tmp_path):
    (path := tmp_path / "disk").mkdir()
    try:
        subprocess.run(
            ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", path], check=True, capture_output=True
        )
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("a tmpfs cannot be mounted here")
    yield path
    subprocess.run(["umount", "--lazy", path], check=True)


def fill(disk):
    with suppress(OSError):
        (disk / "ballast").write_bytes(bytes(20 << 20))
    return disk / "ballast"


async def post_until_refused(say):
    """What was acknowledged. Ever shorter posts use up the last page of the file.

    A server up to 2.10 refuses the write. A current one leaves it unanswered, and all that follow.
    """
    kept = []
    for size in (30_000, 1):
        for number in itertools.count():
            try:
                kept.append((await say(f"{size}-{number} " + "x" * size)).text)
            except Refusal as error:
                refusal = error
                break
        if "may or may not" in refusal.message:
            break
    assert refusal.status == 503
    assert "Free some space and, if that is not enough, restart NATS." in refusal.message
    return kept


async def restart(broker, flock):
    bus = flock.context.bus
    before = bus.reconnects
    broker.kill()
    await broker.start()
    await eventually(lambda: bus.reconnects > before and bus.client.is_connected)


async def test_a_full_disk_refuses_writes_and_work_goes_on_once_there_is_room(disk, open_parts, api):
    parts = await open_parts(store=disk)
    flock = await parts.seat(*GROUND, "crow-runner")
    api.control(latency_ms=500)
    id = await flock.begin("- Write one\n- Write two")
    ballast = fill(disk)
    kept = await post_until_refused(flock.say)
    assert await flock.texts() == kept
    await eventually(lambda: flock.context.pulse.writes_refused)
    ballast.unlink()
    if flock.context.bus.is_stuck:
        await restart(parts.broker, flock)
    assert [item.status for item in await flock.results(id)] == ["accepted"] * 2
    assert api.stats()["calls"] == {"messages": 3, "systemone": 2}
    await flock.say("Room again")
    await eventually(lambda: not flock.context.pulse.writes_refused)
    await restart(parts.broker, flock)
    assert [post["text"] for post in await parts.events("posted") if post["nest"] == "lobby"] == [
        *kept,
        "Room again",
    ]


async def test_a_disk_that_fills_between_a_bundle_and_its_record_loses_nothing(disk, open_parts, monkeypatch):
    parts = await open_parts(store=disk)
    flock = await parts.seat("gateway", "boss")
    await flock.say("Early")
    ballast = disk / "ballast"

    async def fill_up():
        fill(disk)
        quill = await parts.bus("quill")
        with suppress(Refusal):  # the last page of the log's file
            while True:
                await quill.store("crows.record.quill", b"", patience=0)

    after_the_next_bundle(monkeypatch, fill_up)
    with pytest.raises(Refusal, match="Free some space"):
        await flock.say("Between")
    assert flock.context.bus.cannot_write
    ballast.unlink()
    await restart(parts.broker, flock)
    await flock.say("Room again")
    assert await flock.texts() == ["Early", "Room again"]


async def test_restarting_everything_on_a_full_disk_loses_nothing(disk, open_parts):
    parts = await open_parts(store=disk)
    flock = await parts.seat("gateway", "boss")
    await flock.say("Early")
    ballast = fill(disk)
    kept = await post_until_refused(flock.say)
    await restart(parts.broker, flock)
    with suppress(DiskFull):  # a Boss that starts now neither waits for room nor makes a new log
        await asyncio.wait_for(parts.seat("boss"), 30)
    with pytest.raises(Refusal, match=r"disk.* full"):
        await flock.say("x" * 30_000)
    ballast.unlink()
    await restart(parts.broker, flock)
    assert [post["text"] for post in await parts.events("posted")] == ["Early", *kept]
    await flock.say("Room again")


async def test_a_flock_whose_whole_home_fills_up_says_so_and_goes_on_by_itself(disk, monkeypatch, capsys):
    monkeypatch.setattr("crows_gateway.gateway.CHECKPOINT_SECONDS", 0.1)
    async with open_flock(disk / "home") as flock:
        await flock.say("Early")
        ballast = fill(disk)
        kept = await post_until_refused(flock.say)
        await eventually(lambda: is_down(flock, ["storage"]))
        assert "restart NATS" in (await flock.http("GET", "/healthz"))[1]["message"]
        assert await show_status(load_settings({"CROWS_HOME": flock.home.path}), as_json=False) == 1
        assert "Down: storage" in (shown := capsys.readouterr().out) and "Free some space" in shown
        ballast.unlink()
        await eventually(lambda: not flock.gateway.service.bus.is_stuck)
        await flock.say("Room again")
        await eventually(lambda: is_down(flock, []))
        await flock.restart()
        assert [message.text for message in await flock.messages()] == ["Early", *kept, "Room again"]


async def test_a_local_server_that_dies_on_a_full_disk_is_restarted_once_there_is_room(disk, caplog):
    async with open_flock(disk / "home") as flock:
        await flock.say("Early")
        ballast = fill(disk)
        os.kill(int((flock.home.path / "nats/server.pid").read_text()), signal.SIGKILL)
        await eventually(lambda: "Free some space, and work goes on by itself" in caplog.text)
        ballast.unlink()
        await flock.say("Room again")
        assert [message.text for message in await flock.messages()] == ["Early", "Room again"]


async def test_a_local_server_at_its_storage_limit_is_restarted_once_there_is_more_room(disk):
    (ballast := disk / "ballast").write_bytes(bytes(14 << 20))  # the limit is set from what is free now
    async with open_flock(disk / "home") as flock:
        bus = flock.service_host.contexts["quill"].bus
        with pytest.raises(DiskFull):
            while True:  # the flock skips what is not a record, so its archive takes no room
                last = await bus.store("crows.record.quill", bytes(10_000))
        await eventually(lambda: is_down(flock, ["storage"]))
        ballast.unlink()
        await eventually(lambda: is_down(flock, []))
        assert await bus.store("crows.record.quill", bytes(10_000)) > last


async def is_down(flock, names):
    status, health = await flock.http("GET", "/healthz")
    return (status, health["down"]) == (503 if names else 200, names)
