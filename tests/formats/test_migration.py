"""A released flock's own store is converted in place, and the old one is kept until the new one is sound."""

import asyncio
import json
import re
import sqlite3
import sys
from contextlib import AsyncExitStack, closing, suppress
from itertools import count

import nats
import pytest

from crows_boss.format_1 import conversion, policy
from crows_boss.streams import prepare_streams
from crows_cli.nats_server import USERS, config
from crows_shared.errors import Refusal
from crows_shared.log import readiness
from crows_shared.log.bus import Bus, patiently
from crows_shared.policy.ladder import Ladder
from tests.conftest import BINARY
from tests.formats.test_opening import assert_same
from tests.support.flock import load_settings
from tests.support.hosting import CROWS, cluster, daemon, eventually, exported, free_ports, run
from tests.support.samples import (
    BACKUPS,
    LOG,
    Client,
    crows,
    open_nats,
    recorded,
    recorded_reply,
    records_of,
    store_as_format_1,
)

HISTORY, UNFINISHED = (
    next(path for path in BACKUPS if path.stem == name) for name in ("history", "unfinished")
)
OLD, NEW = {"CROWS", "CROWS_SNAPSHOT"}, {"CROWS_LOG", "CROWS_TEXT", "CROWS_STATE"}


async def store_sample(client, backup=HISTORY):
    await store_as_format_1(client, records_of(backup), backup.with_suffix(".snapshot").read_bytes())


async def streams(client):
    return {info.config.name for info in await client.jetstream().streams_info()}


async def messages(client, stream):
    js = client.jetstream()
    state = (await js.stream_info(stream)).state
    return [(await js.get_msg(stream, seq)).data for seq in range(state.first_seq or 1, state.last_seq + 1)]


async def converted(client):
    """Without the marker that ends it, which names the log."""
    return [each for each in await messages(client, "CROWS_LOG") if b'"parts"' in each], await messages(
        client, "CROWS_TEXT"
    )


async def start_boss(url):
    """With no address in its settings, it does not wait to hear whether the old release is running."""
    bus = await Bus.connect("boss", load_settings({"CROWS_NATS_URL": url}))
    try:
        await patiently(lambda: prepare_streams(bus, load_settings({})))
    finally:
        await bus.close()


async def assert_answers_as_the_release(url, folder):
    sample, [port] = recorded(HISTORY), free_ports(1)
    env = {"CROWS_NATS_URL": url, "CROWS_TOKEN": sample["owner"]}
    async with daemon(*CROWS, "serve", "gateway", "--port", str(port), cwd=folder, **env) as served:
        await served.says("Serving")
        log = await Client(f"http://127.0.0.1:{port}", sample["owner"]).get(LOG)
    assert_same(sample, LOG, recorded_reply(sample, LOG), log)


@pytest.fixture
async def old(tmp_path):
    async with open_nats(tmp_path / "store") as (url, client):
        await store_sample(client)
        yield url, client


@pytest.fixture
async def home(tmp_path):
    async with open_nats(tmp_path / ".crows/nats") as (_, client):
        await store_sample(client)
    return tmp_path / ".crows"


async def test_a_private_flock_converts_its_home_once_and_leaves_no_old_file(home, tmp_path):
    (home / "archive").mkdir()
    for number in (0, 2):  # the second is of a gateway that no longer runs
        with closing(sqlite3.connect(home / f"archive/archive{number}.sqlite")) as db:
            db.executescript(
                "CREATE TABLE events (body); INSERT INTO events VALUES ('only in the old archive')"
            )
    first, second = [await run(*CROWS, "trust", "--json", cwd=tmp_path) for _ in range(2)]

    assert "Converting this flock's log" in first.err
    assert (first.status, second.status, second.err) == (0, 0, "")
    sample = recorded(HISTORY)
    for ended in (first, second):
        assert_same(sample, "/api/trust", sample["ledgers"]["mock"], json.loads(ended.out))
    assert {path.name for path in home.glob("nats/jetstream/*/streams/*")} == NEW
    assert not any(b"only in the old archive" in path.read_bytes() for path in home.glob("archive/*"))


async def test_crows_up_converts_its_home_and_the_result_can_be_backed_up(home, tmp_path):
    async with daemon(*CROWS, "up", "--port", "0", cwd=tmp_path) as up:
        await up.says("Converting")
        await up.says("Ctrl-C")
        address = exported(await crows("env", cwd=tmp_path))
        log = (await Client(address["CROWS_URL"], address["CROWS_TOKEN"]).get(LOG))["log"]
        await crows("backup", "new.backup", cwd=tmp_path)
    sample = recorded(HISTORY)
    was = recorded_reply(sample, LOG)["log"]
    assert_same(sample, LOG, was, log[: len(was)])

    await crows("restore", "new.backup", cwd=tmp_path, CROWS_HOME="again")
    again = json.loads(await crows("log", "-n", "10000", "--json", cwd=tmp_path, CROWS_HOME="again"))["log"]
    assert_same(sample, LOG, was, again[: len(was)])


async def test_a_backup_before_the_first_start_is_of_the_old_log(home, tmp_path):
    await crows("backup", "old.backup", cwd=tmp_path)
    assert records_of(tmp_path / "old.backup") == records_of(HISTORY)
    assert {path.name for path in home.glob("nats/jetstream/*/streams/*")} == OLD


KILLED_AFTER = """
import os, signal, sys
from crows_cli.main import app
from crows_shared.log.bus import Bus

request, left = Bus._request, int(sys.argv[1])

async def counted(self, subject, *rest):
    global left
    reply = await request(self, subject, *rest)
    if subject.startswith("crows.") or ".CREATE." in subject or ".DELETE." in subject:
        if not (left := left - 1):
            os.kill(os.getpid(), signal.SIGKILL)
    return reply

Bus._request = counted
app(["trust"])
"""


async def test_kill_9_half_way_loses_nothing(home, tmp_path):
    assert (await run(sys.executable, "-c", KILLED_AFTER, "6", cwd=tmp_path)).status == -9
    assert {path.name for path in home.glob("nats/jetstream/*/streams/*")} == OLD | NEW
    sample = recorded(HISTORY)
    log = json.loads(await crows("log", "-n", "10000", "--json", cwd=tmp_path))
    assert_same(sample, LOG, recorded_reply(sample, LOG), log)
    assert {path.name for path in home.glob("nats/jetstream/*/streams/*")} == NEW


class Killed(BaseException):
    pass


async def start_boss_until(url, changes):
    """Whether it finished before it had made that many changes."""
    request, made = Bus._request, count(1)

    async def counted(self, subject, *rest):
        reply = await request(self, subject, *rest)
        is_change = subject.startswith("crows.") or ".CREATE." in subject or ".DELETE." in subject
        if is_change and "error" not in reply and next(made) == changes:
            raise Killed
        return reply

    with pytest.MonkeyPatch.context() as patch, suppress(Killed):
        patch.setattr(Bus, "_request", counted)
        await start_boss(url)
        return True
    return False


async def test_stopping_after_any_change_gives_the_same_log(tmp_path, monkeypatch):
    monkeypatch.setattr(conversion, "BATCH_BYTES", 60_000)
    results = []
    async with open_nats(tmp_path) as (url, client):
        for changes in count(1):
            await store_sample(client, UNFINISHED)
            finished = await start_boss_until(url, changes)
            await start_boss(url)
            assert await streams(client) == NEW
            results.append(await converted(client))
            for stream in NEW:
                await client.jetstream().delete_stream(stream)
            if finished:
                break
    assert len(results[0][0]) > 1
    assert all(result == results[0] for result in results)


async def test_two_bosses_convert_at_once(old, tmp_path, monkeypatch):
    monkeypatch.setattr(conversion, "BATCH_BYTES", 20_000)
    url, client = old
    await asyncio.gather(start_boss(url), start_boss(url))
    assert await streams(client) == NEW
    await assert_answers_as_the_release(url, tmp_path)


async def test_a_cluster_is_converted_with_its_replicas(tmp_path):
    ports = free_ports(6)
    routes = json.dumps([f"nats://127.0.0.1:{port}" for port in ports[3:]])
    async with AsyncExitStack() as stack:
        configs = [
            f'server_name: n{n}\nlisten: "127.0.0.1:{ports[n]}"\njetstream {{ store_dir: store{n} }}\n'
            f'cluster {{ name: c, listen: "127.0.0.1:{ports[3 + n]}", routes: {routes} }}\n'
            for n in range(3)
        ]
        await stack.enter_async_context(cluster(BINARY, tmp_path, configs))
        client = await nats.connect(url := f"nats://127.0.0.1:{ports[0]}")
        stack.push_async_callback(client.close)

        async def has_three_peers():
            with suppress(nats.errors.Error, TimeoutError):
                await client.jetstream().add_stream(name="PROBE", num_replicas=3)
                return await client.jetstream().delete_stream("PROBE")

        await eventually(has_three_peers)
        await store_as_format_1(client, records_of(HISTORY), replicas=3)
        async with daemon(
            *CROWS, "serve", "boss", cwd=tmp_path, CROWS_NATS_URL=url, CROWS_NATS_REPLICAS=3
        ) as boss:
            await boss.says("Ready")
        made = await client.jetstream().streams_info()
        assert {info.config.name: info.config.num_replicas for info in made} == dict.fromkeys(NEW, 3)


async def test_other_services_wait_for_the_whole_log(old, tmp_path):
    url, client = old
    assert not await start_boss_until(url, 5)
    async with daemon(*CROWS, "serve", "sentry", cwd=tmp_path, CROWS_NATS_URL=url) as sentry:
        await sentry.says("Waiting for the log, which is being converted")
        await start_boss(url)
        ready = await sentry.says("Ready")
    assert int(re.search(r"at record (\d+)", ready)[1]) == len((await converted(client))[0]) + 1


async def test_a_log_that_fails_verification_leaves_the_old_store_untouched(old, monkeypatch):
    url, client = old
    before = [await messages(client, stream) for stream in sorted(OLD)]
    monkeypatch.setattr(policy, "LADDER", Ladder(crow=3, flock=20))
    with pytest.raises(Refusal, match=r"could not write and verify the new log.*trust.*old log is kept"):
        await start_boss(url)
    assert [await messages(client, stream) for stream in sorted(OLD)] == before
    bus = await Bus.connect("sentry", load_settings({"CROWS_NATS_URL": url}))
    assert not await readiness.is_ready(bus, await bus.stream_info())
    await bus.close()


async def test_text_that_was_not_stored_as_sent_keeps_the_old_store(old):
    url, client = old
    assert not await start_boss_until(url, 4)
    await client.jetstream().publish("crows.text.boss", b"\x90")
    with pytest.raises(Refusal, match="CROWS_TEXT does not hold what the old log converts to"):
        await start_boss(url)
    assert await messages(client, "CROWS") == [body or None for _, body in records_of(HISTORY)]


async def test_what_the_old_release_writes_meanwhile_is_kept(tmp_path, monkeypatch):
    records = records_of(HISTORY)
    async with open_nats(tmp_path / "store") as (url, client):
        await store_as_format_1(client, records[:-20])
        convert = conversion.convert

        async def overtaken(*arguments):
            await convert(*arguments)
            for writer, body in records[-20:]:
                await client.jetstream().publish(f"crows.log.{writer}", body)

        with monkeypatch.context() as patch, pytest.raises(Refusal, match="old log has changed"):
            patch.setattr(conversion, "convert", overtaken)
            await start_boss(url)
        await start_boss(url)
        await assert_answers_as_the_release(url, tmp_path)


async def test_a_running_old_release_is_left_alone(old, tmp_path):
    url, client = old

    async def beat():
        while True:
            await client.publish("crows.pulse.gateway", b"{}")
            await asyncio.sleep(0.2)

    beating = asyncio.create_task(beat())
    ended = await run(*CROWS, "serve", "boss", cwd=tmp_path, CROWS_NATS_URL=url)
    beating.cancel()
    assert (ended.status, await streams(client)) == (1, OLD)
    assert "The old release is still running (gateway)" in ended.err


async def test_a_missing_permission_is_named_with_its_step(home, tmp_path):
    [port], subject = free_ports(1), "$JS.API.STREAM.DELETE.CROWS_SNAPSHOT"
    text = config(
        store=str(home / "nats"), passwords=dict.fromkeys(USERS, "secret"), host="127.0.0.1", port=port
    )
    (tmp_path / "server.conf").write_text(text.replace(subject, "unused"))
    async with daemon(BINARY, "-c", "server.conf", cwd=tmp_path) as server:
        await server.says("Server is ready")
        env = {"CROWS_NATS_URL": f"nats://127.0.0.1:{port}", "CROWS_NATS_PASSWORD": "secret"}
        ended = await run(*CROWS, "serve", "boss", cwd=tmp_path, **env)
    assert ended.status == 1
    assert f"could not delete the old streams. NATS does not let boss publish to {subject}." in ended.err


def strings(value, inside=()):
    if isinstance(value, str):
        yield inside, value
    elif isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else ((None, each) for each in value):
            yield from strings(each, (*inside, key) if key else inside)


@pytest.mark.parametrize("backup", [HISTORY, UNFINISHED], ids=lambda path: path.stem)
async def test_nobodys_words_stay_in_the_log_and_a_source_is_stored_once(backup, tmp_path):
    async with open_nats(tmp_path) as (url, client):
        await store_sample(client, backup)
        await start_boss(url)
        log, texts = await converted(client)
    fields = []
    for _, body in records_of(backup):
        with suppress(ValueError):
            fields += strings(json.loads(body))
    worded = {"text", "notes", "persona", "reason", "sentence", "output", "shown", "title", "subtasks"}
    words = {text for path, text in fields if path[-1] in worded and " " in text}
    kept = "\n".join({text for record in log for _, text in strings(json.loads(record))})
    kept = kept.replace("You are Quill. Draft a todo list", "")  # the owner happens to say that too
    assert len(words) > 50
    assert [text for text in words if text in kept] == []
    sources = {text for path, text in fields if path[-2:] == ("sources", "text")}
    assert {b"".join(texts).count(text.encode()) for text in sources} == {1}
