"""Following what comes of one message: claims, deliveries, flags, asks and replies."""

import time

from crows_gateway.gateway import Gateway
from crows_gateway.history.archive import Archive
from crows_gateway.operations import inbox
from crows_gateway.operations.undone import budget_ask
from crows_gateway.reports import actions, items, waits
from crows_shared.errors import Refusal
from crows_shared.protocol.names import quoted
from crows_shared.protocol.views import Message, Thread
from crows_shared.state import Flock, Job, OpenAsk

CLAIM_WAIT = 2  # seconds for a crow that was waiting for work to claim it
DEPTH = 4  # request, delivery, flag, ask, ruling


async def follow(gateway: Gateway, id: str, after: int, wait: float) -> Thread:
    flock, archive = gateway.flock, gateway.archive
    if archive.post(id) is None:
        raise Refusal(f"There is no message {quoted(id)}.", 404)

    def news() -> list[Message]:
        found = sorted((m for m in _below(archive, id, DEPTH) if m.seq > after), key=lambda m: m.seq)
        # A delivery is handed over once, so it waits here for its verdict.
        return found[: next((i for i, m in enumerate(found) if m.id in flock.unjudged), len(found))]

    await gateway.follower.until(lambda: _is_settled(flock, id) or news(), wait)
    job = flock.jobs.get(id)
    awaited = flock.awaited(job) if job else []
    held_up = waits.for_work(gateway.context, gateway.service.pulse, [id])
    thread = Thread(
        news(), _is_settled(flock, id), awaited, held_up, waits.writing(flock, gateway.service.pulse, {id})
    )
    thread.acting = actions.under_way(gateway.service.pulse, [job] if job else [])
    if thread.settled and (row := archive.job(id)) and (job or row.finished):
        thread.item = items.item_view(flock, row)
        thread.asks = inbox.open_asks(gateway.context, _holding_up(flock, job) if job else [])
    return thread


def _holding_up(flock: Flock, job: Job) -> list[OpenAsk]:
    """Its actions and its own ask, or the one for the day's money or its list's budget."""
    ask = flock.asks.get(job.ask or budget_ask(flock, job))
    return [*actions.asked(flock, job), *([ask] if ask else [])]


def _below(archive: Archive, id: str, depth: int) -> list[Message]:
    replies = archive.replies(id) if depth else []
    return [*replies, *(below for reply in replies for below in _below(archive, reply.id, depth - 1))]


def _is_settled(flock: Flock, id: str) -> bool:
    if flock.paused or (id in flock.jobs and flock.jobs[id].lacks == "money"):  # even a check may wait for it
        return True
    if any(id in (unjudged.post.id, unjudged.post.refers_to) for unjudged in flock.unjudged.values()):
        return False
    if job := flock.jobs.get(id):
        awaited = flock.awaited(job)
        at_work = (
            attempt.claimed_at
            or (attempt.crow in job.awake and time.time() < job.at + CLAIM_WAIT and not attempt.turn)
            for attempt in job.attempts
            if attempt.crow in awaited
        )
        return job.waits_for_owner or (bool(awaited) and not job.flights and not any(at_work))
    return not any(id in commands for commands in flock.commands.values())
