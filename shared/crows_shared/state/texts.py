"""Reading the texts that the state names. The fold never does: only rules and views read."""

import re
from collections.abc import Callable, Container
from typing import Any

from msgspec.structs import replace

from crows_shared.protocol.bundles import Bundle, text_fields
from crows_shared.protocol.names import clip
from crows_shared.protocol.text import FORGOTTEN, Composed, Ref, Text, heading, refs_in, tagged

CACHED_CHARACTERS = 8_000_000
_PER_TEXT = 150  # what its objects weigh
_CLOSING_TAG = re.compile(
    r"</(?=\s*(notes|list|others|source|section|history|draft|answer|item|messages"
    r"|documents|passage|calculation|tool|action|findings|result|web)\b)",
    re.IGNORECASE,
)


class NotLoaded(Exception):
    """A rule read a text that this process does not hold. The loop fetches it, and asks the rule again."""


class Texts:
    """The bundles that this process has lately needed."""

    def __init__(self, erasing: dict[int, dict[int, int]]) -> None:
        self.wanted: set[int] = set()
        self.archived: Callable[[int], Bundle | None] = lambda _: None  # a gateway never lacks one
        self.generation = 0
        self._erasing = erasing
        self._bundles: dict[int, tuple[Bundle, int]] = {}
        self._size = 0

    def read(self, text: Text) -> str:
        if isinstance(text, str):
            return text
        if isinstance(text, Ref):
            body = self._body(text)
            return FORGOTTEN if body is None else body
        if text.cuts:
            whole, name, unit = map(self.read, text.parts)
            cut = (
                (heading(n, name, unit, page), whole[start:end]) for n, page, start, end in text.cuts.each()
            )
            return "\n\n".join(self.read(tagged("passage", *each)) for each in cut)
        words = "".join([part if type(part) is str else self.read(part) for part in text.parts])
        if text.span:
            words = words[slice(*text.span)]
        if text.one_line:
            words = " ".join(words.split())
        if text.limit:
            words = clip(words, text.limit)
        if text.tag and "</" in words:
            words = _CLOSING_TAG.sub(r"<\\/", words)
        return f"<{text.tag}>\n{words}\n</{text.tag}>" if text.tag else words

    def resolve(self, value: Any) -> Any:
        """A value, or a tuple of them, with every text in it read."""
        kind = type(value)
        if kind is tuple:
            return tuple(map(self.resolve, value))
        if kind is Ref or kind is Composed or kind is str:
            return self.read(value)
        read = {name: self.resolve(each) for name in text_fields(kind) if (each := getattr(value, name))}
        return replace(value, **read) if read else value

    def is_forgotten(self, value: object) -> bool:
        """Whether any text that a value names is."""
        return any(self._body(ref) is None for ref in refs_in(value))

    def held(self, number: int) -> Bundle | None:
        found = self._bundles.get(number)
        return found[0] if found else None

    def add(self, number: int, bundle: Bundle, keep: Container[int] = ()) -> None:
        """The oldest make room, but for those to `keep`: what one step reads must fit, however much it is."""
        if number in self._bundles:
            return
        size = sum(len(text.body) + _PER_TEXT for text in bundle if text) + _PER_TEXT
        while self._size + size > CACHED_CHARACTERS:
            if (oldest := next((each for each in self._bundles if each not in keep), None)) is None:
                break
            self._size -= self._bundles.pop(oldest)[1]
        self._bundles[number] = bundle, size
        self._size += size

    def take_wanted(self) -> set[int]:
        """The bundles that reads have lacked since the last call."""
        wanted, self.wanted = self.wanted, set()
        return wanted

    def drop_all(self) -> None:
        self._bundles.clear()
        self._size = 0
        self.generation += 1

    def _body(self, ref: Ref) -> str | None:
        if self._erasing and ref.place in self._erasing.get(ref.bundle, ()):
            return None
        if (bundle := self.held(ref.bundle)) is None:
            if (bundle := self.archived(ref.bundle)) is None:
                self.wanted.add(ref.bundle)
                raise NotLoaded
            self.add(ref.bundle, bundle)
        text = bundle[ref.place]
        return text.body if text else None
