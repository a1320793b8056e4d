"""The owner's tool servers."""

from datetime import datetime
from typing import Literal

from msgspec import Struct


class ToolView(Struct):
    name: str
    description: str
    asks: Literal["never", "after_private", "always", "permitted"]
    destructive: bool


class ServerView(Struct):
    name: str
    tools: list[ToolView]
    error: str = ""


class Revocation(Struct):
    tool: str


class PermissionView(Struct):
    tool: str
    since: datetime


class Tools(Struct):
    servers: list[ServerView]
    permissions: list[PermissionView]
    web: bool  # whether the brain has it
    error: str = ""  # why CROWS_TOOLS cannot be read
