"""A server's answer, as the text that a crow reads."""

import json
from typing import TYPE_CHECKING, Literal, NamedTuple

from crows_tools.mcp_client.secrets import Mask

if TYPE_CHECKING:
    from mcp import types

TEXT_BYTES = 900_000


class Reply(NamedTuple):
    """`failed`: it was not sent, or its server said so. `unknown`: it was sent, and no answer came."""

    state: Literal["done", "failed", "unknown"]
    text: str

    def fit_to_keep(self, mask: Mask) -> "Reply":
        data = mask(self.text).encode(errors="replace")
        if len(data) > TEXT_BYTES:
            why = f"The answer has {len(data):,} bytes, over the limit of {TEXT_BYTES:,}, so none is shown."
            return Reply(self.state, f"{why} Ask for less at a time.")
        return Reply(self.state, data.decode())


def reply_to(result: "types.CallToolResult") -> Reply:
    """Structured content repeats the text, so it is shown only if there is none."""
    parts = [_text(block) for block in result.content]
    if result.structured_content is not None and not any(
        each.type == "text" and each.text for each in result.content
    ):
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return Reply(
        "failed" if result.is_error else "done", "\n\n".join(filter(None, parts)) or "(The answer is empty.)"
    )


def _text(block: "types.ContentBlock") -> str:
    if block.type == "text":
        return block.text
    if block.type == "resource_link":
        return f"[A link to {block.name}: {block.uri}] {block.description or ''}".strip()
    if block.type != "resource":
        return _not_shown(block.mime_type, block.data)
    held = block.resource
    if hasattr(held, "text"):
        return f"[{held.uri}]\n{held.text}"
    return _not_shown(f"{held.uri}, {held.mime_type or 'a file'}", held.blob)


def _not_shown(what: str, base64: str) -> str:
    return f"[Not shown, since it is not text: {what}, {len(base64.rstrip('=')) * 3 // 4:,} bytes]"
