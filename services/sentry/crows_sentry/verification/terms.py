"""The terms by which texts are matched, in any script."""

import re
import unicodedata
from functools import lru_cache

from crows_shared.prose.statements import UNSPACED

_TERM = re.compile(rf"(?=([{UNSPACED}]{{2}}))|(\d[\d.,]*\d|[^\W_{UNSPACED}]{{3,}})")
_UNUSUAL = re.compile("[^\t-~][^\t-~]{0,63}")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff\ufffe\x02]")
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
_RAISED = re.compile("[\u00b2\u00b3\u00b9\u00bc-\u00be\u2070-\u2089]")
_PASSAGE = 360


def normalised(text: str) -> str:
    """In lower case, with ASCII digits, and without ligatures or invisible characters."""
    if text.isascii():
        return text.lower().replace("\x02", "")
    return unicodedata.normalize("NFKC", _UNUSUAL.sub(lambda run: _normalised_run(run[0]), text)).casefold()


@lru_cache(maxsize=256)
def _normalised_run(run: str) -> str:
    # A footnote's raised number must not become the last digit of the figure before it.
    run = _RAISED.sub(" ", _INVISIBLE.sub("", run))
    return _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), run)


def terms(text: str) -> set[str]:
    """The beginnings of words, or pairs of characters in a script without spaces."""
    return {pair or word[:6] for pair, word in _TERM.findall(normalised(text))}


def passage(wanted: str, texts: list[str]) -> str:
    """The few hundred characters of `texts` that have most in common with `wanted`."""
    sought = terms(wanted)
    parts = (
        (text, start)
        for text in texts
        for start in range(0, max(1, len(text) - _PASSAGE * 2 // 3), _PASSAGE // 3)
    )
    text, start = max(
        parts, key=lambda part: len(sought & terms(part[0][part[1] : part[1] + _PASSAGE])), default=("", 0)
    )
    # Widened to whole words, so that no figure is shown cut.
    end = start + _PASSAGE
    start = max(text.rfind(space, max(0, start - 30), start) for space in " \n") + 1 or start
    end = max(end, *(text.find(space, end, end + 30) for space in " \n"))
    return "\u2026" * (start > 0) + " ".join(text[start:end].split()) + "\u2026" * (end < len(text))
