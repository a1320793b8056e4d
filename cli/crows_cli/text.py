"""Getting text onto a terminal, or into JSON, as text."""

import os
import sys

from crows_shared.display.counts import count
from crows_shared.display.markup import plain

__all__ = ["argument", "count", "dollars", "note", "plain", "print_json"]


def note(text: str) -> None:
    """Say something to the person, apart from the command's output."""
    print(plain(text), file=sys.stderr, flush=True)


def print_json(value: object, indent: int | None = 2) -> None:
    import json

    import msgspec

    # In ASCII, which is the same in every locale and holds nothing that a terminal obeys.
    print(json.dumps(msgspec.to_builtins(value), indent=indent), flush=True)


def argument(word: str | os.PathLike[str]) -> str:
    """A command-line word or file name as text that can be sent, whatever bytes it was made of."""
    return os.fsencode(word).decode(errors="backslashreplace")


def dollars(cost: float) -> str:
    return f"${cost:,.{4 if 0 < cost < 0.1 else 2}f}"
