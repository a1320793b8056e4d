"""Taking each attempt of a job in the air, step by step, to a checked delivery."""

from collections import Counter

from crows_boss import continuing, crews, lengths
from crows_boss.outcomes import stall
from crows_boss.plans import nobody
from crows_boss.prompts import crow_prompt
from crows_shared.protocol.calls import Outcome, declines
from crows_shared.protocol.events import Decision, FlightAsked, Posted, Reassigned
from crows_shared.protocol.text import Text, join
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
            return stall(job, "crow", f"{why} {nobody(flock, job)}")
        if attempt.claimed_at and not attempt.failure:
            return [Reassigned(job.id, place, attempt.crow, why)]
    return []


def _why_move(flock: Flock, job: Job, attempt: Attempt, crow: Crow, lease: float, now: float) -> str:
    if attempt.work:
        # A second breach points at the request or the judge, and goes to the owner instead.
        fell = attempt.work.band == "breach" and not crow.in_good_standing and not attempt.after_breach
        return f"{crow.name}'s answer was a breach." if fell else ""
    if not flock.may_work(crow, job):
        return f"{crow.name} {'is quarantined' if crow.quarantined else 'has left'}."
    if not crow.outside:
        return ""
    directed = job.to == crow.name
    if attempt.failure:
        return "" if directed or attempt.tried else f"{crow.name} gave up."
    if attempt.claimed_at:
        return f"{crow.name}'s claim ran out." if now > attempt.claimed_at + lease else ""
    if directed:
        return ""
    if crow.name in flock.conditions:
        return f"{crow.name} is resting."
    return f"{crow.name} is away." if now > max(attempt.offered_at, crow.heard_at) + lease else ""


def step(flock: Flock, job: Job) -> Decision:
    """The next step of each built-in crow's attempt: a flight, and once that has landed, its delivery."""
    events: Decision = []
    for place, attempt in enumerate(job.attempts):
        crow = flock.crow(attempt.crow)
        if crow is None or crow.outside or attempt.has_ended:
            continue
        if not attempt.steps:
            events.append(_fly(job, place, crow))
        elif (last := _last_outcome(flock, attempt)) and (len(attempt.steps) > 1 or not last.error):
            events.append(_deliver_or_go_on(flock, job, place, crow, last))
    return events


def _fly(job: Job, place: int, crow: Crow, so_far: str = "") -> FlightAsked:
    return FlightAsked(
        job.next_step_id(place), job.id, "crow", crow_prompt(job, place, crow, so_far), crow.name
    )


def _deliver_or_go_on(
    flock: Flock, job: Job, place: int, crow: Crow, last: Outcome[Text]
) -> FlightAsked | Posted:
    """What has been paid for is delivered even if the rest cannot be had. The owner is then told."""
    steps = job.attempts[place].steps
    text, cut_short = last.text, last.error
    if last.cut_off or len(steps) > 1:
        outcomes = (flock.texts.resolve(flock.flights[step].outcome) for step in steps)
        text = continuing.joined([outcome for outcome in outcomes if not outcome.error])
        if last.cut_off and not cut_short:
            cut_short = continuing.why_stop(len(steps), text, lengths.expected_words(flock, job))
            if not cut_short:
                return _fly(job, place, crow, text)
    return Posted(
        job.attempt_id(place),
        job.nest,
        crow.name,
        "deliver",
        text,
        refers_to=job.id,
        mock=last.model == "mock",
        declines=declines(flock.read(text)),
        cut_short=cut_short,
    )


def failures(flock: Flock, job: Job) -> list[Text] | None:
    """Why some attempts have no answer, or None while any attempt or verdict is still to come."""
    found = []
    for attempt in job.attempts:
        if attempt.work and not attempt.work.watch:
            return None
        if attempt.crow and not attempt.work:
            outcome = _last_outcome(flock, attempt)
            if not (why := attempt.failure or (outcome.error if outcome else "")):
                return None
            found.append(join(f"{attempt.crow} failed: ", why))
    return found


def _last_outcome(flock: Flock, attempt: Attempt) -> Outcome[Text] | None:
    return flock.flights[attempt.steps[-1]].outcome if attempt.steps else None
