"""Files and folders from the page's forms, which then send only the ids, or a list's text."""

from pathlib import PurePosixPath

from litestar import post
from litestar.params import FromQuery
from msgspec import Struct

from crows_gateway.doors import uploads
from crows_gateway.doors.callers import Call, TheOwner, parse
from crows_shared.documents.folders import why_left_out
from crows_shared.protocol import views as v


class Listing(Struct):
    names: list[str]  # from the folder's top
    ignore_files: dict[str, str] = {}  # the text of each .gitignore, by its name


class ListFile(Struct):
    name: str
    text: str


@post("/documents/choose", status_code=200)
async def choose(request: Call, owner: TheOwner) -> list[str]:
    """Why each of a folder's files is left out, if it is, so that the browser never sends it."""
    listing = await parse(request, Listing)
    ignore_files = {PurePosixPath(name).parent: text for name, text in listing.ignore_files.items()}
    return why_left_out(listing.names, ignore_files)


@post("/documents", status_code=200, uploads="multipart/form-data")
async def store(request: Call, owner: TheOwner) -> v.StoredFiles:
    return await uploads.many_files(request, owner)


@post("/lists/file", status_code=200, uploads="application/octet-stream")
async def read_file(request: Call, owner: TheOwner, name: FromQuery[str]) -> ListFile:
    return ListFile(name, await uploads.list_text(request, owner, name))
