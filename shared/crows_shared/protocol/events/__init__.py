"""Everything that can be written to the log, who may write it, and what the public calls it."""

from typing import Annotated, Any, get_args, get_origin

from msgspec import Meta

from crows_shared.protocol.events.actions import (
    ActionAsked,
    ActionEnded,
    ActionStarted,
    PermissionRevoked,
    ServersAsked,
    ServersListed,
)
from crows_shared.protocol.events.base import Event
from crows_shared.protocol.events.coding import (
    AgentJoined,
    AgentRan,
    ChangeAccepted,
    ChangeLanded,
    ChangeRemoved,
    ChangeReturned,
)
from crows_shared.protocol.events.documents import DocumentStored
from crows_shared.protocol.events.flights import (
    Availability,
    ClockSetBack,
    Equipped,
    FlightAsked,
    Grounded,
    Landed,
    Paced,
    Purpose,
    Released,
    StoredCall,
)
from crows_shared.protocol.events.forgetting import Erased, Forgotten
from crows_shared.protocol.events.inbox import (
    Answered,
    Asked,
    AskKind,
    Contested,
    Dismissed,
    Paused,
    Rating,
    Reviewed,
    TrustMoved,
)
from crows_shared.protocol.events.jobs import (
    CALLED_OFF,
    Action,
    Cancelled,
    Cleared,
    Compared,
    Crewed,
    Finished,
    Gathered,
    GaveUp,
    Lack,
    Launched,
    Merged,
    Placed,
    Planned,
    Reassigned,
    Receipt,
    Renewed,
    Restored,
    Resumed,
    Retried,
    Reverted,
    Stalled,
    Status,
    ToolResult,
    Version,
)
from crows_shared.protocol.events.limits import DayBegun, Grant, Limited
from crows_shared.protocol.events.lists import LastResult, Listed, ListSent, Past, Row, SentItem
from crows_shared.protocol.events.notes import NoteAdded, NoteRemoved
from crows_shared.protocol.events.order import STRUCK, Needs, Prerequisite, ResultsRead, Unmet
from crows_shared.protocol.events.roster import (
    Enrolled,
    Joined,
    Left,
    NestCreated,
    Retired,
    Spun,
    TokenChanged,
)
from crows_shared.protocol.events.talk import About, HistoryAsked, HistoryRead, Noted, Posted, Revises, Said
from crows_shared.protocol.events.tools import ToolsAsked, ToolsRan
from crows_shared.protocol.events.watch import Charge, Hit, Quarantined, Ruled, Ruling, Struck, Watch
from crows_shared.protocol.names import BOSS, ELDER, QUILL, SENTRY
from crows_shared.protocol.subjects import Service
from crows_shared.protocol.text import Text, Value

__all__ = [
    "CALLED_OFF",
    "FORMAT",
    "PUBLIC_NAMES",
    "SPEAKS_AS",
    "STRUCK",
    "WRITES",
    "About",
    "Action",
    "ActionAsked",
    "ActionEnded",
    "ActionStarted",
    "AgentJoined",
    "AgentRan",
    "Answered",
    "AnyEvent",
    "AskKind",
    "Asked",
    "Availability",
    "Cancelled",
    "ChangeAccepted",
    "ChangeLanded",
    "ChangeRemoved",
    "ChangeReturned",
    "Charge",
    "Cleared",
    "ClockSetBack",
    "Compared",
    "Contested",
    "Crewed",
    "DayBegun",
    "Decision",
    "Dismissed",
    "DocumentStored",
    "Enrolled",
    "Equipped",
    "Erased",
    "Event",
    "Finished",
    "FlightAsked",
    "Forgotten",
    "Gathered",
    "GaveUp",
    "Grant",
    "Grounded",
    "HistoryAsked",
    "HistoryRead",
    "Hit",
    "Joined",
    "Lack",
    "Landed",
    "LastResult",
    "Launched",
    "Left",
    "Limited",
    "ListSent",
    "Listed",
    "Merged",
    "Needs",
    "NestCreated",
    "NoteAdded",
    "NoteRemoved",
    "Noted",
    "Paced",
    "Past",
    "Paused",
    "PermissionRevoked",
    "Placed",
    "Planned",
    "Posted",
    "Prerequisite",
    "Purpose",
    "Quarantined",
    "Rating",
    "Reassigned",
    "Receipt",
    "Record",
    "Released",
    "Renewed",
    "Restored",
    "ResultsRead",
    "Resumed",
    "Retired",
    "Retried",
    "Reverted",
    "Reviewed",
    "Revises",
    "Row",
    "Ruled",
    "Ruling",
    "Said",
    "SentItem",
    "ServersAsked",
    "ServersListed",
    "Spun",
    "Stalled",
    "Status",
    "StoredCall",
    "Struck",
    "TokenChanged",
    "ToolResult",
    "ToolsAsked",
    "ToolsRan",
    "TrustMoved",
    "Unmet",
    "Version",
    "Watch",
]  # fmt: skip

FORMAT = 2

GatewayEvent = (
    Posted | ListSent | Noted | Hit | Struck | Answered | Reviewed | Paused | Enrolled | TokenChanged
    | Renewed | GaveUp | Cancelled | Contested | HistoryRead | Forgotten | Erased | DocumentStored
    | Limited | NoteAdded | NoteRemoved | ToolsAsked | ServersAsked | PermissionRevoked
    | AgentJoined | AgentRan | ChangeLanded | ChangeRemoved | Dismissed
    | ResultsRead | Retried
)  # fmt: skip
BossEvent = (
    Posted | Asked | Spun | Retired | NestCreated | Joined | Left | Listed | Cancelled | Crewed | Cleared
    | Launched | Placed | Reassigned | Retried | Gathered | Stalled | Resumed | Reverted | Finished
    | TrustMoved | Equipped | FlightAsked | Released | Landed | Grounded | Paced | ClockSetBack
    | Restored | DayBegun | ToolsAsked | ChangeAccepted | ChangeReturned | ActionAsked
)  # fmt: skip
SentryEvent = Posted | Asked | Planned | Watch[Text] | Quarantined | Ruled | FlightAsked
ElderEvent = Posted | Compared | Merged | FlightAsked
QuillEvent = Posted | Asked | HistoryAsked | FlightAsked
ToolRunnerEvent = ToolsRan | ServersListed | ActionStarted | ActionEnded
AnyEvent = GatewayEvent | BossEvent | SentryEvent | ElderEvent | QuillEvent | ToolRunnerEvent


def _kinds(union: Any) -> frozenset[type[Event]]:
    return frozenset(get_origin(kind) or kind for kind in get_args(union))


WRITES: dict[Service, frozenset[type[Event]]] = {
    "gateway": _kinds(GatewayEvent),
    "boss": _kinds(BossEvent),
    "sentry": _kinds(SentryEvent),
    "elder": _kinds(ElderEvent),
    "quill": _kinds(QuillEvent),
    "crow-runner": frozenset({Landed}),
    "tool-runner": _kinds(ToolRunnerEvent),
}
"""What each service may write. Anything else on its subject is ignored."""

SPEAKS_AS: dict[Service, str] = {"boss": BOSS, "sentry": SENTRY, "elder": ELDER, "quill": QUILL}

PUBLIC_NAMES: dict[type[Event], str] = {
    Posted: "message", Listed: "listed", Forgotten: "forgotten",
    Watch: "watch", Hit: "hit", Struck: "struck", Quarantined: "quarantined", Ruled: "ruled",
    Asked: "asked", Answered: "answered", Contested: "contested", Reviewed: "reviewed", Paused: "paused",
    Spun: "spun", Enrolled: "enrolled", TokenChanged: "token_changed", Retired: "retired",
    NestCreated: "nest_created", Joined: "joined", Left: "left",
    Planned: "planned", Crewed: "crewed", Reassigned: "seated", GaveUp: "gave_up", Compared: "compared",
    Merged: "merged", Stalled: "stalled", Resumed: "resumed", Reverted: "reverted", Cancelled: "cancelled",
    Finished: "finished", Restored: "restored", Dismissed: "dismissed",
    Limited: "limited", NoteAdded: "note_added", NoteRemoved: "note_removed",
    Equipped: "equipped", Landed: "flight", Grounded: "grounded", Paced: "paced",
    ClockSetBack: "clock_set_back", ChangeLanded: "change_landed", ChangeRemoved: "change_removed",
    ActionStarted: "action_started", ActionEnded: "action_ended", PermissionRevoked: "permission_revoked",
}  # fmt: skip
"""In `crows log`, the event stream and subjects. The others are the services' own bookkeeping."""

Decision = list[AnyEvent]
"""Events that are stored together or not at all."""


class Record(Value, frozen=True):
    """One message in the stream: whatever a service decided in one turn."""

    format: int
    at: Annotated[float, Meta(ge=0, le=1e11)]
    events: list[AnyEvent]
    after: int | None = None  # its writer's previous record, by which a repeat is known and skipped
    texts: tuple[int, ...] = ()  # the bundles that were stored for it
    numbered: bool = True  # false for what a migration adds, so that every older event keeps its seq
    parts: "tuple[tuple[Service, Record], ...]" = ()  # converted records, which share one write and `texts`
    mark: str = ""  # how far a conversion or a restore has come
