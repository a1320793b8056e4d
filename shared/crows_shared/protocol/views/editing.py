"""Changing a list, and seeing beforehand what that would fly."""

from typing import Literal

from msgspec import Struct

from crows_shared.protocol.views.documents import DocumentView

Fate = Literal["flies", "goes_on", "kept", "waits", "removed"]


class ListText(Struct, kw_only=True):
    """A list as it was last sent."""

    id: str
    text: str
    title: str
    key: str
    stamp: str
    documents: list[DocumentView]  # for every item
    tools: tuple[str, ...]
    crows: tuple[str, ...]
    yes: bool
    all: bool
    version: str  # changes with its text and its documents
    rebuilt: bool = False  # its text is forgotten or was never stored, so this is made from its open items


class ListEdit(Struct, kw_only=True, forbid_unknown_fields=True):
    """What is left out stays as it was, but for `tools`, which each run is granted afresh."""

    text: str | None = None
    add: tuple[str, ...] = ()  # items to put at its end, one line each
    title: str | None = None
    documents: tuple[str, ...] | None = None  # all that every item is to have
    tools: tuple[str, ...] = ()
    anew: tuple[str, ...] = ()
    rest: bool = False  # also fly what failed, was cancelled or was left over
    yes: bool | None = None
    all: bool | None = None
    version: str = ""  # the one that was edited. If the list has changed since, the edit is refused


class ItemPreview(Struct, omit_defaults=True):
    text: str
    fate: Fate
    why: str
    headings: tuple[str, ...] = ()
    id: str = ""  # of its latest job, which `anew` takes
    documents: tuple[str, ...] = ()  # the names of those that go to it alone
    outdated: bool = False  # it is kept, but its documents or prerequisites have changed
    why_outdated: str = ""  # set if `crows run --outdated` would fly it again
    moved: bool = False  # it is kept, but its headings are new
    withheld: bool = False  # it has come round, and is not shown its last result


class ListPreview(Struct):
    id: str  # empty: it would be a new list
    items: list[ItemPreview]  # in order, and then those that have left the list
    message: str  # all of it, in short
