"""The page's styles, scripts and icons."""

from functools import cache
from importlib.resources import files

from litestar import Response, get
from litestar.params import FromPath

from crows_shared.errors import Refusal
from crows_shared.protocol.names import quoted

MEDIA_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


@cache
def _assets() -> dict[str, bytes]:
    return {file.name: file.read_bytes() for file in (files(__package__) / "static").iterdir()}


@get("/static/{name:str}")
async def asset(name: FromPath[str]) -> Response[bytes]:
    if name not in _assets():
        raise Refusal(f"There is no file {quoted(name)}.", 404)
    return Response(_assets()[name], media_type=MEDIA_TYPES[name.rpartition(".")[2]])
