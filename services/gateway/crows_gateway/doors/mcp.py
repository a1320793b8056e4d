"""The MCP door: who may come in. The tools are in `mcp_tools`, which is loaded at the first call."""

import asyncio
import importlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from litestar import Litestar, Request, asgi
from litestar.types import ControllerRouterHandler, Receive, Scope, Send

from crows_gateway.agents.outsider import Outsider
from crows_gateway.doors.callers import Call, bearer, identify
from crows_gateway.gateway import Gateway
from crows_gateway.operations.member import Member
from crows_gateway.page.hosts import is_ours
from crows_shared.errors import Refusal
from crows_shared.protocol.names import quoted

COMPOSE_HOST = "gateway"
LEASES = 15
"""For which a claim holds. A model cannot renew one while it thinks, or waits for a long command."""


class _Sessions:
    """The SDK takes a second to import, which a flock that nobody calls over MCP should not pay."""

    def __init__(self) -> None:
        self._wanted = asyncio.Event()
        self._handler: asyncio.Future[Any] = asyncio.get_running_loop().create_future()

    async def run(self) -> None:
        await self._wanted.wait()
        try:
            # In a thread, so that the services keep their pulse meanwhile.
            tools = await asyncio.to_thread(importlib.import_module, "crows_gateway.doors.mcp_tools")
            manager = tools.session_manager()
        except Exception as error:
            self._handler.set_exception(error)
            return
        async with manager.run():
            self._handler.set_result(manager.handle_request)
            await asyncio.Future()

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._wanted.set()
        await (await asyncio.shield(self._handler))(scope, receive, send)


def routes(gateway: Gateway) -> list[ControllerRouterHandler]:
    allowed = f"{COMPOSE_HOST},{gateway.settings.allowed_hosts}"

    @asgi("/mcp", copy_scope=True)
    async def mcp(scope: Scope, receive: Receive, send: Send) -> None:
        request: Call = Request(scope)
        # The protocol asks for this check, against a web page that points its own name at this machine.
        for header, status in (("host", 421), ("origin", 403)):
            for address in request.headers.getall(header, []):
                if not is_ours(address, allowed):
                    raise Refusal(f"The {header} {quoted(address)} is not in CROWS_ALLOWED_HOSTS.", status)
        token = bearer(request)
        caller = Member(gateway, await identify(gateway, token))
        scope["state"]["crow"] = Outsider(caller, token, leases=LEASES)
        await request.app.state.mcp.handle(scope, receive, send)

    return [mcp]


@asynccontextmanager
async def lifespan(app: Litestar) -> AsyncIterator[None]:
    app.state.mcp = _Sessions()
    running = asyncio.create_task(app.state.mcp.run())
    try:
        yield
    finally:
        running.cancel()
        await asyncio.wait([running])
