"""What a crow may read: its own nests, and there only what was not meant for others. The owner reads all."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from crows_gateway.history.actions import had_tools
from crows_gateway.history.archive import Archive
from crows_shared.protocol.calls import Source
from crows_shared.protocol.events import Posted
from crows_shared.protocol.names import BOSS, ELDER, OWNER, QUILL
from crows_shared.protocol.views import Message
from crows_shared.state import Flock

_STUBS = {
    "breach": "[Withheld: the Sentry found a breach.]",
    "unchecked": "[Withheld: the Sentry could not check this.]",
}
_SENT_BACK = "[Withheld: the Sentry sent this back.]"
_RIVAL = "[Withheld: the crows are still answering independently.]"
_FOR_THE_OWNER = "[Withheld: this is for the owner.]"
_OTHER_RUN = "[Withheld: this belongs to a run that you were not part of.]"
_FROM_FILES = "[Withheld: this was made from files that you were not sent.]"
_FROM_TOOLS = "[Withheld: this was made with tools that you were not granted.]"
_SOURCES = (Source("Withheld", "[Withheld: sources go only to the crows that work on the request.]"),)


def as_crow_sees(flock: Flock, archive: Archive, name: str, messages: Iterable[Message]) -> Iterator[Message]:
    """A crow's feed waits at another's delivery that has no verdict yet, so it never skips one."""
    for message in messages:
        if message.author != name and message.id in flock.unjudged:
            return
        if message.documents or message.tools:  # a crow gets what it needs of them in its brief
            message = replace(message, documents=(), more_documents=0, tools=())
        if message.author != name and (stub := _stub(flock, archive, name, message)):
            yield replace(message, text=stub, sources=(), verdict=None, outcome=None, withheld=True)
            continue
        if message.sources and not _works_on(flock, name, message):
            message = replace(message, sources=_SOURCES)
        if message.verdict:  # its evidence and its receipts quote the owner's documents
            message = replace(message, verdict=replace(message.verdict, evidence=(), receipts=()))
        yield message


def _works_on(flock: Flock, name: str, request: Message | Posted) -> bool:
    job = flock.jobs.get(request.id)
    return name in (request.author, request.to) or bool(job and name in job.crows)


def _is_from_files(archive: Archive, request: Posted) -> bool:
    """Whether its answers can quote files: its own, or those behind an earlier answer that it was shown."""
    return bool(request.sources) or request.from_files or archive.had_private_history(request.id)


def _stub(flock: Flock, archive: Archive, name: str, message: Message) -> str:
    from_boss = (message.author, message.to) == (BOSS, OWNER)
    if message.kind in ("flag", "ask_owner") or QUILL in (message.author, message.to) or from_boss:
        return _FOR_THE_OWNER  # they quote work that may not have passed, or comes from other nests
    if run := flock.runs.get(message.nest):
        named = archive.crows_named_for(message.id)
        if message.seq < run.began if named is None else name not in named:
            return _OTHER_RUN
    if message.kind == "deliver" and had_tools(archive.db, message.id):
        return _FROM_TOOLS
    if message.verdict is None:
        return ""
    job = flock.jobs.get(message.refers_to or "")
    if job and job.independent and message.author != ELDER:
        return _RIVAL
    request = archive.post(message.refers_to or "") if message.nest in flock.nests else None
    if request and _is_from_files(archive, request) and not _works_on(flock, name, request):
        row = archive.job(request.id)
        if not (row and row.finished and name in row.finished.crows):
            return _FROM_FILES
    return _SENT_BACK if message.verdict.sent_back else _STUBS.get(message.verdict.band, "")
