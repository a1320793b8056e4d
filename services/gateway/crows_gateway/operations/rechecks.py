"""Trying again a check or a merge whose failure put an output before the owner."""

from typing import Literal

from crows_gateway.gateway import RuleContext
from crows_shared.errors import Refusal
from crows_shared.policy.list_rows import retry
from crows_shared.protocol.events import Decision
from crows_shared.protocol.names import quoted
from crows_shared.state import Job


def what_failed(job: Job) -> Literal["", "check", "merge"]:
    retried = retry(job) if job.stage == "output_asked" and not job.detached else None
    return "" if retried is None else "check" if retried.checks else "merge"


def recheck(context: RuleContext, id: str) -> tuple[Decision, str]:
    """No crow answers again, so only the check or the merge is paid for."""
    job = context.flock.jobs.get(id)
    if job is None and context.archive.job(id) is None:
        raise Refusal(f"There is no request {quoted(id)}.", 404)
    # A run that is about to start may not have attached what the check would send.
    if job and (job.detached or job.nest in context.flock.sent_lists):
        raise Refusal("That belongs to an earlier run. Run its list with the same files and crows.", 409)
    if not (job and (failed := what_failed(job)) and (retried := retry(job))):
        raise Refusal("Only an output that waits after a failed check or merge can be tried again.", 409)
    return [retried], f"The {failed} is being tried again."
