"""Tool calls, and the receipts that they add to an attempt."""

from msgspec.structs import replace

from crows_shared.protocol.events import ToolsAsked, ToolsRan
from crows_shared.state import Flock
from crows_shared.state.jobs import ToolStep, by_number
from crows_shared.state.jobs_fold import touch
from crows_shared.state.registry import folds


@folds(ToolsAsked)
def _asked(flock: Flock, event: ToolsAsked) -> bool:
    job = flock.jobs.get(event.job)
    if job is None or (attempt := job.open_attempt(event.attempt)) is None:
        return False
    if any(step.asked.step == event.step for step in attempt.tools):
        return False
    attempt.tools += (ToolStep(event),)
    if attempt.claimed_at:  # its crow is plainly still at work
        attempt.claimed_at = flock.now
    touch(flock, job)
    return True


@folds(ToolsRan)
def _ran(flock: Flock, event: ToolsRan) -> bool:
    job = flock.jobs.get(event.job)
    steps = (step for attempt in job.attempts for step in attempt.tools) if job else ()
    step = next((each for each in steps if each.asked.step == event.step and each.results is None), None)
    if job is None or step is None or job.stage != "flying":
        return False
    step.results = ()
    for result in event.results:
        receipts = job.number(result.receipts)
        job.numbered = by_number((*job.numbered, *receipts))
        step.results += (replace(result, receipts=receipts),)
    touch(flock, job)
    return True
