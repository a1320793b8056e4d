"""Text as sentences, words and stems. Every pattern here is linear in its input."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

from crows_runner.judges.builtin.figures import Figure, figures_in
from crows_shared.prose.citations import without_citations

LONGEST_SENTENCE = 480
_OVERLAP = 120
_WORD = re.compile(r"[^\W_]+(?:'[a-z]{1,2}\b)?")
_END = re.compile(r"(?:[.!?][\"'\u201d)*]{0,2}(?: ?\[[\d, -]{1,20}\]){0,9}\s|[\u3002\uff01\uff1f])")
_BULLET = re.compile(r"\s{0,12}(?:[-*+\u2022]|\d{1,3}[.)]|#{1,6})\s+")
_INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
_PLAIN = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--", _INVISIBLE)


def wordset(words: str) -> frozenset[str]:
    return frozenset(words.split())


_ABBREVIATIONS = wordset(
    "dr mr mrs ms prof st vs al etc e.g i.e vol pp inc u.s u.k a.m p.m cir approx jr fig"
)
NEGATIONS = wordset(
    "no not never none nothing nobody neither nor cannot without don't doesn't didn't isn't aren't wasn't "
    "weren't won't can't couldn't wouldn't shouldn't haven't hasn't hadn't dont"
)
FUNCTION_WORDS = NEGATIONS | wordset(
    "a an the and or but if then so as of to in on at by for with from into onto over under about than that "
    "this these those there here it its is are was were be been being am do does did done have has had "
    "having will would can could should may might must shall i me my mine we us our you your yours he him "
    "his she her they them their what which who whom whose when where why how all any some each both also "
    "too very just only such more most other up out off again while because through during between after "
    "before however well yes ok okay please sure s t m d ll re ve"
)
_ENDINGS = (
    "ations",
    "ation",
    "ings",
    "ing",
    "ments",
    "ment",
    "ies",
    "ied",
    "ers",
    "er",
    "ed",
    "es",
    "ly",
    "s",
)


@lru_cache(maxsize=1 << 15)
def stem(word: str) -> str:
    """A crude root, equal for most forms of one word, and empty for a word that carries no topic."""
    if word in NEGATIONS or (word := word.partition("'")[0]) in FUNCTION_WORDS:
        return ""
    if not word.isalpha():
        return word
    for _ in range(2):  # "order", "ordered" and "orders" must get one stem
        ending = next((end for end in _ENDINGS if word.endswith(end) and len(word) - len(end) >= 3), "")
        word = word if word.endswith("ss") else word.removesuffix(ending)
    if len(word) > 3 and (word[-1] in "ey" or word[-1] == word[-2]):
        word = word[:-1]
    return word[:6]


def plain(text: str) -> str:
    """`text` as a reader sees it, so that look-alike and invisible characters hide nothing."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_PLAIN)


class Passage:
    """A run of text, usually one sentence. `text` is as it was written, and fit to quote."""

    def __init__(self, text: str, listed: bool = False, code: bool = False) -> None:
        self.text = text
        self.listed = listed
        self.code = code
        self.plain = plain(without_citations(text) if "[" in text else text).strip()
        self.words: list[str] = _WORD.findall(self.plain.lower())
        self.topic = list(filter(None, map(stem, self.words)))
        self.stems = frozenset(self.topic)

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return frozenset(self.words)

    @cached_property
    def spaced(self) -> str:
        return f" {' '.join(self.words)} "

    @cached_property
    def figures(self) -> list[Figure]:
        return figures_in(self.plain, self.vocabulary)

    @cached_property
    def names(self) -> list[str]:
        """Capitalised words, but for those that only open the sentence or follow a colon."""
        return [
            word[0]
            for word in list(_WORD.finditer(self.plain))[1:]
            if word[0][0].isupper()
            and len(word[0]) > 1
            and stem(word[0].lower())
            and not self.plain[max(0, word.start() - 4) : word.start()].rstrip(" *").endswith((":", '"', "|"))
        ]

    @cached_property
    def name_stems(self) -> frozenset[str]:
        return frozenset(stem(name.lower()) for name in self.names)

    @cached_property
    def negated(self) -> bool:
        return not NEGATIONS.isdisjoint(self.words)

    @property
    def asks(self) -> bool:
        return self.plain.rstrip("*").endswith("?")


class Cues:
    """Words and phrases to look for, separated by spaces, with `_` joining the words of a phrase."""

    def __init__(self, cues: str) -> None:
        self._words = frozenset(cue for cue in cues.split() if "_" not in cue)
        self._phrases: dict[str, list[str]] = {}
        for cue in cues.split():
            if "_" in cue:
                self._phrases.setdefault(cue.partition("_")[0], []).append(f" {cue.replace('_', ' ')} ")

    def __call__(self, passage: Passage) -> bool:
        return not self._words.isdisjoint(passage.vocabulary) or any(
            phrase in passage.spaced
            for first in passage.vocabulary & self._phrases.keys()
            for phrase in self._phrases[first]
        )


def sentences(text: str) -> list[Passage]:
    """Every distinct sentence and list item of `text`, in order."""
    found: dict[str, Passage] = {}
    fenced = False
    for line in text.splitlines():
        if line.lstrip().startswith("```"):
            fenced = not fenced
            line = line.lstrip("` \t").partition(" ")[2]
        bullet = _BULLET.match(line)
        line = line[bullet.end() if bullet else 0 :].strip()
        # Prose inside a fence is still prose: a fence must not be a place to hide a claim.
        code = fenced and not (line[:1].isupper() and line.endswith("."))
        for piece in _pieces(line):
            if piece not in found:
                found[piece] = Passage(piece, listed=bool(bullet), code=code)
    return [passage for passage in found.values() if passage.words]


def _pieces(line: str) -> Iterator[str]:
    start = 0
    for end in _END.finditer(line):
        last = line[max(start, end.start() - 8) : end.start()].rpartition(" ")[2].lstrip("(")
        if end[0] == ". " and (last.lower() in _ABBREVIATIONS or (len(last) == 1 and last.isalpha())):
            continue
        yield from _windows(line[start : end.end()].strip())
        start = end.end()
    yield from _windows(line[start:].strip())


def _windows(sentence: str) -> Iterator[str]:
    """A run-on sentence in overlapping parts, cut between words, so that no claim falls in a gap."""
    start = 0
    while len(sentence) - start > LONGEST_SENTENCE:
        limit = start + LONGEST_SENTENCE
        end = max(sentence.rfind(" ", limit - 40, limit), 0) or limit
        yield sentence[start:end]
        start = sentence.find(" ", end - _OVERLAP, end) + 1 or end - _OVERLAP
    yield sentence[start:]


def stems_of(passages: Iterable[Passage]) -> frozenset[str]:
    return frozenset().union(*(passage.stems for passage in passages))


def share(part: int, whole: int) -> float:
    return part / whole if whole else 0.0
