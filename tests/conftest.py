import os
from contextlib import AsyncExitStack
from pathlib import Path

import pytest

from crows_cli import nats_binary
from crows_cli.sandbox import bubblewrap
from crows_shared import settings
from tests.support.flock import open_flock
from tests.support.scripted import Script
from tests.support.stand_in import StandIn

BINARY = nats_binary.find(
    settings.load({"CROWS_NATS_SERVER": os.environ.get("CROWS_NATS_SERVER", "")}, Path(os.devnull))
)


try:
    BWRAP = str(bubblewrap.find(os.environ.get("CROWS_BWRAP", "")))
except bubblewrap.Unavailable:
    BWRAP = ""


@pytest.fixture(autouse=True)
def _no_settings_from_outside(monkeypatch):
    """No test may reach a real provider or somebody's flock."""
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "OPENAI_", "TYPESAFE_", "CROWS_", "NATS_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("CROWS_NATS_SERVER", str(BINARY))
    monkeypatch.setenv("CROWS_BWRAP", BWRAP)


@pytest.fixture
async def api():
    """A stand-in for Anthropic's and TypeSafe's APIs."""
    async with StandIn(modes=True) as stand_in:
        yield stand_in


@pytest.fixture
async def start(tmp_path):
    """`await start(CROWS_FLOCK_CAP=2)` runs a whole flock, as `crows up` does, until the test ends."""
    async with AsyncExitStack() as stack:

        async def start(**environ):
            return await stack.enter_async_context(open_flock(tmp_path / "home", environ))

        yield start


@pytest.fixture
async def flock(start):
    """A flock on the mock brain and the built-in judge."""
    return await start()


@pytest.fixture
def script():
    return Script()


@pytest.fixture
async def scripted(tmp_path, script):
    """`await scripted(CROWS_FLOCK_CAP=2)` runs a flock whose brain and judge are `script`."""
    async with AsyncExitStack() as stack:

        async def scripted(**environ):
            flock = await stack.enter_async_context(open_flock(tmp_path / "home", environ, script.caller))
            stack.callback(script.let_go)
            return flock

        yield scripted
