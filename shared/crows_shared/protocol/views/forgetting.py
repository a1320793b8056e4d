"""What would be forgotten, and what was."""

from typing import Literal

from msgspec import Struct


class Forget(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """One of the two."""

    id: str = ""  # of a message, item, list or document, or a message's seq
    before: str = ""  # an ISO date or time, in UTC unless it names its zone


class Search(Struct):
    text: str = ""


ThingKind = Literal["list", "document", "item", "message", "text"]
"""A `text` is any other: a reason, a verdict's evidence, a persona, a model's raw reply."""


class Thing(Struct):
    """Something that can be forgotten."""

    id: str
    kind: ThingKind
    nest: str
    author: str
    excerpt: str


class Things(Struct):
    things: list[Thing]  # the first few
    total: int


class ForgetPlan(Struct):
    counts: dict[ThingKind, int]  # of all that would go. Empty if nothing is left to
    going: Things  # what was named, and what came of it
    quoting: Things  # what goes because it repeats that
    staying: Things  # what has some of the same words from elsewhere, or is in use elsewhere
    called_off: int  # open jobs
    lists: list[str]  # the ids of those that lose anything


class Forgot(Struct):
    texts: int
    called_off: int
    staying: int  # other things that have some of the same words
    left: int  # texts that read as forgotten, but are not off the disk yet
    erased: bool
    message: str
    out_of_reach: str
