"""Recognising a text in another: by a run of its words, or by a word that looks like a secret."""

import re
from collections import defaultdict
from collections.abc import Iterator

Mark = tuple[str, ...]

RUN = 8
"""This many words in a row are a quotation. So is the whole of a shorter text."""
SHORTEST = 8  # characters, of such a text
LONG = 1_000_000
"""Characters of documents that are marked in full. Of the rest, twice `RUN` words are sure to be found."""

_MANY_WORDS = 1000
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # each of these counts as a word
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_ASCII = bytes(byte if chr(byte).isalnum() else 32 for byte in range(128)).lower().ljust(256)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|.)")
_TOKEN = re.compile(rf"[^\s=:/,;\"'`(){_UNSPACED}]{{6,}}")
_NUMBER = re.compile(r"\d(?:[ -]?\d){5,}")
_DATE = re.compile(r"\d{4}-\d\d(-\d\d|\d\d)?")
_ANNOUNCING = {"password", "passphrase", "passcode", "pin", "secret", "token"}  # quicker to look for first
_ANNOUNCED = re.compile(
    r"\b(?:pass(?:word|phrase|code)|pin|secret|token)\b(?:[\w ]{0,40}? is\b:?|\s*[:=])\s*([^\n,;]{1,200})",
    re.I,
)


def words(text: str) -> list[str]:
    """Without case or punctuation. A model's reply may be JSON, whose escapes are undone."""
    if text.startswith("{"):
        text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else " ", text)
    if text.isascii():  # the same, several times faster
        return text.encode().translate(_ASCII).decode().split()
    return _WORD.findall(text.casefold())


class Marks:
    """What some texts are recognised by."""

    def __init__(self) -> None:
        self._by_length: dict[int, set[Mark]] = defaultdict(set)
        self._sparse: set[int] = set()  # hashes, which take a tenth of the memory
        self._seen: set[str] = set()  # whatever stands between spaces, once it has been searched for secrets

    def add(self, text: str, sparsely: bool = False) -> None:
        all_words = words(text)
        if sparsely:
            self._sparse.update(map(hash, zip(*[iter(all_words)] * RUN, strict=False)))
        else:
            self._by_length[RUN].update(_runs(all_words, RUN))
        if len(" ".join(all_words)) >= SHORTEST:
            self._add(all_words)
        self.add_secrets(text)

    def add_secrets(self, text: str) -> None:
        new = set(text.split()) - self._seen
        self._seen |= new
        for secret in {*_secret_words(" ".join(new)), *_secret_phrases(text)}:
            self._add(words(secret))

    def found_in(self, text: str) -> set[Mark]:
        found: set[Mark] = set()
        all_words = words(text) if self._by_length else []
        vocabulary = set(all_words) if len(all_words) > _MANY_WORDS else None
        for length, marks in self._by_length.items():
            if vocabulary and len(marks) < len(all_words):  # so that a piece of a document costs little
                marks = set(filter(vocabulary.issuperset, marks))
            if marks:
                found.update(marks.intersection(_runs(all_words, length)))
        if self._sparse and not self._sparse.isdisjoint(map(hash, _runs(all_words, RUN))):
            found.update(run for run in _runs(all_words, RUN) if hash(run) in self._sparse)
        return found

    def _add(self, mark: list[str]) -> None:
        if mark:
            self._by_length[min(len(mark), RUN)].add(tuple(mark[:RUN]))


def _runs(all_words: list[str], length: int) -> Iterator[Mark]:
    return zip(*(all_words[start:] for start in range(length)), strict=False)


def _secret_words(text: str) -> Iterator[str]:
    for token in _TOKEN.findall(text):
        yield from filter(_looks_secret, {token, *_WORD.findall(token)})


def _secret_phrases(text: str) -> Iterator[str]:
    for number in _NUMBER.findall(text):
        if not _DATE.fullmatch(number):
            yield from (number, re.sub(r"\D", "", number))
    for announced in () if _ANNOUNCING.isdisjoint(words(text)) else _ANNOUNCED.findall(text):
        phrase = re.split(r"[.?!](?:\s|$)", announced)[0]
        first = (phrase.split() or [""])[0]
        yield from (each for each in (phrase, first) if len(each) >= 6 or (len(each) >= 4 and each.isdigit()))


def _looks_secret(token: str) -> bool:
    """Letters with digits, an email address, or a long word with capitals inside it."""
    core = token.strip(".!?*_<>[]")
    if len(core) < 6 or not any(map(str.isalpha, core)):
        return False
    has_capitals = len(core) >= 12 and core.isalpha() and any(map(str.isupper, core[1:]))
    return any(map(str.isdigit, core)) or "@" in core[1:] or has_capitals
