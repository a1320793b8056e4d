"""A run of a list: new jobs, resumed ones, and a fresh budget."""

from crows_shared.protocol.events import Listed, Posted, Row
from crows_shared.protocol.names import OWNER
from crows_shared.state import Flock, Job, Run
from crows_shared.state.conditions_fold import end_wait
from crows_shared.state.jobs_fold import advance, open_job, restart_seat, resume
from crows_shared.state.registry import folds
from crows_shared.state.talk_fold import await_verdict

RUNS_KEPT = 200


@folds(Listed)
def _listed(flock: Flock, listed: Listed) -> bool:
    run = flock.runs[listed.id] = flock.runs.pop(listed.id, Run(listed.id))
    unspent = sum(
        budget.committed - budget.spent for budget in flock.budgets.values() if budget.run == run.id
    )
    run.crows, run.trouble, run.spent, run.committed = listed.crows, "", 0, unspent
    run.began = flock.seq
    for who in flock.conditions:
        end_wait(flock, who)
    for row in listed.rows:
        if row.new:
            run.jobs.add(row.job)
            open_job(flock, _new_job(listed, row, flock.now))
        elif job := flock.jobs.get(row.job):
            job.detached = row.detached
            _take_up(flock, job, listed.yes)
    for debate in flock.debates_left_behind(listed):
        debate.detached = True
    if not listed.resumed:
        flock.requester(OWNER).count(flock.now)
    for idle in [old.id for old in list(flock.runs.values())[:-RUNS_KEPT] if not old.jobs]:
        del flock.runs[idle]
    return True


def _new_job(listed: Listed, row: Row, now: float) -> Job:
    return Job(
        id=row.job,
        nest=listed.id,
        text=row.item.text,
        stage="triage",
        at=now,
        notes=row.item.notes,
        headings=row.item.headings,
        sources=listed.sources,
        feedback=row.feedback,
        listed=True,
        requester=OWNER,
        pinned=listed.crows,
        yes=listed.yes,
        mock=listed.mock,
        triage=listed.triage,
    )


def _take_up(flock: Flock, job: Job, yes: bool) -> None:
    if job.stage == "output_asked" and not job.detached:
        _retry_checks(flock, job)
    shut_out = (not flock.crows[name.lower()].in_good_standing for name in job.crows)
    held = job.stage == "output_asked" and (job.doubted or any(shut_out))
    job.yes = yes and not held
    flock.budgets[job.id].woken = flock.seq
    if job.lacks == "retry":
        for index, seat in enumerate(job.seats):
            if not seat.work:
                restart_seat(flock, job, index)
    resume(flock, job)


def _retry_checks(flock: Flock, job: Job) -> None:
    """Work that is before the owner only because a check or the merge failed gets them again."""
    failed = [work for work in job.works if work.watch and work.watch.error and not work.watch.same_as]
    if not (failed or job.merge_error):
        return
    advance(flock, job, "merged" if job.merge else "flying")
    job.merge_error = ""
    for work in failed:
        work.watch = None
        post = Posted(work.id, job.nest, work.author, "deliver", work.text, refers_to=job.id)
        await_verdict(flock, post, job, next((seat for seat in job.seats if seat.work is work), None))
