"""Reading the owner's files into the text store, each once."""

import asyncio
from collections.abc import Iterator
from hashlib import sha256
from pathlib import PurePath

from msgspec.structs import replace

from crows_gateway.gateway import Gateway, RuleContext, new_id
from crows_gateway.history.documents import view
from crows_shared.documents.reading import Document, Readers
from crows_shared.errors import Refusal
from crows_shared.files import on_one_line, shown
from crows_shared.protocol import views as v
from crows_shared.protocol.events import Decision, DocumentStored
from crows_shared.protocol.names import quoted

PIECE = 100_000
"""Characters. A passage is fetched with its piece, so pieces are small."""
FILES_A_CALL = 1000
LONGEST_NAME = 1024
_MOST_ROWS = 2**62  # that SQLite can be asked for
_TEXT_A_RECORD = 8_000_000  # characters, unless one document has more


async def store(gateway: Gateway, files: list[v.File]) -> v.StoredFiles:
    """One that cannot be read holds up no other."""
    digests = await asyncio.to_thread(
        lambda: [v.FileDigest(file.name, sha256(file.data).hexdigest()) for file in files]
    )
    found, problems = (await known(gateway, digests)).files, {}
    async with Readers() as readers:
        reading = {
            place: asyncio.create_task(readers.read(file.name, file.data))
            for place, file in enumerate(files)
            if not found[place].document
        }
        try:
            read: list[tuple[v.FileDigest, Document]] = []
            size = 0
            for place in list(reading):
                try:
                    document = await reading.pop(place)
                except Refusal as refusal:
                    problems[place] = refusal.message
                    continue
                read.append((digests[place], document))
                if (size := size + len(document.text)) > _TEXT_A_RECORD:
                    await _record(gateway, read)
                    read, size = [], 0
            await _record(gateway, read)
        finally:
            for task in reading.values():
                task.cancel()
            await asyncio.gather(*reading.values(), return_exceptions=True)
    context = gateway.context
    return v.StoredFiles(
        [_outcome(context, each, problems.get(place, "")) for place, each in enumerate(digests)]
    )


async def known(gateway: Gateway, files: list[v.FileDigest]) -> v.StoredFiles:
    """Those whose bytes have been read before. One that had another name then is given this one too."""
    if len(files) > FILES_A_CALL:
        raise Refusal(f"There are {len(files):,} files; the limit is {FILES_A_CALL:,} in one call.", 413)
    for file in files:
        if not (
            file.name.strip()
            and file.name == on_one_line(file.name)
            and len(file.name.encode()) <= LONGEST_NAME
        ):
            raise Refusal(
                f"{quoted(file.name)} is no name for a file: one line of up to {LONGEST_NAME:,} bytes."
            )

    def rule(context: RuleContext) -> tuple[Decision, str]:
        distinct = {(file.name, file.sha256): file for file in files}.values()
        return [*filter(None, (_renamed(context, file) for file in distinct))], ""

    await gateway.commit(rule)
    context = gateway.context
    return v.StoredFiles([_outcome(context, file, "") for file in files])


def listing(context: RuleContext, unused: bool, limit: int) -> v.Documents:
    found, total = context.archive.documents.latest(unused, min(limit, _MOST_ROWS))
    return v.Documents([view(context.flock.texts, each.source, each.warning) for each in found], total)


def pieces(text: str) -> Iterator[str]:
    """Cut after a page or a line, where there is one in a piece's second half."""
    start = 0
    while len(text) - start > PIECE:
        last = max(text.rfind(mark, start + PIECE // 2, start + PIECE) for mark in "\n\f")
        end = last + 1 if last >= 0 else start + PIECE
        yield text[start:end]
        start = end
    yield text[start:]


async def _record(gateway: Gateway, read: list[tuple[v.FileDigest, Document]]) -> None:
    def rule(context: RuleContext) -> tuple[Decision, str]:
        new = {(file.name, file.sha256): each for file, each in read if not _stored(context, file)}
        return [
            DocumentStored(
                _subject(),
                name,
                digest,
                tuple(pieces(each.text)),
                each.weight,
                each.pages,
                each.unit,
                each.warning,
            )
            for (name, digest), each in new.items()
        ], ""

    await gateway.commit(rule)


def _subject() -> str:
    return f"document{new_id()}"


def _stored(context: RuleContext, file: v.FileDigest) -> DocumentStored | None:
    same = context.archive.documents.with_digest(file.sha256)
    return next((each for each in same if context.flock.read(each.name) == file.name), None)


def _renamed(context: RuleContext, file: v.FileDigest) -> DocumentStored | None:
    """It shares the pieces of the same bytes under another name. Another suffix may be read otherwise."""
    read = context.flock.read
    same = {read(each.name): each for each in context.archive.documents.with_digest(file.sha256)}
    if file.name in same:
        return None
    for name, each in same.items():
        if PurePath(name).suffix.lower() == PurePath(file.name).suffix.lower():
            warning = read(each.warning).replace(f"{shown(name)}: ", f"{shown(file.name)}: ")
            return replace(each, id=_subject(), name=file.name, digest=file.sha256, warning=warning)
    return None


def _outcome(context: RuleContext, file: v.FileDigest, problem: str) -> v.StoredFile:
    if stored := _stored(context, file):
        return v.StoredFile(view(context.flock.texts, stored.source, stored.warning))
    return v.StoredFile(problem=problem or f"{shown(file.name)} is not stored.")
