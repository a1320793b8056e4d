"""Signing in and out.

A browser sends a host's cookies to every port on it, so any local server that the owner visits sees
this one. Changing anything therefore also takes a key, which sign-in hands over once and the browser
keeps for this origin alone.
"""

import hmac
import time

from litestar import Response, get, post
from litestar.datastructures import Cookie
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
KEYLESS = (
    "You signed in at another address, such as another port, so here you can only read. "
    "To act, run `crows link` and open the link that it prints."
)


class Ticket(Struct):
    ticket: str


async def provide_owner(request: Call) -> Owner:
    if callers.bearer(request):
        return await callers.provide_owner(await callers.provide_member(request))
    gateway: Gateway = request.app.state.gateway
    if _has_session(request):
        await gateway.follower.catch_up()  # a sign-out, or anything else, may have gone to another gateway
    if not is_signed_in(request):
        raise Refusal("You are signed out. Run `crows link` and open the link that it prints.", 401)
    if request.method != "GET" and not request.route_handler.opt.get("keyless") and not _has_key(request):
        raise Refusal(KEYLESS, 401)
    return Owner(gateway, await callers.once(request, OWNER))


def is_signed_in(request: Call) -> bool:
    signed_out = _receipt("session", _session(request))
    return _has_session(request) and not request.app.state.gateway.archive.receipt(signed_out.key)


@get("/signin", media_type="text/html")
async def landing() -> str:
    return html("signin.html")


@post("/signin", status_code=200)
async def sign_in(request: Call) -> Response[dict[str, str]]:
    gateway: Gateway = request.app.state.gateway
    ticket, token = (await callers.parse(request, Ticket)).ticket, gateway.settings.token
    try:
        session = await _redeem(gateway, ticket)
    except Refusal:
        if not (is_signed_in(request) and _has_key(request)):
            raise
        return Response({"key": _key(_session(request), token)})  # this browser needs no link
    cookie = _cookie(request, session, signin.LIFETIME["session"])
    return Response({"key": _key(session, token)}, cookies=[cookie])


async def _redeem(gateway: Gateway, ticket: str) -> str:
    token = gateway.settings.token
    if not ticket:
        raise Refusal("This link is incomplete.", 401)
    if not signin.is_valid(ticket, "link", token, time.time()):
        raise Refusal("This link has expired, or is not for this flock.", 401)
    session = signin.issue("session", token, time.time())
    # The receipt names the first session to get here, on whichever gateway. Any other finds that one.
    mine = _receipt("session", session).key
    if await gateway.commit(lambda _: ([], mine), _receipt("link", ticket)) != mine:
        raise Refusal("This link has been used.", 401)
    return session


@get("/session")
async def check_key(request: Call, owner: TheOwner) -> dict[str, str]:
    return {} if callers.bearer(request) or _has_key(request) else {"warning": KEYLESS}


@post("/signout", status_code=200, keyless=True)
async def sign_out(request: Call, owner: TheOwner) -> Response[dict[str, str]]:
    """It takes no key: wherever a session can read, it can be ended."""
    await owner.gateway.commit(lambda _: ([], ""), _receipt("session", _session(request)))
    return Response({"go": "/"}, cookies=[_cookie(request, "", 0)])


def _token(request: Call) -> str:
    return str(request.app.state.gateway.settings.token)


def _cookie_name(request: Call) -> str:
    return f"crows-{signin.sign('cookie', _token(request))[:8]}"  # each flock on a host has its own


def _cookie(request: Call, value: str, max_age: int) -> Cookie:
    secure = request.headers.get("origin", "").startswith("https:")
    name = _cookie_name(request)
    return Cookie(name, value=value, max_age=max_age, httponly=True, samesite="strict", secure=secure)


def _session(request: Call) -> str:
    return request.cookies.get(_cookie_name(request), "")


def _has_session(request: Call) -> bool:
    return signin.is_valid(_session(request), "session", _token(request), time.time())


def _key(session: str, token: str) -> str:
    return signin.sign(f"key {session}", token)


def _has_key(request: Call) -> bool:
    given = request.headers.get(KEY_HEADER, "")
    return given.isascii() and hmac.compare_digest(given, _key(_session(request), _token(request)))


def _receipt(purpose: signin.Purpose, ticket: str) -> Once:
    """What the log keeps of a spent link or an ended session: its nonce, without the signature."""
    return Once(f"{purpose} {ticket.rpartition('.')[0]}", "")
