"""Events as the owner sees them: in `crows log`, the event stream and on `crows.flock.>`."""

from datetime import UTC, datetime
from typing import Any

import msgspec

from crows_shared.protocol import events as e
from crows_shared.protocol.views import Message, Verdict
from crows_shared.state.texts import Texts

TRIMMED: dict[type[e.Event], tuple[str, ...]] = {
    e.Listed: ("rows", "sources", "opening", "overview"),
    e.Asked: ("shown", "charge"),
    e.Finished: ("output", "versions"),
    e.Enrolled: ("token_hash",),
    e.TokenChanged: ("token_hash",),
    e.Forgotten: ("through", "texts"),
}
"""Fields that are secret, or long and shown elsewhere."""


def moment(at: float) -> datetime:
    return datetime.fromtimestamp(at, UTC)


def message(texts: Texts, seq: int, at: float, post: e.Posted, watch: e.Watch[Any] | None = None) -> Message:
    return Message(
        id=post.id,
        seq=seq,
        nest=post.nest,
        author=post.author,
        kind=post.kind,
        to=post.to,
        refers_to=post.refers_to,
        text=texts.read(post.text),
        at=moment(at),
        sources=texts.resolve(post.sources),
        sent_by=post.sent_by,
        mock=post.mock,
        verdict=_verdict(texts.resolve(watch)) if watch else None,
    )


def _verdict(watch: e.Watch[str]) -> Verdict:
    return Verdict(
        watch.band, watch.scores, watch.judge, watch.model, watch.threshold, watch.evidence, watch.error
    )


def public_name(event: e.AnyEvent, void: bool) -> str | None:
    """None if it is not shown. Of what is void, only a post is."""
    if void:
        return "void" if isinstance(event, e.Posted) else None
    return None if isinstance(event, e.Forgotten) and not event.what else e.PUBLIC_NAMES.get(type(event))


def public(texts: Texts, seq: int, at: float, name: str, event: e.AnyEvent) -> bytes:
    """The JSON of any event but an accepted message."""
    fields = {field: value for field, value in _fields(texts, event).items() if field != "event"}
    return msgspec.json.encode({"seq": seq, "at": moment(at), "event": name} | fields)


def _fields(texts: Texts, event: e.AnyEvent) -> dict[str, Any]:
    if isinstance(event, e.Posted):
        return {"nest": event.nest, "author": event.author, "text": texts.read(event.text)}
    if isinstance(event, e.Landed):
        return {
            "job": event.job,
            "purpose": event.purpose,
            "crow": event.crow,
            "model": event.outcome.model,
            "tokens": event.tokens,
            "error": texts.read(event.outcome.error),
        }
    if trimmed := TRIMMED.get(type(event)):
        shown = (field for field in event.__struct_fields__ if field not in trimmed)
        return {field: texts.resolve(getattr(event, field)) for field in shown}
    return dict(msgspec.to_builtins(texts.resolve(event)))
