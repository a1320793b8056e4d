"""Which nest Quill reads, and which of its messages."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from crows_shared.errors import Refusal
from crows_shared.protocol.bands import SHOWABLE
from crows_shared.protocol.events import Said
from crows_shared.protocol.names import QUILL, quoted
from crows_shared.protocol.text import Text, clipped, join
from crows_shared.state import Flock

MESSAGES_READ = 200
LINE_CHARACTERS = 600

_LEAD = r"\b(?:summari[sz]e|of|from|in)"
_MARKED = re.compile(r"(?<![\w#])#([\w-]+)")
_NAMED = re.compile(
    r"\bnest (?=([\w-]+))"
    r"|(?<![\w-])([\w-]+)(?= nest\b)"
    rf"|{_LEAD} the (?=([\w-]+) ?(?:$|[.,;:!?]|please\b|for me\b))"
    rf"|{_LEAD} (?=([\w-]+)(?![\w-]| about\b))"
    r"|\bthe (lobby)\b"
)
"""A nest may be called by a common word, so "the talk about names" names none."""


class Transcript(NamedTuple):
    text: Text
    marks: list[str]  # by which its messages are cited, oldest first


def nest_meant(flock: Flock, wish: str, here: str) -> str:
    """The one that the wish names, best as `#name`, or else the one that it was made in."""
    wish = " ".join(wish.lower().split())
    marked = _MARKED.findall(wish)
    unknown = [name for name in marked if not name.isdigit()]  # a number is a message's
    if unknown and flock.nests.keys().isdisjoint(marked):
        raise Refusal(f"There is no nest named {quoted(unknown[0])}. For this nest, leave out the #.")
    named = (*marked, *map("".join, _NAMED.findall(wish)))
    return next((name for name in named if name in flock.nests), here)


def latest_talk(flock: Flock, messages: Sequence[Said], room: int) -> Transcript:
    """As much as fits in `room` bytes."""
    lines: dict[str, Text] = {}
    for said in filter(_is_talk, reversed(messages)):
        line = join(f"[#{said.seq}] {said.author}: ", clipped(said.text, LINE_CHARACTERS, one_line=True))
        if (said.mock and not flock.mock) or flock.texts.is_forgotten(said.text):
            continue
        if (room := room - len(flock.read(line).encode())) < 0:
            break
        lines[f"[#{said.seq}]"] = line
    return Transcript(join(*reversed(lines.values()), between="\n"), list(reversed(lines)))


def _is_talk(said: Said) -> bool:
    """Not the services' questions, nor any work that has not passed the watch."""
    if said.kind in ("claim", "deliver"):
        return said.band in SHOWABLE and said.author != QUILL
    return said.kind in ("say", "request") and QUILL not in (said.to, said.author) and bool(said.text)
