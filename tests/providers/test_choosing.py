import socket
import subprocess
import sys

import pytest
from msgspec.structs import astuple

from crows_shared.errors import Refusal
from crows_shared.protocol.calls import Case, Models, Price, Prompt, opening

NO_TYPESAFE = {"TYPESAFE_API_KEY": "", "TYPESAFE_BASE_URL": ""}
LOCAL = {"ANTHROPIC_API_KEY": "", "OPENAI_BASE_URL": "http://127.0.0.1:1/v1", "CROWS_MODEL": "m"}


async def test_jev_judges_when_it_is_set_up_and_claude_otherwise(open_caller):
    assert astuple((await open_caller()).models)[:4] == ("claude", "claude-sonnet-5-6", "jev", "jev-latest")
    models = (await open_caller(**NO_TYPESAFE)).models
    assert (models.judge, models.judge_model) == ("claude", "claude-haiku-5-5")


@pytest.mark.parametrize(
    ("environ", "chosen"),
    [
        (LOCAL, "openai m builtin"),
        (LOCAL | {"CROWS_MODEL": "", "OPENAI_API_KEY": "k", "OPENAI_BASE_URL": "?"}, "mock mock builtin"),
        (LOCAL | {"CROWS_JUDGE": "brain", "CROWS_SMALL_MODEL": "s"}, "openai m brain s"),
        (LOCAL | {"ANTHROPIC_API_KEY": "k"}, "claude m claude"),
        (LOCAL | {"ANTHROPIC_API_KEY": "k", "CROWS_BRAIN": "openai"}, "openai m builtin"),
        (
            LOCAL | {"ANTHROPIC_API_KEY": "k", "CROWS_BRAIN": "openai", "CROWS_JUDGE": "claude"},
            "openai m claude claude-haiku-5-5",
        ),
        ({"CROWS_JUDGE": "brain"}, "claude claude-sonnet-5-6 claude claude-haiku-5-5"),
        ({"CROWS_BRAIN": "mock"}, "mock mock builtin"),
    ],
)
async def test_the_first_brain_that_is_set_up_is_chosen(open_caller, environ, chosen):
    models = (await open_caller(**NO_TYPESAFE, **environ)).models
    assert " ".join(astuple(models)[:4]).startswith(chosen)


async def test_the_flock_is_told_each_models_price(open_caller):
    models = (await open_caller(**NO_TYPESAFE)).models
    assert models.price == Price(input=2, output=10, cached=0.1, stored=2.5)
    assert models.small_price == models.judge_price == Price(input=0.1, output=0.5, cached=0.01, stored=0.125)
    assert (await open_caller(CROWS_MODEL="my-own-model")).models.price == Price()


async def test_a_local_jev_server_needs_no_key(open_caller):
    caller = await open_caller(TYPESAFE_API_KEY="", ANTHROPIC_API_KEY="")
    assert caller.models == Models(
        "mock", "mock", "jev", "jev-latest", judge_price=Price(0.042, 0, 0.042, 0.042)
    )
    assert (await caller.fly(Case("Name a corvid", "The rook."))).scores["answers_request"] == 0.95


async def test_the_settings_win_over_what_the_sdks_would_read_themselves(api, open_caller, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "")
    monkeypatch.setenv("TYPESAFE_DEFAULT_MODEL", "other")
    caller = await open_caller(ANTHROPIC_BASE_URL=api.url + "/", TYPESAFE_BASE_URL=api.url + "/")
    assert (await caller.fly(Prompt("crow", "", opening("Caw?"), 50))).text
    assert (await caller.fly(Case("Caw?", "Caw."))).model == "jev-1.14.0"


@pytest.mark.parametrize(
    ("environ", "named"),
    [
        ({"CROWS_JUDGE": "claude", "ANTHROPIC_API_KEY": ""}, "ANTHROPIC_API_KEY"),
        ({"CROWS_BRAIN": "claude", "ANTHROPIC_API_KEY": ""}, "ANTHROPIC_API_KEY"),
        ({"CROWS_BRAIN": "openai", "OPENAI_API_KEY": "secret"}, "CROWS_MODEL"),
        ({"CROWS_BRAIN": "openai", "CROWS_MODEL": "m"}, "OPENAI_BASE_URL"),
        ({"CROWS_BRAIN": "openai", "CROWS_MODEL": "m", "OPENAI_BASE_URL": "localhost:1"}, "OPENAI_BASE_URL"),
        ({"CROWS_BRAIN": "openai", "CROWS_MODEL": "m", "OPENAI_API_KEY": "secret key"}, "OPENAI_API_KEY"),
        ({"CROWS_BRAIN": "mock", "CROWS_JUDGE": "brain"}, "OPENAI_BASE_URL and CROWS_MODEL"),
        ({"CROWS_JUDGE": "jev", **NO_TYPESAFE}, "TYPESAFE_API_KEY"),
        ({"ANTHROPIC_API_KEY": "secret\nkey"}, "ANTHROPIC_API_KEY"),
        ({"TYPESAFE_API_KEY": "secret…"}, "TYPESAFE_API_KEY"),
        ({"TYPESAFE_BASE_URL": "http://127.0.0.1:port"}, "TYPESAFE_BASE_URL"),
        ({"ANTHROPIC_BASE_URL": "http://me:secret@127.0.0.1"}, "ANTHROPIC_BASE_URL"),
    ],
)
async def test_a_bad_set_up_is_refused_by_name(open_caller, environ, named):
    with pytest.raises(Refusal, match=named) as refusal:
        await open_caller(**environ)
    assert "secret" not in refusal.value.message


def test_a_keyless_flock_imports_no_sdk():
    script = """
import asyncio, sys
from crows_runner.caller import ModelCaller
from crows_shared.settings import Settings
models = asyncio.run(ModelCaller.open(Settings())).models
heavy = {"anthropic", "typesafe_sdk", "pydantic", "aiohttp", "genai_prices"}
print(models.brain, models.judge, *sys.modules.keys() & heavy)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["mock", "builtin"]


async def test_calls_go_through_the_proxy_in_the_environment(api, open_caller, monkeypatch):
    monkeypatch.setenv("http_proxy", api.url)  # the stand-in answers whatever address is asked for
    monkeypatch.setenv("no_proxy", "")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        caller = await open_caller(ANTHROPIC_BASE_URL=f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert (await caller.fly(Prompt("crow", "", opening("Caw?"), 50))).text
