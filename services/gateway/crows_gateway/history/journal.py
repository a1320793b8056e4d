"""Events as the owner sees them: in `crows log`, the event stream and on `crows.flock.>`."""

from datetime import UTC, datetime
from typing import Any

import msgspec

from crows_shared.protocol import events as e
from crows_shared.protocol.views import Message, Verdict

_encode = msgspec.json.Encoder().encode

UNSHOWN = frozenset({e.FlightAsked, e.Released, e.Noted, e.Renewed, e.Cleared, e.Gathered, e.Launched})
"""The services' own bookkeeping."""

TRIMMED: dict[type[e.Event], tuple[str, ...]] = {
    e.Listed: ("rows", "sources"),
    e.Asked: ("shown", "charge"),
    e.Finished: ("output",),
    e.Enrolled: ("token_hash",),
    e.TokenChanged: ("token_hash",),
}
"""Fields that are secret, or long and shown elsewhere."""


def moment(at: float) -> datetime:
    return datetime.fromtimestamp(at, UTC)


def message(seq: int, at: float, post: e.Posted, verdict: Verdict | None = None) -> Message:
    return Message(
        id=post.id,
        seq=seq,
        nest=post.nest,
        author=post.author,
        kind=post.kind,
        to=post.to,
        refers_to=post.refers_to,
        text=post.text,
        at=moment(at),
        sources=post.sources,
        sent_by=post.sent_by,
        mock=post.mock,
        verdict=verdict,
    )


def entry_for(event: e.AnyEvent, void: bool) -> tuple[str, bytes] | None:
    """The name and JSON of any event but an accepted message, or None if it is not shown."""
    kind = type(event)
    shown: Any = event
    if isinstance(event, e.Posted):
        return "void", _encode(
            {"event": "void", "nest": event.nest, "author": event.author, "text": event.text}
        )
    if void or kind in UNSHOWN:
        return None
    if isinstance(event, e.Landed):
        return "flight", _encode(_flight(event))
    name = str(kind.__struct_config__.tag)
    if trimmed := TRIMMED.get(kind):
        shown = {"event": name} | {f: getattr(event, f) for f in kind.__struct_fields__ if f not in trimmed}
    return name, _encode(shown)


def stamped(seq: int, at: float, body: bytes) -> bytes:
    return b'{"seq":%d,"at":%b,%b' % (seq, _encode(moment(at)), body[1:])


def _flight(landed: e.Landed) -> dict[str, Any]:
    return {
        "event": "flight",
        "job": landed.job,
        "purpose": landed.purpose,
        "crow": landed.crow,
        "model": landed.outcome.model,
        "tokens": landed.tokens,
        "error": landed.outcome.error,
    }
