"""The most tokens that a call can cost, worked out before it is made."""

import json
from functools import cache
from string import ascii_lowercase

from crows_shared.protocol.calls import REPLIES, SMALL_PURPOSES, Call, Comparison, Models, Prompt, Turn
from crows_shared.protocol.events import StoredCall
from crows_shared.protocol.servers import Tool
from crows_shared.protocol.tools import declaration
from crows_shared.protocol.verbatim import Verbatim
from crows_shared.protocol.web import PAGE_TOKENS, Uses
from crows_shared.settings import JudgeName

PROMPT_FRAME = 30
TURN_FRAME = 10
SCHEMA_FRAME = 350
BATCH_FRAME = 150
"""What the schema of several plans adds to that of one."""
JUDGE_FRAME = 630
TEMPLATE_FRAME = 150
"""For an OpenAI-compatible server: what its chat template adds, and the form of a reply in JSON."""
TOOLS_FRAME = 400
"""A provider's own instructions on how to call tools. Anthropic gives 290 to 350."""
WEB_FRAME = 2000
"""A provider's own instructions on how to search and cite."""
DEEDS_FRAME = 200
"""What a judge's questions grow by for a crow with granted tools."""
DECLARATION_FRAME = 50
CALL_FRAME = 40
"""What surrounds a tool call, and again its reply."""
JUDGE_MAX_TOKENS = 200
JUDGE_READS = 4000
"""Of an attempt's numbered receipts, unless the delivery cites more than that."""
_KEYLESS = Models("mock", "mock", "builtin", "")
_PROSE = (ascii_lowercase + " ").encode()


def text_bound(*texts: str) -> int:
    """A ceiling on the tokens in `texts`: half a token per small letter or space, one per other byte."""
    data = "\n".join(texts).encode()
    return (len(data) + len(data.translate(None, _PROSE)) + 1) // 2


def bound(call: Call, models: Models | None) -> int:
    """The most that `call` can cost, input and output together. For the web it can only make an allowance."""
    models = models or _KEYLESS
    if isinstance(call, Prompt):
        frame = SCHEMA_FRAME if call.purpose in REPLIES else PROMPT_FRAME
        frame += TEMPLATE_FRAME * (models.brain == "openai") + BATCH_FRAME * bool(call.items)
        if call.tools or call.granted:
            frame += TOOLS_FRAME + declarations_bound(call.tools) + granted_bound(call.granted)
        first, *later = call.conversation
        read = frame + text_bound(call.system, call.shared, first.text) + sum(map(turn_bound, later))
        if call.web:
            read = with_browsing(read, _uses_left(call, call.web))
        return read + output_bound(call, models)
    frame = 0
    if isinstance(call, Comparison):
        texts = call.answers
    else:
        texts = (call.delivery, call.background, *call.context, *call.earlier, *call.deeds)
        frame = DEEDS_FRAME * bool(call.granted or call.deeds or call.partial)
    read = frame + text_bound(call.request, *texts) + 10 * len(texts)
    return judge_bound(read + models.judge_thinking, models.judge)


def with_browsing(read: int, uses: int) -> int:
    """After each use, all so far is read and billed again. Prose usually takes half of its bound."""
    return read + WEB_FRAME + uses * (read // 2 + WEB_FRAME) + PAGE_TOKENS * uses * (uses + 1) // 2


def _uses_left(call: Prompt, web: Uses) -> int:
    """In its last flight, a crow can only finish a use that it has begun."""
    kept = (Verbatim.of(turn.verbatim) for turn in call.conversation[-2:] if turn.verbatim)
    return any(each and each.waiting for each in kept) if call.last else web.total


@cache
def declarations_bound(tools: tuple[str, ...]) -> int:
    return text_bound(*(json.dumps(declaration(name)._asdict()) for name in tools))


def granted_bound(tools: tuple[Tool, ...]) -> int:
    return sum(DECLARATION_FRAME + text_bound(tool.name, tool.description, tool.schema) for tool in tools)


def turn_bound(turn: Turn) -> int:
    """What a turn adds to a conversation.

    A reply that goes back verbatim is read as the tokens that it was written in, which its provider counted.
    Its length says nothing: thinking is billed in full, and comes as a summary and a signature.
    """
    calls = (text for call in turn.calls for text in (call.name, call.arguments))
    tokens = text_bound(turn.text, *calls, *(reply.text for reply in turn.replies))
    if turn.verbatim and (kept := Verbatim.of(turn.verbatim)):
        tokens = max(tokens, kept.written)
    ids = [call.id for call in turn.calls] + [reply.call for reply in turn.replies]
    return TURN_FRAME + tokens + text_bound(*ids) + CALL_FRAME * len(ids)


def output_bound(call: Call | StoredCall, models: Models | None) -> int:
    """The most that a model can write for `call`, thinking included."""
    models = models or _KEYLESS
    if isinstance(call, Prompt):
        return call.max_tokens + models.small_thinking * (call.purpose in SMALL_PURPOSES)
    return JUDGE_MAX_TOKENS + models.judge_thinking


def judge_bound(tokens: int, judge: JudgeName) -> int:
    """The most that judging `tokens` of text can cost."""
    frame = JUDGE_FRAME + TEMPLATE_FRAME * (judge == "brain")
    return frame + tokens + JUDGE_MAX_TOKENS if is_metered(judge) else 0


def is_metered(judge: JudgeName) -> bool:
    """Whether a judge is behind an API: it spends tokens, and what it reads leaves the runner."""
    return judge not in ("local", "builtin")
