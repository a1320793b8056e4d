"""What becomes of an accepted change: it ends its job by landing, or goes back to its agent."""

from crows_boss.jobs.outcomes import finish
from crows_shared.protocol.events import ChangeReturned, Decision
from crows_shared.protocol.text import join
from crows_shared.state import Job

MOST_RETURNS = 3


def conclude_landing(job: Job) -> Decision:
    if not (job.landed and job.accepted and job.all_judged):
        return []
    output = job.answers[0].text
    if not job.landed.problem:
        return finish(
            job, "accepted", output, reviewed=job.accepted.reviewed, spot_check=job.accepted.spot_check
        )
    if job.landings_failed < MOST_RETURNS:
        return [ChangeReturned(job.id)]
    why = join(f"It could not land in {MOST_RETURNS + 1} tries. The last: ", job.landed.problem)
    return finish(job, "failed", output, why, aloud=why)
