"""Editing a list on the page."""

import asyncio

from litestar import get, post
from litestar.params import FromPath
from msgspec import Struct

from crows_gateway.access import attachments
from crows_gateway.doors.callers import Call, TheOwner, parse
from crows_gateway.history.documents import document_id
from crows_gateway.lists import sending
from crows_gateway.operations.owner import Owner
from crows_gateway.page.actions import Next
from crows_gateway.page.pages import Page, draw_page
from crows_gateway.page.render import html
from crows_shared.protocol import views as v

ROWS_SHOWN = 200


class EditForm(Struct):
    text: str
    version: str
    title: str = ""
    attach: tuple[str, ...] = ()
    detach: tuple[str, ...] = ()
    detach_all: bool = False
    tools: tuple[str, ...] = ()
    anew: tuple[str, ...] = ()
    anew_all: bool = False  # every result that was made from other documents, or under another heading
    rest: bool = False
    yes: bool = False
    all: bool = False

    async def edit(self, owner: Owner, id: str) -> v.ListEdit:
        """A file takes the place of the document with its name."""
        added = {
            owner.flock.read(each.title): document_id(each)
            for each in attachments.stored(owner.gateway.context, self.attach)
        }
        had, gone = [] if self.detach_all else (await owner.list_text(id)).documents, set(self.detach)
        kept = (each.id for each in had if each.id not in gone and each.name not in added)
        edit = v.ListEdit(text=self.text, title=self.title, yes=self.yes, all=self.all, version=self.version)
        edit.documents, edit.tools, edit.anew = (*kept, *added.values()), self.tools, self.anew
        edit.rest = self.rest
        if self.anew_all:
            found = (await owner.preview_edit(id, edit)).items
            edit.anew += tuple(each.id for each in found if each.outdated or each.moved)
        return edit


@get("/lists/{id:str}/edit")
async def editor(owner: TheOwner, id: FromPath[str]) -> Page:
    found = await owner.list_text(id)
    sending.as_sent(owner.gateway.context, id)  # which refuses a list that cannot be run from here
    limits, file = (await owner.limits()).limits, found.key if found.stamp else ""
    return await draw_page(owner, "list_edit.html", list=found, file=file, limits=limits, most=ROWS_SHOWN)


@post("/lists/{id:str}/preview", status_code=200)
async def preview(request: Call, owner: TheOwner, id: FromPath[str]) -> Next:
    form = await parse(request, EditForm)
    found = await owner.preview_edit(id, await form.edit(owner, id))
    shown = {"preview": found, "form": form, "most": ROWS_SHOWN, "paused": owner.flock.paused}
    return Next(html=await asyncio.to_thread(html, "list_preview.html", **shown))


@post("/lists/{id:str}/edit", status_code=200)
async def save(request: Call, owner: TheOwner, id: FromPath[str]) -> Next:
    await owner.edit(id, await (await parse(request, EditForm)).edit(owner, id))
    return Next(go=f"/lists/{id}")
