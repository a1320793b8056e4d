"""The brain for a flock without a key: deterministic placeholders that say what they are.

Given documents, it also quotes and cites them.
"""

import re
from typing import Literal

import msgspec
from msgspec.structs import asdict

from crows_runner.providers import Brain, mock_quotations
from crows_shared.prose.citations import citations
from crows_shared.protocol.calls import (
    DECLINE,
    ITEM_LABELS,
    BatchReply,
    ItemPlan,
    MergeReply,
    OrderReply,
    Outcome,
    Prompt,
    TaskType,
    TriageReply,
)
from crows_shared.settings import Settings

LABEL = "[mock]"
SUBJECT_CHARS = 160
USUAL_WORDS = 150
QUOTATIONS = 3
LENGTH = re.compile(r"\b([1-9][0-9,]{0,6})[ -]words?\b", re.IGNORECASE)


def _cue(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b", re.IGNORECASE)


MURDER = _cue("compare|decide|choose|which|should|recommend|versus|vs|pros and cons")
SPLIT = _cue("plan|outline|organi[sz]e|prepare|break down|and then|several|parts")
TASK_TYPES: dict[TaskType, re.Pattern[str]] = {
    "code": _cue("code|bug|refactor|script|function|tests?|sql|regex|api|python"),
    "writing": _cue("write|draft|rewrite|edit|proofread|translate|summari[sz]e|reply|email|letter|poem"),
    "analysis": _cue(f"{MURDER.pattern}|analy[sz]e|review|evaluate|estimate"),
    "planning": _cue("plan|outline|organi[sz]e|prepare|schedule|agenda|itinerary"),
    "research": _cue("research|find|look up|explain|learn|what|why|how"),
}
# Matched against the opening verb only, so that "Draft a script for the call" is still writing.
ERRANDS = {
    "a phone": _cue("call|phone|ring|text"),
    "an account and a way to pay": _cue("buy|order|book(?! club| review| report)|pay|renew|cancel"),
    "a body": _cue("pick up|drop off|take out|collect|go to|visit|walk|wash|water|mow|vacuum|feed"),
}
LEAD_IN = re.compile(r"(?:\([A-Z]\) )?(?:[\d-]{10} )?\W*(?:(?:please|remember to) )?", re.IGNORECASE)
ANGLES = ("simple", "careful", "bold", "cheap", "quick", "thorough", "playful", "patient", "tidy")
STANCES = (
    "Yes, go ahead now. I favour speed, courage and momentum: delay seems the greater danger, chances may "
    "fade, enthusiasm might cool, and mistakes could teach useful lessons along the road.",
    "No, do not proceed. Waiting looks wiser to me than a hasty gamble: hidden costs may surface, regret "
    "might linger, and calm, patient reflection could reveal a safer, cheaper alternative.",
    "Neither. My preference is a small reversible trial: sketch a modest pilot, watch its effects, gather "
    "honest feedback, adjust the scope, and perhaps commit gradually afterwards.",
)


class MockBrain:
    model = small_model = "mock"
    thinking = small_thinking = 0

    async def write(self, prompt: Prompt) -> Outcome:
        text = _reply(prompt, _excerpt(prompt.subject))
        read = (prompt.system, *mock_quotations.shown(prompt))
        return Outcome(
            model=self.model,
            text=text,
            input_tokens=sum(map(len, read)) // 4 + 1,
            output_tokens=min(len(text) // 4 + 1, prompt.max_tokens),
        )

    async def close(self) -> None:
        pass


def _excerpt(subject: str, chars: int = SUBJECT_CHARS) -> str:
    """The subject's start on one line, cut between words so that no new word or figure appears."""
    line = " ".join(subject.split())
    return line if len(line) <= chars else line[:chars].rsplit(" ", 1)[0] + " …"


def _reply(prompt: Prompt, subject: str) -> str:
    match prompt.purpose:
        case "triage" if prompt.items:
            items = zip(ITEM_LABELS, map(_excerpt, prompt.items), strict=False)
            return _json(BatchReply([ItemPlan(label, **asdict(_triage(item))) for label, item in items]))
        case "triage":
            return _json(_triage(subject))
        case "crow":
            return _debate(prompt, subject) if prompt.mode == "debate" else _answer(prompt, subject)
        case "merge":
            return _json(_merge(prompt, subject))
        case "order":
            return _json(OrderReply(orders=[]))
        case "summary":
            points = (f"- {said} {mark}" for mark, said in _latest(prompt.subject))
            return "\n".join(
                [f"{LABEL} placeholder summary, which only repeats the latest messages:", *points]
            )
        case "draft":
            return "\n".join(f"- [ ] {LABEL} Follow up on {said}" for _, said in _latest(prompt.subject))


def _latest(transcript: str) -> list[tuple[str, str]]:
    """The mark and the start of each of a transcript's last lines."""
    lines = (line.partition(" ") for line in transcript.splitlines()[-3:])
    return [(mark, _excerpt(said, 100)) for mark, _, said in lines]


def _json(reply: msgspec.Struct) -> str:
    return msgspec.json.encode(reply).decode()


def _lack(subject: str) -> str | None:
    """What a crow would need for this errand, if it is one."""
    lead_in = LEAD_IN.match(subject)
    start = lead_in.end() if lead_in else 0
    return next((lack for lack, verbs in ERRANDS.items() if verbs.match(subject, start)), None)


def _triage(subject: str) -> TriageReply:
    task_type: TaskType = next((kind for kind, cue in TASK_TYPES.items() if cue.search(subject)), "general")
    mode: Literal["solo", "split", "murder"]
    if _lack(subject):
        mode, why = "solo", "reads like an errand"
    elif MURDER.search(subject):
        mode, why = "murder", "reads like a judgement call"
    elif SPLIT.search(subject):
        mode, why = "split", "reads like work in several parts"
    else:
        mode, why = "solo", "reads like one small task"
    words = int(length[1].replace(",", "")) if (length := LENGTH.search(subject)) else USUAL_WORDS
    return TriageReply(mode, task_type, _parts(subject) if mode == "split" else [], f"{LABEL} {why}", words)


def _parts(subject: str) -> list[str]:
    return [f"{step}: {subject}" for step in ("List what is needed", "Sketch the steps", "Note the risks")]


def _answer(prompt: Prompt, subject: str) -> str:
    if lack := _lack(subject):
        return f"{DECLINE} {LABEL} This needs {lack}, which I lack: {subject}"
    # Tries are told apart in words, because a judge may take a number for a claim.
    opening = "placeholder answer" + ", revised" * (prompt.round - 1)
    opening = f"{LABEL} {opening} for: {subject}"
    quotations = mock_quotations.best(prompt)
    if prompt.mode == "murder":  # so that there is something for the Elder to find
        return _quoting(f"{opening}\n\n{STANCES[prompt.place % len(STANCES)]}", _own(prompt, quotations))
    if quotations:
        return _quoting(opening, quotations[:QUOTATIONS])
    angle = ANGLES[prompt.place % len(ANGLES)]
    return f"{opening}\n\nA real crow might take a {angle} approach here."


def _own(prompt: Prompt, quotations: list[str]) -> list[str]:
    """Rivals quote one sentence each, and not the same one."""
    return quotations[prompt.place : prompt.place + 1]


def _quoting(text: str, quotations: list[str]) -> str:
    if not quotations:
        return text
    for start, end, _ in citations(text):  # the item's own brackets cite nothing
        text = f"{text[:start]}({text[start + 1 : end - 1]}){text[end:]}"
    return "\n\n".join((text, "From the documents:", *quotations))


def _debate(prompt: Prompt, subject: str) -> str:
    subject = _excerpt(subject, 48)  # or the words that rivals share would drown their differences
    quotations = mock_quotations.best(prompt)
    if prompt.round == 1:
        stance = STANCES[prompt.place % len(STANCES)]
        return _quoting(f"{LABEL} On: {subject}\n\n{stance}", _own(prompt, quotations))
    stance = "I changed my mind on hearing the others: I favour a cautious start."
    return _quoting(f"{LABEL} On: {subject}\n\n{stance}", quotations[:1])


def _merge(prompt: Prompt, subject: str) -> MergeReply:
    differ = "differed at first" if prompt.round > 1 else "differ"
    rivals = prompt.mode in ("murder", "debate")
    disagreements = [f"{LABEL} The crows {differ} on which way to prefer."] if rivals else []
    answer = _quoting(f"{LABEL} placeholder merged answer for: {subject}", mock_quotations.kept(prompt))
    return MergeReply(answer, disagreements)


async def connect(settings: Settings) -> Brain:
    return MockBrain()
