"""Posts, messages and their verdicts."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from crows_shared.protocol.bands import Band
from crows_shared.protocol.calls import Evidence, Scores, Source
from crows_shared.protocol.names import Kind
from crows_shared.protocol.views.documents import DocumentView
from crows_shared.protocol.views.receipts import ReceiptView


class Post(Struct, kw_only=True):
    text: str = ""
    kind: str = "say"
    to: str | None = None
    refers_to: str | None = None
    author: str | None = None
    sources: tuple[Source[str], ...] = ()
    documents: tuple[str, ...] = ()  # the ids of stored ones
    tools: tuple[str, ...] = ()  # servers from CROWS_TOOLS, or "web", granted for this request


class Verdict(Struct):
    band: Band
    scores: Scores
    judge: str
    model: str
    threshold: float
    evidence: tuple[Evidence[str], ...] = ()
    error: str = ""
    receipts: tuple[ReceiptView, ...] = ()  # those that it cites. For the owner alone
    assessed: str = ""
    sent_back: bool = False  # to its crow, to be mended. That is no flag, whatever the band

    @property
    def stands(self) -> bool:
        """Whether the owner may take the delivery for an answer."""
        return self.band != "breach" and not self.sent_back


class AskOutcome(Struct, omit_defaults=True):
    answer: str  # y, n, solo, r, d or a ruling. Empty if it was closed without one
    text: str
    reason: str = ""  # or the wish
    at: datetime | None = None
    list: str = ""  # the id under which a draft flew


class Message(Struct, omit_defaults=True):
    id: str
    seq: int
    nest: str
    author: str
    kind: Kind
    to: str | None
    refers_to: str | None
    text: str
    at: datetime
    sources: tuple[Source[str], ...] = ()
    documents: tuple[DocumentView, ...] = ()  # the first few. For the owner alone
    more_documents: int = 0
    tools: tuple[str, ...] = ()  # that a request grants. For the owner alone
    sent_by: str | None = None
    mock: bool = False
    verdict: Verdict | None = None
    outcome: AskOutcome | None = None  # of an ask, once it has closed
    withheld: bool = False  # `text` is a stub, because this crow may not read it


class Messages(Struct, omit_defaults=True):
    messages: list[Message]
    more: bool = False  # a crow's page was full before `limit`: read on from where it stops


class BriefView(Struct):
    crow: str
    id: str  # of the flight, or of an outside crow's post
    at: datetime
    text: str


class Briefs(Struct):
    briefs: list[BriefView]


class Wish(Struct):
    text: str


class Match(Struct):
    """A message that holds the words of a search."""

    id: str
    seq: int
    kind: Literal["message", "item", "result"]
    nest: str
    author: str
    at: datetime
    excerpt: str
    request: str = ""  # that it is, or answers
    fault: Literal["", "breach", "sent back"] = ""


class Matches(Struct):
    matches: list[Match]  # newest first
    titles: dict[str, str]  # of the lists that they are in
    before: int | None  # with this, the same search gives older ones


class Log(Struct, omit_defaults=True):
    log: list[dict[str, Any]]
    titles: dict[str, str] = {}  # of the lists that it names
