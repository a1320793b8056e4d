"""The brain's own search and fetch: how much a flight may use them, and what came of it."""

import re
from typing import Generic, Literal

from crows_shared.protocol.text import T, Value

SEARCH_DOLLARS = 0.01
"""A fetch costs only its tokens."""
PAGE_TOKENS = 5000
"""A fetched page is cut to about this. A search is taken to add as much, though nothing holds it to that."""
OVER_THE_LIMIT = "max_uses_exceeded"

_LINK = re.compile(r"https?://[^\s/?#<>\\\"][^\s<>\\\"]{0,2000}", re.IGNORECASE)


class Uses(Value, frozen=True):
    """The most in one flight. A tool with none is not declared."""

    searches: int = 0
    fetches: int = 0

    @property
    def total(self) -> int:
        return self.searches + self.fetches


class Visit(Value, Generic[T], frozen=True):
    tool: Literal["web_search", "web_fetch"]
    asked: T  # the query, or the address
    error: str = ""  # the provider's code


class Found(Value, Generic[T], frozen=True):
    """A passage of a fetched page, what a reply quotes of another page, or the pages that a search listed."""

    title: T
    url: T
    text: T
    partial: bool = False  # the model read more of it than anybody else can


class Browsing(Value, Generic[T], frozen=True):
    visits: tuple[Visit[T], ...] = ()
    found: tuple[Found[T], ...] = ()
    cites: tuple[tuple[int, int], ...] = ()  # a place in the reply's text, and one in `found`


def is_link(url: str) -> bool:
    """Whether an address is safe to open from the page or a file."""
    return url.isprintable() and _LINK.fullmatch(url) is not None
