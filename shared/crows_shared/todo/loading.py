"""From a list's file to its text, whether the file is text, a tracker's export or a spreadsheet."""

import asyncio

from crows_shared import files
from crows_shared.documents import kinds
from crows_shared.errors import Refusal

MAX_EXPORT_BYTES = 20 * kinds.MB
MAX_READ_BYTES = 512 * files.KB
"""Of the columns that are read, which must fit in one call to the gateway."""


def too_large(name: str) -> Refusal:
    written, exported = f"{files.MAX_BYTES // files.KB} KB", f"{MAX_EXPORT_BYTES // kinds.MB} MB"
    limits = f"{written}, or {exported} for an export or a spreadsheet"
    return Refusal(f"{name} is too large: the limit is {limits}.", 413)


async def text_of(name: str, data: bytes) -> str:
    """What `todo.read` takes. A spreadsheet becomes CSV, and a large export keeps only what is read of it."""
    shown, kind = files.shown(name), kinds.kind_of(name, data)
    files.check_format(data[: 2 * files.KB].decode(errors="replace"), shown)
    if len(data) > MAX_EXPORT_BYTES:
        raise too_large(shown)
    if kind == "sheets" and b"\0" in data[: kinds.HEAD_BYTES]:
        from crows_shared.documents.reading import Readers

        async with Readers() as readers:
            text = (await readers.read(name, data, as_list=True)).text
    else:
        text = await asyncio.to_thread(files.decode, data, shown, MAX_EXPORT_BYTES)
    if len(text.encode()) <= files.MAX_BYTES:
        return text
    return await asyncio.to_thread(_shortened, text, shown)


def _shortened(text: str, shown: str) -> str:
    from crows_shared.todo import exports

    if not (found := exports.read(text)):
        raise too_large(shown)
    if len((text := exports.shortened(found)).encode()) > MAX_READ_BYTES:
        most = MAX_READ_BYTES // files.KB
        raise Refusal(f"{shown} holds over {most} KB of tasks and notes. Export fewer rows or columns.", 413)
    return text
