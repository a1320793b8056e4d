"""Who is who, and what a crow or a nest may be called."""

import re
from typing import Literal

from crows_shared.errors import Refusal

OWNER = "owner"
BOSS = "Boss"
SENTRY = "Sentry"
ELDER = "Elder"
QUILL = "Quill"
FLOCK = "flock"
CONSPIRACY = "conspiracy"
DEBATE = "debate"
LOBBY = "lobby"
LIST_PREFIX = "list-"
NOTE_PREFIX = "note-"
LONGEST_PERSONA = 2000

RESERVED = {name.lower(): name for name in (OWNER, BOSS, SENTRY, ELDER, QUILL, FLOCK, CONSPIRACY, DEBATE)}

Kind = Literal["say", "request", "claim", "deliver", "flag", "ask_owner"]
Level = Literal["stranger", "regular", "trusted"]

# Names travel in subjects, ledger keys and typed rulings, so they are ASCII and have one spelling.
_CROW = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,31}")
_NEST = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


def check_crow_name(name: str) -> None:
    if not _CROW.fullmatch(name):
        raise Refusal(
            f"{quoted(name)} cannot be a crow's name: use up to 32 of A-Z, a-z, 0-9, - and _, "
            "starting with a letter."
        )
    if name.lower() in RESERVED:
        raise Refusal(f"The name {name} is reserved. Choose another.", 409)


def check_persona(persona: str) -> None:
    if len(persona) > LONGEST_PERSONA:
        raise Refusal(f"A persona can be at most {LONGEST_PERSONA:,} characters long.", 413)


def check_nest_name(name: str) -> None:
    if not _NEST.fullmatch(name):
        raise Refusal(f"{quoted(name)} cannot be a nest's name: use up to 64 of a-z, 0-9, - and _.")
    if name.startswith(LIST_PREFIX):
        raise Refusal(f"Nest names that start with {LIST_PREFIX} are kept for todo lists.")


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def quoted(text: str) -> str:
    """Somebody's words, made safe and short enough to stand in an error."""
    return repr(clip(text, 70))
