"""Taking the words out of events. Those of one record are stored together, in one synced write."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, get_args, get_origin

import msgspec
from msgspec import Struct
from msgspec.structs import fields, replace

from crows_shared.protocol.events import AnyEvent, DocumentStored
from crows_shared.protocol.text import Composed, Ref, T

_OVERHEAD = 16  # bytes of a text's framing
_PIECES_BYTES = 250_000  # of documents in one bundle, all of which is fetched to read one passage
_TEXT_FIELDS: dict[type, tuple[str, ...]] = {}


class Stored(Struct, frozen=True, array_like=True, gc=False):
    subject: str  # of the event that brought it, by which it is found when that is to be forgotten
    body: str


Bundle = list[Stored | None]
"""One message in the text store. None is a text that has been erased."""

encode = msgspec.msgpack.Encoder().encode
decode = msgspec.msgpack.Decoder(Bundle).decode


def size_of(text: Stored) -> int:
    return len(text.subject) + len(text.body.encode(errors="replace")) + _OVERHEAD


class Unbundled:
    """Events, and the plain strings in their text fields."""

    def __init__(self, events: Sequence[AnyEvent]) -> None:
        self.texts: dict[Stored, None] = {}  # an ordered set
        self._events = events
        self._wordy: set[int] = set()
        self._pieces: dict[Stored, None] = {}  # of documents. They come last
        for index, event in enumerate(events):
            if found := _strings(event):
                self._wordy.add(index)
                pieces = set(event.pieces) if type(event) is DocumentStored else ()
                for body in found:
                    (self._pieces if body in pieces else self.texts)[Stored(event.subject, body)] = None
        self.texts |= self._pieces

    def bundles(self, limit: int) -> list[Bundle]:
        """The texts, in order, in as few bundles of `limit` bytes as hold them. One text may pass that.

        Documents have bundles of their own, so that reading their names fetches none of their text.
        """
        bundles: list[Bundle] = []
        room, first_piece = 0, len(self.texts) - len(self._pieces)
        for place, text in enumerate(self.texts):
            size = size_of(text)
            if size > room or place == first_piece:
                bundles.append([])
                room = limit if place < first_piece else min(limit, _PIECES_BYTES)
            bundles[-1].append(text)
            room -= size
        return bundles

    def naming(self, refs: Sequence[Ref]) -> Iterator[AnyEvent]:
        """The events, once each of the texts in turn has been stored at the next of `refs`."""
        places = dict(zip(self.texts, refs, strict=True))
        for index, event in enumerate(self._events):
            if index in self._wordy:
                event = _swapped(event, lambda body: places[Stored(event.subject, body)])  # noqa: B023
            yield event


def _strings(event: AnyEvent) -> list[str]:
    found: list[str] = []

    def note(body: str) -> str:
        found.append(body)
        return body

    _swapped(event, note)
    return found


def _swapped(value: Any, swap: Callable[[str], object]) -> Any:
    kind = type(value)
    if kind is str:
        return swap(value) if value else value
    if kind is tuple:
        items = [_swapped(each, swap) for each in value]
        return value if all(new is old for new, old in zip(items, value, strict=True)) else tuple(items)
    changes = {}
    for name in text_fields(kind):
        if (old := getattr(value, name)) and (new := _swapped(old, swap)) is not old:
            changes[name] = new
    return replace(value, **changes) if changes else value


def text_fields(kind: type) -> tuple[str, ...]:
    """The fields that are declared to hold text, or values that do."""
    if (found := _TEXT_FIELDS.get(kind)) is None:
        declared = fields(kind) if issubclass(kind, Struct) and kind is not Composed else ()
        found = _TEXT_FIELDS[kind] = tuple(field.name for field in declared if _holds_text(field.type))
    return found


def _holds_text(annotation: Any) -> bool:
    if annotation in (T, Ref):
        return True
    kind = get_origin(annotation) or annotation
    return any(map(_holds_text, get_args(annotation))) or (isinstance(kind, type) and bool(text_fields(kind)))
