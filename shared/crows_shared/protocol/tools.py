"""The tools that come with documents. A crow's model, an outside crow and the tool-runner all go by these."""

from functools import cache
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Struct


class Search(Struct):
    """Find passages in the owner's documents. Use words that the passage itself would have."""

    query: Annotated[str, Meta(min_length=1, max_length=2000)]


class Read(Struct):
    """Read on after the passage with the number `after`, or read a `page` of a `document`."""

    after: int = 0
    document: str = ""
    page: int = 0


class Calculate(Struct):
    """Work out an arithmetic expression, such as (1250 - 980) / 980 * 100. Cite the result."""

    expression: Annotated[str, Meta(min_length=1, max_length=500)]


TOOLS: dict[str, type[Struct]] = {"search": Search, "read": Read, "calculate": Calculate}
"""The arguments of each. Their docstring is what a crow is told of the tool."""


class Declaration(NamedTuple):
    name: str
    description: str
    schema: dict[str, Any]


@cache
def declaration(name: str) -> Declaration:
    """What a model is told of a tool. Limits are left to whoever runs it, since every step pays for this."""
    whole = msgspec.json.schema(TOOLS[name])["$defs"][TOOLS[name].__name__]
    fields = {field: {"type": each["type"]} for field, each in whole["properties"].items()}
    schema = {"type": "object", "properties": fields, "required": whole["required"]}
    return Declaration(name, whole["description"], schema)


def arguments_of(text: str) -> dict[str, Any] | None:
    """What a model wrote as a call's arguments, if that is a JSON object."""
    try:
        return msgspec.json.decode(text or "{}", type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
