"""Who is calling over HTTP, and with what."""

from typing import Any, TypeVar

import msgspec
from litestar import Request
from litestar.datastructures import State
from litestar.di import NamedDependency
from litestar.params import SkipValidation

from crows_gateway.access.posts import KB, MAX_BODY, check_standing
from crows_gateway.gateway import Gateway, Once
from crows_gateway.history.keys import fingerprint
from crows_gateway.operations.member import Member
from crows_gateway.operations.owner import Owner
from crows_shared.errors import Refusal
from crows_shared.protocol.names import OWNER

Call = Request[Any, Any, State]
AnyMember = NamedDependency[SkipValidation[Member]]
TheOwner = NamedDependency[SkipValidation[Owner]]
T = TypeVar("T")


def bearer(request: Call) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


async def identify(gateway: Gateway, token: str) -> str:
    """Catch up first: whoever has seen a flag, a reply or a new token anywhere finds it here."""
    if not token:
        raise Refusal("A token is needed. Send `Authorization: Bearer TOKEN`.", 401)
    await gateway.follower.catch_up()
    return gateway.identify(token)


async def body_of(request: Call) -> bytes:
    """The body, read no further than just past the limit."""
    if "body" not in request.state:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY:
                break
        request.state.body = bytes(body)
    read: bytes = request.state.body
    return read


async def parse(request: Call, kind: type[T]) -> T:
    if len(body := await body_of(request)) > MAX_BODY:
        raise Refusal(f"The body is too large: the limit is {MAX_BODY // KB} KB.", 413)
    try:
        return msgspec.json.decode(body, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Refusal(f"The body is not the JSON that this route takes: {error}.") from None


async def once(request: Call, name: str) -> Once | None:
    """The request's `Idempotency-Key`, if it needs one and has one."""
    is_upload = request.route_handler.opt.get("uploads")  # it is safe to repeat as it is
    if request.method != "POST" or is_upload or not (key := request.headers.get("idempotency-key")):
        return None
    return Once(fingerprint((name, key)), fingerprint((request.scope["path"], await body_of(request))))


async def provide_member(request: Call) -> Member:
    gateway: Gateway = request.app.state.gateway
    name = await identify(gateway, bearer(request))
    key = await once(request, name)
    return Owner(gateway, key) if name == OWNER else Member(gateway, name, key)


async def provide_owner(member: AnyMember) -> Owner:
    if isinstance(member, Owner):
        return member
    check_standing(member.flock, member.name)
    raise Refusal("Only the owner may do that.", 403)
