"""Getting a checked answer out of each seat of a job in the air."""

from collections import Counter

from crows_boss import crews
from crows_boss.outcomes import stall
from crows_boss.plans import nobody
from crows_boss.prompts import crow_prompt
from crows_shared.protocol.events import Decision, FlightAsked, Posted, Seated
from crows_shared.state import Crow, Flock, Job, Seat


def reseat(flock: Flock, job: Job, lease: float, now: float, seated: Counter[str]) -> Decision:
    """Move the first seat whose crow cannot go on. One at a time, so no two get the same stand-in."""
    for index, seat in enumerate(job.seats):
        crow = flock.crow(seat.crow)
        if crow is None or not (why := _why_move(flock, job, seat, crow, lease, now)):
            continue
        forced = not flock.may_work(crow, job)
        without = {seat.crow, *(job.crows if job.independent else ())}
        if not forced:
            # Work that has merely lain unclaimed may go back to a crow that has turned up since.
            unclaimed = not (seat.claimed_at or seat.failure)
            without.update(flock.conditions)
            without.update(
                n for n in seat.tried if not (unclaimed and flock.crows[n.lower()].heard_at > now - lease)
            )
        if others := crews.candidates(flock, job, seated, without):
            seated[others[0]] += 1
            return [Seated(job.id, index, others[0], why)]
        if forced and job.independent and len(job.crows) > 1:
            return [Seated(job.id, index, "", why)]
        if forced:
            return stall(job, "crow", f"{why} {nobody(flock, job)}")
        if seat.claimed_at and not seat.failure:
            return [Seated(job.id, index, seat.crow, why)]
    return []


def _why_move(flock: Flock, job: Job, seat: Seat, crow: Crow, lease: float, now: float) -> str:
    if seat.work:
        # A second breach points at the request or the judge, and goes to the owner instead.
        fell = seat.work.band == "breach" and not crow.in_good_standing and not seat.after_breach
        return f"{crow.name}'s answer was a breach." if fell else ""
    if not flock.may_work(crow, job):
        return f"{crow.name} {'is quarantined' if crow.quarantined else 'has left'}."
    if not crow.outside:
        return ""
    directed = job.to == crow.name
    if seat.failure:
        return "" if directed or seat.tried else f"{crow.name} gave up."
    if seat.claimed_at:
        return f"{crow.name}'s claim ran out." if now > seat.claimed_at + lease else ""
    if crow.name in flock.conditions and not directed:
        return f"{crow.name} is resting."
    return (
        f"{crow.name} is away." if now > max(seat.offered_at, crow.heard_at) + lease and not directed else ""
    )


def fly(flock: Flock, job: Job) -> Decision:
    """Ask for each built-in crow's flight, and post what has landed as its delivery."""
    events: Decision = []
    for index, seat in enumerate(job.seats):
        crow = flock.crow(seat.crow)
        if crow is None or crow.outside or seat.work or seat.failure:
            continue
        name = job.seat_id(index)
        flight = flock.flights.get(name)
        if flight is None:
            events.append(FlightAsked(name, job.id, "crow", crow_prompt(job, index, crow), crow.name))
        elif (outcome := flight.outcome) and not outcome.error:
            mock = outcome.model == "mock"
            events.append(Posted(name, job.nest, crow.name, "deliver", outcome.text, None, job.id, mock=mock))
    return events


def failures(flock: Flock, job: Job) -> list[str] | None:
    """Why some seats have no answer, or None while any seat or verdict is still to come."""
    found = []
    for index, seat in enumerate(job.seats):
        if seat.work and not seat.work.watch:
            return None
        if seat.crow and not seat.work:
            flight = flock.flights.get(job.seat_id(index))
            why = seat.failure or (flight.outcome.error if flight and flight.outcome else "")
            if not why:
                return None
            found.append(f"{seat.crow} failed: {why}")
    return found
