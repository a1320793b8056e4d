"""Getting text onto a terminal, or into JSON, as text."""

import re
import sys

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    """Somebody's text, with whatever a terminal would obey spelled out instead."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def note(text: str) -> None:
    """Say something to the person, apart from the command's output."""
    print(plain(text), file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    import json

    import msgspec

    # In ASCII, which is the same in every locale and holds nothing that a terminal obeys.
    print(json.dumps(msgspec.to_builtins(value), indent=2))
