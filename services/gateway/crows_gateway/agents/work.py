"""Which attempts an outside crow may work on, and what it is told about each."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from crows_gateway.access.posts import KB, MAX_TEXT
from crows_gateway.agents import tool_calls
from crows_gateway.gateway import RuleContext
from crows_shared.briefing import brief
from crows_shared.errors import Refusal
from crows_shared.protocol.agent_views import Assignment
from crows_shared.protocol.bounds import is_metered
from crows_shared.protocol.events import Posted
from crows_shared.protocol.names import OWNER, clip, quoted
from crows_shared.protocol.text import Text, join
from crows_shared.receipts import at_start
from crows_shared.state import Attempt, Crow, Flock, Job

_CHECK_NOTE = re.compile(r"^[ \t]*(?:[-*+] +)?\**check\**:\**[ \t]*(\S.*)$", re.IGNORECASE | re.MULTILINE)


class Place(NamedTuple):
    """An attempt with no delivery yet. Its `id` changes when it is claimed and whenever it starts over."""

    id: str
    job: Job
    attempt: Attempt


def places(flock: Flock, crow: Crow) -> Iterator[Place]:
    """Oldest first. A job counts only once it flies, so nothing here awaits the owner's approval."""
    for job in map(flock.jobs.__getitem__, crow.jobs):
        if job.stage == "flying" and flock.may_work(crow, job):
            for index, attempt in enumerate(job.attempts):
                if attempt.crow == crow.name and not attempt.has_ended and job.is_briefed(attempt):
                    yield Place(job.attempt_id(index), job, attempt)


def is_for(flock: Flock, job: Job, nest: str) -> bool:
    """A list that names a repository is for the command that runs it, which asks for its `nest`."""
    run = flock.runs.get(job.nest)
    return job.nest == nest if nest else not (run and run.repository)


def offers(context: RuleContext, crow: Crow) -> Iterator[Place]:
    """A crow that is down gets nothing until its rest is over, and then one piece of work at a time."""
    flock = context.flock
    if condition := flock.conditions.get(crow.name):
        on_trial = any(each.attempt.claimed_at for each in places(flock, crow)) or any(
            judged.post.author == crow.name for judged in flock.unjudged.values()
        )
        if condition.setback or on_trial or rest_left(context, crow.name):
            return
    if not flock.paused and not (crow.reports and flock.dollars_left(context.settings) <= 0):
        free = (each for each in places(flock, crow) if not (each.attempt.claimed_at or each.job.stalled))
        # One piece that always meets a setback must not pass for an outage.
        yield from sorted(free, key=lambda each: each.attempt.turn) if condition else free


def rest_left(context: RuleContext, name: str) -> float:
    condition = context.flock.conditions.get(name)
    return max(0, condition.ready_at - context.now) if condition else 0


def delivery_id(context: RuleContext, id: str) -> str:
    """A claim is stored under the offer's id and moves the attempt on one turn. The crow keeps one id."""
    post = context.archive.post(id)
    part, _, turn = id.rpartition("-")
    return f"{part}-{int(turn) + 1}" if post and post.kind == "claim" and part else id


def delivered(context: RuleContext, crow: Crow, id: str) -> Posted | None:
    post = context.archive.post(delivery_id(context, id))
    return post if post and post.kind == "deliver" and post.author == crow.name else None


def find(context: RuleContext, crow: Crow, id: str) -> Place:
    """The place that `id` was offered for, as long as that very try is still this crow's."""
    request, _, turn = id.partition("-")
    job, current = context.flock.jobs.get(request), delivery_id(context, id)
    if job and (attempt := job.open_attempt(current)) and attempt.crow == crow.name:
        return Place(current, job, attempt)
    if delivered(context, crow, id):
        raise Refusal(f"{crow.name} has already delivered {id}.", 409)
    if not turn or context.archive.job(request) is None:
        raise Refusal(f"There is no work {quoted(id)}. Use the `id` that came with the offer.", 404)
    raise gone(id)


def in_hand(context: RuleContext, crow: Crow, id: str) -> Place:
    """Work that the crow has claimed, or is being offered. No other opens its documents to it."""
    place = find(context, crow, id)
    own = places(context.flock, crow) if place.attempt.claimed_at else offers(context, crow)
    if not any(each.id == place.id for each in own):
        raise Refusal(f"The work {quoted(id)} is not on offer just now. Wait for work.", 409)
    return place


def gone(id: str) -> Refusal:
    return Refusal(
        f"The work {quoted(id)} is no longer yours: its claim ran out, or it was moved, restarted or called "
        "off. If it is still wanted from you, it is offered again under a new id.",
        409,
    )


def told(context: RuleContext, place: Place) -> Text:
    flock, job, attempt = context.flock, place.job, place.attempt
    # A longer delivery is taken, but a paid judge could not read it within the item's budget.
    budget = flock.item_limit(context.settings, job.id) if is_metered(flock.judge) else MAX_TEXT
    length = f"Write as much as the work needs, in at most {max(1, min(MAX_TEXT, budget) // KB)} KB."
    crow = flock.crows[attempt.crow.lower()]
    return brief(job, attempt, crow, length, at_start(job, attempt), flock.repository(job, crow)).whole()


def _own_check(flock: Flock, job: Job) -> str:
    """Only the owner's words can name a command. A closed item's revision has its notes in its text."""
    notes = flock.read(join(job.text if job.revising else "", job.notes, between="\n"))
    found = _CHECK_NOTE.findall(notes) if job.requester == OWNER else []
    return " && ".join(each.strip().removeprefix("`").removesuffix("`") for each in found)


def _commit(job: Job, attempt: Attempt) -> str:
    """What was sent back, or what the owner wants changed."""
    run = attempt.sent_back.run if attempt.sent_back else job.run if job.versions else None
    return run.change.commit if run and run.change else ""


def assignment(context: RuleContext, place: Place) -> Assignment:
    flock, job, attempt = context.flock, place.job, place.attempt
    crow = flock.crows[attempt.crow.lower()]
    repository = flock.repository(job, crow)
    return Assignment(
        id=place.id,
        request=job.id,
        nest=job.nest,
        requester=job.requester,
        task_type=job.task_type,
        subject=clip(flock.read(attempt.subtask or job.text), 200),
        prompt=flock.read(told(context, place)) + "\n",
        lease=context.settings.lease,
        max_bytes=MAX_TEXT,
        operations=tool_calls.operations(place.id, job),
        sent_back=attempt.sent_back is not None,
        repository=flock.texts.resolve(repository),
        own_check=_own_check(flock, job) if repository else "",
        commit=_commit(job, attempt),
        dollars_left=flock.dollars_left(context.settings) if crow.reports else None,
    )
