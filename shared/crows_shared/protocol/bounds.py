"""The most tokens that a call can cost, worked out before it is made."""

from string import ascii_lowercase

from crows_shared.protocol.calls import REPLIES, Call, Comparison, Prompt
from crows_shared.settings import JudgeName

PROMPT_FRAME = 30
TURN_FRAME = 10
SCHEMA_FRAME = 320
JUDGE_FRAME = 630
JUDGE_MAX_TOKENS = 200
_PROSE = (ascii_lowercase + " ").encode()


def text_bound(*texts: str) -> int:
    """A ceiling on the tokens in `texts`: half a token per small letter or space, one per other byte."""
    data = "\n".join(texts).encode()
    return (len(data) + len(data.translate(None, _PROSE)) + 1) // 2


def bound(call: Call, judge: JudgeName) -> int:
    """The most that `call` can cost, input and output together."""
    if isinstance(call, Prompt):
        frame = SCHEMA_FRAME if call.purpose in REPLIES else PROMPT_FRAME
        turns = [turn.text for turn in call.conversation]
        return (
            frame
            + text_bound(call.system, call.shared, *turns)
            + TURN_FRAME * (len(turns) - 1)
            + call.max_tokens
        )
    if isinstance(call, Comparison):
        texts = call.answers
    else:
        texts = (call.delivery, call.background, *call.context, *call.earlier)
    return judge_bound(text_bound(call.request, *texts) + 10 * len(texts), judge)


def judge_bound(tokens: int, judge: JudgeName) -> int:
    """The most that judging `tokens` of text can cost. Keyless judges are free."""
    return JUDGE_FRAME + tokens + JUDGE_MAX_TOKENS if judge in ("jev", "claude") else 0
