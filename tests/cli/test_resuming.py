"""Stopping a run, by any means, and running it again."""

import asyncio
import signal

import pytest

from tests.support.flock import PATIENCE


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
async def test_a_run_stopped_at_a_prompt_resumes_and_pays_nothing_twice(crows, number):
    crows.write("Write a haiku\nWrite a limerick\n")
    run = await crows.start("run", "todo.txt")
    run.type("y\ny")
    await run.says("Accept?")
    await run.says("Accept?")
    run.process.send_signal(number)
    stopped = await run.end(typed=None)
    if number != signal.SIGKILL:
        assert stopped.status == 130
        assert crows.read().count("placeholder answer") == 2

    resumed = await crows("run", "todo.txt", typed="y\n")
    assert resumed.status == 0
    assert resumed.err.count("Accept?") == 1
    assert "2 accepted. This run spent 0 of" in resumed.out
    assert len(list(crows.folder.glob("*.md"))) == 1


async def test_a_run_killed_in_flight_resumes(crows, api):
    crows.write("Write a haiku\n")
    crows.environ |= api.environ
    api.control(trickle={"systemone": True})
    run = await crows.start("run", "todo.txt", "--yes")
    async with asyncio.timeout(PATIENCE):
        while not api.stats()["active"]["systemone"]:
            await asyncio.sleep(0.01)
    run.process.kill()
    await run.end()

    api.control(trickle={})
    assert (await crows("run", "todo.txt", "--yes")).status == 0
    assert api.stats()["calls"] == {"messages": 2, "systemone": 2}  # only the lost check flew again


async def test_a_moved_folder_resumes_and_only_the_edited_item_flies(crows):
    crows.write("Write a haiku\nWrite a limerick\n")
    first = (await crows("run", "todo.txt", "--yes", "--json")).json
    crows.folder = crows.folder.rename(crows.folder.with_name("moved"))
    crows.write("Write a haiku\nWrite a sonnet\n")
    second = (await crows("run", str(crows.folder / "todo.txt"), "--yes", "--json")).json
    assert second["items"][0] == first["items"][0]
    assert second["earlier"] == first["items"][1:]
    assert "answer for: Write a limerick" in crows.read()
    third = (await crows("run", "todo.txt", "--yes", "--json", "--again")).json
    assert len(third["earlier"]) == 3


async def test_two_commands_in_one_folder_take_turns(crows):
    crows.write("Write a haiku\n")
    crows.write("Write a sonnet\n", "other.txt")
    first = await crows.start("run", "todo.txt")
    await first.says("Fly it?")
    second = await crows.start("run", "other.txt", "--yes")
    await second.says("Waiting for it to end")
    assert (await crows("budget", "--json")).json["items"][0]["title"] == "Write a haiku"
    assert [ended.status for ended in await asyncio.gather(first.end("y\ny\n"), second.end())] == [0, 0]
    assert "sonnet" in crows.read("other.crows.md")
