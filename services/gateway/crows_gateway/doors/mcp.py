"""The MCP door."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from litestar import Litestar
from litestar.types import ControllerRouterHandler

from crows_gateway.gateway import Gateway


def routes(gateway: Gateway) -> list[ControllerRouterHandler]:
    return []


@asynccontextmanager
async def lifespan(app: Litestar) -> AsyncIterator[None]:
    yield
