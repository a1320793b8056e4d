"""What the owner's tool servers offer, and the calls of them that need consent."""

from typing import Generic, Literal

from crows_shared.protocol.text import T, Value

WEB = "web"
"""Granted like a server, but it is the brain's own search and fetch."""

ActionState = Literal[
    "asked",
    "approved",
    "running",
    "done",
    "failed",  # it was not sent, or its server said that it failed
    "unknown",  # it was sent, and no answer came: it may have happened
    "refused",  # by the owner
    "void",  # its attempt ended, or its permission was revoked, before it ran
]


class Tool(Value, Generic[T], frozen=True):
    """Its marks are the server's own word. One that is missing counts as the worst."""

    name: str  # SERVER__TOOL, in letters, digits, `_` and `-`
    description: T
    schema: T  # of its arguments, as JSON
    read_only: bool = False
    reaches_outside: bool = True
    destructive: bool = True


class Offer(Value, Generic[T], frozen=True):
    """One server's tools."""

    server: str
    identity: str = ""  # changes with its command or address, so that consent given for one fits no other
    tools: tuple[Tool[T], ...] = ()
    error: T = ""  # type: ignore[assignment]  # why it has none, or why some are left out
