from contextlib import AsyncExitStack

import pytest

from tests.contracts.harness import MINDS, WAYS, open_alone
from tests.contracts.logged import no_logged_errors  # noqa: F401


@pytest.fixture(params=WAYS)
def way(request):
    """Parametrize a test with `way` to run it in fewer."""
    return request.param


@pytest.fixture
async def alone(tmp_path, way):
    """`await alone("boss", CROWS_FLOCK_CAP=2)` runs that one service until the test ends."""
    async with AsyncExitStack() as stack:

        async def alone(service, pilot=None, minds=MINDS, **environ):
            opening = open_alone(tmp_path / "home", service, way, environ, pilot, minds)
            return await stack.enter_async_context(opening)

        yield alone
