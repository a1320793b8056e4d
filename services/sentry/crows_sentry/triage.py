"""Triage: is an item one crow's job, several parts, or a question for a murder?"""

import re

import msgspec

from crows_shared.briefing import request
from crows_shared.protocol.calls import Mode, Outcome, Prompt, TriageReply, opening
from crows_shared.protocol.events import Decision, FlightAsked, Planned
from crows_shared.protocol.names import clip
from crows_shared.protocol.text import Text, clipped, join, tagged
from crows_shared.settings import Settings
from crows_shared.state import Flock, Job

MAX_TOKENS = 500
ITEM_CHARACTERS = 2000
OPENING_CHARACTERS = 400
MOST_WORDS = 20_000

_MODE_NAMED = re.compile(r"(?:(?:use|fly|make|it|as|a) )*(murder|solo)\W*", re.IGNORECASE)
"""A reason for rejecting a plan that needs no model, which might not heed it."""
_SYSTEM = (
    "Triage one todo item for writers who handle text only. mode: solo for most items; split if it has "
    "2 to {most} separate parts, given as subtasks; murder if it is a judgement call that is worth "
    "independent opinions. Give no subtasks unless you split. why: one short sentence. words: how long the "
    "finished work should be; any length that the item states, else what its reader would want."
)


def plan(flock: Flock, job: Job, settings: Settings) -> Decision:
    if not job.triage and (pool := flock.pool(job)) and all(flock.repository(job, crow) for crow in pool):
        return [Planned(job.id, "solo", "code", join("It is done in a checkout of its own."), triaged=False)]
    if not job.triage:
        return [
            Planned(job.id, "solo", "general", join("Without a real brain, it flies solo."), triaged=False)
        ]
    if named := _MODE_NAMED.fullmatch(flock.read(job.plan_feedback)):
        mode: Mode = "murder" if named[1].lower() == "murder" else "solo"
        return [Planned(job.id, mode, job.task_type, "", triaged=False, words=job.words)]
    flight = flock.flights.get(job.triage_id)
    if flight is None:
        return [FlightAsked(job.triage_id, job.id, "triage", _prompt(job, settings))]
    if flight.outcome is None or job.trouble:
        return []
    return [_read(job, flock.texts.resolve(flight.outcome), settings.max_subtasks)]


def _prompt(job: Job, settings: Settings) -> Prompt[Text]:
    lines = [tagged("item", clipped(request(job), ITEM_CHARACTERS))]
    about = (receipt.text for receipt in job.context if receipt.kind == "list")
    lines[:0] = (tagged("list", clipped(text, OPENING_CHARACTERS)) for text in about)
    if job.plan_feedback:
        lines.append(join("The owner rejected your last plan: ", job.plan_feedback))
    if job.sources:
        lines.append(
            join("Attached: ", clipped(join(*(each.title for each in job.sources[:20]), between=", "), 200))
        )
    system = join(_SYSTEM.format(most=settings.max_subtasks))
    return Prompt("triage", system, opening(join(*lines, between="\n")), MAX_TOKENS, subject=job.text)


def failed(job: Job, why: str) -> Planned:
    return Planned(job.id, "solo", "general", f"Triage failed, so it is solo: {why}", triaged=False)


def _read(job: Job, outcome: Outcome, most: int) -> Planned:
    if outcome.error:
        return failed(job, outcome.error)
    reply = msgspec.json.decode(outcome.text, type=TriageReply)
    why = clip(" ".join(reply.why.split()), 300)
    subtasks = list(dict.fromkeys(filter(None, (" ".join(each.split()) for each in reply.subtasks))))
    words = max(0, min(MOST_WORDS, reply.words))
    if reply.mode != "split" or len(subtasks) < 2:
        return Planned(
            job.id, "murder" if reply.mode == "murder" else "solo", reply.task_type, why, words=words
        )
    if len(subtasks) > most:  # the surplus joins the last part, so that none of the item is dropped
        subtasks[most - 1 :] = ["; ".join(subtasks[most - 1 :])]
    return Planned(job.id, "split", reply.task_type, why, tuple(subtasks), words=words)
