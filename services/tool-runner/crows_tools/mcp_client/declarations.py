"""A server's tools as a model is told of them. They are paid for in every step, so they are kept short."""

import hashlib
import inspect
import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from mcp import types

from crows_shared.protocol.servers import Tool
from crows_tools.mcp_client.secrets import Mask
from crows_tools.mcp_client.servers_file import Server

MOST_TOOLS = 64
TOOL_CHARACTERS = 16_000
SERVER_CHARACTERS = 120_000
NAME_LENGTH = 64

JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
SCHEMAS_BY_NAME = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
SCHEMAS = (
    "items",
    "prefixItems",
    "additionalProperties",
    "anyOf",
    "oneOf",
    "allOf",
    "not",
    "if",
    "then",
    "else",
)


class Declarations(NamedTuple):
    tools: dict[str, tuple[Tool[str], str]]  # by the flock's name, each with the server's own
    left_out: str


def declare(server: Server, listed: Iterable[types.Tool], mask: Mask) -> Declarations:
    tools: dict[str, tuple[Tool[str], str]] = {}
    left_out: dict[str, list[str]] = {}
    unseen, room = set(server.tools) - {"*"}, SERVER_CHARACTERS
    for each in listed:
        unseen.discard(each.name)
        if "*" not in server.tools and each.name not in server.tools:
            continue
        tool = _declared(server.name, each, mask)
        size = len(tool.description) + len(tool.schema)
        if tool.name in tools:
            why = "the name is used twice"
        elif size > TOOL_CHARACTERS:
            why = f"a declaration may have {TOOL_CHARACTERS:,} characters"
        elif len(tools) == MOST_TOOLS or size > room:
            why = (
                f"a server may declare {MOST_TOOLS} tools in {SERVER_CHARACTERS:,} characters; "
                'choose some with "tools": ["NAME"] in its entry'
            )
        elif not (why := _unfit(each.input_schema)):
            tools[tool.name] = tool, each.name
            room -= size
            continue
        left_out.setdefault(why, []).append(mask(each.name)[:NAME_LENGTH])
    if unseen:
        left_out["the server has no such tool"] = sorted(unseen)
    return Declarations(
        tools, " ".join(f"Left out: {_some(names)} ({why})." for why, names in left_out.items())
    )


def tool_name(server: str, tool: str) -> str:
    """No server's part holds `__` or ends in `_`, so no server can take the name of another's tool."""
    if not (len(server) <= 24 and re.fullmatch(r"[A-Za-z0-9-]+(_[A-Za-z0-9-]+)*", server)):
        server = _respelled(server, 24)
    room = NAME_LENGTH - len(server) - 2
    fits = len(tool) <= room and re.fullmatch(r"[A-Za-z0-9_-]+", tool)
    return f"{server}__{tool if fits else _respelled(tool, room)}"


def compact(schema: Any, name: str = "") -> Any:
    """Without what says nothing: the dialect, comments, and titles that only repeat a name."""
    if isinstance(schema, list):
        return [compact(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    kept = {}
    for key, value in schema.items():
        if key in SCHEMAS_BY_NAME and isinstance(value, dict):
            kept[key] = {inner: compact(each, inner) for inner, each in value.items()}
        elif key in SCHEMAS:
            kept[key] = compact(value)
        elif key not in ("$schema", "$comment") and not (key == "title" and _same_words(str(value), name)):
            kept[key] = value
    return kept


def _declared(server: str, tool: types.Tool, mask: Mask) -> Tool[str]:
    marks = tool.annotations or types.ToolAnnotations()
    schema = {"type": "object", "properties": {}} | compact(
        tool.input_schema, str(tool.input_schema.get("title"))
    )
    read_only = marks.read_only_hint is True
    return Tool(
        tool_name(server, mask(tool.name)),
        mask(inspect.cleandoc(tool.description or tool.title or "")),
        JSON_STRING.sub(
            lambda found: mask(found[0]), json.dumps(schema, ensure_ascii=False, separators=(",", ":"))
        ),
        read_only=read_only,
        reaches_outside=marks.open_world_hint is not False,
        destructive=not read_only and marks.destructive_hint is not False,
    )


def _unfit(schema: dict[str, Any]) -> str:
    """A provider refuses the whole request for one such tool."""
    properties = schema.get("properties", {})
    if schema.get("type", "object") != "object" or not isinstance(properties, dict):
        return "its arguments are not an object"
    if schema.keys() & {"anyOf", "oneOf", "allOf"}:
        return "models take no anyOf, oneOf or allOf at the top of a schema"
    if not all(re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", name) for name in properties):
        return "models take only letters, digits, _, . and - in an argument's name"
    return ""


def _respelled(name: str, length: int) -> str:
    plain = "-".join(re.findall(r"[A-Za-z0-9]+", name))
    return f"{plain[: length - 7]}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def _same_words(one: str, other: str) -> bool:
    return re.sub(r"[\W_]", "", one).lower() == re.sub(r"[\W_]", "", other).lower()


def _some(names: list[str]) -> str:
    return ", ".join(names[:20]) + (f" and {len(names) - 20:,} more" if names[20:] else "")
