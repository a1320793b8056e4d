import pytest

from crows_runner.minds import Pilot
from crows_shared.settings import load
from tests.stand_in import StandIn


@pytest.fixture
async def api():
    async with StandIn() as stand_in:
        yield stand_in


@pytest.fixture
async def open_pilot(api, monkeypatch, tmp_path):
    """Opens pilots that fly the real SDKs to the stand-in. Keywords are environment variables."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    pilots = []

    async def open_pilot(**environ):
        pilots.append(await Pilot.open(load({**api.environ, **environ}, tmp_path / ".env")))
        return pilots[-1]

    yield open_pilot
    for pilot in pilots:
        await pilot.close()
