"""How a job ends: accepted, put before the owner, stalled or closed, and in what words."""

from crows_shared.protocol.calls import DECLINE
from crows_shared.protocol.events import CALLED_OFF, Asked, Decision, Finished, Lack, Posted, Stalled, Status
from crows_shared.protocol.names import BOSS, ELDER, OWNER, clip
from crows_shared.protocol.verdicts import describe
from crows_shared.state import Flock, Job, Work
from crows_shared.state.trust import REGULAR


def finish(
    job: Job,
    status: Status,
    output: str = "",
    note: str = "",
    *,
    reviewed: bool = False,
    spot_check: bool = False,
    aloud: str = "",
) -> Decision:
    finished = Finished(
        job=job.id,
        nest=job.nest,
        status=status,
        mode=job.mode,
        task_type=job.task_type,
        crows=tuple(dict.fromkeys(work.author for work in job.answers)) or job.crows,
        output=output,
        note=note or (job.plan_note if status == "accepted" else ""),
        reviewed=reviewed,
        mock=job.mock,
        disagreed=job.disagreed,
        spot_check=spot_check,
        works=tuple(work.id for work in job.works),
        aloud="" if job.listed else aloud,
    )
    return [finished]


def give_up(job: Job, status: Status, why: str, output: str = "", aloud: str = "") -> Decision:
    """Close a job that has no result. A chat request is told so in its nest."""
    return finish(job, status, output, why, aloud=aloud or why)


def fail(job: Job, why: str) -> Decision:
    return give_up(job, "failed", why)


def call_off(job: Job) -> Decision:
    """Close a cancelled job once its verdicts are in. What is paid for and clear is kept."""
    if not job.all_judged:
        return []
    clear = [work for work in job.works if work.band == "clear"]
    if job.output and not job.feedback:  # it was already before the owner
        kept = job.output
    elif clear and (job.mode == "solo" or job.merge in clear):
        kept = clear[-1].text
    else:
        kept = side_by_side(job, clear) or job.output
    return finish(job, "waiting", kept, CALLED_OFF)


def fall_short(job: Job, failures: list[str]) -> Decision:
    """Some part that the job needs has failed or was declined."""
    so_far = side_by_side(job, [work for work in job.answers if work.band == "clear"])
    if failures and so_far and job.listed:
        return stall(job, "retry", f"{failures[0]} The next run flies only what failed.", so_far)
    if failures:
        # What the cause quotes has not passed the watch, so another crow is not told it.
        aloud = failures[0] if job.requester == OWNER else failures[0].partition(': "')[0]
        return give_up(job, "failed", failures[0], so_far or job.output, aloud)
    decline = next(seat.work for seat in job.seats if seat.work and seat.work.declined)
    why = f"{decline.author} declined: {clip(decline.text.partition(DECLINE)[2].strip('* ').strip(), 500)}"
    return give_up(job, "waiting", why, so_far or job.output, aloud=f"{decline.author} declined this.")


def stall(job: Job, lacks: Lack, why: str, so_far: str = "") -> Decision:
    return [Stalled(job.id, lacks, why, so_far, aloud="" if job.listed or job.has_stalled else why)]


def over_budget(job: Job, why: str) -> Decision:
    """A list item keeps its plan and its work for the next run. Chat has no next run."""
    return stall(job, "budget", why) if job.listed else give_up(job, "waiting", why, job.output)


def tell(job: Job, cause: str, text: str) -> Decision:
    return (
        []
        if job.listed
        else [Posted(f"{job.id}-{cause}", job.nest, BOSS, "say", text, job.requester, job.id)]
    )


def present(flock: Flock, job: Job, output: str, doubts: list[str], *, spot_check: bool = False) -> Decision:
    """Accept a result if every check was clear and the ladder allows it. Otherwise ask the owner."""
    works = job.works
    doubts = doubts + [describe(work.watch) for work in works if work.watch and work.band != "clear"]
    doubts += [f"{name} is no longer in good standing." for name in job.crows if _shut_out(flock, name)]
    # The owner who asked for another try gets to see it.
    if not doubts and (job.yes or (flock.bar(job) >= REGULAR and not job.rejected_output)):
        return finish(job, "accepted", output, spot_check=spot_check)
    by = ", ".join(job.crows) + (f", merged by the {ELDER}" if job.merge else "")
    question = (
        f'Accept this for "{clip(job.text, 200)}" from {by}? Answer y, or n with a reason for another try.'
    )
    ask = Asked(
        f"{job.id}-output{job.showings + 1}",
        job.nest,
        BOSS,
        "output",
        question,
        output,
        refers_to=works[-1].id,
        job=job.id,
        task_type=job.task_type,
        works=tuple(work.id for work in works),
        doubts=tuple(doubts),
    )
    return [ask]


def _shut_out(flock: Flock, name: str) -> bool:
    return not flock.crows[name.lower()].in_good_standing


def side_by_side(job: Job, works: list[Work]) -> str:
    """Answers that were not merged, each under its crow's name."""
    shown = [(seat, seat.work) for seat in job.seats if seat.work and seat.work in works]
    return "\n\n".join(
        f"**{work.author}{f': {seat.subtask}' if seat.subtask else ''}**\n\n{work.text}"
        for seat, work in shown
    )
