from contextlib import AsyncExitStack

import pytest

from tests.support.alone import MODELS, WAYS, open_alone
from tests.support.logged import no_logged_errors  # noqa: F401


@pytest.fixture(params=WAYS)
def way(request):
    """Parametrize a test with `way` to run it in fewer."""
    return request.param


@pytest.fixture
async def alone(tmp_path, way):
    """`await alone("boss", CROWS_FLOCK_CAP=2)` runs that one service until the test ends."""
    async with AsyncExitStack() as stack:

        async def alone(service, caller=None, models=MODELS, **environ):
            opening = open_alone(tmp_path / "home", service, way, environ, caller, models)
            return await stack.enter_async_context(opening)

        yield alone
