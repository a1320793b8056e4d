"""The routes for changing a list, and for seeing beforehand what would fly."""

from litestar import get, post
from litestar.params import FromPath

from crows_gateway.doors.callers import Call, TheOwner, parse
from crows_shared.protocol import views as v


@post("/lists/preview", takes=v.ListOrder, status_code=200)
async def preview_list(request: Call, owner: TheOwner) -> v.ListPreview:
    """What sending the same body would fly and keep, and why. Nothing flies."""
    return await owner.preview(await parse(request, v.ListOrder))


@get("/lists/{id:str}/text")
async def list_text(owner: TheOwner, id: FromPath[str]) -> v.ListText:
    """A list's text and documents, as it was last sent."""
    return await owner.list_text(id)


@post("/lists/{id:str}/edit", takes=v.ListEdit, status_code=200)
async def edit_list(request: Call, owner: TheOwner, id: FromPath[str]) -> v.ListId:
    """Change a list's text or documents, or add to it, and fly what is new, edited or due."""
    return await owner.edit(id, await parse(request, v.ListEdit))


@post("/lists/{id:str}/preview", takes=v.ListEdit, status_code=200)
async def preview_edit(request: Call, owner: TheOwner, id: FromPath[str]) -> v.ListPreview:
    """What the same edit would fly and keep, and why. Nothing changes."""
    return await owner.preview_edit(id, await parse(request, v.ListEdit))
