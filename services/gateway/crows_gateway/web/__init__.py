"""The owner's page."""

from litestar.types import ControllerRouterHandler

from crows_gateway.gateway import Gateway


def routes(gateway: Gateway) -> list[ControllerRouterHandler]:
    return []
