"""How each of a list's items stands."""

from collections.abc import Collection

from crows_gateway.gateway import RuleContext
from crows_gateway.history.archive import JobRow
from crows_gateway.history.journal import cited_receipts, moment
from crows_gateway.lists import repeating
from crows_gateway.reports import actions, order, runs, waits
from crows_shared.display.runs import git
from crows_shared.errors import Refusal
from crows_shared.protocol.events import CALLED_OFF, Finished, Listed, Receipt, Row, Version
from crows_shared.protocol.names import clip, quoted
from crows_shared.protocol.text import FORGOTTEN, Text, clipped
from crows_shared.protocol.views import ItemStatus, ItemView, ListReport, Receipts, VersionView
from crows_shared.state import Flock, Job
from crows_shared.todo import Item, recurring

NOT_STARTED = "Boss has yet to start this run."
DETACHED = "made from documents that are no longer attached"
PROBLEM_SHOWN = 600

_DOING = {
    "plan_asked": "Its plan waits for the owner's approval.",
    "output_asked": "Its output waits for the owner's approval.",
    "triage": "The Sentry is planning it.",
    "ready": "It starts when the list's budget has room.",
    "flying": "Crows are working on it.",
    "comparing": "The Elder is comparing the answers.",
    "merging": "The Elder is merging the answers.",
    "landing": "It is accepted, and lands once the check has passed on its list's branch.",
    "merged": "The Sentry is checking the merge.",
}


def last_run(context: RuleContext, id: str) -> Listed:
    if listed := context.archive.listed(id):
        return listed
    raise Refusal(f"There is no list {quoted(id)}.", 404)


def report(context: RuleContext, id: str) -> ListReport:
    flock = context.flock
    every = context.archive.jobs_in(id)
    jobs = {row.id: row for row in every}
    if sent := flock.sent_lists.get(id):
        title, key, repository = sent.title, sent.key, sent.repository
        items = [_view(flock, each.item, "open", NOT_STARTED) for each in sent.items]
    else:
        listed = last_run(context, id)
        title, key, repository = listed.title, listed.key, listed.repository
        revisions = {
            row.key: row for row in jobs.values() if row.revises and (row.stands or not row.finished)
        }
        most, by_id = context.settings.max_items, dict(jobs)
        later = f"A run flies {most} items (CROWS_MAX_ITEMS). The next run takes this one."
        items = [
            item_view(flock, _latest(jobs, revisions, row.job))
            if row.job
            else _view(flock, row.item, "waiting", later)
            for row in listed.rows
        ]
        for view, row in zip(items, listed.rows, strict=True):
            view.documents = tuple(flock.read(each.title) for each in row.sources)
            if view.id:
                _add_remarks(context, listed, row, by_id[view.id], view)
            view.outdated = row.outdated and view.id == row.job and view.status in ("accepted", "waiting")
        order.add_order(context, listed, every, items)
    made = (row for row in jobs.values() if row.finished and row.finished.output)
    earlier = [view for row in made if (view := item_view(flock, row)).output != FORGOTTEN]
    found = ListReport(items, id, flock.read(title), flock.read(key), earlier)
    if not sent:
        told = dict.fromkeys([listed.opening, *(row.prose for row in listed.rows)])
        found.left_out, found.context = listed.left_out, "\n\n".join(filter(None, map(flock.read, told)))
    _add_branch(found, flock.read(repository.branch) if repository else "")
    return found


def _add_remarks(context: RuleContext, listed: Listed, row: Row, job: JobRow, view: ItemView) -> None:
    """A kept result stands under its item as that reads now, and says how it differed."""
    remarks, under = [], view.headings
    if row.item != job.item and not context.flock.texts.is_forgotten(row.item):
        now: Item = context.flock.texts.resolve(row.item)
        view.text, view.headings = now.text, now.headings
    if view.output and view.headings != under:
        remarks.append(made_under(under, view.headings))
    if view.output and job.sources and not (listed.sources or row.sources):
        remarks.append(DETACHED)
    if view.status == "accepted" and (due := repeating.next_due(context, view.text, job)):
        view.due = due
        remarks.append(f"due again {due}")
    elif recurring.repeats(view.text) and not recurring.rule(view.text):
        remarks.append("its rule for repeating is not understood")
    view.remarks = tuple(remarks)


def made_under(then: tuple[str, ...], now: tuple[str, ...]) -> str:
    """How a result's headings differed from those that its item has now, if they did."""
    lost = clip(" / ".join(heading for heading in then if heading not in now), 80)
    return "" if then == now else f'made under "{lost}"' if lost else "made under other headings"


def is_called_off(flock: Flock, done: Finished) -> bool:
    return done.status == "waiting" and flock.read(done.note) == CALLED_OFF


def status_of(job: Job) -> ItemStatus:
    return "failed" if job.lacks == "retry" else "waiting" if job.waits_for_owner else "open"


def _add_branch(report: ListReport, named: str) -> None:
    """Agents that joined with different repositories leave a branch in each, so `take` has a line each."""
    changes = [
        (item.landing, item.run.change)
        for item in (*report.items, *report.earlier)
        if item.run and item.run.change
    ]
    landed = dict.fromkeys((each.repository, each.lands_on) for state, each in changes if state == "landed")
    branches = (*(branch for _, branch in landed), named, *(each.lands_on for _, each in changes))
    report.branch = next((each for each in branches if each not in ("", FORGOTTEN)), None)
    report.take = "\n".join(git(path, "merge", branch) for path, branch in landed)


def _latest(jobs: dict[str, JobRow], revisions: dict[str, JobRow], id: str) -> JobRow:
    """Takes a job out of `jobs`, or its revision. The result that it revises is then an earlier one."""
    revision = revisions.get(jobs[id].key)
    return jobs.pop(revision.id if revision and revision.seq > jobs[id].seq else id)


def item_view(flock: Flock, row: JobRow) -> ItemView:
    view = _standing(flock, row)
    if row.last_run:
        _add_run(flock, row, view)
    return view


def _add_run(flock: Flock, row: JobRow, view: ItemView) -> None:
    made = row.finished or flock.jobs[row.id]
    run, problem = made.run if view.output else row.last_run, None
    if removal := flock.removals.get(row.id):
        view.landing, problem = "to_remove", removal.problem
        why = "taking it out failed: " if problem else "its agent's command takes it out when it next runs."
        view.note = f"{view.note}\nIt is still on the list's branch, and {why}".lstrip()
    elif not isinstance(made, Job):
        view.landing = "landed" if made.status == "accepted" and run and run.change else None
    elif made.stage in ("approved", "landing") and made.change:
        view.landing, run, view.output = "waiting", made.agent_run, flock.read(made.answers[0].text)
    elif made.landings_failed:
        view.landing = "returned"
        if problem := next((each.not_landed for each in made.attempts if each.not_landed), None):
            view.note += "\nIt was accepted, but could not land, and went back to its agent: "
    view.note += flock.read(clipped(problem, PROBLEM_SHOWN)) if problem else ""
    view.run, view.dollars = runs.short(flock.texts, run), round(row.dollars, 6)
    if view.run and (change := view.run.change):
        view.checks, view.branch = change.checks, change.branch


def _standing(flock: Flock, row: JobRow) -> ItemView:
    view = _view(flock, row.item, "open")
    view.id, view.tokens = row.id, row.tokens
    made = row.finished or flock.jobs[row.id]
    view.mode, view.crows, view.mock, view.disagreed = made.mode, made.crows, made.mock, made.disagreed
    view.task_type, view.output = made.task_type if made.mode else None, flock.read(made.output) or None
    receipts = made.all_cited if isinstance(made, Job) else made.receipts
    view.receipts = cited_receipts(flock.texts, view.output or "", receipts)
    view.actions = actions.of_job(flock, made)
    view.versions = tuple(_version(flock, each, receipts) for each in made.versions)
    view.after = made.after if isinstance(made, Job) else made.built_on
    if not isinstance(made, Job):
        view.status, view.note, view.reviewed = made.status, flock.read(made.note), made.reviewed
        view.assessed = flock.read(made.assessed)
        view.cancelled, view.finished_at = is_called_off(flock, made), moment(row.closed_at)
        return view
    view.status = status_of(made)
    paused = flock.paused and not made.ask
    view.note = flock.read(made.stalled) or ("The flock is paused." if paused else _DOING.get(made.stage, ""))
    if made.stage == "output_asked":
        asked = flock.asks[made.ask].asked
        view.note = " ".join([view.note, *map(flock.read, asked.doubts)])
        view.assessed = flock.read(asked.assessed)
    elif not made.stalled:
        view.output, view.receipts = None, ()  # a try that the owner has rejected
    if made.stage == "ready" and made.awaits:
        view.note = order.waits_for(flock, made)
    if made.stage == "flying" and not made.stalled and (away := flock.awaited(made)):
        view.note = f"It waits for {', '.join(away)}."
    if tools := dict.fromkeys(each.asked.tool for each in actions.asked(flock, made)):
        view.note = f"It waits for the owner's approval to run {', '.join(tools)}."
    elif not made.stalled and (wait := waits.for_job(flock, made)) and wait.state == "down":
        view.status, view.note = "waiting", wait.text
    return view


def receipts(context: RuleContext, id: str) -> Receipts:
    """All that any answer to a request cites, or any version of its result. They share one numbering."""
    lists = [reply.verdict.receipts for reply in context.archive.replies(id) if reply.verdict]
    if (row := context.archive.job(id)) and (row.finished or id in context.flock.jobs):
        item = item_view(context.flock, row)
        lists += [*(version.receipts for version in item.versions), item.receipts]
    found = {receipt.n: receipt for each in lists for receipt in each}
    ran = [runs.whole(context.flock.texts, run) for run in runs.recorded(context, id)]
    return Receipts([found[n] for n in sorted(found)], ran)


def _version(flock: Flock, version: Version, receipts: Collection[Receipt]) -> VersionView:
    output = flock.read(version.output)
    cited = cited_receipts(flock.texts, output, receipts)
    return VersionView(output, flock.read(version.wish), cited, version.rejected)


def _view(flock: Flock, stored: Item[Text], status: ItemStatus, note: str = "") -> ItemView:
    item: Item = flock.texts.resolve(stored)
    return ItemView(text=item.text, notes=item.notes, headings=item.headings, status=status, note=note)
