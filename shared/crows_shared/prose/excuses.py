"""Recognising a message that only says why there is no work in it. English only.

Such a message is either a program's error, known by how it starts, or a few sentences of which one
names an obstacle while the rest only apologise, advise or tell what was tried. A short message that says a
little more, or that only asks something or announces a start, is left to the owner.
"""

import re
from itertools import pairwise
from typing import Literal, NamedTuple

from crows_shared.prose.resets import seconds_to_reset
from crows_shared.protocol.calls import Setback, declines

Kind = Literal["limit", "outage", "login", "error", "permission", "no_request", "failure", "no_start"]


class Excuse(NamedTuple):
    kind: Kind
    may_be_work: bool  # such words may have been asked for, or say a little more: ask the owner
    resets_in: float | None  # seconds until a limit lifts, if the text leaves no doubt

    @property
    def setback(self) -> Setback | None:
        """Set if this will stand in the way of any work, and may pass."""
        if self.kind in ("limit", "outage", "login"):  # of a login, as of a limit, the owner is told at once
            return Setback("outage" if self.kind == "outage" else "limit", self.resets_in or 0)
        return None


LONGEST = 1200
"""Prose of more characters is taken for work. Of a program's error, only so much of each end is read."""
MOST_SUBSTANCE = 160

# The patterns read lower-case text. They are left to `re`'s cache, so that importing compiles nothing.
_COLOUR = r"\x1b\[[\d;?]*[A-Za-z]"
_PREAMBLE = r"(?i)\A(?:\s*(?:#+(?: \S+){1,2} *|(?:\S+ )?\W?\w*warn(?:ing)?[:\]].*)\r?\n)+\s*"
_PROGRAM = (
    r"\W{0,4}(?:\[?\d[\d:.tz -]{7,30}\]? ?)?(?:traceback \(most|exception in thread|thread '.{1,40} panicked"
    r"|(?:\w+ )?(?:[\w.]{0,60}(?:error|exception)|fatal|panic)(?: code)?(?: ?\(.{1,40}\)| \d{3})?[:\]]"
    r"|error (?:when|while) \w+ing|npm err|segmentation fault|failed to authenticate"
    r"|\S{1,60}: .{0,80}(?:not found|no such file)"
    r"|(?:http\S* )?[45]\d\d:? (?:\{|too many|unauth|forbidden|bad |internal|service|gateway|overloaded))"
)
_ERROR_JSON = r'"is_error": ?true|^\[?\s*\{\s*"(?:error": ?[{"]|type": ?"(?:error|turn.failed)")'
_STATUS = r"(?:^|error|status|code|rejected|http)\W{0,4}"
# Within a program's error, one word tells the kind.
_SIGNS: dict[Kind, str] = {
    "limit": rf"{_STATUS}(?:429|402)\b|(?:rate|usage).?limit|(?<!disk )quota|credit balance|too many requests"
    r"|resource.exhausted|(?:hit|reached) your [\w -]{0,20}limit|(?:out of|insufficient) (?:credit|extra)",
    "outage": rf"{_STATUS}(?:50[0234]|529)\b|overloaded|(?:service|currently).?unavailable|bad gateway"
    r"|internal.?server.?error|api.?(?:connection|timeout)|connection error|request timed out|connect to api"
    r"|stream disconnected|high (?:demand|load)|at capacity|fetch failed",
    "login": rf"{_STATUS}401\b|authentication.?error|failed to authenticate|not logged in|/login\b"
    r"|(?:invalid|incorrect|missing|no) .{0,40}api.key|api.key (?:is )?(?:not|invalid|missing)"
    r"|missing environment variable",
}
_SPENT = r"(?:reached|exceeded|exhausted|hit|used up|depleted|too low)"
_ALLOWANCE = r"(?:(?:usage|rate|session|weekly|daily|monthly|hour|spend\w*) (?:limit|cap)|quota|credits?)\b"
_PROVIDER = r"(?:[\w']+ ){0,2}(?:api|model|provider|claude|codex|gemini|openai|anthropic)(?:'s)?(?: \w+)?"
_I = r"\bi(?: am| was| have)?(?: (?:still|just|\w+ly))?"
_CANNOT = (
    rf"(?:{_I} |^|^i .{{1,80}} and )"
    r"(?:(?:can|could|did|was|will)? ?not(?: be| been)?(?: \w+ to)?|(?:unable|failed) to)"
)
_REQUEST = r"(?:request|task|question|prompt|instructions?|message|input|attachment)\b"
_OBSTACLES: dict[Kind, str] = {
    "limit": rf"^(?:you|i|your \w+)(?: have| has)? {_SPENT} (?:(?:your|my) limit|[\w' -]{{0,35}}{_ALLOWANCE})"
    rf"|^(?:(?:[\w'-]+[ -]){{0,4}}{_ALLOWANCE}|limit)(?: balance)?(?: is| was| are| ha\w+ been)? {_SPENT}"
    r"|^(?:(?:you|i|your \w+)(?: are| am| is| have)?(?: r[au]n| be\w+)? )?(?:rate.limited|too many requests"
    r"|(?:out of|insufficient) (?:\w+ )?(?:usage|credit|quota|balance))",
    "outage": rf"^{_PROVIDER} (?:is|are) (?:\w+ly )?"
    r"(?:overloaded|at capacity|down(?! to)|unreachable|unavailable)"
    r"|^\w+ (?:is|are) (?:\w+ly )?experiencing high (?:demand|load)|^stream disconnected"
    r"|^(?:overloaded|service unavailable|request timed out|connection (?:error|refused))$"
    rf"|{_CANNOT} (?:connect to|reach) (?:the |my )?(?:api|model)",
    "login": r"^(?:(?:you|i) (?:are|am) )?not (?:logged|signed) in"
    r"|^(?:invalid|missing|no|fix) (?:\w+ )?api key"
    r"|^please (?:run /login|set an auth|(?:log|sign) ?in(?: again)?$)|^authentication (?:failed|required)"
    r"|^(?:\w+ ){0,3}(?:token|session|login) (?:has )?(?:expired|revoked)"
    r"|^your (?:account|organi[sz]ation) does not have access",
    "error": r"^prompt is too long|^execution error"
    r"|^an? (?:\w+ ){0,2}error (?:has )?occurred|^something went wrong|^i (?:encountered|ran into) an error"
    r"|^not inside a trusted|issue with the selected model",
    "permission": rf"{_I} (?:\w+ )?(?:need|require|lack|do not have|have no|not (?:been )?(?:granted|given))"
    r" (?:\w+ ){0,3}(?:permission|approval|access|authori[sz]ation)|requested permissions? to"
    rf"|{_I} not (?:allowed|permitted|authori[sz]ed)|^(?:permission|access) (?:\w+ ){{0,6}}denied$"
    r"|\b(?:tool|command|write|edit|call)s? (?:\S+ ){0,3}(?:denied|blocked|rejected"
    r"|(?:require|need|waiting for)s? (?:your )?(?:approval|permission))"
    r"|^(?:i am )?(?:waiting for|awaiting) (?:your )?(?:approval|permission|confirmation)"
    r"|\b(?:sandbox|workspace|file ?system) is read-only"
    r"|\b(?:(?:please|you) (?:grant|approve)|may i have) (?:\w+ ){0,3}(?:permission|access|edit|write)",
    "no_request": rf"(?:{_I} (?:see no|(?:do|did|can)? ?not (?:see|find|received?|been given))"
    r"|^there (?:is|was) no|\byou (?:have not|did not|forgot to) \w+(?: me)?)"
    rf" (?:(?:an?|any|the|your|actual|specific) ){{0,2}}{_REQUEST}"
    rf"|(?:\byour|^the) {_REQUEST} (?:\w+ ){{0,4}}(?:empty|blank|cut off|missing)|\bnothing for me to do"
    rf"|^no {_REQUEST}(?: was| has been)?(?: given| provided| received| found|$)|\bsent an empty"
    r"|^i am not sure what you (?:are asking|want)"
    r"|^what (?:would you like|do you want) (?:me to (?:do|help|work)|help|to work)"
    r"|^(?:how|what) can i (?:help|assist)",
    "failure": rf"{_CANNOT} (?:\w+ly )?(?:(?:get|make) .{{1,60}}(?:work|pass|run|build|compil)"
    r"|do (?:it|this|that)\b|complete|finish|fix|solve|resolve|implement|generate|produce|create|write"
    r"|proceed|continue|access|open|figure|answer|fulfil|comply|succeed|(?:help|assist)(?: you)? with"
    r"|(?:find|locate|read) (?:the|that|this) (?:\w+ )?(?:file|folder|repo|cause))"
    rf"|{_I} (?:give up|gave up|failed|stuck|ran out of (?:time|turns))(?:$|,| on\b| and\b)|^no luck"
    r"|\b(?:none of (?:them|it)|nothing) worked"
    r"|^(?:the task|task|my attempts?\b.{0,60}) (?:failed|unsuccessful)|^(?:it|this|that) did not work"
    r"|\b(?:tests?|build|it) (?:is |are )?still (?:fail|broken|(?:does )?not work)",
}
_CLAUSE_END = r"[.!?:;]+(?:\s+|$)|\n| [·∙•|\u2013-] |—|, so | but | because | since "
_COURTESY = (
    r"^(?:(?:i am (?:\w+ )?(?:sorry|afraid)|sorry|i apologi[sz]e|(?:my )?apologies|unfortunately|however"
    r"|but|hmm|oops|hello|hi|sure|ok|okay|first|now|it (?:looks|seems|appears)(?: like| that)?)\b[ ,:]*)+"
)
_NO_START = r"(?:i will|i am going to|i need to|let me)\b[^:]*:?|[^:]*\b(?:you|i)\b[^:]*\?"
_NO_WORK = (
    r"^(?:i (?:am|will|need|looked|would like|(?:can|could|do|did|was) ?not|can (?:carry|continue|proceed))"
    r"|please|you can|to continue|if you|once|(?:could|can|would) you|what|which|let me|try|visit|check"
    r"|upgrade|contact|wait|for the|thank|switch to|add credits|top up)\b"
    r"|\b(?:again|resets?|retry\w*|sorry|attempts?|tried|still"
    r"|fail\w*|nothing|none|neither|no changes|log ?in|usage|billing|permissions?|approv\w+)\b|https?://|^/"
)
_WORK = (
    r"```|\bhere (?:is|are)\b|\btests (?:now )?pass\b(?<!the tests pass)|(?:^|[.,;!\n] ?|\bi (?:have )?)"
    r"(?:done|fixed|added|wrote|written|created|updated|implemented|renamed|removed|refactored|finished"
    r"|completed|used|switched|found (?:the|that)|recommend|suggest)\b"
)
_ASKS_FOR_SUCH_WORDS = (
    r"\b(?:translat|rephras|reword|paraphras|proofread|transcri|apolog|pretend|role.?play)|\benglish\b"
    r"|\b(?:write|draft|word|compose|suggest|give|rewrite|show|generate)\b.{0,60}\b(?:message|notice|banner"
    r"|copy|text|reply|response|e-?mail|note|sentence|example|excuse|dialog\w*|toast)s?\b"
    r"|\b(?:what|find|spot)\b.{0,60}\b(?:error|mistake|wrong|print|say|said|return|output|happen)"
    r"|\bstatus\b|\bstand-?up\b|^\W*(?:why|check|review|validate)\b"
)


def read_excuse(text: str, request: str = "", now: float = 0) -> Excuse | None:
    """None for what is taken for work. Without `now`, in Unix time, a reset by the clock is not read."""
    whole = re.sub(_COLOUR, "", text).strip()
    text = re.sub(_PREAMBLE, "", whole)
    if declines(whole):
        return None
    if _is_from_a_program(text):
        text = text if len(text) <= 2 * LONGEST else f"{text[:LONGEST]}\n{text[-LONGEST:]}"
        raised = text.rpartition("\n  ")[2].partition("\n")[2] if text.startswith("Traceback") else ""
        excuse: Excuse | None = Excuse(_first(_SIGNS, (raised or text).lower()) or "error", False, None)
    else:
        excuse = _read_prose(_spelled_out(text)) if len(text) <= LONGEST else None
    if not excuse:
        return None
    resets_in = seconds_to_reset(text, now) if excuse.kind == "limit" else None
    asked_for = _was_asked_for(text, request)
    if asked_for and excuse.kind == "no_start":
        return None
    return Excuse(excuse.kind, excuse.may_be_work or asked_for, resets_in)


def _is_from_a_program(text: str) -> bool:
    if text.startswith(("{", "[")) and re.search(_ERROR_JSON, text[: 4 * LONGEST]):
        return True
    if not re.match(_PROGRAM, text[:200].lower()):
        return False
    # An answer may quote an error and then explain it, in lines of its own.
    after = text[: 4 * LONGEST].partition("\n")[2]
    prose = [line for line in after.splitlines() if re.match(r"```|[A-Z][a-z]*,? \S+ \S+ \S+ ", line)]
    return all(re.search(f"{_NO_WORK}|exception|{_SIGNS['outage']}|limit", line.lower()) for line in prose)


def _read_prose(text: str) -> Excuse | None:
    """A little substance beside the obstacle leaves a doubt. More makes it work."""
    found = {clause: _first(_OBSTACLES, clause) for clause in _parts(_CLAUSE_END, text)}
    substance = sum(len(each) for each in found if not (found[each] or re.search(_NO_WORK, each)))
    if substance > MOST_SUBSTANCE:
        return None
    if kind := next((kind for kind in _OBSTACLES if kind in found.values()), None):
        return Excuse(kind, bool(substance or re.search(_WORK, text)), None)
    sentences = _parts(r"[.!]+(?:\s+|$)|(?<=\?)\s+|\n", text)
    if sentences and all(re.fullmatch(_NO_START, sentence) for sentence in sentences):
        return Excuse("no_start", True, None)
    return None


def _parts(ends: str, text: str) -> list[str]:
    parts = (re.sub(_COURTESY, "", part.lstrip(" \t#*_>■⚠️✕❌")) for part in re.split(ends, text))
    return list(filter(None, (part.strip(" \t\r*_,") for part in parts)))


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
