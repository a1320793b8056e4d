"""Taking files in over HTTP. Their bytes are held once, in memory, so that no copy can outlive a crash."""

import asyncio
from collections.abc import AsyncIterator
from io import BytesIO

from multipart import MultipartError, MultipartSegment, PushMultipartParser

from crows_gateway.doors.callers import Call
from crows_gateway.operations.owner import Owner
from crows_shared.documents.kinds import MAX_FILE_BYTES, MB, too_large
from crows_shared.errors import Refusal
from crows_shared.files import shown
from crows_shared.protocol import views as v
from crows_shared.todo import loading

SILENCE = 60
"""Seconds without a byte, after which an upload gives up its turn."""
_FRAMING = 2 * MB  # of a form's parts


async def one_file(request: Call, owner: Owner, name: str) -> v.DocumentView:
    async with owner.gateway.uploading:
        data = BytesIO()
        async for chunk in _chunks(request, MAX_FILE_BYTES, too_large(shown(name))):
            data.write(chunk)
        (stored,) = (await owner.store_files([v.File(name, data.getvalue())])).files
    if stored.document is None:
        raise Refusal(stored.problem)
    return stored.document


async def list_text(request: Call, owner: Owner, name: str) -> str:
    over = loading.too_large(shown(name))
    async with owner.gateway.uploading:
        data = b"".join([chunk async for chunk in _chunks(request, loading.MAX_EXPORT_BYTES, over)])
        return await loading.text_of(name, data)


async def many_files(request: Call, owner: Owner) -> v.StoredFiles:
    kind, options = request.content_type
    if kind != "multipart/form-data" or not options.get("boundary"):
        raise Refusal("Send the files as multipart/form-data, as `curl -F file=@report.pdf` does.")
    over = Refusal(f"That is too much for one call: the limit is {MAX_FILE_BYTES // MB} MB.", 413)
    parts: list[tuple[str, BytesIO]] = []
    async with owner.gateway.uploading:
        try:
            parser = PushMultipartParser(options["boundary"])
            async for chunk in _chunks(request, MAX_FILE_BYTES + _FRAMING, over):
                for found in parser.parse(chunk):
                    if isinstance(found, MultipartSegment):
                        parts.append((found.filename or "", BytesIO()))
                    elif found:
                        parts[-1][1].write(found)
            parser.close()
        except MultipartError as error:
            raise Refusal(f"The body is not a form of files: {error}.") from None
        return await owner.store_files([v.File(name, data.getvalue()) for name, data in parts])


async def _chunks(request: Call, limit: int, over: Refusal) -> AsyncIterator[bytes]:
    if (request.content_length or 0) > limit:
        raise over
    stream, size = request.stream(), 0
    while True:
        try:
            async with asyncio.timeout(SILENCE):
                chunk = await anext(stream, b"")
        except TimeoutError:
            raise Refusal(f"Nothing of the upload has come for {SILENCE} s. Send it again.", 408) from None
        if not chunk:
            return
        if (size := size + len(chunk)) > limit:
            raise over
        yield chunk
