import json
import os
import signal
import socket
import time

import pytest

from crows_cli.remote import RemoteOwner
from crows_shared import signin
from crows_shared.protocol.views import Post
from tests.support import hosting_story
from tests.support.hosting import CROWS, daemon, eventually, exported, run


def up(folder, **env):
    return daemon(*CROWS, "up", "--port", "0", cwd=folder, **env)


async def test_up_prints_a_link_and_no_secret_and_holds_its_home(tmp_path):
    async with up(tmp_path) as flock:
        link = (await flock.says("Sign in: ")).split()[-1]
        env = exported((await run(*CROWS, "env", cwd=tmp_path)).out)
        fresh = (await run(*CROWS, "link", cwd=tmp_path)).out.decode().strip()
        second = await run(*CROWS, "up", "--port", "0", cwd=tmp_path)
        flock.process.send_signal(signal.SIGINT)
        assert await flock.ended() == 0

    assert list(env) == ["CROWS_URL", "CROWS_TOKEN", "NATS_URL", "NATS_USER", "NATS_PASSWORD"]
    assert link != fresh
    for url, ticket in (link.split("/signin#"), fresh.split("/signin#")):
        assert url == env["CROWS_URL"]
        assert signin.is_valid(ticket, "link", env["CROWS_TOKEN"], time.time())
    assert second.status == 2
    assert f"already up at {env['CROWS_URL']}" in second.err
    output = "".join(flock.lines)
    assert "Brain: " in output and "Judge: builtin" in output
    secrets = [path.read_text().strip() for path in (tmp_path / ".crows/secrets").glob("[a-z]*")]
    assert len(secrets) == 9
    assert not [secret for secret in secrets if secret in output]


async def test_the_nats_recipes_work_with_what_env_prints_and_no_keys(flock, tmp_path):
    env = exported((await run(*CROWS, "env", cwd=tmp_path, CROWS_HOME=flock.home.path)).out)
    request = await hosting_story.follow_the_recipes(env)
    await hosting_story.ash_is_quarantined(flock.owner, request)
    await hosting_story.reinstate_ash(flock.owner)


async def test_env_replaces_what_an_earlier_start_exported(flock, tmp_path):
    stale = {"CROWS_URL": flock.url, "CROWS_TOKEN": flock.token, "NATS_URL": "nats://127.0.0.1:1"}
    env = exported((await run(*CROWS, "env", cwd=tmp_path, CROWS_HOME=flock.home.path, **stale)).out)
    assert env["NATS_URL"] == flock.nats_url


@pytest.mark.parametrize("command", ["env", "link"])
async def test_a_way_in_needs_a_running_flock(tmp_path, command):
    ended = await run(*CROWS, command, cwd=tmp_path)
    assert (ended.status, ended.out) == (2, b"")
    assert "crows up" in ended.err
    assert not list(tmp_path.iterdir())


async def test_a_port_in_use_is_one_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ended = await run(*CROWS, "up", "--port", str(taken.getsockname()[1]), cwd=tmp_path)
    assert ended.status == 2
    assert ended.err.count("\n") == 1 and "--port" in ended.err


async def test_a_nats_server_that_dies_is_started_again(flock, caplog):
    await flock.say("before")
    os.kill(int((flock.home.path / "nats/server.pid").read_text()), signal.SIGKILL)
    await eventually(lambda: "Restarting it" in caplog.text)
    await flock.say("after")
    assert [message.text for message in await flock.messages()] == ["before", "after"]


async def take_off(flock, api, folder):
    await flock.says("Sign in: ")
    env = exported((await run(*CROWS, "env", cwd=folder)).out)
    async with RemoteOwner(env["CROWS_URL"], env["CROWS_TOKEN"]) as owner:
        await owner.post("lobby", Post(kind="request", text="Write a haiku"))
    await eventually(lambda: api.stats()["active"]["messages"])


async def test_a_stop_lets_a_flight_land(tmp_path, api):
    api.control(latency_ms={"messages": 2000})
    async with up(tmp_path, **api.environ) as flock:
        await take_off(flock, api, tmp_path)
        flock.process.terminate()
        assert await flock.ended() == 0
    log = json.loads((await run(*CROWS, "log", "--json", cwd=tmp_path)).out)["log"]
    assert [event["text"] for event in log if event.get("kind") == "deliver"] == ["Caw. Here is the answer."]
    assert api.stats()["calls"]["messages"] == 1


async def test_a_second_ctrl_c_does_not_wait(tmp_path, api):
    api.control(trickle={"messages": True})
    async with up(tmp_path, CROWS_CROW_TIMEOUT=3600, **api.environ) as flock:
        await take_off(flock, api, tmp_path)
        flock.process.send_signal(signal.SIGINT)
        await flock.says("Ctrl-C again")
        flock.process.send_signal(signal.SIGINT)
        assert await flock.ended() == 0
    assert "Traceback" not in "".join(flock.lines)
