import pytest

from tests.support.doors import Http, Nats
from tests.support.logged import no_logged_errors  # noqa: F401


@pytest.fixture
async def flock(scripted):
    return await scripted()


@pytest.fixture(params=[Http, Nats])
def door(request):
    return request.param
