from contextlib import AsyncExitStack

import pytest

from tests.support.doors import Http, Nats
from tests.support.flock import open_flock
from tests.support.logged import no_logged_errors  # noqa: F401
from tests.support.scripted import Script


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


@pytest.fixture
async def flock(scripted):
    return await scripted()


@pytest.fixture(params=[Http, Nats])
def door(request):
    return request.param
