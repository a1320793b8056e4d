"""Which nest Quill reads, and which of its messages."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from crows_shared.protocol.bands import SHOWABLE
from crows_shared.protocol.events import Said
from crows_shared.protocol.names import QUILL
from crows_shared.protocol.text import Text, clipped, join
from crows_shared.state import Flock

MESSAGES_READ = 200
LINE_CHARACTERS = 600


class Transcript(NamedTuple):
    text: Text
    marks: list[str]  # by which its messages are cited, oldest first


def nest_meant(flock: Flock, wish: str, here: str) -> str:
    """The one that the wish names after "nest" or a verb, else the one that it was made in."""
    named = re.findall(r"\b(?:nest|summari[sz]e|of|from|in) (?:the )?(?=([\w-]+))", wish.lower())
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
