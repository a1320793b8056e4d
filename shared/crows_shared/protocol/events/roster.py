"""Crows and nests, coming and going."""

from crows_shared.protocol.events.base import Event
from crows_shared.protocol.names import Level
from crows_shared.protocol.text import Text


class Spun(Event, frozen=True, tag="spun"):
    """Boss made a crow."""

    crow: str
    persona: Text
    level: Level = "stranger"


class Enrolled(Event, frozen=True, tag="enrolled"):
    """The owner let an outside crow in."""

    crow: str
    token_hash: str
    nests: tuple[str, ...]
    persona: Text = ""


class TokenChanged(Event, frozen=True, tag="token_changed"):
    """An outside crow's token was rotated or, with an empty hash, revoked."""

    crow: str
    token_hash: str


class Retired(Event, frozen=True, tag="retired"):
    """Boss took an idle crow off the roster, with the owner's consent."""

    crow: str


class NestCreated(Event, frozen=True, tag="nest_created"):
    """Boss made a nest."""

    nest: str


class Joined(Event, frozen=True, tag="joined"):
    """A crow became a member of a nest."""

    nest: str
    crow: str


class Left(Event, frozen=True, tag="left"):
    """A crow was removed from a nest."""

    nest: str
    crow: str
