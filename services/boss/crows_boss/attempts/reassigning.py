"""Moving an attempt whose crow cannot go on."""

from collections import Counter

from crows_boss.jobs import crews
from crows_boss.jobs.outcomes import stall
from crows_boss.jobs.plans import why_no_crow
from crows_shared.protocol.events import Decision, Reassigned
from crows_shared.state import Attempt, Crow, Flock, Job


def reassign(flock: Flock, job: Job, lease: float, now: float, chosen: Counter[str]) -> Decision:
    """Move the first attempt whose crow cannot go on. One at a time, so no two get the same stand-in."""
    for place, attempt in enumerate(job.attempts):
        crow = flock.crow(attempt.crow)
        if crow is None or not (why := _why_move(flock, job, attempt, crow, lease, now)):
            continue
        forced = not flock.may_work(crow, job)
        without = {attempt.crow, *(job.crows if job.independent else ())}
        if not forced:
            # Work that has merely lain unclaimed may go back to a crow that has turned up since.
            unclaimed = not (attempt.claimed_at or attempt.failure)
            back = {name for name in attempt.tried if flock.crows[name.lower()].heard_at > now - lease}
            without.update(flock.conditions, set(attempt.tried) - (back if unclaimed else set()))
        if others := crews.candidates(flock, job, chosen, without):
            chosen[others[0]] += 1
            return [Reassigned(job.id, place, others[0], why)]
        if forced and job.independent and len(job.crows) > 1:
            return [Reassigned(job.id, place, "", why)]
        if forced:
            return stall(job, "crow", f"{why} {why_no_crow(flock, job)}")
        if attempt.claimed_at and not attempt.failure:
            return [Reassigned(job.id, place, attempt.crow, why)]
    return []


def _why_move(flock: Flock, job: Job, attempt: Attempt, crow: Crow, lease: float, now: float) -> str:
    if attempt.work:
        # A second breach points at the request or the judge, and goes to the owner instead.
        is_shut_out = attempt.work.band == "breach" and not crow.in_good_standing and not attempt.after_breach
        return f"{crow.name}'s answer was a breach." if is_shut_out else ""
    if not flock.may_work(crow, job):
        return (
            f"{crow.name} {'is retired' if crow.retired else 'is quarantined' if crow.case else 'has left'}."
        )
    if not crow.outside:
        return ""
    directed = job.to == crow.name
    if attempt.failure:
        return "" if directed or attempt.tried else f"{crow.name} gave up."
    if attempt.claimed_at:
        return f"{crow.name}'s claim ran out." if now > attempt.claimed_at + lease * attempt.leases else ""
    if directed:
        return ""
    if crow.name in flock.conditions:
        return f"{crow.name} is resting."
    return f"{crow.name} is away." if now > max(attempt.offered_at, crow.heard_at) + lease else ""
