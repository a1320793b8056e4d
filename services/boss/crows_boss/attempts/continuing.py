"""Joining up an answer that took several flights, because each but the last was cut off."""

import re
from collections.abc import Sequence

from crows_shared.protocol.calls import Outcome

MOST_STEPS = 12
OVERRUN = 4
LONG = 2000
"""An answer that has passed this many words, and `OVERRUN` times the estimate, may be a model in a loop."""

_BREAKS = (re.compile(r"\n"), re.compile(r"[.!?] |[。\uff01\uff1f]"), re.compile(" "))
_LOOK_BACK = 600


def joined(outcomes: Sequence[Outcome]) -> str:
    """Each piece goes back to its last whole line or sentence, which is where the next was asked to start."""
    text = ""
    for outcome in outcomes:
        piece = (
            outcome.text.lstrip("\n")
            if text.endswith("\n")
            else outcome.text.lstrip()
            if text
            else outcome.text
        )
        last_line = text.rstrip().rpartition("\n")[2]
        if len(last_line) > 20 and piece.startswith(last_line):
            piece = piece.removeprefix(last_line).lstrip("\n")
        text += _to_last_break(piece) if outcome.cut_off else piece
    return text


def why_stop(steps: int, text: str, expected_words: int) -> str:
    if steps >= MOST_STEPS:
        return f"It was not finished in {MOST_STEPS} flights."
    if (words := len(text.split())) > max(LONG, OVERRUN * expected_words):
        return f"It had run to {words:,} words, where about {expected_words:,} were expected."
    return ""


def _to_last_break(piece: str) -> str:
    start = max(len(piece) // 2, len(piece) - _LOOK_BACK)
    ends = (max((found.end() for found in each.finditer(piece, start)), default=0) for each in _BREAKS)
    return piece[: next(filter(None, ends), len(piece))]
