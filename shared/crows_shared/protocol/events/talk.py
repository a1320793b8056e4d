"""Messages, and what Quill reads of them."""

from crows_shared.protocol.bands import Band
from crows_shared.protocol.calls import Source, TaskType
from crows_shared.protocol.events.base import Event
from crows_shared.protocol.events.jobs import Action, Receipt, Version
from crows_shared.protocol.events.order import Prerequisite
from crows_shared.protocol.names import Kind
from crows_shared.protocol.text import Text, Value


class About(Value, frozen=True):
    """What a check needs to know of a request that has no open job to tell it."""

    request: Text
    sources: tuple[Source[Text], ...] = ()
    task_type: TaskType = "general"
    spent_unasked: int = 0  # on checking what this crow has posted to it outside any attempt


class Revises(Value, frozen=True):
    """A closed request, whose result is to be reworked."""

    request: Text
    versions: tuple[Version, ...]
    task_type: TaskType
    context: tuple[Receipt, ...] = ()  # of its list
    prerequisites: tuple[Prerequisite, ...] = ()


class Said(Value, frozen=True):
    seq: int
    author: str
    kind: Kind
    text: Text
    to: str | None = None
    band: Band | None = None
    mock: bool = False


class Posted(Event, frozen=True, tag="posted"):
    """A message in a nest."""

    id: str
    nest: str
    author: str
    kind: Kind
    text: Text
    to: str | None = None
    refers_to: str | None = None
    sources: tuple[Source[Text], ...] = ()
    sent_by: str | None = None  # the owner, posting in a crow's name
    mock: bool = False  # the mock brain wrote it
    declines: bool = False
    hops: int = 0  # how many crows' requests lie between this one and the owner
    awake: tuple[str, ...] = ()  # outside crows that were waiting for work
    about: About | None = None  # on a claim or delivery that is not named after an attempt
    command_to: str = ""  # Boss, the Sentry or Quill is to answer it
    weight: int = 0  # what it counts for against an outside crow's volume
    thread: tuple[Said, ...] = ()  # on the owner's reply to an answer: all that led up to it
    revises: Revises | None = None
    receipts: tuple[Receipt, ...] = ()  # on a request that builds on a closed result: those that it cites
    cut_short: Text = ""  # why a delivery stops before its end
    brief: Text = ""  # on an outside crow's first post for an attempt: what it was told
    tools: tuple[str, ...] = ()  # servers, or the web, that the owner grants for this request
    from_files: bool = False  # what it goes on from was made from documents, or with tools
    actions: tuple[Action, ...] = ()  # of earlier tries at the same request, which are not to be repeated


class Noted(Event, frozen=True, tag="noted"):
    """The result of a request that carried an `Idempotency-Key`, or how far the owner has been notified."""

    result: str
    key: str
    fingerprint: Text = ""  # of the request, so that a guess at a forgotten one could be confirmed by it


class HistoryAsked(Event, frozen=True, tag="history_asked"):
    """Quill wants a nest's latest `messages`, or with no nest the digest. Only the gateway can read them."""

    command: str
    nest: str = ""
    messages: int = 0


class HistoryRead(Event, frozen=True, tag="history_read"):
    """The gateway's answer to that."""

    command: str
    messages: tuple[Said, ...] = ()
    digest: Text = ""
