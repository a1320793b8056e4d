"""Moving format 1's inline text to bundles, so that each copy becomes a reference to what it copied."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from hashlib import blake2b
from typing import Any

from msgspec import Struct

from crows_shared.protocol.bundles import Bundle, Stored, Unbundled, size_of
from crows_shared.protocol.events import AnyEvent
from crows_shared.protocol.text import Composed, Ref, Text, join
from crows_shared.state.texts import Texts

BUNDLE_BYTES = 128_000
"""Reading or erasing one text moves its whole bundle."""
_HELD_CHARACTERS = 8_000_000
_SHORTEST_QUOTE = 4


class Bundler(Texts):
    """Numbers bundles from 1, as an empty text store will. It can read whatever the state still names."""

    def __init__(self) -> None:
        super().__init__({})
        self.unwritten: dict[int, Bundle] = {}
        self.unwritten_bytes = 0
        self._last = 0
        self._room = 0
        self._bodies: dict[Ref | Composed, str] = {}
        self._held = 0
        self._most_held = _HELD_CHARACTERS
        self._shared: dict[bytes, Ref] = {}

    def read(self, text: Text) -> str:
        known = None if isinstance(text, str) else self._bodies.get(text)
        return super().read(text) if known is None else known

    def _body(self, ref: Ref) -> str | None:
        return self._bodies.get(ref)

    def hold(self, text: Text, body: str) -> Text:
        """Note how a text reads, in case its parts have been let go."""
        if not isinstance(text, str) and text not in self._bodies:
            self._bodies[text] = body
            self._held += len(body) + 150
        return text

    def store(self, subject: str, body: str) -> Text:
        return self._store(subject, body) if body else ""

    def _store(self, subject: str, body: str) -> Ref:
        size = size_of(text := Stored(subject, body))
        if size > self._room:
            self._last, self._room = self._last + 1, BUNDLE_BYTES
        bundle = self.unwritten.setdefault(self._last, [])
        bundle.append(text)
        self._room -= size
        self.unwritten_bytes += size
        self.hold(ref := Ref(self._last, len(bundle) - 1), body)
        return ref

    def store_once(self, subject: str, body: str, *scope: str) -> Text:
        """The same reference for the same words in the same `scope`, however long ago they came."""
        if not body:
            return ""
        key = blake2b(repr((*scope, body)).encode(), digest_size=16).digest()
        if key not in self._shared:
            self._shared[key] = self._store(subject, body)
        return self.hold(self._shared[key], body)

    def quoting(self, subject: str, body: str, quoted: Iterable[Text]) -> Text:
        """`body`, with a reference wherever it repeats one of `quoted`. The rest is stored."""
        known = {self.read(text): text for text in quoted if not isinstance(text, str)}
        if body in known:
            return known[body]
        parts: list[Text] = [body]
        for words in sorted(known, key=len, reverse=True):
            if len(words) >= _SHORTEST_QUOTE and words in body:
                parts = [piece for part in parts for piece in _split(part, words, known[words])]
        if parts == [body]:
            return self.store(subject, body)
        store = cache(lambda part: part if part.isspace() else self.store(subject, part))
        return join(*(store(part) if isinstance(part, str) else part for part in parts))

    def take(self) -> dict[int, Bundle]:
        taken, self.unwritten, self.unwritten_bytes, self._room = self.unwritten, {}, 0, 0
        return taken

    def let_go(self, state: object) -> None:
        """Now and then, drop the words that `state` no longer names."""
        if self._held > self._most_held:
            self._bodies = {text: self._bodies[text] for text in _texts_in(state) if text in self._bodies}
            self._held = sum(len(body) + 150 for body in self._bodies.values())
            self._most_held = 2 * self._held + _HELD_CHARACTERS


def swapped(event: AnyEvent, swap: Callable[[str], Text]) -> Any:
    """The event, with each string that is still in a text field swapped."""
    unbundled = Unbundled([event])
    texts: list[Any] = [swap(text.body) for text in unbundled.texts]
    return next(unbundled.naming(texts))


def _split(part: Text, words: str, quote: Text) -> Iterator[Text]:
    if not isinstance(part, str):
        yield part
        return
    first, *rest = part.split(words)
    yield first
    for piece in rest:
        yield from (quote, piece)


def _texts_in(value: object) -> Iterator[Ref | Composed]:
    if isinstance(value, Ref | Composed):
        yield value
    if isinstance(value, Struct):
        value = [getattr(value, name) for name in value.__struct_fields__]
    if isinstance(value, dict):
        value = list(value.values())
    if type(value) in (tuple, list):
        for each in value:  # type: ignore[attr-defined]
            yield from _texts_in(each)
