"""How a job ends: accepted, put before the owner, stalled or closed, and in what words."""

from collections.abc import Sequence

from msgspec.structs import replace

from crows_boss import trust
from crows_boss.attempts import actions, material, web
from crows_boss.budgets import lengths
from crows_shared.display.verdicts import assessed, describe
from crows_shared.policy import grants
from crows_shared.protocol.calls import what_is_lacking
from crows_shared.protocol.events import (
    CALLED_OFF,
    Asked,
    ChangeAccepted,
    Decision,
    Finished,
    Lack,
    Posted,
    Restored,
    Stalled,
    Status,
)
from crows_shared.protocol.names import BOSS, ELDER, OWNER, clip
from crows_shared.protocol.text import Text, clipped, join
from crows_shared.state import Flock, Job, Work
from crows_shared.state.trust import REGULAR


def finish(
    job: Job,
    status: Status,
    output: Text = "",
    note: Text = "",
    *,
    reviewed: bool = False,
    spot_check: bool = False,
    aloud: Text = "",
) -> Decision:
    if status == "accepted" and job.change and job.stage != "landing":
        return [ChangeAccepted(job.id, reviewed, spot_check)]
    finished = Finished(
        job=job.id,
        nest=job.nest,
        status=status,
        mode=job.mode,
        task_type=job.task_type,
        crows=job.authors or job.crows,
        output=output,
        note=note or (job.plan_note if status == "accepted" else ""),
        reviewed=reviewed,
        mock=job.mock,
        disagreed=job.disagreed,
        spot_check=spot_check,
        works=tuple(work.id for work in job.works),
        built_on=tuple(each.job for each in job.prerequisites if not each.unmet),
        versions=job.versions,
        receipts=job.all_cited,
        assessed=job.assessed if output == job.output else _assessed(job) if output else "",
        run=job.run if output == job.output else job.agent_run if output else None,
        dollars=job.dollars,
        actions=job.started_actions,
        aloud="" if job.listed else aloud,
    )
    return [finished]


def _assessed(job: Job) -> Text:
    """What the watch made of the result, what it sent back on the way, and what was not read."""
    verdicts = (work.watch for work in ([job.merge] if job.merge else job.answers) if work.watch)
    said = "; ".join(dict.fromkeys(filter(None, map(assessed, verdicts))))
    mended = ", ".join(dict.fromkeys(attempt.crow for attempt in job.attempts if attempt.sent_back_by))
    times = max((len(attempt.sent_back_by) for attempt in job.attempts), default=0)
    return join(
        said and f"{said[0].upper()}{said[1:]}.",
        mended and f"Sent back {('once', 'twice', f'{times} times')[min(times, 3) - 1]} to {mended}.",
        material.unread(job),
        web.summary(job),
        between=" ",
    )


def give_up(job: Job, status: Status, why: Text, output: Text = "", aloud: Text = "") -> Decision:
    """Close a job that has no result, or go back to the one that it had. A chat request is told so."""
    if job.before and job.stage not in ("output_asked", "approved", "rejected", "cancelled"):
        since = "This is the version from before, since the new try ended: "
        # A plain str may quote a crow, and joining it would put it in the log.
        doubts = (*job.before.asked.doubts, since + why if isinstance(why, str) else join(since, why))
        return [Restored(job.id), replace(job.before.asked, id=_next_showing(job), doubts=doubts)]
    return finish(job, status, output, why, aloud=aloud or why)


def put_off(job: Job, lacks: Lack, why: Text) -> Decision:
    """An item waits for its list's next run, unless that would keep an earlier result from the owner."""
    if job.listed and not job.before:
        return stall(job, lacks, why)
    return give_up(job, "waiting", why, job.output) if job.all_judged and not job.is_acting else []


def fail(job: Job, why: str) -> Decision:
    return give_up(job, "failed", why)


def call_off(job: Job) -> Decision:
    """Close a cancelled job once its verdicts are in. What is paid for and clear is kept."""
    if not job.all_judged:
        return []
    clear = [work for work in job.works if work.band == "clear"]
    is_a_version = job.before and job.versions and job.versions[-1].output == job.output
    if job.output and not is_a_version:  # it was already before the owner
        kept = job.output
    elif clear and (len(job.attempts) == 1 or job.merge in clear):
        kept = clear[-1].text
    else:
        kept = side_by_side(job, clear) or job.output
    return finish(job, "waiting", kept, join(CALLED_OFF))


def end_incomplete(flock: Flock, job: Job, failures: list[Text]) -> Decision:
    """Some part that the job needs has failed or was declined."""
    so_far = side_by_side(job, [work for work in job.answers if work.band == "clear"])
    if failures and so_far and job.listed and not job.before:
        return stall(job, "retry", join(failures[0], " The next run flies only what failed."), so_far)
    if failures:
        # What the cause quotes has not passed the watch, so another crow is not told it.
        aloud = failures[0] if job.requester == OWNER else flock.read(failures[0]).partition(': "')[0]
        return give_up(job, "failed", failures[0], so_far or job.output, aloud)
    decline = next(each.work for each in job.attempts if each.work and each.work.declined)
    lacking = clip(what_is_lacking(flock.read(decline.text)), 500)
    is_owners = job.requester == OWNER and not flock.crows[decline.author.lower()].outside
    advice = " ".join(["", *map(flock.read, grants.troubles(flock, job))])
    advice = advice or (actions.how_to_grant(job, lacking) if is_owners else "")
    why, aloud = f"{decline.author} declined: {lacking}{advice}", f"{decline.author} declined this.{advice}"
    return give_up(job, "waiting", why, so_far or job.output, aloud)


def stall(job: Job, lacks: Lack, why: Text, so_far: Text = "") -> Decision:
    return [Stalled(job.id, lacks, why, so_far, aloud="" if job.listed or job.has_stalled else why)]


def tell(job: Job, cause: str, text: str) -> Decision:
    said = Posted(f"{job.id}-{cause}", job.nest, BOSS, "say", text, job.requester, job.id)
    return [] if job.listed else [said]


def present(
    flock: Flock, job: Job, output: Text, doubts: Sequence[Text], *, spot_check: bool = False
) -> Decision:
    """Accept a result if every check was clear and the ladder allows it. Otherwise ask the owner."""
    works = job.works
    doubts = [
        *doubts,
        *(
            join(f"{work.author}'s answer stops before its end: ", work.cut_short)
            for work in works
            if work.cut_short
        ),
        *filter(None, [lengths.shortfall(flock, job, output)]),
        *actions.unsettled(job),
        *grants.troubles(flock, job),
        *(describe(work.watch) for work in works if work.watch and work.band != "clear"),
        *(f"{name} is no longer in good standing." for name in flock.shut_out(job)),
    ]
    # The owner who asked for another try gets to see it.
    if not doubts and (job.yes or (trust.lowest_level(flock, job) >= REGULAR and not job.versions)):
        return finish(job, "accepted", output, spot_check=spot_check)
    by = ", ".join(job.crows) + (f", merged by the {ELDER}" if job.merge else "")
    how = "Answer y, r with what to change, or n."
    ask = Asked(
        _next_showing(job),
        job.nest,
        BOSS,
        "output",
        join('Accept this for "', clipped(job.text, 200), f'" from {by}? {how}'),
        output,
        refers_to=works[-1].id,
        job=job.id,
        task_type=job.task_type,
        works=tuple(work.id for work in works),
        doubts=tuple(doubts),
        receipts=job.all_cited,
        assessed=_assessed(job),
        run=job.agent_run,
    )
    return [ask]


def _next_showing(job: Job) -> str:
    return f"{job.id}-output{job.showings + 1}"


def side_by_side(job: Job, works: list[Work]) -> Text:
    """Answers that were not merged, each under its crow's name."""
    shown = (
        join("**", join(each.work.author, each.subtask, between=": "), "**\n\n", each.work.text)
        for each in job.attempts
        if each.work and each.work in works
    )
    return join(*shown, between="\n\n")
