from contextlib import AsyncExitStack

import pytest

from tests.support.faults.parts import Parts
from tests.support.faults.processes import Broker


@pytest.fixture
async def open_parts(tmp_path, api):
    async with AsyncExitStack() as stack:

        async def open_parts(**options):
            broker = Broker(tmp_path, **options)
            stack.callback(broker.kill)
            await broker.start()
            return Parts(broker, tmp_path, api.environ, stack)

        yield open_parts


@pytest.fixture
async def parts(open_parts):
    """A NATS server, on which the test seats the services that it needs."""
    return await open_parts()
