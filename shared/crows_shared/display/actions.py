"""Actions as the owner reads them. Nothing in an argument is hidden, and none can pass for another."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from crows_shared.display.markup import spelled_out
from crows_shared.protocol.names import clip
from crows_shared.protocol.views import ActionView

LONGEST_INLINE = 70
"""Characters. A longer string stands under its name."""

_PLAIN_NAME = re.compile(r"[A-Za-z0-9_-]+")
_ENDINGS = {
    "running": "under way, so it may have happened",
    "done": "done",
    "failed": "failed",
    "unknown": "got no answer, so it may have happened",
}


class Argument(NamedTuple):
    name: str  # with the way to it, as in `edits[0].text`
    value: str
    length: int = 0  # of a string that stands under its name

    @property
    def label(self) -> str:
        return f"{self.name} ({self.length:,} characters)" if self.length else self.name


class _Number(str):
    """As it was written, since a float may round it."""


def arguments(text: str) -> list[Argument]:
    """Every value in a call's JSON. Any other text, such as a forgotten one, is one value."""
    try:
        call = json.loads(text, object_pairs_hook=tuple, parse_int=_Number, parse_float=_Number)
        if isinstance(call, tuple):
            return list(_values("", call)) if call else []
    except (ValueError, RecursionError):
        pass
    return list(_values("arguments", text))


def _values(name: str, value: object) -> Iterator[Argument]:
    if isinstance(value, tuple) and value:
        for key, each in value:
            shown = key if _PLAIN_NAME.fullmatch(key) else json.dumps(key)
            yield from _values(f"{name}.{shown}" if name else shown, each)
    elif isinstance(value, list) and value:
        for place, each in enumerate(value):
            yield from _values(f"{name}[{place}]", each)
    elif isinstance(value, _Number):
        yield Argument(name, str(value))
    elif not isinstance(value, str):
        yield Argument(name, "{}" if value == () else json.dumps(value))
    elif "\n" in value or len(value) > LONGEST_INLINE:
        yield Argument(name, spelled_out(value), len(value))
    else:
        yield Argument(name, spelled_out(f'"{value}"'))


def in_lines(text: str) -> str:
    """All of a call's arguments. Each line of a long string has a bar before it."""
    lines = (
        f"{each.label}:\n  │ " + each.value.replace("\n", "\n  │ ")
        if each.length
        else f"{each.name}: {each.value}"
        for each in arguments(text)
    )
    return "\n".join(lines) or "No arguments."


def in_brief(text: str, most: int = 200) -> str:
    """One line, with a mark at each cut."""
    each = (f"{one.name}: {clip(' '.join(one.value.split()), LONGEST_INLINE + 2)}" for one in arguments(text))
    return clip(", ".join(each), most) or "no arguments"


def ending(state: str) -> str:
    return _ENDINGS[state]


def consent(action: ActionView) -> str:
    return "by standing permission" if action.permitted else "with your approval"


def facts(action: ActionView) -> str:
    """Such as "done · by Bran, with your approval · 02 Jan 2027 18:20 UTC"."""
    return f"{ending(action.state)} · by {action.crow}, {consent(action)} · {action.at:%d %b %Y %H:%M} UTC"
