"""What a server answered, as receipts. Its text is only ever quoted."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from crows_shared.documents.passages import split
from crows_shared.protocol.bounds import text_bound
from crows_shared.protocol.events import Action, Receipt, ToolResult
from crows_shared.protocol.names import clip
from crows_shared.protocol.text import Cuts, Text, join

if TYPE_CHECKING:
    from crows_tools.mcp_client.servers import Reply

FRAME = 40
"""Tokens around a passage."""
LONGEST_ERROR = 1000


def of_read(tool: str, arguments: Text, reply: "Reply", room: int) -> ToolResult:
    if reply.state != "done":
        return failure(reply.text)
    return _fitted(
        Receipt("tool", reply.text.strip() or "(Nothing.)", 0, join(tool), arguments=arguments), room
    )


def of_action(action: Action, reply: "Reply", room: int) -> ToolResult:
    if reply.state == "unknown":
        return lost(action)
    if reply.state == "failed":
        return failure(reply.text)
    said = Receipt("action", f"Done. {reply.text}".strip(), 0, join(action.tool), arguments=action.arguments)
    if text_bound(reply.text) <= room:
        return ToolResult((said,))
    rest = _fitted(replace(said, text=reply.text), room)
    return replace(rest, receipts=(replace(said, text="Done. Its answer is long."), *rest.receipts))


def lost(action: Action) -> ToolResult:
    why = f"{action.crow}'s call of {action.tool} got no answer. It may have happened, and is not made again."
    return ToolResult(note=join(why), failed=True)


def failure(why: str) -> ToolResult:
    return ToolResult(note=clip(why, LONGEST_ERROR), failed=True)


def _fitted(receipt: Receipt, room: int) -> ToolResult:
    """Whole if it fits, and otherwise its first passages. The rest can then be searched and read."""
    text = receipt.text
    assert isinstance(text, str)
    if text_bound(text) <= room or not (spans := list(split(text))):
        return ToolResult((receipt,))
    shown = spans[:1]
    for span in spans[1:]:
        if text_bound(text[: span.end]) + FRAME * len(shown) > room:
            break
        shown.append(span)
    cuts = Cuts(0, tuple(edge for span in shown for edge in span[:2]))
    note = (
        f"That is {len(shown)} of its {len(spans):,} passages. For more, use search, or read after the last."
    )
    packed = replace(receipt, kind="passage", of=len(spans), cuts=cuts)
    return ToolResult((packed,), join(note) if len(shown) < len(spans) else "")
