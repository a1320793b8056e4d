"""Recognising a message that only says why there is no work in it. English only.

Such a message is either a program's error, known by how it starts, or a few sentences of which one
names an obstacle while the rest only apologise, advise or tell what was tried.
"""

import re
from itertools import pairwise
from typing import Literal, NamedTuple

from crows_shared.resets import seconds_to_reset

Kind = Literal["limit", "outage", "error", "permission", "no_request", "failure"]


class Excuse(NamedTuple):
    kind: Kind
    may_be_work: bool  # the request may have asked for just such words, so the owner should look
    resets_in: float | None  # seconds until a limit lifts, if the text leaves no doubt


LONGEST = 1200
"""Prose of more characters is taken for work. Of a program's error, only so much of each end is read."""

# The patterns read lower-case text. They are left to `re`'s cache, so that importing compiles nothing.
_PROGRAM = (
    r"\W{0,4}(?:\[?\d[\d:.tz -]{7,30}\]? ?)?(?:traceback \(most|exception in thread|thread '.{1,40} panicked"
    r"|(?:\w+ )?(?:[\w.]{0,60}(?:error|exception)|fatal|panic)(?: code)?(?: \(?\d{3}\)?)?"
    r"(?::|\]| \(.{1,40}\):)"
    r"|error (?:when|while) \w+ing|npm err|segmentation fault|\S{1,60}: .{0,80}(?:not found|no such file)"
    r"|(?:http\S* )?[45]\d\d:? (?:\{|too many|unauth|forbidden|bad |internal|service|gateway|overloaded))"
)
_ERROR_JSON = r'"is_error": ?true|^\[?\s*\{\s*"(?:error": ?[{"]|type": ?"error")'
_SPENT = r"(?:reached|exceeded|exhausted|hit|used up|depleted|too low)"
_ALLOWANCE = r"(?:(?:usage|rate|session|weekly|daily|monthly|hour|spend\w*) (?:limit|cap)|quota|credits?)\b"
_PROVIDER = r"(?:api|model|provider|servers?|service|claude|codex|gemini|openai|anthropic)(?: \w+)?"
_I = r"\b(?:i|we)(?: am| was| have| were| are)?(?: (?:still|just|really|simply|currently|\w+ly))?"
_CANNOT = (
    rf"(?:{_I}|^)(?: ?(?:can|could|did|will)? ?not(?: be| been)?(?: able to| manage to)?"
    r"| ?(?:unable|failed) to)"
)
_REQUEST = r"(?:request|task|question|prompt|instructions?|message|input|attachment)s?\b"
_OBSTACLES: dict[Kind, str] = {
    "limit": rf"^(?:you|i)(?: have)? {_SPENT} (?:your|my|the|a)\b[\w' -]{{0,30}}"
    rf"(?:{_ALLOWANCE}|(?<=your )limit|(?<=my )limit)"
    rf"|^(?:[\w'-]+ ){{0,4}}(?:{_ALLOWANCE}|(?<!\w )limit)(?: balance)?"
    rf"(?: is| was| are| ha(?:s|ve) been)? {_SPENT}"
    r"|^(?:(?:you|i|your \w+)(?: are| am| is| have)?(?: r[au]n| being)? )?(?:rate.limited|too many requests"
    r"|(?:out of|insufficient) (?:\w+ )?(?:usage|credit|quota))",
    "outage": rf"^(?:(?:the |our )?(?:\w+ )?{_PROVIDER} (?:is |are )?(?:\w+ly )?)?"
    r"(?:overloaded|at capacity|unreachable|temporarily unavailable)|^service unavailable"
    r"|^(?:we|\w+) (?:is|are) (?:\w+ly )?experiencing high (?:demand|load)|^stream disconnected"
    r"|^(?:request timed out|connection (?:error|refused))$"
    rf"|{_CANNOT} (?:connect to|reach) (?:the |my )?(?:api|model)",
    "error": r"^(?:(?:you|i) (?:are|am) )?not (?:logged|signed) in"
    r"|^(?:invalid|missing|no) (?:\w+ )?(?:api )?key"
    r"|^please (?:run /login|set an auth)|^(?:authentication (?:failed|required)|failed to authenticate)"
    r"|^(?:\w+ ){0,3}(?:token|session|login) (?:has )?(?:expired|revoked)"
    r"|^(?:execution error|prompt is too long)"
    rf"|^(?:an? (?:\w+ ){{0,2}}error (?:has )?occurred|something went wrong)"
    rf"|{_I} (?:encountered|ran into) an error",
    "permission": rf"{_I} (?:\w+ )?(?:need|require|lack|do not have|have no|not (?:been )?(?:granted|given))"
    r" (?:\w+ ){0,3}(?:permission|approval|access|authori[sz]ation)"
    rf"|{_I} not (?:allowed|permitted|authori[sz]ed)|^(?:permission|access) (?:\w+ ){{0,6}}denied"
    r"|\b(?:tool|command|write|edit|call)s? (?:\w+ ){0,3}"
    r"(?:denied|blocked|(?:requires?|needs?) (?:your )?(?:approval|permission))"
    r"|\b(?:please|you) (?:grant|approve) (?:\w+ ){0,3}(?:permission|access|edit|write)"
    r"|requested permissions? to"
    r"|\b(?:sandbox|workspace|file ?system) is read-only",
    "no_request": rf"(?:{_I} (?:see no|(?:do|did|can|have)? ?not (?:see|find|received?|been given))"
    r"|^(?:there (?:is|was) )?no"
    rf"|\byou (?:have not|did not|forgot to) \w+) (?:(?:an?|any|the|your|actual|specific) ){{0,2}}{_REQUEST}"
    rf"|\byour {_REQUEST} (?:\w+ ){{0,3}}(?:empty|blank|cut off|missing)"
    r"|^(?:what (?:would you like|do you want) (?:me to (?:do|help|work)|help|to work)"
    r"|(?:how|what) can i (?:help|assist))",
    "failure": rf"{_CANNOT} (?:\w+ly )?(?:get .{{1,60}}(?:work|pass|run|build|compil)"
    r"|(?:do|make) (?:it|this|that)\b"
    r"|complete|finish|fix|solve|resolve|implement|proceed|continue|access|open|figure|answer|fulfil"
    r"|comply|succeed"
    r"|(?:help|assist)(?: you)? with"
    r"|(?:find|locate|read) (?:the|that|this) (?:\w+ )?(?:file|folder|repo|cause))"
    rf"|{_I} (?:give up|gave up|failed|stuck|ran out of (?:time|turns))(?:$|[,;]| on\b)"
    r"|^(?:the )?task failed",
}
# Within a program's error, one word tells the kind.
_SIGNS: dict[Kind, str] = {
    "limit": r"\b(?:429|402)\b(?!,? in )|rate.?limit|usage.?limit|(?<!disk )quota|credit balance"
    r"|too many requests"
    rf"|resource.exhausted|{_OBSTACLES['limit']}|(?:hit|reached) your [\w -]{{0,20}}limit",
    "outage": r"(?:error|status|code)\W{1,4}(?:50[0234]|529)\b|overloaded"
    r"|(?:service|currently).?unavailable|bad gateway"
    r"|internal.?server.?error|api.?(?:connection|timeout)|connection error|request timed out|connect to api"
    r"|stream disconnected|high (?:demand|load)|at capacity|fetch failed",
}
_COURTESY = (
    r"^(?:(?:i am (?:\w+ )?(?:sorry|afraid)|sorry|i apologi[sz]e|(?:my )?apologies|unfortunately|however"
    r"|but|hmm|oops"
    r"|hello|hi|it (?:looks|seems|appears)(?: like| that)?)\b[ ,:]*)+"
)
_NO_WORK = (
    r"^(?:i|we|please|you can|to continue|if you|once|could you|can you|would you|what|which|let me|try"
    r"|visit|check"
    r"|upgrade|contact|wait|run|switch|see|for the|thank)\b"
    r"|\b(?:again|resets?|retry\w*|sorry|attempts?|tried|still"
    r"|fail\w*|nothing|none|no changes|log ?in|usage|billing|permissions?|approv\w+)\b|https?://|^/"
)
_WORK = (
    r"```|\bhere (?:is|are)\b|\b(?:instead|but|so),? (?:i|we) "
    r"(?:used|wrote|made|recommend|suggest|think|would)"
    r"|(?:^|[.,;!\n] ?|\b(?:i|we)(?: have)? )"
    r"(?:done|fixed|added|wrote|written|created|updated|implemented|renamed"
    r"|removed|refactored|finished|completed|found (?:the|that)|recommend)\b|\btests (?:now )?pass\b"
)
_ASKS_FOR_SUCH_WORDS = (
    r"\b(?:translat|rephras|reword|paraphras|proofread|transcri|apolog|pretend|role.?play)"
    r"|\bin(?:to)? english"
    r"|\b(?:write|draft|word|compose|suggest|give|rewrite|show|generate)\b.{0,60}"
    r"\b(?:message|notice|banner|copy|text|reply|response|e-?mail|note|sentence|example|excuse|dialog\w*"
    r"|toast)s?\b"
    r"|\bstatus\b|\bstand-?up\b|\bwhat\b.{0,60}\b(?:error|print|say|said|return|output|happen)|^\W*why\b"
)


def read_excuse(text: str, request: str = "", now: float = 0) -> Excuse | None:
    """None for anything that may hold work. Without `now`, in Unix time, a reset by the clock is not read."""
    text = text.strip()
    if text.startswith("DECLINE:"):
        return None
    if _is_from_a_program(text):
        text = text if len(text) <= 2 * LONGEST else f"{text[:LONGEST]}\n{text[-LONGEST:]}"
        kind: Kind | None = _first(_SIGNS, text.lower()) or "error"
    else:
        kind = _obstacle(text) if len(text) <= LONGEST else None
    if not kind:
        return None
    return Excuse(
        kind, _was_asked_for(text, request), seconds_to_reset(text, now) if kind == "limit" else None
    )


def _is_from_a_program(text: str) -> bool:
    if text.startswith(("{", "[")) and re.search(_ERROR_JSON, text[: 4 * LONGEST]):
        return True
    if not re.match(_PROGRAM, text[:200].lower()):
        return False
    # An answer may quote an error and then explain it, in paragraphs of its own.
    after = text[: 4 * LONGEST].partition("\n")[2]
    prose = [line for line in after.splitlines() if re.match(r"```|[A-Z][a-z]*,? \S+ \S+ \S+ ", line)]
    return all(re.search(f"{_NO_WORK}|exception|{_SIGNS['outage']}|limit", line.lower()) for line in prose)


def _obstacle(text: str) -> Kind | None:
    """The first sentence that says anything must name the obstacle, or tell what was tried."""
    text = _spelled_out(text)
    kinds: list[Kind] = []
    spare = 0  # characters in sentences that may be work
    for part in re.split(r"[.!?]+(?:\s+|$)|\n| [·∙•|—\u2013-] |—", text):
        sentence = re.sub(_COURTESY, "", part.lstrip(" \t*_>■⚠️✕❌")).strip(" \t\r*_")
        if len(sentence.split()) < 2 and sentence != "overloaded":
            continue
        if kind := _first(_OBSTACLES, sentence):
            kinds.append(kind)
        elif not re.search(_NO_WORK, sentence):
            if not kinds:
                return None
            spare += len(sentence)
    if not kinds or spare > min(160, len(text) * 0.6) or re.search(_WORK, text):
        return None
    return next(kind for kind in _OBSTACLES if kind in kinds)


def _first(patterns: dict[Kind, str], text: str) -> Kind | None:
    return next((kind for kind, pattern in patterns.items() if re.search(pattern, text)), None)


def _spelled_out(text: str) -> str:
    text = text.lower().replace("\u2019", "'").replace("can't", "cannot").replace("won't", "will not")
    for short, long in (("n't", " not"), ("'ve", " have"), ("'m", " am"), ("'re", " are"), ("'ll", " will")):
        text = text.replace(short, long)
    return re.sub(r"\b(it|t?here)'s", r"\1 is", text)


def _was_asked_for(text: str, request: str) -> bool:
    """The request asks for that sort of wording, or holds most of these words itself."""
    request = _spelled_out(request[: 4 * LONGEST])
    pairs = set(pairwise(re.findall(r"\w+", _spelled_out(text))))
    echoed = pairs.intersection(pairwise(re.findall(r"\w+", request)))
    return 2 * len(echoed) > len(pairs) or bool(re.search(_ASKS_FOR_SUCH_WORDS, request))
