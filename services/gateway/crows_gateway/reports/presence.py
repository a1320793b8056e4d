"""Whether outside crows are there, as far as this gateway can tell."""

import time

from crows_gateway.agents.waiting import WaitingAgents
from crows_shared.protocol.views.roster import Presence
from crows_shared.state import Crow, Flock

BETWEEN_CALLS = 15
"""Seconds after a call for which a crow is still taken to be there."""

_WORDS = {
    "away": "It waits for {0}, who is away: it is not asking for work.",
    "revoked": "It waits for {0}, whose token is revoked. `crows token {0}` lets it back in.",
    "working": "It waits for {0}, who is working on something else.",
}


def of(flock: Flock, agents: WaitingAgents, crow: Crow) -> Presence:
    is_run_by_owner = any(run.repository and crow.name in run.crows for run in flock.runs.values())
    if not (crow.token_hash or is_run_by_owner):
        return "revoked"
    attempts = (each for id in crow.jobs for each in flock.jobs[id].attempts if each.crow == crow.name)
    if any(each.claimed_at and not each.has_ended for each in attempts):
        return "working"
    last_heard = max(crow.heard_at, agents.left_at.get(crow.name, 0))
    return "ready" if crow.name in agents.awake or time.time() < last_heard + BETWEEN_CALLS else "away"


def awaited(flock: Flock, agents: WaitingAgents, nest: str) -> dict[str, list[str]]:
    """By job in a nest, why each outside crow has not taken up its part."""
    found: dict[str, list[str]] = {}
    for crow in (each for each in flock.roster() if each.outside and each.in_good_standing and each.jobs):
        presence = of(flock, agents, crow)
        for job in map(flock.jobs.__getitem__, crow.jobs):
            if job.nest == nest and presence in _WORDS and crow.name in flock.awaited(job):
                has_it = any(each.claimed_at for each in job.attempts if each.crow == crow.name)
                if presence == "revoked" or not has_it:
                    found.setdefault(job.id, []).append(_WORDS[presence].format(crow.name))
    return found
