"""Which of the owner's messages are commands, and for which service."""

import re

from crows_shared.protocol.names import BOSS, QUILL, SENTRY
from crows_shared.protocol.rulings import parse_ruling
from crows_shared.protocol.views import Post
from crows_shared.state import Flock

_VERB = re.compile(r"\b(re-?insta\w*|retain|retire|unquarantine|unban|pardon)\b", re.IGNORECASE)
_WORD = re.compile(r"[\w-]+")
_LONGEST_NEAR_MISS = 200


def service_for(flock: Flock, post: Post, to: str | None) -> str:
    if to == QUILL:
        return QUILL
    if to == SENTRY or _is_meant_as_ruling(flock, post, to):
        return SENTRY
    return BOSS if to == BOSS else ""


def _is_meant_as_ruling(flock: Flock, post: Post, to: str | None) -> bool:
    """Whether it is a ruling, or near enough to one to be told what to type."""
    if len(post.text) > _LONGEST_NEAR_MISS:
        return False
    if ruling := parse_ruling(post.text):
        return post.kind == "say" or to == BOSS or flock.crow(ruling[1]) is not None
    if post.kind != "say" and to != BOSS:
        return False
    if (ask := flock.asks.get(post.refers_to or "")) and ask.asked.kind == "case":
        return True
    if not _VERB.search(post.text):
        return False
    words = _WORD.findall(post.text)
    if len(words) <= 2 and words[0].lower() in ("reinstate", "retain", "retire"):
        return True
    return any(crow and crow.quarantined for crow in map(flock.crow, words))
