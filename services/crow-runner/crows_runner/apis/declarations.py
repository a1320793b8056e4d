"""What a model is told of the tools from the owner's servers, whose schemas are anybody's work."""

import re
from collections import defaultdict
from collections.abc import Sequence

import msgspec

from crows_shared.protocol.servers import Tool
from crows_shared.protocol.tools import Declaration

ABOUT_A_SCHEMA = re.compile(
    r"input_schema|schema for function|schema conversion|\btools\W+\d+\W.*(parameters|schema)"
    r"|tools\.function\.parameters|function_declarations",
    re.IGNORECASE | re.DOTALL,
)
PLACE = re.compile(r"\btools[.\[](\d+)")


class Schemas:
    """A schema that a provider refuses is shown as words from then on. Its server still checks each call."""

    def __init__(self) -> None:
        self._refused: defaultdict[str, set[Tool]] = defaultdict(set)  # by model

    def declared(self, model: str, tools: Sequence[Tool]) -> list[Declaration]:
        return [_in_words(tool) if tool in self._refused[model] else _as_given(tool) for tool in tools]

    def give_up(self, model: str, tools: Sequence[Tool], first: int, refusal: str) -> bool:
        """Whether the call is worth making again. `first` is how many other tools stand before these."""
        if not ABOUT_A_SCHEMA.search(refusal[:2000]):
            return False
        names = set(re.findall(r"[\w-]+", refusal))
        places = {int(place[:6]) - first for place in PLACE.findall(refusal)}
        blamed = {tool for place, tool in enumerate(tools) if place in places or tool.name in names}
        news = (blamed or set(tools)) - self._refused[model]
        self._refused[model] |= news
        return bool(news)


def _as_given(tool: Tool) -> Declaration:
    try:
        schema = msgspec.json.decode(tool.schema, type=dict[str, object])
    except (ValueError, RecursionError):
        return _in_words(tool)
    return Declaration(tool.name, tool.description, {"type": "object", "properties": {}} | schema)


def _in_words(tool: Tool) -> Declaration:
    anything = {"type": "object", "properties": {}, "additionalProperties": True}
    return Declaration(tool.name, f"{tool.description}\nArguments: {tool.schema}", anything)
