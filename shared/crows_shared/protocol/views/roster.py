"""Crows and nests."""

from typing import Literal

from msgspec import Struct

Presence = Literal["working", "ready", "away", "revoked"]


class CrowView(Struct):
    name: str
    persona: str
    quarantined: bool
    origin: Literal["starting", "spun", "outside"]
    jobs: int
    flying: bool
    presence: Presence | None = None  # of an outside crow


class Crows(Struct):
    crows: list[CrowView]


class NestView(Struct):
    name: str
    members: list[str]


class Nests(Struct):
    nests: list[NestView]


class Enrolment(Struct):
    name: str
    nests: tuple[str, ...] = ("lobby",)
    persona: str = ""


class CrowToken(Struct):
    name: str
    token: str
