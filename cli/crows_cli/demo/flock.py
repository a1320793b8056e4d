"""The throw-away flock that a demo runs on."""

import os
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, chdir, contextmanager
from pathlib import Path

from crows_cli import nats_binary
from crows_cli.home import Home
from crows_cli.local import local_flock
from crows_gateway.operations.owner import Owner
from crows_runner.caller import ModelCaller
from crows_runner.judges.builtin import BuiltinJudge
from crows_runner.providers.mock import MockBrain
from crows_shared import settings as configuration
from crows_shared.errors import Refusal
from crows_shared.protocol.calls import Models
from crows_shared.settings import Settings

PATIENCE = 20


def load_settings() -> Settings:
    """No key, address or limit of the user's reaches the demo, and no bad one stops it."""
    try:
        return Settings(nats_server=configuration.load().nats_server)
    except Refusal:
        return Settings(nats_server=os.environ.get("CROWS_NATS_SERVER", "").strip())


@asynccontextmanager
async def throw_away_flock(settings: Settings, brain: MockBrain) -> AsyncIterator[tuple[Owner, Settings]]:
    """While it runs, the current folder is a temporary one."""
    server, judge = nats_binary.find(settings).absolute(), BuiltinJudge()
    caller = ModelCaller(
        Models("mock", brain.model, "builtin", judge.model), brain, judge, settings.crow_timeout
    )
    with tempfile.TemporaryDirectory(prefix="crows-demo-") as name, _inside(Path(name).resolve()):
        settings = Settings(nats_server=str(server), home=os.path.abspath("home"))
        home = Home(settings.home)
        home.try_lock()
        try:
            async with local_flock(settings, home, caller=caller) as service_host:
                yield Owner(service_host.gateway), settings
        finally:
            home.unlock()


@contextmanager
def _inside(folder: Path) -> Iterator[None]:
    """Checkouts and git would otherwise use the owner's `.env`, cache and git settings."""
    before = dict(os.environ)
    os.environ.update(
        {configuration.ENV_FILE: ""},
        XDG_CACHE_HOME=str(folder / "cache"),
        XDG_CONFIG_HOME=str(folder / "config"),
        GIT_CONFIG_GLOBAL=os.devnull,
        GIT_CONFIG_NOSYSTEM="1",
    )
    try:
        with chdir(folder):
            yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def expect(happened: bool, step: str) -> None:
    if not happened:
        raise Refusal(f"The demo went wrong at this step: {step}.")
