"""Signing in and out.

A session is a key, which the browser keeps for this origin alone and sends in a header. It is no cookie,
because a browser sends a host's cookies to every port, and so to any local server that the owner visits.
"""

import time

from litestar import get, post
from msgspec import Struct

from crows_gateway.doors import callers
from crows_gateway.doors.callers import Call, TheOwner
from crows_gateway.gateway import Gateway, Once
from crows_gateway.operations.owner import Owner
from crows_gateway.page.render import html
from crows_shared import signin
from crows_shared.errors import Refusal
from crows_shared.protocol.names import OWNER

KEY_HEADER = "x-crows-key"


class Ticket(Struct):
    ticket: str


async def provide_owner(request: Call) -> Owner:
    if callers.bearer(request):
        return await callers.provide_owner(await callers.provide_member(request))
    gateway: Gateway = request.app.state.gateway
    if _has_key(request):
        await gateway.follower.catch_up()  # a sign-out, or anything else, may have gone to another gateway
    if not is_signed_in(request):
        raise Refusal("You are signed out. Run `crows link` and open the link that it prints.", 401)
    return Owner(gateway, await callers.once(request, OWNER))


def is_signed_in(request: Call) -> bool:
    signed_out = _receipt("key", _key(request))
    return _has_key(request) and not request.app.state.gateway.archive.receipt(signed_out.key)


@get("/signin", media_type="text/html")
async def landing() -> str:
    return html("signin.html")


@post("/signin", status_code=200)
async def sign_in(request: Call) -> dict[str, str]:
    ticket = (await callers.parse(request, Ticket)).ticket
    try:
        return {"key": await _redeem(request.app.state.gateway, ticket)}
    except Refusal:
        if not is_signed_in(request):
            raise
        return {"key": _key(request)}  # this browser needs no link


async def _redeem(gateway: Gateway, ticket: str) -> str:
    token = gateway.settings.token
    if not ticket:
        raise Refusal("This link is incomplete.", 401)
    if not signin.is_valid(ticket, "link", token, time.time()):
        raise Refusal("This link has expired, or is not for this flock.", 401)
    key = signin.issue("key", token, time.time())
    # The receipt names the first session to get here, on whichever gateway. Any other finds that one.
    mine = _receipt("key", key).key
    if await gateway.commit(lambda _: ([], mine), _receipt("link", ticket)) != mine:
        raise Refusal("This link has been used.", 401)
    return key


@post("/signout", status_code=200)
async def sign_out(request: Call, owner: TheOwner) -> dict[str, str]:
    await owner.gateway.commit(lambda _: ([], ""), _receipt("key", _key(request)))
    return {"go": "/"}


def _key(request: Call) -> str:
    return request.headers.get(KEY_HEADER, "")


def _has_key(request: Call) -> bool:
    return signin.is_valid(_key(request), "key", request.app.state.gateway.settings.token, time.time())


def _receipt(purpose: signin.Purpose, ticket: str) -> Once:
    """What the log keeps of a spent link or an ended session: its nonce, without the signature."""
    return Once(f"{purpose} {ticket.rpartition('.')[0]}", "")
