import gzip
import os
import stat

import pytest

from crows_cli.hosting.backup import backup
from crows_cli.hosting.restore import restore
from crows_cli.nats_server import store_of
from crows_shared.errors import Refusal
from crows_shared.protocol.subjects import SERVICES
from crows_shared.protocol.views import ListOrder
from tests.support import hosting_story
from tests.support.flock import load_settings, open_flock
from tests.support.hosting import CROWS, apart, run


def at(home):
    return load_settings({"CROWS_HOME": home})


@pytest.fixture
async def saved(flock, tmp_path):
    await flock.say("before the backup")
    await backup(at(flock.home.path), str(tmp_path / "flock.backup"))
    return tmp_path / "flock.backup"


async def texts(flock):
    return [message.text for message in await flock.messages()]


async def test_a_backup_taken_in_mid_flight_restores_to_a_flock_that_finishes(start, api, tmp_path):
    api.control(latency_ms=100)
    flock = await start(**api.environ)
    ash = await flock.enrol("Ash")
    listed = await flock.owner.run_list(
        ListOrder(text="\n".join(f"Write haiku {n}" for n in range(8)), yes=True)
    )
    await flock.until(lambda: flock.state.flying)
    await backup(at(flock.home.path), str(tmp_path / "flock.backup"))
    assert stat.S_IMODE((tmp_path / "flock.backup").stat().st_mode) == 0o600

    await restore(at(tmp_path / "elsewhere"), str(tmp_path / "flock.backup"), replace=False)
    async with open_flock(tmp_path / "elsewhere", api.environ) as restored:
        assert restored.state.jobs
        await hosting_story.flown(restored.owner, listed.id, items=8)
        await restored.get("/api/nests/lobby/messages", token=ash)


async def test_a_stopped_flock_goes_through_a_pipe_unchanged(flock, tmp_path):
    await hosting_story.fly_a_list(flock.owner, items=2)
    await flock.quiet()
    log = await flock.owner.log(10_000)
    await flock.stop()
    piped = await run(*CROWS, "backup", "-", cwd=tmp_path, CROWS_HOME=flock.home.path)
    assert (await run(*CROWS, "restore", "-", cwd=tmp_path, stdin=piped.out)).status == 0
    async with open_flock(tmp_path / ".crows") as restored:
        assert (await restored.owner.log(10_000)).log[: len(log.log)] == log.log


async def test_a_flock_is_replaced_only_when_stopped_and_on_request_and_is_kept(flock, saved):
    await flock.say("after the backup")
    with pytest.raises(Refusal, match="is running"):
        await restore(at(flock.home.path), str(saved), replace=True)
    await flock.stop()
    with pytest.raises(Refusal, match="--replace"):
        await restore(at(flock.home.path), str(saved), replace=False)

    await restore(at(flock.home.path), str(saved), replace=True)
    await flock.start()
    assert await texts(flock) == ["before the backup"]

    await flock.stop()
    store = store_of(flock.home.path)
    store.rename(store.with_name("unwanted"))
    next(store.parent.glob("replaced-*")).rename(store)
    await flock.start()
    assert await texts(flock) == ["before the backup", "after the backup"]


async def test_an_archive_does_not_survive_a_restore_even_once_the_new_log_is_longer(flock, saved, tmp_path):
    await flock.say("after the backup")
    await flock.stop()
    archive = flock.home.path / "archive"
    archive.rename(tmp_path / "old-archive")
    await restore(at(flock.home.path), str(saved), replace=True)
    await flock.start()
    for n in range(5):
        await flock.say(str(n))
    await flock.stop()
    archive.rename(tmp_path / "new-archive")
    (tmp_path / "old-archive").rename(archive)
    await flock.start()
    assert await texts(flock) == ["before the backup", *"01234"]


async def test_a_damaged_backup_changes_nothing(saved, tmp_path):
    whole = saved.read_bytes()
    text = gzip.decompress(whole)
    for damaged in (
        b"",
        b"buy milk\n",
        whole[:-1],
        whole[: len(whole) // 2],
        whole[:-8] + bytes(4) + whole[-4:],
        gzip.compress(text[: text.rindex(b"gateway ")]),
        gzip.compress(text + b"boss 0\n\n"),
        gzip.compress(text.removesuffix(b"end\n")),
        gzip.compress(text[: text.rindex(b"\ntext ") + 1]),
        gzip.compress(text.replace(b"\ngateway ", b"\nowner ")),
    ):
        saved.write_bytes(damaged)
        with pytest.raises(Refusal, match="not a whole backup"):
            await restore(at(tmp_path / "new"), str(saved), replace=True)
    assert not (tmp_path / "new").exists()


async def test_a_backup_replaces_no_file_and_invents_no_flock(flock, saved, tmp_path):
    before = sorted(os.listdir(tmp_path)), saved.read_bytes()
    elsewhere = load_settings({"CROWS_HOME": flock.home.path, "CROWS_URL": "http://127.0.0.1:1"})
    for settings, target, cause in (
        (at(flock.home.path), saved, "already exists"),
        (at(flock.home.path), tmp_path / "no/such/folder", "Cannot write"),
        (at(tmp_path / "empty"), tmp_path / "new.backup", "holds no flock"),
        (elsewhere, tmp_path / "new.backup", "CROWS_URL names"),
    ):
        with pytest.raises(Refusal, match=cause):
            await backup(settings, str(target))
    assert (sorted(os.listdir(tmp_path)), saved.read_bytes()) == before


async def test_an_existing_nats_takes_a_backup_only_while_it_holds_no_flock(saved, server, tmp_path):
    settings = load_settings({"CROWS_HOME": server.home.path, "CROWS_NATS_URL": await server.ready()})
    await restore(settings, str(saved), replace=False)
    with pytest.raises(Refusal, match="already holds a flock"):
        await restore(settings, str(saved), replace=True)
    async with apart(SERVICES, tmp_path, server.login) as copies:
        messages = (await copies["gateway"].owner.messages("lobby")).messages
    assert [message.text for message in messages] == ["before the backup"]
