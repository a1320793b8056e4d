"""The HTTP server: its routes, its schema, and the one shape of its errors."""

import asyncio
import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import msgspec
import uvicorn
from litestar import Litestar, Response, Router, get
from litestar.datastructures import State
from litestar.di import Provide
from litestar.exceptions import HTTPException
from litestar.openapi import OpenAPIConfig
from litestar.openapi.spec import Components, SecurityScheme
from litestar.routes import HTTPRoute
from litestar.types import ControllerRouterHandler

from crows_gateway import page
from crows_gateway.doors import agents_api, api, coding_api, editing_api, health, mcp
from crows_gateway.doors.callers import AnyMember, Call, provide_member, provide_owner
from crows_gateway.doors.connection import Connection
from crows_gateway.doors.routes import ON_EVERY_REPLY, routes_in
from crows_gateway.doors.stream import Streams
from crows_gateway.gateway import Gateway
from crows_shared.errors import Refusal
from crows_shared.protocol.views import Problem

log = logging.getLogger(__name__)

_CALLERS = {"member": Provide(provide_member), "owner": Provide(provide_owner)}


@get("/openapi.json")
async def openapi(member: AnyMember) -> dict[str, Any]:
    """This schema."""
    return schema()


@cache
def schema() -> dict[str, Any]:
    """Litestar's schema, with the bodies that routes read for themselves and our own error shape."""
    config = OpenAPIConfig(
        "So Many Crows",
        "1",
        use_handler_docstrings=True,
        components=Components(security_schemes={"token": SecurityScheme("http", scheme="bearer")}),
        security=[{"token": []}],
    )
    app = Litestar(_api(), dependencies=_CALLERS, openapi_config=config, logging_config=None)
    document: dict[str, Any] = app.openapi_schema.to_schema()

    def content(kind: type) -> dict[str, Any]:
        (ref,), parts = msgspec.json.schema_components([kind], ref_template="#/components/schemas/{name}")
        document["components"]["schemas"] |= parts
        return {"application/json": {"schema": ref}}

    for route in app.routes:
        if not isinstance(route, HTTPRoute):
            continue
        for method, operation in document["paths"].get(route.path_format, {}).items():
            operation["responses"].pop("400", None)
            operation["responses"]["default"] = {"description": "A refusal", "content": content(Problem)}
            options = route.route_handler_map[method.upper()][0].opt
            if takes := options.get("takes"):
                operation["requestBody"] = {
                    "required": not options.get("optional"),
                    "content": content(takes),
                }
            elif media_type := options.get("uploads"):
                operation["requestBody"] = {"required": True, "content": {media_type: {}}}
    return document


def _problem(request: Call, error: Exception) -> Response[Any]:
    is_visit = page.is_visit(request)
    if isinstance(error, HTTPException) and error.status_code < 500:
        causes = [f"{each['key']}: {each['message']}" for each in error.extra or ()]  # type: ignore[index]
        lead = "Something is wrong with this address. " if is_visit else ""
        error = Refusal(lead + ("; ".join(causes) or error.detail), error.status_code)
    if not isinstance(error, Refusal):
        log.error("%s %r failed.", request.method, request.scope["path"], exc_info=error)
        error = Refusal("The gateway failed. Its log has the cause.", 500)
    if is_visit:
        return page.refused(request, error)
    headers = ON_EVERY_REPLY | ({"Retry-After": str(error.retry_after)} if error.retry_after else {})
    return Response(Problem(error.message), status_code=error.status, headers=headers)


def _api() -> list[ControllerRouterHandler]:
    return [
        Router("/api", route_handlers=routes_in(api, editing_api, agents_api, coding_api)),
        *routes_in(health),
        openapi,
    ]


def build(gateway: Gateway, streams: Streams) -> Litestar:
    return Litestar(
        [
            *_api(),
            *page.routes(gateway),
            *mcp.routes(gateway),
        ],
        lifespan=[mcp.lifespan],
        state=State({"gateway": gateway, "streams": streams}),
        dependencies=_CALLERS,
        exception_handlers={Exception: _problem},
        response_headers=ON_EVERY_REPLY,
        request_max_body_size=None,  # `body_of` stops reading at the limit
        logging_config=None,
        openapi_config=None,  # it would serve the schema without a token
    )


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # they belong to the command

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.server_state.lame_duck = True  # see `Connection.connection_made`
        await super().shutdown(sockets)


async def serve(gateway: Gateway, listener: socket.socket) -> None:
    """Serve on a socket that is already listening, until cancelled."""
    streams = Streams(gateway)
    # No access log: a sign-in link is a secret.
    config = uvicorn.Config(
        build(gateway, streams),
        http=Connection,
        log_config=None,
        access_log=False,
        ws="none",
        timeout_graceful_shutdown=2,
    )
    server = _Server(config)
    serving = asyncio.create_task(server.serve([listener]))
    waking = asyncio.create_task(streams.run())
    try:
        await asyncio.shield(serving)
    finally:
        waking.cancel()
        streams.close()
        gateway.waiting_agents.close()
        server.should_exit = True
        await serving
