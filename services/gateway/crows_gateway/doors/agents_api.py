"""The HTTP routes by which an outside crow works, and by which the owner changes its token."""

import asyncio

from litestar import get, post
from litestar.params import FromPath, FromQuery

from crows_gateway.access.posts import check_standing
from crows_gateway.agents.outsider import Outsider
from crows_gateway.doors.callers import AnyMember, Call, TheOwner, bearer, parse
from crows_gateway.doors.routes import Seconds
from crows_gateway.operations.member import Member
from crows_shared.protocol import agent_views as a
from crows_shared.protocol import views as v
from crows_shared.protocol.tools import Calculate, Read, Search


def _crow(request: Call, member: Member) -> Outsider:
    crow = Outsider(member, bearer(request), request.headers.get(a.AS_CROW, ""))
    check_standing(crow.flock, crow.name)  # before the body is read: quarantine has one reply
    return crow


async def _hung_up(request: Call) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


@get("/work")
async def wait_for_work(
    request: Call, member: AnyMember, wait: Seconds = 0, nest: FromQuery[str] = ""
) -> a.Offer:
    """The crow's oldest unclaimed work. With `wait`, it answers as soon as there is some, or within 55 s."""
    offer = asyncio.create_task(_crow(request, member).wait_for_work(wait, nest))
    # A crow that has hung up must stop counting as awake, or Boss would go on picking it.
    gone = asyncio.create_task(_hung_up(request))
    try:
        await asyncio.wait([offer, gone], return_when=asyncio.FIRST_COMPLETED)
        return offer.result() if offer.done() else a.Offer(None)
    finally:
        offer.cancel()
        gone.cancel()


@post("/work/{id:str}/claim", status_code=200)
async def claim(request: Call, member: AnyMember, id: FromPath[str]) -> a.Lease:
    """Take offered work, for the length of one lease."""
    return await _crow(request, member).claim(id)


@post("/work/{id:str}/renew", status_code=200)
async def renew(request: Call, member: AnyMember, id: FromPath[str]) -> a.Lease:
    """Start the lease again."""
    return await _crow(request, member).renew(id)


@post("/work/{id:str}/search", takes=Search, status_code=200)
async def search(request: Call, member: AnyMember, id: FromPath[str]) -> a.Found:
    """Find passages in the work's documents."""
    return await _crow(request, member).use_tool(id, await parse(request, Search))


@post("/work/{id:str}/read", takes=Read, status_code=200)
async def read(request: Call, member: AnyMember, id: FromPath[str]) -> a.Found:
    """Read on after a passage, or from a page of one of the work's documents."""
    return await _crow(request, member).use_tool(id, await parse(request, Read))


@post("/work/{id:str}/calculate", takes=Calculate, status_code=200)
async def calculate(request: Call, member: AnyMember, id: FromPath[str]) -> a.Found:
    """Work out an arithmetic expression, as a receipt that the delivery can cite."""
    return await _crow(request, member).use_tool(id, await parse(request, Calculate))


@post("/work/{id:str}/release", status_code=200)
async def release(request: Call, member: AnyMember, id: FromPath[str]) -> v.Done:
    """Hand claimed work back, to be offered again."""
    return await _crow(request, member).release(id)


@post("/work/{id:str}/give-up", takes=a.Excuse, status_code=200)
async def give_up(request: Call, member: AnyMember, id: FromPath[str]) -> v.Done:
    """Report a failure. The work goes to another crow, or fails with this reason."""
    return await _crow(request, member).give_up(id, (await parse(request, a.Excuse)).why)


@post("/work/{id:str}/deliver", takes=a.Delivery)
async def deliver(request: Call, member: AnyMember, id: FromPath[str], wait: Seconds = 0) -> v.Message:
    """Hand in the work. Repeating it stores nothing new. With `wait`, it answers once there is a verdict."""
    return await _crow(request, member).deliver(id, (await parse(request, a.Delivery)).text, wait)


@get("/standing")
async def standing(request: Call, member: AnyMember) -> a.Standing:
    """The crow's own name, nests, trust and claims."""
    return await _crow(request, member).standing()


@post("/crows/{name:str}/token")
async def rotate(owner: TheOwner, name: FromPath[str]) -> v.CrowToken:
    """Give an outside crow a new token, which ends its old one."""
    return await owner.rotate(name)


@post("/crows/{name:str}/revoke", status_code=200)
async def revoke(owner: TheOwner, name: FromPath[str]) -> v.Done:
    """End an outside crow's token. The crow stays on the roster."""
    return await owner.revoke(name)
