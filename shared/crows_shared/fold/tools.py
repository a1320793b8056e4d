"""Tool calls, and the receipts that they add to an attempt."""

from msgspec.structs import replace

from crows_shared.fold.jobs import touch
from crows_shared.fold.registry import folds
from crows_shared.protocol.calls import Source
from crows_shared.protocol.events import ToolResult, ToolsAsked, ToolsRan
from crows_shared.protocol.packing import unpack
from crows_shared.state import Flock, Job
from crows_shared.state.jobs import ToolStep, by_number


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
    step.results = tuple(take_result(job, result) for result in event.results)
    touch(flock, job)
    return True


def take_result(job: Job, result: ToolResult) -> ToolResult:
    """With its receipts numbered. A tool's answer that is shown only in part is kept whole."""
    job.long_results += tuple(Source(each.document, each.text) for each in result.receipts if each.cuts)
    receipts = job.number(unpack(result.receipts))
    job.numbered = by_number((*job.numbered, *receipts))
    return replace(result, receipts=receipts)
