"""Keeping the mock brain's placeholders apart from real work."""

from crows_shared.display.model_names import SET_A_BRAIN
from crows_shared.policy.list_rows import agents_at_hand
from crows_shared.state import Flock, Job


def mismatch(flock: Flock, job: Job) -> str:
    """Why the flock's present brain may not write for a job, if it may not."""
    begun = job.listed or bool(job.answers or job.last_round or job.output)
    if not begun or job.mock == flock.mock:
        return ""
    if job.mock:
        return "It was begun on the mock brain, which is not in use now." + " Ask again." * (not job.listed)
    agents = agents_at_hand(flock) if job.listed else []
    or_agent = f"Run it with --crow {agents[0]}, or set" if agents else "Set"
    return f"With no model set up, built-in crows write only placeholders. {or_agent} {SET_A_BRAIN}."
