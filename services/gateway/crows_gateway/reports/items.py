"""How each of a list's items stands."""

from collections.abc import Collection

from crows_gateway.gateway import RuleContext
from crows_gateway.history.archive import JobRow
from crows_gateway.history.journal import cited_receipts
from crows_gateway.reports import waits
from crows_shared.errors import Refusal
from crows_shared.protocol.events import Listed, Receipt, Version
from crows_shared.protocol.names import quoted
from crows_shared.protocol.text import FORGOTTEN, Text
from crows_shared.protocol.views import ItemStatus, ItemView, ListReport, Receipts, VersionView
from crows_shared.state import Flock, Job
from crows_shared.todo import Item

NOT_STARTED = "Boss has yet to start this run."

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
    jobs = {row.id: row for row in context.archive.jobs_in(id)}
    if sent := flock.sent_lists.get(id):
        title, key = sent.title, sent.key
        items = [_view(flock, each.item, "open", NOT_STARTED) for each in sent.items]
    else:
        listed = last_run(context, id)
        title, key = listed.title, listed.key
        revisions = {
            row.key: row for row in jobs.values() if row.revises and (row.stands or not row.finished)
        }
        most = context.settings.max_items
        later = f"A run flies {most} items (CROWS_MAX_ITEMS). The next run takes this one."
        items = [
            item_view(flock, _latest(jobs, revisions, row.job))
            if row.job
            else _view(flock, row.item, "waiting", later)
            for row in listed.rows
        ]
        for view, row in zip(items, listed.rows, strict=True):
            view.documents = tuple(flock.read(each.title) for each in row.sources)
            view.outdated = row.outdated and view.id == row.job and view.status in ("accepted", "waiting")
    made = (row for row in jobs.values() if row.finished and row.finished.output)
    earlier = [view for row in made if (view := item_view(flock, row)).output != FORGOTTEN]
    return ListReport(items, id, flock.read(title), flock.read(key), earlier)


def _latest(jobs: dict[str, JobRow], revisions: dict[str, JobRow], id: str) -> JobRow:
    """Takes a job out of `jobs`, or its revision. The result that it revises is then an earlier one."""
    revision = revisions.get(jobs[id].key)
    return jobs.pop(revision.id if revision and revision.seq > jobs[id].seq else id)


def item_view(flock: Flock, row: JobRow) -> ItemView:
    view = _view(flock, row.item, "open")
    view.id, view.tokens = row.id, row.tokens
    made = row.finished or flock.jobs[row.id]
    view.mode, view.crows, view.mock, view.disagreed = made.mode, made.crows, made.mock, made.disagreed
    view.task_type, view.output = made.task_type if made.mode else None, flock.read(made.output) or None
    receipts = made.all_cited if isinstance(made, Job) else made.receipts
    view.receipts = cited_receipts(flock.texts, view.output or "", receipts)
    view.versions = tuple(_version(flock, each, receipts) for each in made.versions)
    if not isinstance(made, Job):
        view.status, view.note, view.reviewed = made.status, flock.read(made.note), made.reviewed
        view.assessed = flock.read(made.assessed)
        return view
    view.status = "failed" if made.lacks == "retry" else "waiting" if made.waits_for_owner else "open"
    paused = flock.paused and not made.ask
    view.note = flock.read(made.stalled) or ("The flock is paused." if paused else _DOING.get(made.stage, ""))
    if made.stage == "output_asked":
        asked = flock.asks[made.ask].asked
        view.note = " ".join([view.note, *map(flock.read, asked.doubts)])
        view.assessed = flock.read(asked.assessed)
    elif not made.stalled:
        view.output, view.receipts = None, ()  # a try that the owner has rejected
    if made.stage == "flying" and not made.stalled and (away := flock.awaited(made)):
        view.note = f"It waits for {', '.join(away)}."
    if not made.stalled and (wait := waits.for_job(flock, made)) and wait.state == "down":
        view.status, view.note = "waiting", wait.text
    return view


def receipts(context: RuleContext, id: str) -> Receipts:
    """All that any answer to a request cites, or any version of its result. They share one numbering."""
    lists = [reply.verdict.receipts for reply in context.archive.replies(id) if reply.verdict]
    if (row := context.archive.job(id)) and (row.finished or id in context.flock.jobs):
        item = item_view(context.flock, row)
        lists += [*(version.receipts for version in item.versions), item.receipts]
    found = {receipt.n: receipt for each in lists for receipt in each}
    return Receipts([found[n] for n in sorted(found)])


def _version(flock: Flock, version: Version, receipts: Collection[Receipt]) -> VersionView:
    output = flock.read(version.output)
    return VersionView(output, flock.read(version.wish), cited_receipts(flock.texts, output, receipts))


def _view(flock: Flock, stored: Item[Text], status: ItemStatus, note: str = "") -> ItemView:
    item: Item = flock.texts.resolve(stored)
    return ItemView(text=item.text, notes=item.notes, headings=item.headings, status=status, note=note)
