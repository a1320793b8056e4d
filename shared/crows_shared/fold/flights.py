"""Flights, from asked to landed, and what they cost."""

from crows_shared.fold.conditions import note_answer, note_setback
from crows_shared.fold.registry import folds
from crows_shared.fold.web import take_browsing
from crows_shared.protocol.calls import Outcome, Prompt
from crows_shared.protocol.events import Equipped, FlightAsked, Grounded, Landed, Paused, Released
from crows_shared.protocol.text import Text, refs_in
from crows_shared.state import Attempt, Flight, Flock, Job, JobBudget
from crows_shared.state.flights import RANKS, STARTED_CROW_RANK


def use_budget(flock: Flock, job: str, user: str, run: str = "", spent: int = 0) -> None:
    if job not in flock.budgets:
        flock.budgets[job] = JobBudget(run, spent, woken=flock.seq)
    flock.budgets[job].users.add(user)


def leave_budget(flock: Flock, job: str, user: str) -> None:
    users = flock.budgets[job].users
    users.discard(user)
    if not users:
        del flock.budgets[job]


def book(flock: Flock, job: str, *, spend: int = 0, reserve: int = 0, hold: int | None = None) -> None:
    """The one place where a budget changes, so that its list's totals follow."""
    budget = flock.budgets[job]
    before = budget.committed
    budget.spent += spend
    budget.reserved += reserve
    if hold is not None:
        budget.hold = hold
    if run := flock.runs.get(budget.run):
        run.spent += spend
        run.committed += budget.committed - before


def drop_flight(flock: Flock, flight_id: str) -> None:
    """Forget a flight, for all who share it. One in the air keeps its slot and reservation until it lands."""
    flight = flock.flights.get(flight_id)
    if flight is None:
        return
    for job in filter(None, map(flock.jobs.get, flight.asked.jobs)):
        job.flights.discard(flight_id)
        if job.stage == "triage":
            flock.touched[job.id] = True
    if flight.runner:
        flight.abandoned = True
        return
    del flock.flights[flight_id]
    flock.queues[flight.rank].pop(flight_id, None)
    for payer in flight.asked.jobs:
        leave_budget(flock, payer, flight_id)


def drop_batch(flock: Flock, job: Job) -> None:
    """A job that leaves a shared triage ends that flight, and the Sentry asks again for the others."""
    for flight_id in [each for each in job.flights if flock.flights[each].asked.shares]:
        drop_flight(flock, flight_id)


def erase_reply(flock: Flock, outcome: Outcome[Text]) -> None:
    """An error may echo its call too. One that is about the provider is kept, as others show it."""
    error = "" if outcome.fatal or outcome.setback else outcome.error
    said = outcome.text, outcome.evidence, outcome.calls, outcome.verbatim, outcome.browsing
    flock.erase(refs_in((said, error)))


@folds(FlightAsked)
def _asked(flock: Flock, event: FlightAsked) -> bool:
    if event.flight in flock.flights or not _is_wanted(flock, event):
        return False
    rank = RANKS[event.purpose]
    for job in filter(None, map(flock.jobs.get, event.jobs)) if event.purpose != "check" else ():
        drop_batch(flock, job)
        job.flights.add(event.flight)
        job.batches += bool(event.shares)
        if event.purpose == "crow" and (attempt := _attempt_for_step(job, event.flight)):
            if job.round > 1 or attempt.steps or any(each.turn for each in job.attempts):
                rank = STARTED_CROW_RANK
            attempt.steps += (event.flight,)
    flock.flights[event.flight] = Flight(event, rank)
    _queue(flock, flock.flights[event.flight])
    for payer in event.jobs:
        use_budget(flock, payer, event.flight)
    return True


def _queue(flock: Flock, flight: Flight) -> None:
    """A stalled job's own flights are queued when it resumes."""
    job = flock.jobs.get(flight.asked.job)
    if not (job and job.stalled and flight.asked.flight in job.flights):
        flock.queues[flight.rank][flight.asked.flight] = True


def _attempt_for_step(job: Job, flight: str) -> Attempt | None:
    """The attempt whose next step a flight is."""
    found = (attempt for place, attempt in enumerate(job.attempts) if job.next_step_id(place) == flight)
    return next((attempt for attempt in found if not attempt.work), None)


def _is_wanted(flock: Flock, event: FlightAsked) -> bool:
    if event.purpose == "check":
        return event.flight.removesuffix("-check") in flock.unjudged
    if event.purpose == "errand":
        commands = (commands.get(event.job) for commands in flock.commands.values())
        return any(command and not command.work for command in commands)
    job = flock.jobs.get(event.job)
    if job is None:
        return False
    if event.shares:
        sharing = map(flock.jobs.get, event.shares)
        return event.flight == job.batch_id and all(each and each.awaits_triage for each in sharing)
    if event.purpose == "crow":
        return (
            job.stage == "flying"
            and bool(_attempt_for_step(job, event.flight))
            and not flock.crows[event.crow.lower()].case
        )
    wanted = {"triage": job.triage_id, "comparing": job.compare_id, "merging": job.merge_id}
    return event.flight == wanted.get(job.stage)


@folds(Released)
def _released(flock: Flock, event: Released) -> bool:
    flight = flock.flights.get(event.flight)
    if flock.paused or flight is None or flock.budgets[flight.asked.job].run in flock.sent_lists:
        return False  # the run that is about to start may not have attached what it carries
    if not flock.queues[flight.rank].pop(event.flight, False):
        return False
    flight.number, flight.runner, flight.reserved = event.number, event.runner, event.reserved
    flight.released, flight.dollars = flock.seq, event.dollars
    flock.flying[event.flight] = True
    if flock.conditions and (condition := flock.conditions.get(flock.provider(flight.asked.call))):
        condition.called_at = flock.now
    for payer, tokens in flight.asked.split(event.reserved).items():
        book(flock, payer, reserve=tokens)
    return True


@folds(Landed)
def _landed(flock: Flock, event: Landed) -> bool:
    flight = flock.flights.get(event.flight)
    if flight is None or not flight.runner or flight.number != event.number:
        return False
    hold = max(0, flock.budgets[event.job].hold - _unused_allowance(flock, flight, event))
    flock.today.spent += event.dollars
    charges = event.charges
    for payer, reserved in flight.asked.split(flight.reserved).items():
        book(flock, payer, spend=charges[payer], reserve=-reserved, hold=None if event.shares else hold)
    flight.runner, flight.reserved = "", 0
    del flock.flying[event.flight]
    _note_trouble(flock, flight, event)
    outcome = event.outcome
    # Tries during an outage are bounded by the budget, unless they cost nothing.
    counts = outcome.unmetered and (
        flock.was_answering(flock.provider(flight.asked.call)) or not event.tokens
    )
    if outcome.setback:
        note_setback(
            flock, flock.provider(flight.asked.call), outcome.setback, outcome.error, flight.released
        )
    elif flock.conditions and not event.lost and (event.tokens or outcome.fatal or not outcome.error):
        note_answer(flock, flock.provider(flight.asked.call))
    if flight.saw_forgotten:
        erase_reply(flock, outcome)
    if flight.abandoned:
        drop_flight(flock, event.flight)
    elif event.lost or outcome.setback:  # whether it is tried again is for Boss to say
        flight.losses += outcome.unmetered and event.lost
        flight.breaks += counts and not event.lost
        flight.last_error = outcome.error
        flight.rank = min(flight.rank, STARTED_CROW_RANK)
        _queue(flock, flight)
    else:
        _end(flock, flight, event.outcome)
        if outcome.browsing and (job := flock.jobs.get(event.job)):
            take_browsing(job, event.flight, outcome.browsing)
    return True


def _unused_allowance(flock: Flock, flight: Flight, landed: Landed) -> int:
    call, job = flight.asked.call, flock.jobs.get(landed.job)
    if isinstance(call, Prompt) and not (landed.lost or landed.outcome.unmetered or landed.outcome.setback):
        return max(0, ((job and job.expected) or call.max_tokens) - landed.outcome.output_tokens)
    return 0


def _note_trouble(flock: Flock, flight: Flight, event: Landed) -> None:
    """A refusal stands until whichever of the brain and the judge refused has answered a later call."""
    to_brain = isinstance(flight.asked.call, Prompt)
    if not event.outcome.fatal:
        answered = not (event.outcome.error or event.lost)
        if answered and to_brain == flock.trouble_is_the_brains and flight.released > flock.troubled_at:
            flock.trouble = ""
        return
    flock.trouble, flock.trouble_is_the_brains, flock.troubled_at = event.outcome.error, to_brain, flock.seq
    if run := flock.runs.get(flock.budgets[event.job].run):
        run.trouble = event.outcome.error
    for job in filter(None, map(flock.jobs.get, event.charges)) if event.purpose == "triage" else ():
        job.trouble, flock.touched[job.id] = event.outcome.error, True


@folds(Grounded)
def _grounded(flock: Flock, event: Grounded) -> bool:
    flight = flock.flights.get(event.flight)
    if flight is None or not flock.queues[flight.rank].pop(event.flight, False):
        return False
    _end(flock, flight, Outcome(error=event.why))
    return True


def _end(flock: Flock, flight: Flight, outcome: Outcome[Text]) -> None:
    flight.outcome, flock.touched[flight.asked.job] = outcome, True
    if outcome.error and (job := flock.jobs.get(flight.asked.job)):  # its other attempts may all be asking
        flock.note_change(job)


@folds(Equipped)
def _equipped(flock: Flock, event: Equipped) -> bool:
    flock.models, flock.trouble = event.models, ""
    flock.conditions = {who: condition for who, condition in flock.conditions.items() if flock.crow(who)}
    flock.touch_stalled()
    return True


@folds(Paused)
def _paused(flock: Flock, event: Paused) -> bool:
    flock.paused = event.on
    return True
