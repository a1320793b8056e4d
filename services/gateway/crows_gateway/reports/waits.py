"""What the flock is waiting for, in words."""

from collections.abc import Collection, Container, Iterable

from crows_gateway.gateway import RuleContext
from crows_gateway.history.journal import moment
from crows_shared.log.bus import STORAGE_DOWN
from crows_shared.log.pulse import Pulse
from crows_shared.protocol.views import Wait, Writing
from crows_shared.state import Flock, Job
from crows_shared.state.conditions import provider_key

TO_HEAR = 3  # ticks
NO_TOOL_RUNNER = (
    "Waiting for the tool-runner, which searches documents and is not up. Work goes on once it is started."
)


def for_flock(flock: Flock) -> list[Wait]:
    """Each provider or outside crow that is not up, and that some work needs."""
    return _waits(flock, flock.flights, flock.jobs.values()) if flock.conditions else []


def for_work(context: RuleContext, pulse: Pulse, ids: Collection[str]) -> list[Wait]:
    """All that holds up the work on these requests or commands."""
    return [*for_storage(context, pulse), *for_tools(context, pulse, ids), *for_jobs(context.flock, ids)]


def for_storage(context: RuleContext, pulse: Pulse) -> list[Wait]:
    since, now = moment(context.flock.now), moment(context.now)
    return [Wait("storage", "down", since, now, STORAGE_DOWN)] if pulse.writes_refused else []


def for_tools(context: RuleContext, pulse: Pulse, ids: Iterable[str]) -> list[Wait]:
    """A gateway that has only just started may not have heard of a tool-runner that is up."""
    if pulse.ticks < TO_HEAR or pulse.alive("tool-runner"):
        return []
    jobs = (job for job in map(context.flock.jobs.get, ids) if job and job.stage == "flying")
    if not any(step.results is None for job in jobs for attempt in job.attempts for step in attempt.tools):
        return []
    return [Wait("the tool-runner", "down", moment(context.flock.now), moment(context.now), NO_TOOL_RUNNER)]


def for_jobs(flock: Flock, ids: Iterable[str]) -> list[Wait]:
    """The same, for the work on these requests or commands."""
    if not flock.conditions:
        return []
    wanted = set(ids)
    flights = (name for name, flight in flock.flights.items() if flight.asked.job in wanted)
    return _waits(flock, flights, filter(None, map(flock.jobs.get, wanted)))


def for_job(flock: Flock, job: Job) -> Wait | None:
    return next(iter(_waits(flock, flock.budgets[job.id].users, [job])), None) if flock.conditions else None


def writing(flock: Flock, pulse: Pulse, jobs: Container[str]) -> list[Writing]:
    """How far the replies in the air have got, as their runners last said."""
    written = {name: words for beat in pulse.alive("crow-runner") for name, words in beat.written.items()}
    asked = (flock.flights[name].asked for name in flock.flying if written.get(name))
    return [
        Writing(each.job, each.crow, written[each.flight]) for each in asked if each.job in jobs and each.crow
    ]


def _waits(flock: Flock, flights: Iterable[str], jobs: Iterable[Job]) -> list[Wait]:
    unlanded = (flight for flight in map(flock.flights.get, flights) if flight and not flight.outcome)
    needed = {flock.provider(flight.asked.call) for flight in unlanded}
    needed.update(name for job in jobs for name in flock.awaited(job))
    return [describe(flock, who) for who, each in flock.conditions.items() if who in needed and each.paced]


def describe(flock: Flock, who: str) -> Wait:
    condition, name = flock.conditions[who], _name(flock, who)
    if condition.state == "slow":
        text = f"Calls to {name} are spaced out, to stay under its rate limit. {flock.read(condition.why)}"
    else:
        text = f"Waiting for {name}, which is tried again until it answers. {flock.read(condition.why)}"
    return Wait(name, condition.state, moment(condition.since), moment(condition.ready_at), text)


def _name(flock: Flock, who: str) -> str:
    if flock.crow(who) or not flock.models:
        return who
    roles = {"brain": flock.models.brain, "judge": flock.models.judge_provider}
    return "the " + " and ".join(role for role, name in roles.items() if provider_key(name) == who)
