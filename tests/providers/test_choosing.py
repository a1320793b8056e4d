import socket
import subprocess
import sys

import pytest

from crows_shared.calls import Case, Minds, Prompt
from crows_shared.errors import Refusal

NO_TYPESAFE = {"TYPESAFE_API_KEY": "", "TYPESAFE_BASE_URL": ""}


async def test_jev_judges_when_it_is_set_up_and_claude_otherwise(open_pilot):
    assert (await open_pilot()).minds == Minds("claude", "claude-sonnet-5-6", "jev", "jev-latest")
    minds = (await open_pilot(**NO_TYPESAFE)).minds
    assert (minds.judge, minds.judge_model) == ("claude", "claude-haiku-5-5")


async def test_a_local_jev_server_needs_no_key(open_pilot):
    pilot = await open_pilot(TYPESAFE_API_KEY="", ANTHROPIC_API_KEY="")
    assert pilot.minds == Minds("mock", "mock", "jev", "jev-latest")
    assert (await pilot.fly(Case("Name a corvid", "The rook."))).scores["answers_request"] == 0.95


async def test_the_settings_win_over_what_the_sdks_would_read_themselves(api, open_pilot, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "")
    monkeypatch.setenv("TYPESAFE_DEFAULT_MODEL", "other")
    pilot = await open_pilot(ANTHROPIC_BASE_URL=api.url + "/", TYPESAFE_BASE_URL=api.url + "/")
    assert (await pilot.fly(Prompt("crow", "", "Caw?", 50))).text
    assert (await pilot.fly(Case("Caw?", "Caw."))).model == "jev-1.14.0"


@pytest.mark.parametrize(
    ("environ", "named"),
    [
        ({"CROWS_JUDGE": "claude", "ANTHROPIC_API_KEY": ""}, "ANTHROPIC_API_KEY"),
        ({"CROWS_JUDGE": "jev", **NO_TYPESAFE}, "TYPESAFE_API_KEY"),
        ({"ANTHROPIC_API_KEY": "secret\nkey"}, "ANTHROPIC_API_KEY"),
        ({"TYPESAFE_API_KEY": "secret…"}, "TYPESAFE_API_KEY"),
        ({"TYPESAFE_BASE_URL": "http://127.0.0.1:port"}, "TYPESAFE_BASE_URL"),
        ({"ANTHROPIC_BASE_URL": "http://me:secret@127.0.0.1"}, "ANTHROPIC_BASE_URL"),
    ],
)
async def test_a_bad_set_up_is_refused_by_name(open_pilot, environ, named):
    with pytest.raises(Refusal, match=named) as refusal:
        await open_pilot(**environ)
    assert "secret" not in refusal.value.message


def test_a_keyless_flock_imports_no_sdk():
    script = """
import asyncio, sys
from crows_runner.minds import Pilot
from crows_shared.settings import Settings
minds = asyncio.run(Pilot.open(Settings())).minds
print(minds.brain, minds.judge, *sys.modules.keys() & {"anthropic", "typesafe_sdk", "pydantic", "aiohttp"})
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["mock", "builtin"]


async def test_calls_go_through_the_proxy_in_the_environment(api, open_pilot, monkeypatch):
    monkeypatch.setenv("http_proxy", api.url)  # the stand-in answers whatever address is asked for
    monkeypatch.setenv("no_proxy", "")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        pilot = await open_pilot(ANTHROPIC_BASE_URL=f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert (await pilot.fly(Prompt("crow", "", "Caw?", 50))).text
