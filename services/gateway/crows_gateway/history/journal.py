"""Events as the owner sees them: in `crows log`, the event stream and on `crows.flock.>`."""

from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec.structs import replace

from crows_gateway.history import documents
from crows_shared.display.verdicts import assessed
from crows_shared.prose.citations import cited
from crows_shared.protocol import events as e
from crows_shared.protocol.names import clip
from crows_shared.protocol.views import Message, ReceiptView, Verdict
from crows_shared.protocol.web import is_link
from crows_shared.state.texts import Texts

DOCUMENTS_SHOWN = 50
TRIMMED: dict[type[e.Event], tuple[str, ...]] = {
    e.Listed: ("rows", "sources", "opening", "overview", "text", "stamp", "ticked"),
    e.Asked: ("shown", "charge", "receipts", "run"),
    e.Finished: ("output", "versions", "receipts", "run", "actions"),
    e.ActionEnded: ("result",),
    e.Reviewed: ("change",),
    e.Enrolled: ("token_hash",),
    e.TokenChanged: ("token_hash",),
    e.Forgotten: ("through", "texts", "dispensable"),
}
"""Fields that are secret, or long and shown elsewhere."""


def moment(at: float) -> datetime:
    return datetime.fromtimestamp(at, UTC)


def message(texts: Texts, seq: int, at: float, post: e.Posted, watch: e.Watch[Any] | None = None) -> Message:
    stored = [each for each in post.sources if documents.is_stored(each)]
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
        sources=tuple(texts.resolve(each) for each in post.sources if not documents.is_stored(each)),
        documents=tuple(documents.view(texts, each) for each in stored[:DOCUMENTS_SHOWN]),
        more_documents=len(stored[DOCUMENTS_SHOWN:]),
        tools=post.tools,
        sent_by=post.sent_by,
        mock=post.mock,
        verdict=_verdict(texts, watch, post) if watch else None,
    )


def _verdict(texts: Texts, watch: e.Watch[Any], post: e.Posted) -> Verdict:
    return Verdict(
        band=watch.band,
        scores=watch.scores,
        judge=watch.judge,
        model=watch.model,
        threshold=watch.threshold,
        evidence=texts.resolve(watch.evidence),
        error=texts.read(watch.error),
        receipts=cited_receipts(texts, texts.read(post.text), watch.receipts),
        assessed=assessed(watch),
        sent_back=watch.sent_back,
    )


def cited_receipts(texts: Texts, text: str, receipts: Collection[e.Receipt]) -> tuple[ReceiptView, ...]:
    """Those that `text` cites, by their numbers."""
    by_number = {each.n: each for each in receipts}
    numbers = sorted(cited(text) & by_number.keys()) if receipts else ()
    return tuple(receipt_view(texts, by_number[n]) for n in numbers)


def receipt_view(texts: Texts, receipt: e.Receipt) -> ReceiptView:
    text, document = texts.read(receipt.text), texts.read(receipt.document) or None
    if (url := texts.read(receipt.url) or None) and not is_link(url):
        document, url = f"{document or ''} {clip(url, 200)}".lstrip(), None
    view = ReceiptView(receipt.n, receipt.kind, text, document, receipt.page or None, url, receipt.unit)
    view.arguments = texts.read(receipt.arguments) or None
    return view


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
            **({"web": texts.resolve(event.outcome.browsing.visits)} if event.outcome.browsing else {}),
            **({"shares": event.shares} if event.shares else {}),
        }
    if isinstance(event, e.ChangeLanded | e.ChangeRemoved):  # a check's output follows the first line
        event = replace(event, problem=clip(texts.read(event.problem).partition("\n")[0], 300))
    if isinstance(event, e.Watch):
        fields = msgspec.to_builtins(texts.resolve(replace(event, receipts=())))
        receipts = [receipt_view(texts, each) for each in event.receipts]
        return dict(fields, receipts=receipts, assessed=assessed(event))
    if trimmed := TRIMMED.get(type(event)):
        shown = (field for field in event.__struct_fields__ if field not in trimmed)
        return {field: texts.resolve(getattr(event, field)) for field in shown}
    return dict(msgspec.to_builtins(texts.resolve(event)))
