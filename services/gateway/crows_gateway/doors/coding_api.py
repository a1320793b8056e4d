"""The HTTP routes by which the owner's command records what a coding agent did, and lands its changes."""

from litestar import get, post
from litestar.params import FromPath

from crows_gateway.doors.callers import Call, TheOwner, parse
from crows_gateway.doors.routes import Seconds, Seq
from crows_shared.protocol import agent_views as a
from crows_shared.protocol import views as v
from crows_shared.protocol.coding import AgentRun


@post("/crows/{name:str}/join", takes=a.Joining, status_code=200)
async def join(request: Call, owner: TheOwner, name: FromPath[str]) -> v.Done:
    """Say that the caller runs this crow's command, and in which repository if any."""
    return await owner.coding.join(name, await parse(request, a.Joining))


@post("/crows/{name:str}/runs/{id:str}", takes=AgentRun, status_code=200)
async def record_run(request: Call, owner: TheOwner, name: FromPath[str], id: FromPath[str]) -> v.Done:
    """Record what an agent ran, spent and changed for the work `id`, before it is delivered or given up."""
    return await owner.coding.record_run(name, id, await parse(request, AgentRun[str]))


@get("/landings")
async def landings(owner: TheOwner, after: Seq = 0, wait: Seconds = 0) -> a.Landings:
    """Accepted changes that wait to land, and rejected ones that wait to be taken out."""
    return await owner.coding.landings(after, wait)


@post("/landings/{id:str}", takes=a.LandingResult, status_code=200)
async def end_landing(request: Call, owner: TheOwner, id: FromPath[str]) -> v.Done:
    """Say that a change has landed or been taken out, or why not."""
    return await owner.coding.end_landing(id, await parse(request, a.LandingResult))
