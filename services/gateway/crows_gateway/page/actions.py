"""What the page's forms do. Each takes JSON, and says what happened or where to go next."""

from litestar import post
from litestar.params import FromPath
from msgspec import Struct

from crows_gateway.doors.callers import Call, TheOwner, parse
from crows_gateway.history.keys import fingerprint
from crows_shared import files
from crows_shared.errors import Refusal
from crows_shared.protocol import views as v
from crows_shared.protocol.calls import Source
from crows_shared.protocol.names import quoted


class Next(Struct, omit_defaults=True):
    message: str = ""
    go: str = ""


class Upload(Struct):
    name: str
    data: bytes

    def text(self) -> str:
        return files.decode(self.data, quoted(self.name))


class ListForm(Struct):
    text: str = ""
    title: str = ""
    file: list[Upload] = []
    sources: list[Upload] = []
    crows: tuple[str, ...] = ()
    yes: bool = False
    again: bool = False


class Composed(Struct):
    text: str
    address: str = "say"  # the kind, then whom it is to: `request Bran`
    sources: list[Upload] = []


def _sources(uploads: list[Upload]) -> tuple[Source, ...]:
    return tuple(Source(upload.name, upload.text()) for upload in uploads)


@post("/answers", status_code=200)
async def answer(request: Call, owner: TheOwner) -> Next:
    return Next((await owner.answer(await parse(request, v.Answers))).message)


@post("/lists", status_code=200)
async def fly(request: Call, owner: TheOwner) -> Next:
    form = await parse(request, ListForm)
    if bool(form.file) == bool(form.text.strip()):
        raise Refusal("Paste a list or choose a file" + (", not both." if form.file else "."))
    text = form.file[0].text() if form.file else form.text
    order = v.ListOrder(
        text=text,
        title=form.title or (form.file[0].name if form.file else ""),
        key=f"page:{fingerprint(text.strip())}",  # so the same list, sent twice, is not paid for twice
        sources=_sources(form.sources),
        crows=form.crows,
        yes=form.yes,
        again=form.again,
    )
    return Next(go=f"/lists/{(await owner.run_list(order)).id}")


@post("/lists/{id:str}/resume", status_code=200)
async def resume(owner: TheOwner, id: FromPath[str]) -> Next:
    await owner.resume(id)
    return Next("The list is flying again, with a fresh budget.")


@post(["/lists/{id:str}/cancel", "/threads/{id:str}/cancel"], status_code=200)
async def cancel(owner: TheOwner, id: FromPath[str]) -> Next:
    return Next((await owner.cancel(id)).message)


@post("/threads/{id:str}/debate", status_code=200)
async def debate(owner: TheOwner, id: FromPath[str]) -> Next:
    said = await owner.debate(id)
    return Next(go=f"/threads/{said.refers_to or said.id}")


@post("/nests/{name:str}", status_code=200)
async def say(request: Call, owner: TheOwner, name: FromPath[str]) -> Next:
    form = await parse(request, Composed)
    kind, _, to = form.address.partition(" ")
    said = await owner.post(
        name, v.Post(text=form.text, kind=kind, to=to or None, sources=_sources(form.sources))
    )
    reply = owner.gateway.archive.message(f"{said.id}-reply")
    return Next(reply.text if reply and not to else "")


@post("/forget", status_code=200)
async def forget(request: Call, owner: TheOwner) -> Next:
    return Next((await owner.forget(await parse(request, v.Forget))).message)


@post("/pause", status_code=200)
async def pause(request: Call, owner: TheOwner) -> Next:
    switch = await owner.pause(await parse(request, v.Switch))
    return Next("Paused. Flights in the air will land." if switch.paused else "The flock is flying again.")


ROUTES = [answer, fly, resume, cancel, debate, say, forget, pause]
