"""A real full disk: a small tmpfs. These skip where one cannot be mounted."""

import asyncio
import itertools
import subprocess
from contextlib import suppress

import pytest

from crows_shared.bus import DiskFull
from crows_shared.errors import Refusal
from tests.faults.parts import GROUND
from tests.faults.processes import eventually
from tests.flock import open_flock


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
    """What was acknowledged, and the refusal. Ever shorter posts use up the last page of the file."""
    kept = []
    for size in (30_000, 1):
        for number in itertools.count():
            try:
                kept.append((await say(f"{size}-{number} " + "x" * size)).text)
            except Refusal as error:
                refusal = error
                break
    return kept, refusal


async def restart(broker, flock):
    bus = flock.desk.bus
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
    kept, refusal = await post_until_refused(flock.say)
    assert (refusal.status, "disk is full" in refusal.message) == (503, True)
    assert await flock.texts() == kept
    await eventually(lambda: flock.desk.pulse.writes_refused)
    ballast.unlink()
    assert [item.status for item in await flock.results(id)] == ["accepted"] * 2
    assert api.stats()["calls"] == {"messages": 4, "systemone": 2}
    await flock.say("Room again")
    await eventually(lambda: not flock.desk.pulse.writes_refused)
    await restart(parts.broker, flock)
    assert [post["text"] for post in await parts.events("posted") if post["nest"] == "lobby"] == [
        *kept,
        "Room again",
    ]


async def test_restarting_everything_on_a_full_disk_loses_nothing(disk, open_parts):
    parts = await open_parts(store=disk)
    flock = await parts.seat("gateway", "boss")
    await flock.say("Early")
    ballast = fill(disk)
    kept, _ = await post_until_refused(flock.say)
    await restart(parts.broker, flock)
    with suppress(DiskFull):  # a Boss that starts now neither waits for room nor makes a new log
        await asyncio.wait_for(parts.seat("boss"), 30)
    with pytest.raises(Refusal, match="disk is full"):
        await flock.say("x" * 30_000)
    ballast.unlink()
    await restart(parts.broker, flock)
    assert [post["text"] for post in await parts.events("posted")] == ["Early", *kept]
    await flock.say("Room again")


async def test_a_flock_whose_whole_home_fills_up_says_so_and_loses_nothing(disk):
    async with open_flock(disk / "home") as flock:
        await flock.say("Early")
        ballast = fill(disk)
        kept, refusal = await post_until_refused(flock.say)
        assert "disk is full" in refusal.message
        await eventually(lambda: is_unwell(flock), patience=10)
        await flock.stop()
        ballast.unlink()
        await flock.start()
        assert [message.text for message in await flock.messages()] == ["Early", *kept]


async def is_unwell(flock):
    return (await flock.http("GET", "/healthz"))[0] == 503
