"""Which attempt, if any, a crow takes up by claiming or delivering unasked."""

from crows_shared.protocol.events import Placed, Posted
from crows_shared.state import Job


def place(job: Job, offer: Posted) -> Placed:
    return Placed(job.id, offer.id, _attempt_for(job, offer.author))


def _attempt_for(job: Job, crow: str) -> int | None:
    """The crow's own, or else that of an open request which nobody has claimed."""
    is_open = not (job.listed or job.tools or job.from_files) and job.to is None and job.requester != crow
    if job.stage == "planned":
        return 0 if not job.listed and (is_open or job.to == crow) else None
    if job.stage != "flying" and (job.stage != "ready" or job.round or job.after):
        return None
    going = [(place, attempt) for place, attempt in enumerate(job.attempts) if not attempt.has_ended]
    own = [place for place, attempt in going if attempt.crow == crow]
    free = [place for place, attempt in going if not attempt.crow or (is_open and not attempt.claimed_at)]
    return next(iter(own or (free if job.mode == "solo" else ())), None)
