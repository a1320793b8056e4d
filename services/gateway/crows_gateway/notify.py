"""Word to the owner when the flock needs them."""

from crows_gateway.gateway import Gateway


async def serve(gateway: Gateway) -> None:
    pass
