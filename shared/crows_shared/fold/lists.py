"""A run of a list: new jobs, resumed ones, and a fresh budget."""

from crows_shared.fold import order
from crows_shared.fold.conditions import end_wait
from crows_shared.fold.jobs import open_job, resume, touch
from crows_shared.fold.registry import folds
from crows_shared.protocol.events import DocumentStored, Listed, ListSent, ResultsRead, Row
from crows_shared.protocol.names import OWNER
from crows_shared.state import Flock, Job, Run

RUNS_KEPT = 200


@folds(DocumentStored)
def _stored(flock: Flock, event: DocumentStored) -> bool:
    return True  # only the archive keeps it


@folds(ListSent)
def _sent(flock: Flock, sent: ListSent) -> bool:
    if flock.sent_lists.setdefault(sent.id, sent) is not sent:
        return False
    if not sent.resumed:
        flock.requester(OWNER).count(flock.now)
    return True


@folds(Listed)
def _listed(flock: Flock, listed: Listed) -> bool:
    flock.sent_lists.pop(listed.id, None)
    run = flock.runs[listed.id] = flock.runs.pop(listed.id, Run(listed.id))
    unspent = sum(each.committed - each.spent for each in flock.budgets.values() if each.run == run.id)
    run.crows, run.began, run.trouble, run.spent, run.committed = listed.crows, flock.seq, "", 0, unspent
    run.granted, run.repository, run.actions = listed.granted, listed.repository, {}
    for name in listed.crows if listed.repository else ():
        flock.crows[name.lower()].reports = True
    for who in flock.conditions:
        end_wait(flock, who)
    for row in listed.rows:
        if row.new:
            run.jobs.add(row.job)
            open_job(flock, _new_job(flock, listed, row))
        elif job := flock.jobs.get(row.job):
            job.detached, job.yes = row.detached, listed.yes and not row.held
            job.context, job.refused = listed.context(row), False
            job.tools = job.tools if row.detached else listed.tools
            flock.budgets[job.id].woken = flock.seq
            resume(flock, job)
    for revision in [job for job in map(flock.jobs.__getitem__, sorted(run.jobs)) if not job.listed]:
        revision.yes = listed.yes and revision.stage != "output_asked"
        flock.budgets[revision.id].woken = flock.seq
        resume(flock, revision)
    for linked in order.link(flock, listed):
        touch(flock, linked)
    for other in filter(None, map(flock.jobs.get, listed.detached)):
        other.detached = True
    for idle in [old.id for old in list(flock.runs.values())[:-RUNS_KEPT] if not old.jobs]:
        del flock.runs[idle]
    return True


@folds(ResultsRead)
def _results_read(flock: Flock, event: ResultsRead) -> bool:
    job = flock.jobs.get(event.job)
    if not (job and job.wants_results and (job.stage, job.after) == (event.stage, event.after)):
        return False
    order.attach_results(job, event.prerequisites, event.stage)
    touch(flock, job)
    return True


def _new_job(flock: Flock, listed: Listed, row: Row) -> Job:
    return Job(
        id=row.job,
        nest=listed.id,
        text=row.item.text,
        stage="triage",
        at=flock.now,
        notes=row.item.notes,
        headings=row.item.headings,
        sources=listed.sources_of(row),
        context=listed.context(row),
        feedback=row.feedback,
        listed=True,
        requester=OWNER,
        pinned=listed.crows,
        tools=listed.tools,
        actions=row.actions,
        yes=listed.yes,
        mock=listed.mock,
        triage=listed.triage,
    )
