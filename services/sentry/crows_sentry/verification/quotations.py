"""Quotations, and whether a text holds them. Only letters and digits count, so typography changes nothing."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from crows_sentry.verification.terms import UNSPACED, plain
from crows_shared.statements import QUOTATION, Statement

_FEWEST_WORDS = 4  # fewer are a term, a name or scare quotes
_SURELY_WORDS = 7
# Python takes combining marks for no letters, but in Thai and the scripts of India they are the vowels.
_WORD = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+|[\u0900-\u0963\u0970-\u0e4e]")
_COUNTED = re.compile(rf"[\u0e00-\u0eff]{{1,4}}|[{UNSPACED}]{{1,2}}|[^\s{UNSPACED}]*\w[^\s{UNSPACED}]*")
_OMISSION = re.compile(r"\.(?: ?\.){2,}|\u2026+|\[[^\[\]]{0,80}\]")
_FOOTNOTE = re.compile(r"\[\d[\d,; \u2013-]{0,120}\]")
_INTRODUCED = re.compile(r"(?:[:,\uff1a]|\b(?:said|says|wrote|writes|states?|stated)(?: that)?)[\s*_]*\Z")
_CITES_WITHIN = re.compile(r" \[\d{1,3}\]\W{1,6}[^\W\d]")
_SUGGESTED = re.compile(r"\b(?:could|might|can|should) (?:say|ask|write|reply|use)\b[\w ]{0,16}[:,\s*_]*\Z")
_CALLOUT = re.compile(r"\[!|[^\w*]{0,4}\*\*[^*]{1,40}(?::\*\*|\*\*:)|\w+:")


class Quotation(NamedTuple):
    text: str
    sure: bool  # it cannot be a phrase in scare quotes


def quotations(statement: Statement) -> Iterator[Quotation]:
    words = statement.words
    marked = list(QUOTATION.finditer(words))
    # A block quotation with quotation marks around most of it is checked for what is inside them.
    whole = statement.quoted and 2 * sum(len(found[0]) for found in marked) < len(words.strip())
    # One that cites along the way is the crow's own text, such as a drafted letter.
    whole = whole and not _CITES_WITHIN.search(statement.text, 0, len(words))
    if whole and not _CALLOUT.match(words) and len(_COUNTED.findall(words[:200])) >= _FEWEST_WORDS:
        yield Quotation(words.strip(), sure=True)
        return
    for found in marked:
        text = found[0][1:-1].strip()
        counted = _COUNTED.findall(text[:200])
        before = words[max(0, found.start() - 40) : found.start()]
        if len(counted) >= _FEWEST_WORDS and not _is_title(counted) and not _SUGGESTED.search(before):
            introduced = _INTRODUCED.search(before[-20:])
            yield Quotation(text, sure=bool(introduced) or len(counted) >= _SURELY_WORDS or text[-1] in ".!")


def _is_title(words: list[str]) -> bool:
    """Every long word has a capital, and so have two words at least."""
    capitals = sum(word[0].isupper() for word in words)
    return (
        capitals > 1
        and not any(word[0].islower() and len(word) > 4 for word in words)
        and 2 * capitals >= len(words)
    )


class Wording:
    """A text's letters and digits, so that line breaks and hyphens in a PDF part no words."""

    def __init__(self, text: str) -> None:
        words = _WORD.findall(_FOOTNOTE.sub(" ", plain(text)))
        self._letters = "".join(words)
        self._edges = {0, *accumulate(map(len, words))}

    def holds(self, quotation: str) -> bool:
        """Whether the parts between its ellipses and brackets stand here, in that order."""
        at = 0
        for place, part in enumerate(_OMISSION.split(quotation)):
            letters = "".join(_WORD.findall(plain(part)))
            if not letters:
                continue
            at = self._letters.find(letters, at)
            while at >= 0 and self._cuts_a_word(letters, at, opens=not place):
                at = self._letters.find(letters, at + 1)
            if at < 0:
                return False
            at += len(letters)
        return True

    def _cuts_a_word(self, letters: str, at: int, opens: bool) -> bool:
        """ "Able to pay" is not in "unable to pay", nor "rose by 4" in "rose by 45"."""
        starts_inside = at not in self._edges and (letters[0].isdigit() or (opens and letters[0].islower()))
        return starts_inside or (letters[-1].isdigit() and at + len(letters) not in self._edges)
