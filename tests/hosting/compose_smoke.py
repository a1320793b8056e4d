"""compose.yaml on a real engine. `scripts/compose-smoke` runs it; the ordinary test run does not.

It has a project name, ports and volumes of its own, and reads neither your .env nor your keys.
"""

import json
import os
import re
import secrets
import shutil

import aiohttp
import pytest
import yaml

from crows_cli.remote import RemoteOwner
from crows_shared.protocol.subjects import SERVICES
from tests.support import hosting_story
from tests.support.hosting import CROWS, eventually, exported, fetch, free_ports, run
from tests.support.hosting_story import ROOT
from tests.support.tool_server import write_tools

STAND_INS = f"{ROOT}/tests/support:/stand-ins/tests/support:ro"
UP = ("up", "--detach", "--wait", "--scale", "crow-runner=3")
MODELS = {
    "ANTHROPIC_API_KEY": "stand-in-key",
    "ANTHROPIC_BASE_URL": "http://stand-in:8000",
    "TYPESAFE_API_KEY": "stand-in-key",
    "TYPESAFE_BASE_URL": "http://stand-in:8000",
}


class Project:
    def __init__(self, folder):
        http, nats, models = free_ports(3)
        self.folder = folder
        self.env = {"CROWS_PORT": http, "CROWS_NATS_PORT": nats, "CROWS_REQUESTS_PER_MINUTE": 100}
        self.models = f"http://127.0.0.1:{models}"
        self._command = ["docker", "compose", "--project-name", f"crows-smoke-{secrets.token_hex(3)}"]
        self._command += ["--env-file", os.devnull, "-f", "compose.yaml"]
        stand_in = {
            "image": yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]["setup"]["image"],
            "pull_policy": "never",
            "init": True,
            "working_dir": "/stand-ins",
            "volumes": [STAND_INS],
            "command": ["python", "-m", "tests.support.stand_in", "--host", "0.0.0.0", "--port", "8000"],
            "ports": [f"127.0.0.1:{models}:8000"],
        }
        services = {"stand-in": stand_in, "tool-runner": {"volumes": [STAND_INS]}}
        self.override("stand-ins.json", json.dumps({"services": services}))

    def override(self, name, text):
        (self.folder / name).write_text(text)
        self._command += ["-f", self.folder / name]

    async def __call__(self, *arguments, stdin=b"", status=0):
        ended = await run(*self._command, *arguments, cwd=ROOT, stdin=stdin, **self.env)
        assert ended.status == status, ended.out.decode(errors="replace")[-2000:] + ended.err
        return ended.out

    async def crows(self, *arguments, **options):
        return await self("exec", "-T", "gateway", "crows", *arguments, **options)

    async def up(self, **env):
        """Start with three runners, and return what `crows env` exports."""
        self.env |= env
        await self(*UP)
        return exported(await self.crows("env"))

    async def control(self, **changes):
        for path, body in (("reset", {}), ("control", changes | {"noul_rules": [hosting_story.FABRICATION]})):
            async with aiohttp.request("POST", f"{self.models}/{path}", json=body, raise_for_status=True):
                pass

    async def stats(self):
        return (await fetch(f"{self.models}/stats"))[1]

    async def health(self):
        listing = await self("ps", "--format", "{{.Service}}={{.Health}}", "nats", *SERVICES)
        return set(listing.decode().split())


@pytest.fixture
async def compose(tmp_path):
    project = Project(tmp_path)
    try:
        await project("build")
        yield project
        print((await project("logs", "--tail", "30")).decode())
    finally:
        await project("--profile", "restore", "down", "--volumes", "--timeout", "5")


def owner_of(env):
    return RemoteOwner(env["CROWS_URL"], env["CROWS_TOKEN"])


@pytest.mark.timeout(1200)
async def test_compose(compose):
    env = await with_no_keys(compose)
    await compose.up(**MODELS)
    await the_cap_holds_over_three_runners(compose, env, cap=5)
    await documents_are_sent_from_outside(compose, env)
    await the_manuals_override_gives_crows_a_tool(compose, env)
    request = await hosting_story.follow_the_recipes(env)
    backup = await compose.crows("backup", "-")
    await down_lets_flights_land_and_up_carries_on(compose, env, request)
    await the_cap_holds_over_three_runners(compose, env, cap=2)
    await a_backup_outlives_every_volume(compose, backup, request)
    await health_checks_tell_the_truth(compose)


async def with_no_keys(compose):
    env = await compose.up()
    logs = (await compose("logs")).decode()
    assert "docker compose exec gateway crows link" in logs
    assert env["CROWS_TOKEN"] not in logs and env["NATS_PASSWORD"] not in logs
    assert (await compose.crows("link")).decode().startswith(f"{env['CROWS_URL']}/signin#")
    await compose("exec", "-T", "gateway", "sh", "-c", "cat > /tmp/todo.txt", stdin=b"Write a haiku\n")
    flown = json.loads(await compose.crows("run", "/tmp/todo.txt", "--yes", "--json"))
    assert [item["status"] for item in flown["items"]] == ["accepted"]
    return env


async def the_cap_holds_over_three_runners(compose, env, cap):
    await compose.control(latency_ms=200)
    async with owner_of(env) as owner:
        await hosting_story.runners_up(owner, 3)
        await hosting_story.fly_a_list(owner, items=10, name=f"riddle {cap}")
    assert (await compose.stats())["peak"]["combined"] == cap


async def documents_are_sent_from_outside(compose, env):
    shutil.copytree(ROOT / "examples", compose.folder / "examples")
    await compose.control(text="It takes three months' notice in writing [1].", spare_schemas=True)
    question = ("say", "--ask", "How do we end the lease?", "--with", "examples/move/lease.md")
    ended = await run(*CROWS, *question, cwd=compose.folder, **env)
    assert (ended.status, b"1 citation verified" in ended.out) == (0, True), ended


async def the_manuals_override_gives_crows_a_tool(compose, env):
    script = "/stand-ins/tests/support/tool_server.py"
    office = {"command": "python", "args": [script, "/tmp"], "env": {"TOKEN": "${TICKETS_TOKEN}"}}
    os.chmod(path := write_tools(compose.folder, office=office), 0o644)
    override = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/tools.md").read_text(), re.DOTALL)[1]
    compose.override("tools.yaml", override.replace("./tools.json", path))
    await compose.up(TICKETS_TOKEN="a-token")
    email = {"to": "ann@example.org", "body": "We launch on 14 May."}
    await compose.control(calls=[[{"name": "office__send_email", "input": email}]])
    (compose.folder / "todo.txt").write_text("Email ann@example.org that we launch on 14 May\n")
    flying = ("run", "todo.txt", "--tool", "office")
    ended = await run(*CROWS, *flying, cwd=compose.folder, stdin=b"y\ny\ny\n", **env)
    assert (ended.status, "office__send_email · done" in ended.err) == (0, True), ended


async def down_lets_flights_land_and_up_carries_on(compose, env, request):
    async def in_the_air():
        return (await compose.stats())["active"]["messages"]

    await compose.control(latency_ms={"messages": 8000}, text="Landed during the shutdown.")
    asked = json.loads(await _request(env, "Write a slow haiku"))["id"]
    await eventually(in_the_air)
    await compose("stop", *SERVICES)  # as `down` does first, but the stand-in must outlast the flight
    await compose("down")
    assert await compose.up(CROWS_FLOCK_CAP=2) == env
    async with owner_of(env) as owner:
        thread = await owner.thread(asked, wait=20)
        assert [m.text for m in thread.messages if m.kind == "deliver"] == ["Landed during the shutdown."]
        await hosting_story.ash_is_quarantined(owner, request)
        await hosting_story.reinstate_ash(owner)


async def _request(env, text):
    async with hosting_story.nats_cli(env) as client:
        body = json.dumps({"kind": "request", "text": text}).encode()
        return (await client.request("crows.post.lobby", body, timeout=20)).data


async def a_backup_outlives_every_volume(compose, backup, request):
    await compose("run", "--rm", "-T", "restore", stdin=backup, status=2)  # there is a flock in the way
    await compose("down", "--volumes")
    await compose("run", "--rm", "-T", "restore", stdin=backup)
    async with owner_of(await compose.up()) as owner:
        await hosting_story.ash_is_quarantined(owner, request)


async def health_checks_tell_the_truth(compose):
    async def all_are(state):
        return await compose.health() >= {f"{service}={state}" for service in SERVICES}

    await compose("stop", "sentry")
    assert json.loads(await compose.crows("status", "--json", status=1))["down"] == ["sentry"]
    await compose.up()
    await compose("stop", "nats")
    await eventually(lambda: all_are("unhealthy"))
    await compose("start", "nats")
    await eventually(lambda: all_are("healthy"))
    await compose.crows("status")
