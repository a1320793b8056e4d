import pytest

from crows_cli.home import Home
from crows_cli.nats_server import Server
from tests.conftest import BINARY


@pytest.fixture
async def server(tmp_path):
    """A nats-server with our users and nothing else. `server.login(service)` gives a service's settings."""
    home = Home(tmp_path / "nats-home")
    async with Server(home, BINARY) as server:
        url = await server.ready()
        server.home = home
        server.login = lambda service: {"CROWS_NATS_URL": url, "CROWS_NATS_PASSWORD": home.secret(service)}
        yield server
