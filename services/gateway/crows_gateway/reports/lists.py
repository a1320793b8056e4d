"""How whole lists stand."""

from collections import Counter

from crows_gateway.gateway import RuleContext
from crows_gateway.history.journal import moment
from crows_gateway.reports import waits
from crows_gateway.reports.items import NOT_STARTED, last_run, status_of
from crows_shared.display.counts import count
from crows_shared.protocol.views import ListSummary
from crows_shared.state import Flock


def latest(context: RuleContext, limit: int) -> list[ListSummary]:
    runs = context.flock.runs
    return [
        ListSummary(id, title, moment(at), n, len(runs[id].jobs) if id in runs else 0, _standing(context, id))
        for id, title, at, n in context.archive.latest_lists(limit)
    ]


def _standing(context: RuleContext, id: str) -> dict[str, int]:
    flock = context.flock
    if sent := flock.sent_lists.get(id):
        return {"open": len(sent.items)}
    return Counter(
        "waiting" if not job else status_of(flock.jobs[job]) if job in flock.jobs else ending or "cancelled"
        for job, ending in context.archive.endings_in(id)
    )


def has_got_going(flock: Flock, id: str) -> bool:
    """Whether a run has got far enough to say how it goes."""
    run = flock.runs.get(id)
    if flock.paused or not (run and run.busy):
        return True
    return any(flock.flights[name].asked.job in run.jobs for name in flock.flying) or any(
        flock.awaited(flock.jobs[job]) for job in run.busy
    )


def how_it_goes(context: RuleContext, id: str) -> str:
    """What has come of starting a run."""
    flock, new = context.flock, sum(row.new for row in last_run(context, id).rows)
    if id in flock.sent_lists:
        return NOT_STARTED
    jobs = [flock.jobs[job] for job in sorted(flock.runs[id].jobs)] if id in flock.runs else []
    stalled, asking = [job for job in jobs if job.stalled], [job for job in jobs if job.waits_for_owner]
    if not jobs:
        return (
            f"{count(new, 'item')} ran, and none is open."
            if new
            else "Nothing flies: no item is left to fly."
        )
    if flock.paused:
        return "Nothing flies until you resume the flock, which is paused."
    if stalled:
        return f"{count(len(stalled), 'item')} cannot fly. {flock.read(stalled[0].stalled)}"
    if held_up := waits.for_jobs(flock, flock.runs[id].jobs):
        return held_up[0].text
    if len(asking) == len(jobs):
        return "Nothing flies until you answer in the inbox."
    return f"Under way, on a fresh budget: {count(len(jobs) - len(asking), 'item')}."
