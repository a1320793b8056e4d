"""Telling a ruling on a quarantined crow from other talk."""

import re
from typing import cast

from crows_shared.protocol.events import Posted, Ruling
from crows_shared.protocol.names import BOSS
from crows_shared.state import Flock

_EXACT = re.compile(r"(reinstate|retain|retire) ([A-Za-z][A-Za-z0-9_-]*)")
_VERB = re.compile(r"\b(re-?insta\w*|retain|retire|unquarantine|unban|pardon)\b", re.IGNORECASE)
_WORD = re.compile(r"[\w-]+")
_LONGEST_NEAR_MISS = 200


def parse_ruling(text: str) -> tuple[Ruling, str] | None:
    """The ruling and the name in `reinstate Ash`. Only these exact words count."""
    match = _EXACT.fullmatch(text.strip())
    return (cast(Ruling, match[1]), match[2]) if match else None


def is_meant_as_ruling(flock: Flock, post: Posted) -> bool:
    """Whether the owner's message is a ruling, or near enough to one to be told what to type."""
    if (
        len(post.text) > _LONGEST_NEAR_MISS or post.id in flock.jobs
    ):  # a list's item is work, whatever it says
        return False
    if ruling := parse_ruling(post.text):
        return post.kind == "say" or post.to == BOSS or flock.crow(ruling[1]) is not None
    if post.kind != "say" and post.to != BOSS:
        return False
    if (ask := flock.asks.get(post.refers_to or "")) and ask.asked.kind == "case":
        return True
    if not _VERB.search(post.text):
        return False
    words = _WORD.findall(post.text)
    if len(words) <= 2 and words[0].lower() in ("reinstate", "retain", "retire"):
        return True
    return any(crow and crow.quarantined for crow in map(flock.crow, words))


def what_to_type(name: str) -> str:
    return (
        f'Type exactly "reinstate {name}" to lift the quarantine, "retain {name}" to uphold it, '
        f'or "retire {name}" to take {name} off the roster.'
    )
