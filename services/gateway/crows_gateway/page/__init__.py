"""The owner's page: one more door to the owner's operations, with no rules of its own."""

from litestar import Response, Router
from litestar.di import Provide
from litestar.types import ControllerRouterHandler

from crows_gateway.doors.callers import Call
from crows_gateway.doors.routes import ON_EVERY_REPLY, routes_in
from crows_gateway.gateway import Gateway
from crows_gateway.page import (
    actions,
    assets,
    hosts,
    list_editing,
    list_results,
    live,
    pages,
    session,
    uploads,
)
from crows_gateway.page.render import html
from crows_shared.errors import Refusal
from crows_shared.protocol.views import Problem

HEADERS = ON_EVERY_REPLY | {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
}


def routes(gateway: Gateway) -> list[ControllerRouterHandler]:
    return [
        Router(
            "/",
            route_handlers=routes_in(
                pages, assets, list_editing, list_results, actions, session, uploads, live
            ),
            guards=[hosts.refuse_other_origins],
            dependencies={"owner": Provide(session.provide_owner)},
            exception_handlers={Refusal: refused},
            response_headers=HEADERS,
            include_in_schema=False,
        )
    ]


def is_visit(request: Call) -> bool:
    """Whether a person navigated here, rather than a script."""
    return "text/html" in request.headers.get("accept", "") and not request.scope["path"].startswith("/api/")


def refused(request: Call, refusal: Refusal) -> Response[str | Problem]:
    if not is_visit(request):
        return Response(Problem(refusal.message), status_code=refusal.status, headers=HEADERS)
    if refusal.status == 401 and session.KEY_HEADER not in request.headers:
        return Response(html("opening.html"), status_code=200, headers=HEADERS, media_type="text/html")
    body = html("refused.html", refusal=refusal)
    return Response(body, status_code=refusal.status, headers=HEADERS, media_type="text/html")
