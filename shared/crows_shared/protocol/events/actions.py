"""Tool servers, actions and standing permissions."""

from typing import Literal

from crows_shared.protocol.events.base import Event
from crows_shared.protocol.events.jobs import ToolResult
from crows_shared.protocol.servers import Offer
from crows_shared.protocol.text import Text


class ServersAsked(Event, frozen=True, tag="servers_asked"):
    """The gateway wants to know what these servers offer or, with none, what all of them do."""

    id: str
    servers: tuple[str, ...] = ()


class ServersListed(Event, frozen=True, tag="servers_listed"):
    """The tool-runner's answer. `known` names every server that it has."""

    id: str
    known: tuple[str, ...]
    offers: tuple[Offer[Text], ...]
    error: Text = ""  # why its file cannot be read


class ActionAsked(Event, frozen=True, tag="action_asked"):
    """A call that can change or send something. Unless a standing permission covers it, an ask has its id."""

    id: str
    job: str
    step: str
    crow: str
    tool: str
    identity: str  # of its server
    arguments: Text  # as they are shown, and as they are sent
    permitted: bool = False


class ActionStarted(Event, frozen=True, tag="action_started"):
    """Stored before the call is sent. Only the tool-runner whose event took effect sends it."""

    id: str
    job: str
    runner: str
    tool: str = ""


class ActionEnded(Event, frozen=True, tag="action_ended"):
    """How an action ended. It is `unknown` if the call may have been sent, and no answer came."""

    id: str
    job: str
    state: Literal["done", "failed", "unknown"]
    result: ToolResult
    tool: str = ""


class PermissionRevoked(Event, frozen=True, tag="permission_revoked"):
    """The owner took back a standing permission."""

    tool: str
