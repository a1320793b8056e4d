"""Crashes half way, other gateways' archives, and text that no record names."""

import asyncio
import os
import signal
import sys

import pytest

from crows_gateway.forgetting import sweeper
from crows_shared.log import text_store
from crows_shared.log.bus import Unavailable
from crows_shared.protocol.bundles import Stored
from crows_shared.protocol.subjects import SERVICES, TEXTS
from crows_shared.protocol.text import FORGOTTEN
from crows_shared.protocol.views import Forget, Post
from tests.support.disk import SECRET, holders
from tests.support.hosting import apart, eventually

DIES = """
import os, signal, sys
from importlib import import_module
from crows_cli.main import main

module, *path, name = sys.argv.pop(1).split(":")
owner, count = import_module(module), int(sys.argv.pop(1))
owner = getattr(owner, *path) if path else owner
real = getattr(owner, name)

def step(*args, **options):
    global count
    if not (count := count - 1):
        os.kill(int(open(".crows/nats/server.pid").read()), signal.SIGKILL)
        os.kill(os.getpid(), signal.SIGKILL)
    return real(*args, **options)

setattr(owner, name, step)
main()
"""


@pytest.mark.parametrize(
    ("step", "count"),
    [
        ("crows_gateway.history.erasing:overwrite", 1),
        ("crows_gateway.history.archive_writer:Writer:scrub", 1),
        ("crows_shared.log.text_store:erase", 1),
        ("crows_shared.log.bus:Bus:overwrite", 1),
        ("crows_shared.log.bus:Bus:overwrite", 3),
        ("crows_gateway.forgetting.sweeper:Erased", 1),
    ],
)
async def test_the_next_command_finishes_what_kill_9_cut_short(crows, step, count):
    crows.write(f"Compare ways to store {SECRET}\nFeed the cat\n")
    item = (await crows("run", "todo.txt", "--yes", "--json")).json["items"][0]["id"]
    command = (sys.executable, "-c", DIES, step, str(count), "forget", item, "--yes")
    dying = await asyncio.create_subprocess_exec(*command, cwd=crows.folder, env=os.environ | crows.environ)
    assert await dying.wait() == -signal.SIGKILL
    assert bool(holders(crows.folder / ".crows")) != step.endswith("Erased")

    log = await crows("log", "-n", "1000")
    assert holders(crows.folder / ".crows") == []
    assert FORGOTTEN in log.out and "Feed the cat" in log.out


async def leave_over(flock):
    """As a service does that dies between storing its texts and its record."""
    return await text_store.store(flock.gateway.service.bus, [Stored("lost", SECRET)])


async def test_text_that_no_record_names_is_collected_at_the_next_start(flock):
    await flock.say("Before")
    await leave_over(flock)
    await flock.say("After")
    await flock.restart()
    await flock.until(lambda: flock.state.texts_swept)
    assert holders(flock.home.path) == []
    assert (await flock.gateway.service.bus.stream_info(TEXTS))["state"]["messages"] == 2
    assert await flock.events("forgotten") == []


async def test_a_running_flock_collects_it_too_and_otherwise_writes_nothing(scripted, monkeypatch):
    monkeypatch.setattr(sweeper, "LOOK_EVERY", 0.05)
    flock = await scripted()
    await flock.owner.forget(Forget((await flock.say("Gone")).id))  # which leaves what it keeps of a bundle
    said = await flock.say("Kept")
    last = await sweeper.last_bundle(flock.gateway)

    async def has_looked():
        return flock.gateway.archive.counts().get(sweeper.CHECKED) == last

    await eventually(has_looked)
    assert flock.state.seq == said.seq
    number = await leave_over(flock)
    await flock.until(lambda: flock.state.texts_swept >= number)
    assert holders(flock.home.path) == []
    assert await text_store.fetch(flock.gateway.service.bus, 1) == [None]


async def test_forgetting_takes_a_leftover_copy_with_it(flock):
    await leave_over(flock)
    await flock.owner.forget(Forget((await flock.say(SECRET)).id))
    assert holders(flock.home.path) == []


async def test_a_lost_bundle_holds_up_no_erasure(flock, monkeypatch):
    monkeypatch.setattr(sweeper, "REPLICA_LAG", 0.1)
    pasted = await flock.say(SECRET)
    await flock.say(f"Yes, {SECRET}")
    await flock.gateway.service.bus.overwrite(TEXTS, 1)
    assert (await flock.owner.forget(Forget(pasted.id))).erased
    assert holders(flock.home.path) == []


async def test_it_says_so_while_the_store_will_not_erase(flock, monkeypatch):
    async def refuse(*_):
        raise Unavailable("JetStream refused.")

    pasted = await flock.say(SECRET)
    with monkeypatch.context() as patch:
        patch.setattr(text_store, "erase", refuse)
        patch.setattr("crows_gateway.operations.forgetting.ERASE_WAIT", 0.1)
        forgot = await flock.owner.forget(Forget(pasted.id))
        assert (forgot.erased, forgot.left) == (False, 1) and "not all off the disk" in forgot.message
        assert (await flock.messages())[0].text == FORGOTTEN and holders(flock.home.path)
    assert (await flock.owner.forget(Forget(pasted.id))).erased
    assert holders(flock.home.path) == []


async def test_other_gateways_archives_lose_it_too(tmp_path, server):
    (folder := tmp_path / "archives").mkdir()
    (elsewhere := tmp_path / "elsewhere").mkdir()

    def gateway(folder):
        return apart(["gateway"], folder, server.login)

    async def is_gone():
        return not holders(folder) and not holders(server.home.path)

    async with apart(SERVICES, folder, server.login) as first, gateway(folder) as second:
        owner = first["gateway"].owner
        async with gateway(folder) as third, gateway(elsewhere) as fourth:
            pasted = await owner.post("lobby", Post(text=SECRET))
            for copy in (second, third, fourth):
                await copy["gateway"].owner.status()
        assert holders(folder) and holders(elsewhere)
        assert (await owner.forget(Forget(pasted.id))).erased
        await eventually(is_gone)
        assert sorted(path.name for path in folder.glob("*.sqlite")) == ["archive0.sqlite", "archive1.sqlite"]
        assert (await second["gateway"].owner.messages("lobby")).messages[0].text == FORGOTTEN
        async with gateway(elsewhere):
            assert holders(elsewhere) == []


async def test_every_node_of_a_cluster_erases_it_from_its_streams(open_parts, tmp_path):
    parts = await open_parts(nodes=3)
    flock = await parts.seat("gateway", "boss")
    pasted = await flock.owner.post("lobby", Post(text=SECRET))
    await flock.say("Kept")
    forgot = await flock.owner.forget(Forget(pasted.id))
    assert forgot.erased and "Raft log" in forgot.out_of_reach

    async def is_only_in_raft_logs():
        return all("/$SYS/" in path for path in holders(tmp_path))

    await eventually(is_only_in_raft_logs)
    assert await flock.texts() == [FORGOTTEN, "Kept"]
