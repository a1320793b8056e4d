"""Somebody's words, as the log holds them: by reference, so that they are stored once and can be forgotten.

A field of type `Text` that is given a plain string has it moved to the text store as its event is written.
So whatever is folded holds a `Ref`, and quoting it with `join`, `clipped` or `tagged` copies nothing.
"""

from collections.abc import Iterator, Set
from itertools import count, repeat
from typing import TYPE_CHECKING, NamedTuple, NoReturn, TypeAlias

from msgspec import Struct

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    T = TypeVar("T", covariant=True, default=str)
else:
    from typing import TypeVar

    T = TypeVar("T", covariant=True)
"""In a value that holds words: `str` once they are read, and `Text` in the log."""

FORGOTTEN = "[forgotten]"


class Value(Struct, frozen=True, omit_defaults=True, gc=False):
    """Base of everything that is stored or sent."""


class Ref(NamedTuple):
    """Where a text is in the store."""

    bundle: int
    place: int

    def __format__(self, _: str) -> NoReturn:
        raise TypeError("Read a stored text, or join it.")


class Cuts(Value, frozen=True):
    """Where a text is cut into passages, which are numbered from `first`. It saves naming each in full."""

    first: int
    edges: tuple[int, ...]  # the start and the end of each
    pages: tuple[int, ...] = ()  # of each, if it has pages

    def each(self) -> Iterator[tuple[int, int, int, int]]:
        """Its number, page, start and end."""
        return zip(count(self.first), self.pages or repeat(0), self.edges[::2], self.edges[1::2])


class Composed(Value, frozen=True):
    """Parts to be read as one text. A string among them stays in the log, so it must be the flock's own."""

    parts: "tuple[str | Ref | Composed, ...]"
    one_line: bool = False
    limit: int = 0  # characters
    tag: str = ""
    span: tuple[int, int] | None = None  # only these characters of it
    cuts: Cuts | None = None  # then the parts are a document's text, name and unit, and it reads as passages

    def __format__(self, _: str) -> NoReturn:
        raise TypeError("Read a stored text, or join it.")


Text: TypeAlias = str | Ref | Composed


def join(*parts: Text, between: str = "") -> Text:
    """The parts that are not empty. With a single string, it marks that as the flock's own words."""
    joined: list[Text] = []
    for part in filter(None, parts):
        joined += (between, part) if joined and between else (part,)
    if len(joined) == 1 and type(joined[0]) is not str:
        return joined[0]
    return Composed(tuple(joined)) if joined else ""


def clipped(text: Text, limit: int, one_line: bool = False) -> Text:
    return Composed((text,), one_line, limit)


def excerpt(text: Text, start: int, end: int) -> Text:
    return Composed((text,), span=(start, end))


def heading(n: int, document: Text, unit: str, page: int) -> Text:
    """What stands before a numbered receipt."""
    return join(f"[{n}] ", document, f", {unit} {page}" if page else "", "\n" if document else "")


def tagged(tag: str, *parts: Text) -> Text:
    """Somebody's text as data for a model: it cannot close its own tag."""
    return Composed(parts, tag=tag)


def refs_in(value: object) -> Iterator[Ref]:
    """Every stored text that a value names, however deep."""
    if type(value) is Ref:
        yield value
    elif isinstance(value, Struct):
        for name in value.__struct_fields__:
            yield from refs_in(getattr(value, name))
    elif isinstance(value, tuple | list):
        for each in value:
            yield from refs_in(each)


def names(value: object, refs: Set[Ref]) -> bool:
    """Whether a value names any of these texts."""
    return not refs.isdisjoint(refs_in(value))
