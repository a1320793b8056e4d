"""What a crow may read. The owner reads everything."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from crows_shared.names import ELDER, QUILL
from crows_shared.state import Flock
from crows_shared.views import Message

_STUBS = {
    "breach": "[Withheld: the Sentry found a breach.]",
    "unchecked": "[Withheld: the Sentry could not check this.]",
}
_RIVAL = "[Withheld: the crows are still answering independently.]"
_FOR_THE_OWNER = "[Withheld: this is for the owner.]"


def as_crow_sees(flock: Flock, name: str, messages: Iterable[Message]) -> Iterator[Message]:
    """A crow's feed waits at another's delivery that has no verdict yet, so it never skips one."""
    for message in messages:
        if message.author != name and message.id in flock.unjudged:
            return
        stub = "" if message.author == name else _stub(flock, message)
        yield replace(message, text=stub, verdict=None, withheld=True) if stub else message


def _stub(flock: Flock, message: Message) -> str:
    if message.kind in ("flag", "ask_owner") or message.author == QUILL:
        return _FOR_THE_OWNER  # they quote work that may not have passed, or comes from other nests
    if message.verdict is None:
        return ""
    job = flock.jobs.get(message.refers_to or "")
    if job and job.independent and message.author != ELDER:
        return _RIVAL
    return _STUBS.get(message.verdict.band, "")
