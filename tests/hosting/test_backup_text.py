"""A backup and the text store: bundles keep their numbers, and what is forgotten stays out."""

import gzip

import pytest

from crows_cli.hosting import restore as restoring
from crows_cli.hosting.backup import backup
from crows_cli.hosting.restore import restore
from crows_shared.errors import Refusal
from crows_shared.log import text_store
from crows_shared.log.bus import Unavailable
from crows_shared.protocol.bundles import Stored
from crows_shared.protocol.events import Forgotten
from tests.support.flock import load_settings, open_flock
from tests.support.hosting import CROWS, run


@pytest.fixture
def never_erased(monkeypatch):
    async def fail(*_):
        raise Unavailable("The gateway has not got to it.")

    monkeypatch.setattr(text_store, "erase", fail)


async def forget(flock, message, through=0):
    text = flock.gateway.archive.post(message.id).text
    await flock.gateway.commit(lambda _: ([Forgotten(message.id, through, (text,))], ""))
    return text


async def saved(flock, tmp_path):
    await backup(load_settings({"CROWS_HOME": flock.home.path}), str(tmp_path / "flock.backup"))
    return gzip.decompress((tmp_path / "flock.backup").read_bytes())


async def restored_talk(tmp_path):
    await restore(
        load_settings({"CROWS_HOME": tmp_path / "new"}), str(tmp_path / "flock.backup"), replace=False
    )
    async with open_flock(tmp_path / "new") as restored:
        await restored.say("after the restore")
        return [message.text for message in await restored.messages()]


async def test_bundles_keep_their_numbers_over_gaps(flock, tmp_path):
    bus = flock.gateway.service.bus
    await flock.say("first")
    await text_store.store(bus, [Stored("nothing", "a leftover")])
    await forget(flock, await flock.say("hunter2"))
    await flock.until(lambda: not flock.state.erasing)
    await flock.say("last")
    through = await text_store.store(bus, [Stored("nothing", "a leftover")])
    await flock.gateway.commit(lambda _: ([Forgotten("", through)], ""))

    whole = await saved(flock, tmp_path)
    assert b"hunter2" not in whole and b"a leftover" not in whole
    assert await restored_talk(tmp_path) == ["first", "[forgotten]", "last", "after the restore"]


async def test_text_that_is_yet_to_be_erased_stays_out(never_erased, flock, tmp_path):
    text = await forget(flock, await flock.say("hunter2"))
    assert (await text_store.fetch(flock.gateway.service.bus, text.bundle))[text.place]
    assert b"hunter2" not in await saved(flock, tmp_path)
    assert await restored_talk(tmp_path) == ["[forgotten]", "after the restore"]


async def test_a_backup_starts_again_if_text_is_forgotten_meanwhile(flock, tmp_path, monkeypatch):
    due, fetch = [await flock.say("hunter2")], text_store.fetch

    async def overtaken(bus, number):
        bundle = await fetch(bus, number)
        if due:
            await forget(flock, due.pop())
        return bundle

    monkeypatch.setattr(text_store, "fetch", overtaken)
    assert b"hunter2" not in await saved(flock, tmp_path)
    assert await restored_talk(tmp_path) == ["[forgotten]", "after the restore"]


async def test_no_service_starts_on_an_interrupted_restore(flock, server, tmp_path, monkeypatch):
    """The backup is of a restored flock, so it holds the marker that ended that restore."""
    await flock.say("first")
    await saved(flock, tmp_path)
    await restored_talk(tmp_path)
    await backup(load_settings({"CROWS_HOME": tmp_path / "new"}), str(tmp_path / "second.backup"))

    async def interrupted(_):
        raise Refusal("Interrupted.")

    monkeypatch.setattr(restoring.readiness, "declare_ready", interrupted)
    settings = load_settings({"CROWS_HOME": server.home.path, "CROWS_NATS_URL": await server.ready()})
    with pytest.raises(Refusal, match="Interrupted"):
        await restore(settings, str(tmp_path / "second.backup"), replace=False)
    ended = await run(*CROWS, "serve", "boss", cwd=tmp_path, **server.login("boss"))
    assert ended.status == 1 and "A restore to this NATS has not finished" in ended.err
