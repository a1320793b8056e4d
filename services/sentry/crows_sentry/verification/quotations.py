"""Quotations, and whether a text holds them. Only letters and digits count, so typography changes nothing."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from crows_sentry.verification.numerals import in_digits
from crows_sentry.verification.terms import normalised
from crows_shared.prose.statements import CITATION_MARK, QUOTATION, UNSPACED, Statement

_FEWEST_WORDS = 4  # fewer are a term, a name or scare quotes
_SURELY_WORDS = 7
_KEPT_BYTES = 8  # less than this around a changed word may match by chance
_UNIT = re.compile(rf"[{UNSPACED}]|\d+(?:[.,]\d+)*|[^\W\d_{UNSPACED}]+")
# Python takes combining marks for no letters, but in Thai and the scripts of India they are the vowels.
_WORD = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+|[\u0900-\u0963\u0970-\u0e4e]")
_COUNTED = re.compile(rf"[\u0e00-\u0eff]{{1,4}}|[{UNSPACED}]{{1,2}}|[^\s{UNSPACED}]*\w[^\s{UNSPACED}]*")
_OMISSION = re.compile(r"\.(?: ?\.){2,}|\u2026+|\[[^\[\]]{0,80}\]")
_FOOTNOTE = re.compile(CITATION_MARK)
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


def short_quotations(statement: Statement) -> Iterator[str]:
    """These need not be in a passage. They are wrong only where one has nearly the same words."""
    texts = (found[0][1:-1].strip() for found in QUOTATION.finditer(statement.words))
    return (text for text in texts if 1 < len(_COUNTED.findall(text[:200])) < _FEWEST_WORDS)


def units(text: str) -> list[str]:
    """Its words and numbers or, in a script without spaces, its characters."""
    return _UNIT.findall(normalised(text))


def changed_word(quotation: str, theirs: list[str]) -> tuple[str, str] | None:
    """The quotation's word and the text's, if the text has it but for that one. Of two words, a number."""
    ours = units(quotation)
    for place, word in enumerate(ours[:_SURELY_WORDS]):
        before, after = ours[:place], ours[place + 1 :]
        is_telling = len(ours) > 2 and len("".join(before + after).encode()) >= _KEPT_BYTES
        if not (is_telling or _is_number(word)):
            continue
        for at in range(place, len(theirs) - len(after)):
            fits = theirs[at - place : at] == before and theirs[at + 1 : at + 1 + len(after)] == after
            if fits and in_digits(theirs[at]) != in_digits(word) and (is_telling or _is_number(theirs[at])):
                return word, theirs[at]
    return None


def _is_number(word: str) -> bool:
    return in_digits(word).strip()[:1].isdigit()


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
        words = _WORD.findall(_FOOTNOTE.sub(" ", normalised(text)))
        self._letters = "".join(words)
        self._edges = {0, *accumulate(map(len, words))}

    def holds(self, quotation: str) -> bool:
        """Whether the parts between its ellipses and brackets stand here, in that order."""
        at = 0
        for place, part in enumerate(_OMISSION.split(quotation)):
            letters = "".join(_WORD.findall(normalised(part)))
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
