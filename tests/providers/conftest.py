import pytest

from crows_runner.caller import ModelCaller
from crows_shared.settings import load
from tests.support.stand_in import StandIn


@pytest.fixture
async def api():
    async with StandIn() as stand_in:
        yield stand_in


@pytest.fixture
async def open_caller(api, monkeypatch, tmp_path):
    """Opens callers that fly the real clients to the stand-in. Keywords are environment variables."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    callers = []

    async def open_caller(**environ):
        callers.append(await ModelCaller.open(load({**api.environ, **environ}, tmp_path / ".env")))
        return callers[-1]

    yield open_caller
    for caller in callers:
        await caller.close()


@pytest.fixture(params=["claude", "openai"])
def brain(request, api):
    """The settings for each real brain in turn."""
    return {"CROWS_BRAIN": request.param} | (api.openai_environ if request.param == "openai" else {})
