import json
import logging
import os
import re
import signal
import sys

import pytest

from crows_shared.hosting.logs import JsonLines
from crows_shared.protocol.subjects import SERVICES
from tests.support.hosting import CROWS, daemon, eventually, run


@pytest.mark.parametrize(
    ("name", "env", "cause"),
    [
        ("magpie", {}, "Choose from: gateway, boss"),
        ("boss", {}, "CROWS_NATS_URL is not set"),
        ("gateway", {"CROWS_NATS_URL": "nats://127.0.0.1:1"}, "Set CROWS_TOKEN"),
    ],
)
async def test_a_service_that_is_not_set_up_says_why_in_one_line(tmp_path, name, env, cause):
    ended = await run(*CROWS, "serve", name, cwd=tmp_path, **env)
    assert ended.status == 2
    assert cause in ended.err and ended.err.count("\n") == 1


@pytest.mark.parametrize("name", SERVICES)
async def test_an_entry_point_loads_neither_the_cli_nor_another_service(tmp_path, name):
    package = {"crow-runner": "crows_runner", "tool-runner": "crows_tools"}.get(name, f"crows_{name}")
    ended = await run(sys.executable, "-X", "importtime", "-m", package, cwd=tmp_path)
    *imports, last = ended.err.splitlines()
    assert set(re.findall(r"\| +(crows_\w+)", "\n".join(imports))) == {package, "crows_shared"}
    assert (ended.status, json.loads(last)["service"]) == (2, name)
    assert "CROWS_NATS_URL is not set" in last


async def test_a_service_fails_once_nats_shuts_it_out_for_good(tmp_path, server):
    async with daemon(*CROWS, "serve", "boss", cwd=tmp_path, **server.login("boss")) as boss:
        await boss.says("Ready")
        config = server.home.path / "nats/server.conf"
        config.write_text(config.read_text().replace(server.home.secret("boss"), "another"))
        os.kill(server.pid, signal.SIGHUP)
        assert await boss.ended() == 1
    last = [json.loads(line) for line in boss.lines][-1]
    assert (last["level"], last["service"]) == ("error", "boss")
    assert "closed the connection" in last["message"]


async def test_the_health_file_is_touched_only_while_the_log_can_be_read(tmp_path, server):
    healthy = tmp_path / "healthy"
    command = (*CROWS, "serve", "boss", "--health-file", healthy)
    async with daemon(*command, cwd=tmp_path, **server.login("boss")) as boss:
        await eventually(healthy.exists)
        await server.stop()
        await boss.says("Not well")
        healthy.unlink()
        server.spawn()
        assert not healthy.exists()
        await boss.says("Well again")
        assert healthy.exists()


def test_a_log_line_holds_no_secret_and_nothing_that_a_terminal_obeys():
    hostile = "sk-secret at nats://me:p@ss@host\n\x1b[2J\x7f\x9b\u202e"
    try:
        raise ValueError(hostile)
    except ValueError:
        record = logging.LogRecord("crows_shared", logging.ERROR, "", 0, "%s", (hostile,), sys.exc_info())
    line = JsonLines("boss", ["sk-secret", ""]).format(record)
    assert line.isascii() and line.isprintable()
    assert json.loads(line)["message"] == "[hidden] at nats://[hidden]@host\n\x1b[2J\x7f\x9b\u202e"
    assert "ValueError: [hidden] at nats://[hidden]@host" in json.loads(line)["traceback"]
