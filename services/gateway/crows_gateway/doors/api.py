"""The HTTP API. `takes` names a route's JSON body, which is read only once the caller is known."""

from typing import Annotated

from litestar import get, post
from litestar.params import FromPath, FromQuery, HeaderParameter
from litestar.response import Stream

from crows_gateway.access.posts import check_standing
from crows_gateway.doors import uploads
from crows_gateway.doors.callers import AnyMember, Call, TheOwner, bearer, body_of, parse
from crows_gateway.doors.routes import Count, Hours, MaybeSeq, Seconds, Seq
from crows_gateway.doors.stream import Streams
from crows_gateway.lists import reading
from crows_gateway.operations.limits import Changes
from crows_shared.protocol import views as v
from crows_shared.protocol.names import OWNER


@post("/nests/{nest:str}/messages", takes=v.Post)
async def post_message(request: Call, member: AnyMember, nest: FromPath[str]) -> v.Message:
    """Post to a nest. The reply comes once the message is stored."""
    return await member.post_bytes(nest, await body_of(request))


@get("/nests/{nest:str}/messages")
async def messages(
    member: AnyMember, nest: FromPath[str], after: Seq = 0, limit: Count = 100, before: MaybeSeq = None
) -> v.Messages:
    """Up to 1,000 of a nest's messages, oldest first: those `after` a seq, or the last ones `before` it.

    A crow's page also ends once it holds 128 KB, and then has `"more": true`.
    """
    return await member.messages(nest, after, limit, before)


@get("/find")
async def search(
    owner: TheOwner, q: FromQuery[str], nest: FromQuery[str] = "", before: MaybeSeq = None, limit: Count = 20
) -> v.Matches:
    """Up to 1,000 messages, items and results that hold every word of `q`, newest first."""
    return await owner.search(q, nest, before, limit)


@get("/messages/{seq:int}/around")
async def around(owner: TheOwner, seq: FromPath[int], n: Count = 5) -> v.Messages:
    """A message, with up to `n` of its nest's on each side."""
    return await owner.around(seq, n)


@get("/nests")
async def nests(member: AnyMember) -> v.Nests:
    """The nests that the caller may read, with their members."""
    return await member.nests()


@get("/events", media_type="text/event-stream")
async def events(
    request: Call,
    member: AnyMember,
    after: MaybeSeq = None,
    last: Annotated[int | None, HeaderParameter(name="Last-Event-ID", ge=0, lt=2**62)] = None,
) -> Stream:
    """Server-sent events from now, or from `Last-Event-ID` or `after`. A crow gets its nests' messages."""
    if member.name != OWNER:
        check_standing(member.flock, member.name)
    start = next((seq for seq in (last, after) if seq is not None), member.flock.seq)
    streams: Streams = request.app.state.streams
    return streams.respond(member.name, streams.follow(bearer(request), start))


@get("/crows")
async def crows(owner: TheOwner) -> v.Crows:
    """The roster, without retired crows."""
    return await owner.crows()


@post("/crows", takes=v.Enrolment)
async def enrol(request: Call, owner: TheOwner) -> v.CrowToken:
    """Enrol an outside crow. Its token is shown only here."""
    return await owner.enrol(await parse(request, v.Enrolment))


@get("/asks")
async def asks(owner: TheOwner) -> v.Asks:
    """The open asks, most urgent first."""
    return await owner.asks()


@post("/asks/{id:str}", takes=v.Answer, status_code=200)
async def answer(request: Call, owner: TheOwner, id: FromPath[str]) -> v.Done:
    """Answer one ask: `y`, `n` and any reason, `r` and a wish, `solo` or `strike` for a plan, or a ruling."""
    said = await parse(request, v.Answer)
    return await owner.answer(v.Answers([id], said.answer, said.reason))


@post("/asks", takes=v.Answers, status_code=200)
async def answer_many(request: Call, owner: TheOwner) -> v.Done:
    """Give several asks one answer."""
    return await owner.answer(await parse(request, v.Answers))


@get("/reviews")
async def reviews(owner: TheOwner, limit: Count = 50) -> v.Reviews:
    """Work accepted without review, spot checks first. Answer it like any ask."""
    return await owner.reviews(limit)


@get("/undone")
async def undone(owner: TheOwner, limit: Count = 50) -> v.Undone:
    """Work in the inbox that is stalled, or that failed, was declined or was cancelled."""
    return await owner.undone(limit)


@post("/undone/dismiss", takes=v.Dismissal, status_code=200)
async def dismiss(request: Call, owner: TheOwner) -> v.Done:
    """Take work that has closed out of the inbox. Its list can still fly it again."""
    return await owner.dismiss(await parse(request, v.Dismissal))


@post("/requests/{id:str}/again")
async def ask_again(owner: TheOwner, id: FromPath[str]) -> v.Message:
    """Post a chat request anew, in place of one in the inbox that closed with no result."""
    return await owner.ask_again(id)


@post("/documents", uploads="application/octet-stream")
async def store_file(request: Call, owner: TheOwner, name: FromQuery[str]) -> v.DocumentView:
    """Read and store the file whose bytes are the body. Lists and requests take its id in `documents`."""
    return await uploads.one_file(request, owner, name)


@post("/documents/batch", uploads="multipart/form-data", status_code=200)
async def store_files(request: Call, owner: TheOwner) -> v.StoredFiles:
    """The same for a form of up to 1,000 files. Each gets a `document`, or else a `problem`."""
    return await uploads.many_files(request, owner)


@post("/documents/known", takes=v.FileDigests, status_code=200)
async def known_files(request: Call, owner: TheOwner) -> v.StoredFiles:
    """The same by each file's name and SHA-256, for those whose bytes have been read before."""
    return await owner.known_files(await parse(request, v.FileDigests))


@get("/documents")
async def documents(owner: TheOwner, unused: FromQuery[bool] = False, limit: Count = 100) -> v.Documents:
    """The stored documents, the latest first, or only the `unused` ones."""
    return await owner.documents(unused, limit)


@post("/lists/read", uploads="application/octet-stream", status_code=200)
async def read_list(request: Call, owner: TheOwner, name: FromQuery[str] = "The list") -> v.ListReading:
    """How the file in the body is read, and the `text` that flies it. A spreadsheet needs its `name`."""
    return await reading.of_text(await uploads.list_text(request, owner, name))


@post("/lists", takes=v.ListOrder)
async def run_list(request: Call, owner: TheOwner) -> v.ListId:
    """Fly a list, or resume the one with the same `key`."""
    return await owner.run_list(await parse(request, v.ListOrder))


@get("/lists")
async def lists(owner: TheOwner, limit: Count = 50) -> v.Lists:
    """The latest lists."""
    return await owner.lists(limit)


@get("/list-keys")
async def list_keys(owner: TheOwner) -> v.ListKeys:
    """Every list's `key`, by which the command line knows a file again."""
    return await owner.list_keys()


@get("/lists/{id:str}")
async def report(owner: TheOwner, id: FromPath[str]) -> v.ListReport:
    """Each item's status and result."""
    return await owner.report(id)


@post("/lists/{id:str}/resume", takes=v.Resume, optional=True, status_code=200)
async def resume(request: Call, owner: TheOwner, id: FromPath[str]) -> v.ListId:
    """Run a list again with a fresh budget. Accepted items cost nothing, but for those in `anew`."""
    wish = await parse(request, v.Resume) if await body_of(request) else v.Resume()
    return await owner.resume(id, wish.anew, wish.leave_rejected)


@get("/lists/{id:str}/progress")
async def progress(owner: TheOwner, id: FromPath[str], after: Seq = 0, wait: Seconds = 0) -> v.Progress:
    """Counts, open asks and newly finished items, after `wait` seconds or once the list has settled."""
    return await owner.progress(id, after, wait)


@post(["/lists/{id:str}/cancel", "/requests/{id:str}/cancel"], status_code=200)
async def cancel(owner: TheOwner, id: FromPath[str]) -> v.Done:
    """Call off a list's open items, or one request."""
    return await owner.cancel(id)


@post("/pause", takes=v.Switch, status_code=200)
async def pause(request: Call, owner: TheOwner) -> v.Switch:
    """Stop new flights, or let them go on."""
    return await owner.pause(await parse(request, v.Switch))


@post("/forget", takes=v.Forget, status_code=200)
async def forget(request: Call, owner: TheOwner) -> v.Forgot:
    """Erase a message, item, list or document with all that quotes it, or all that closed `before` a date.

    The reply comes once it is off the disk, or after a minute with `"erased": false`.
    """
    return await owner.forget(await parse(request, v.Forget))


@post("/forget/preview", takes=v.Forget, status_code=200)
async def preview_forget(request: Call, owner: TheOwner) -> v.ForgetPlan:
    """What the same body would erase. Nothing changes."""
    return await owner.preview_forget(await parse(request, v.Forget))


@post("/forget/find", takes=v.Search, status_code=200)
async def find(request: Call, owner: TheOwner) -> v.Things:
    """The latest messages, items, lists and documents that hold `text`, with their ids."""
    return await owner.find(await parse(request, v.Search))


@get("/trust")
async def trust(owner: TheOwner) -> v.Trust:
    """The trust ledger for the brain in use."""
    return await owner.trust()


@get("/log")
async def log(owner: TheOwner, n: Count = 20) -> v.Log:
    """The last `n` events, up to 10,000."""
    return await owner.log(n)


@get("/budget")
async def budget(owner: TheOwner) -> v.Budget:
    """Tokens reserved and spent, and their estimated cost."""
    return await owner.budget()


@get("/status")
async def status(owner: TheOwner) -> v.FlockStatus:
    """The brain, the judge, the limits, and which services are up."""
    return await owner.status()


@get("/rulings")
async def rulings(owner: TheOwner) -> v.Rulings:
    """The owner's rulings on flagged deliveries, as labelled rows for `crows judge`."""
    return await owner.rulings()


@get("/threads/{id:str}")
async def thread(owner: TheOwner, id: FromPath[str], after: Seq = 0, wait: Seconds = 0) -> v.Thread:
    """What has come of a message. With `wait`, it answers once there is more, or no more to come."""
    return await owner.thread(id, after, wait)


@post("/requests/{id:str}/debate")
async def debate(owner: TheOwner, id: FromPath[str]) -> v.Message:
    """Send a murder whose crows disagreed on to a debate."""
    return await owner.debate(id)


@post("/requests/{id:str}/recheck", status_code=200)
async def recheck(owner: TheOwner, id: FromPath[str]) -> v.Done:
    """Try again the check or the merge that failed for an output that waits."""
    return await owner.recheck(id)


@post("/requests/{id:str}/revise", takes=v.Wish)
async def revise(request: Call, owner: TheOwner, id: FromPath[str]) -> v.Message:
    """Have a result reworked, accepted or not. The reply is the request whose thread to follow."""
    return await owner.revise(id, await parse(request, v.Wish))


@get("/requests/{id:str}/briefs")
async def briefs(owner: TheOwner, id: FromPath[str]) -> v.Briefs:
    """Exactly what each crow, and the Elder, was told."""
    return await owner.briefs(id)


@get("/requests/{id:str}/receipts")
async def receipts(owner: TheOwner, id: FromPath[str]) -> v.Receipts:
    """The passages and calculations that its answers cite, whole."""
    return await owner.receipts(id)


@get("/notes")
async def notes(owner: TheOwner) -> v.Notes:
    """The standing notes."""
    return await owner.notes()


@post("/notes", takes=v.NewNote)
async def add_note(request: Call, owner: TheOwner) -> v.NoteView:
    """Add a standing note to every brief, or to those of one `task_type`."""
    return await owner.add_note(await parse(request, v.NewNote))


@post("/notes/{id:str}/remove", status_code=200)
async def remove_note(owner: TheOwner, id: FromPath[str]) -> v.Done:
    """Remove a standing note."""
    return await owner.remove_note(id)


@get("/tools")
async def tools(owner: TheOwner) -> v.Tools:
    """What each tool server offers, which calls ask first, and the standing permissions. It starts them."""
    return await owner.tools()


@post("/tools/revoke", takes=v.Revocation, status_code=200)
async def revoke_permission(request: Call, owner: TheOwner) -> v.Done:
    """Take back a tool's standing permission."""
    return await owner.revoke_permission((await parse(request, v.Revocation)).tool)


@get("/limits")
async def limits(owner: TheOwner) -> v.Limits:
    """The guardrails in force."""
    return await owner.limits()


@post("/limits", takes=Changes, status_code=200)
async def set_limits(request: Call, owner: TheOwner) -> v.Limits:
    """Change guardrails by name, as in `{"tokens_per_item": 50000}`. `null` goes back to the setting."""
    return await owner.set_limits(await parse(request, Changes))


@get("/digest")
async def digest(owner: TheOwner, hours: Hours = 24) -> v.Digest:
    """What finished in the last `hours`, what it cost, what waits, and who rose or fell."""
    return await owner.digest(hours)


@get("/replay")
async def replay(owner: TheOwner, threshold: FromQuery[float]) -> v.Replay:
    """What another threshold would have made of the recorded verdicts."""
    return await owner.replay(threshold)
