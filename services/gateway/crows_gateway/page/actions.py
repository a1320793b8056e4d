"""What the page's forms do. Each takes JSON, and says what happened or where to go next."""

import asyncio
from typing import Literal

from litestar import post
from litestar.params import FromPath
from msgspec import Struct

from crows_gateway.doors.callers import Call, TheOwner, body_of, parse
from crows_gateway.gateway import new_id
from crows_gateway.history.answers import in_words
from crows_gateway.lists import reading
from crows_gateway.lists.editing import PASTED, pasted_before, pasted_like
from crows_gateway.operations.inbox import ANSWERED
from crows_gateway.operations.limits import Changes
from crows_gateway.operations.owner import Owner
from crows_gateway.page import talk
from crows_gateway.page.render import html
from crows_gateway.page.uploads import ListFile
from crows_gateway.reports.lists import has_got_going, how_it_goes
from crows_shared import todo
from crows_shared.errors import Refusal
from crows_shared.protocol import views as v
from crows_shared.protocol.calls import TaskType
from crows_shared.protocol.events import Ruling
from crows_shared.protocol.names import BOSS, LOBBY, check_crow_name, check_persona, quoted

PREVIEW_ROWS = 200
START_WAIT = 3
"""Seconds for which "Fly the rest" waits to see whether anything does."""
REVISING = "It is being revised. The new version will come to your inbox."


class Next(Struct, omit_defaults=True):
    message: str = ""
    go: str = ""
    html: str = ""  # for the form's preview


class ListForm(Struct):
    text: str = ""
    title: str = ""
    file: list[ListFile] = []
    documents: tuple[str, ...] = ()
    crows: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    yes: bool = False
    again: bool = False
    all: bool = False
    edits: str | None = None  # the list that it is an edit of, or "" for none, once the owner has said

    def list_text(self) -> str:
        if bool(self.file) == bool(self.text.strip()):
            raise Refusal("Paste a list or choose a file" + (", not both." if self.file else "."))
        return self.file[0].text if self.file else self.text


class Composed(Struct):
    text: str
    address: str = "say"  # the kind, then whom it is to: `request Bran`. A `reply` is a request
    documents: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    refers_to: str | None = None
    follow: bool = False  # go to its thread


class WishForm(Struct):
    text: str
    stay: bool = False


class NoteForm(Struct):
    text: str
    task_type: TaskType | Literal[""] = ""


class RulingForm(Struct):
    crow: str
    ruling: Ruling


class CrowForm(Struct):
    name: str
    persona: str = ""


@post("/answers", status_code=200)
async def answer(request: Call, owner: TheOwner) -> Next:
    answers = await parse(request, v.Answers)
    done = await owner.answer(answers)
    if done.message != ANSWERED:
        return Next(done.message)
    word = answers.answer.strip().partition(":")[0].partition(" ")[0]
    return Next(REVISING if word == "r" else in_words(owner.gateway.archive.db, answers.asks, word))


@post("/rulings", status_code=200)
async def rule(request: Call, owner: TheOwner) -> Next:
    """On a crow that was retained. It goes under the case, so that the case's thread ends with it."""
    form = await parse(request, RulingForm)
    crow = owner.flock.crow(form.crow)
    if crow is None or (case := owner.gateway.archive.post(crow.case)) is None:
        raise Refusal(f"{quoted(form.crow)} is not quarantined.", 409)
    is_open = case.nest in owner.flock.nests or case.nest in owner.flock.runs  # an old list's nest is not
    ruling = v.Post(text=f"{form.ruling} {crow.name}", refers_to=case.id if is_open else None)
    said = await owner.post(case.nest if is_open else LOBBY, ruling)
    reply = owner.gateway.archive.message(f"{said.id}-reply")
    return Next(reply.text if reply else "The Sentry has the ruling, and will answer under the case.")


@post("/undone/dismiss", status_code=200)
async def dismiss(request: Call, owner: TheOwner) -> Next:
    return Next((await owner.dismiss(await parse(request, v.Dismissal))).message)


@post("/threads/{id:str}/again", status_code=200)
async def ask_again(owner: TheOwner, id: FromPath[str]) -> Next:
    return Next(go=f"/threads/{(await owner.ask_again(id)).id}")


@post("/lists", status_code=200)
async def fly(request: Call, owner: TheOwner) -> Next:
    form = await parse(request, ListForm)
    text = form.list_text()
    known = pasted_before(owner.gateway.context, text, form.documents, form.crows)  # not to pay twice
    edit = v.ListEdit(text=text, title=form.title or None, tools=form.tools, yes=form.yes, all=form.all)
    edit.documents = form.documents or None
    if form.edits:
        return Next(go=f"/lists/{(await owner.edit(form.edits, edit)).id}")
    may_ask = not (known or form.again) and form.edits is None
    if may_ask and (question := await _is_it_an_edit(owner, edit, form.crows)):
        return Next(html=question)
    order = v.ListOrder(
        text=text,
        title=form.title or (form.file[0].name if form.file else ""),
        id=known,
        key="" if known else PASTED + new_id(),
        leave_rejected=True,
        documents=form.documents,
        crows=form.crows,
        tools=form.tools,
        yes=form.yes,
        again=form.again,
        all=form.all,
    )
    return Next(go=f"/lists/{(await owner.run_list(order)).id}" + "?known=1" * bool(known and not form.again))


async def _is_it_an_edit(owner: Owner, edit: v.ListEdit, crows: tuple[str, ...]) -> str:
    """The question, if there is cause to ask. The very same text has been sent for its other documents."""
    assert edit.text
    found = await asyncio.to_thread(todo.read, edit.text)
    if not (id := pasted_like(owner.gateway.context, found.items)):
        return ""
    if (like := await owner.list_text(id)).text.split() == edit.text.split() or {*like.crows} != {*crows}:
        return ""
    return html(
        "list_like.html", like=like, preview=await owner.preview_edit(id, edit), items=len(found.items)
    )


@post("/lists/read", status_code=200)
async def read_list(request: Call, owner: TheOwner) -> Next:
    found = await reading.of_text((await parse(request, ListForm)).list_text())
    return Next(html=html("reading.html", reading=found, most=PREVIEW_ROWS))


@post("/lists/{id:str}/resume", status_code=200)
async def resume(request: Call, owner: TheOwner, id: FromPath[str]) -> Next:
    wish = await parse(request, v.Resume) if await body_of(request) else v.Resume()
    await owner.resume(id, wish.anew, leave_rejected=True)
    await owner.gateway.follower.until(lambda: has_got_going(owner.flock, id), START_WAIT)
    return Next(how_it_goes(owner.gateway.context, id))


@post(["/lists/{id:str}/cancel", "/threads/{id:str}/cancel"], status_code=200)
async def cancel(owner: TheOwner, id: FromPath[str]) -> Next:
    return Next((await owner.cancel(id)).message)


@post("/threads/{id:str}/debate", status_code=200)
async def debate(owner: TheOwner, id: FromPath[str]) -> Next:
    said = await owner.debate(id)
    return Next(go=f"/threads/{said.id if said.kind == 'request' else id}")


@post("/threads/{id:str}/recheck", status_code=200)
async def recheck(owner: TheOwner, id: FromPath[str]) -> Next:
    return Next((await owner.recheck(id)).message)


@post("/threads/{id:str}/revise", status_code=200)
async def revise(request: Call, owner: TheOwner, id: FromPath[str]) -> Next:
    form = await parse(request, WishForm)
    flying = await owner.revise(id, v.Wish(form.text))
    if form.stay or flying.id == id:
        return Next(REVISING)
    return Next(go=f"/threads/{flying.id}")


@post("/notes", status_code=200)
async def add_note(request: Call, owner: TheOwner) -> Next:
    form = await parse(request, NoteForm)
    await owner.add_note(v.NewNote(form.text, form.task_type or None))
    return Next("Crows are told this from now on.")


@post("/notes/{id:str}/remove", status_code=200)
async def remove_note(owner: TheOwner, id: FromPath[str]) -> Next:
    return Next((await owner.remove_note(id)).message)


@post("/tools/list", status_code=200)
async def list_tools(owner: TheOwner) -> Next:
    found = await owner.tools()
    offered = sum(len(server.tools) for server in found.servers)
    none = "There are no tool servers. Set CROWS_TOOLS to the path of an mcpServers file, and restart."
    return Next(f"Tools on offer: {offered:,}." if found.servers else found.error or none)


@post("/tools/revoke", status_code=200)
async def revoke_permission(request: Call, owner: TheOwner) -> Next:
    return Next((await owner.revoke_permission((await parse(request, v.Revocation)).tool)).message)


@post("/limits", status_code=200)
async def set_limits(request: Call, owner: TheOwner) -> Next:
    changes: Changes = await parse(request, Changes)
    limits = (await owner.set_limits(changes)).limits
    return Next(" ".join(f"{name} is now {limits[name]:,.15g}." for name in changes))


@post("/crows", status_code=200)
async def spin_up(request: Call, owner: TheOwner) -> Next:
    """As an order to Boss, on one line, so that no line of a persona is read as another order."""
    form = await parse(request, CrowForm)
    name, persona = form.name.strip(), " ".join(form.persona.split())
    check_crow_name(name)
    check_persona(persona)
    taken = owner.flock.crow(name)
    order = f"spin up {name}: {persona}" if persona else f"spin up {name}"
    said = await owner.post(LOBBY, v.Post(text=order, to=BOSS))
    if (reply := owner.gateway.archive.message(f"{said.id}-reply")) is None:
        return Next("Boss has the order, and will answer in the lobby.")
    if taken or not owner.flock.crow(name):
        raise Refusal(reply.text, 409)
    return Next(reply.text)


@post("/nests/{name:str}", status_code=200)
async def say(request: Call, owner: TheOwner, name: FromPath[str]) -> Next:
    form = await parse(request, Composed)
    kind, _, to = form.address.partition(" ")
    as_addressed = form.address == "say" or form.follow or form.documents or form.tools
    if not (as_addressed or to) and talk.is_order(owner.flock, form.text):
        kind, to, form.refers_to = "say", BOSS, None
    if form.address != "say":
        talk.refuse_stray_answer(owner.flock, name, form.text)
    if kind == "reply" and not form.refers_to:
        raise Refusal("Choose the answer to reply to.")
    said = await owner.post(
        name,
        v.Post(
            text=form.text,
            kind="request" if kind == "reply" else kind,
            to=to or None,
            refers_to=form.refers_to,
            tools=form.tools,
            documents=form.documents,
        ),
    )
    if form.follow:
        return Next(go=f"/threads/{said.id}")
    reply = owner.gateway.archive.message(f"{said.id}-reply")
    return Next(reply.text if reply and not to else "")


@post("/forget", status_code=200)
async def forget(request: Call, owner: TheOwner) -> Next:
    return Next((await owner.forget(await parse(request, v.Forget))).message)


@post("/pause", status_code=200)
async def pause(request: Call, owner: TheOwner) -> Next:
    switch = await owner.pause(await parse(request, v.Switch))
    return Next("Paused. Flights in the air will land." if switch.paused else "The flock is flying again.")
