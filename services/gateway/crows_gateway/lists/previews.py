"""What a run would fly and what it would keep, by the rule that Boss goes by."""

from collections import Counter

from crows_gateway.access.results import is_struck
from crows_gateway.gateway import RuleContext
from crows_gateway.history.archive import JobRow
from crows_gateway.lists import prerequisites, repeating, sending
from crows_gateway.reports.items import DETACHED, is_called_off, made_under
from crows_shared.policy.list_rows import rows_for
from crows_shared.protocol.events import Finished, ListSent, Row, SentItem
from crows_shared.protocol.views import Fate, ItemPreview, ListOrder, ListPreview
from crows_shared.todo import Item, TodoList, recurring

_LEFT_OVER = "left over from the last run"
_SUMS: dict[Fate, tuple[str, str]] = {
    "flies": ("flies", "fly"),
    "goes_on": ("goes on", "go on"),
    "kept": ("stays as it is", "stay as they are"),
    "waits": ("waits for the next run", "wait for the next run"),
    "removed": ("has left the list", "have left the list"),
}


def preview(context: RuleContext, id: str, order: ListOrder, todo: TodoList) -> ListPreview:
    flock, draft, last = context.flock, sending.draft(context, id, order, todo), context.archive.listed(id)
    sent, changes, jobs = draft.event, draft.changes, {row.id: row for row in context.archive.jobs_in(id)}
    rows, items = rows_for(flock, sent, context.settings), []
    outdated = prerequisites.outdated(context, sent)
    for place, (item, each, row) in enumerate(zip(todo.items, sent.items, rows, strict=True)):
        if row.job and not row.new:
            shown = _kept(context, item, each, jobs[row.job], outdated.get(row.job, ""))
            shown.why_outdated = outdated.get(row.job, "")
        elif row.new:
            shown = ItemPreview(
                item.text, "flies", _why_it_flies(context, sent, item, each, jobs, bool(last))
            )
            shown.withheld = place in draft.withheld
        else:
            limit = f"a run flies {context.settings.max_items:,} items"
            shown = ItemPreview(item.text, "waits", _LEFT_OVER if each.stays else limit)
        shown.headings, shown.documents = item.headings, tuple(flock.read(own.title) for own in each.sources)
        shown.id = shown.id or (each.past[0].job if each.past else "")
        items.append(shown)
    staying = set(changes.earlier.values())
    for place, row in enumerate(last.rows if last else ()):
        if place not in staying and not flock.texts.is_forgotten(row.item):
            items.append(_removed(context, row, jobs.get(row.job), place in changes.ticked))
    return ListPreview(id if last else "", items, _in_short(items))


def _kept(context: RuleContext, item: Item, each: SentItem, job: JobRow, outdated: str) -> ItemPreview:
    if not (done := job.finished):
        return ItemPreview(item.text, "goes_on", "it is not finished", id=job.id)
    if done.status != "accepted":
        return ItemPreview(item.text, "kept", _how_it_ended(context, done), id=job.id)
    if not (outdated or next(past for past in each.past if past.job == job.id).same_sources):
        outdated = DETACHED
    due = repeating.next_due(context, item.text, job)
    under = made_under(context.flock.texts.resolve(job.item.headings), item.headings)
    remarks = (outdated, under, f"due again {due}" if due else "")
    why = ", ".join(filter(None, remarks)) or "it has its result"
    return ItemPreview(
        item.text, "kept", why, id=job.id, outdated=bool(outdated), moved=bool(each.was and under)
    )


def _why_it_flies(
    context: RuleContext, sent: ListSent, item: Item, each: SentItem, jobs: dict[str, JobRow], is_known: bool
) -> str:
    if each.due:
        return "due again" if recurring.repeats(item.text) else "ticked and written again"
    if each.put_off:
        return _LEFT_OVER
    if not each.past:
        return "new or edited" if is_known else "new"
    past, done = each.past[0], jobs[each.past[0].job].finished
    if each.anew or sent.again:
        return "you want it anew"
    if done is None:
        return "it starts over, with other documents, tools or crows"
    if done.status == "accepted":
        return (
            "its result is forgotten, or is no work" if past.discredited else "it last flew on another brain"
        )
    return _how_it_ended(context, done)


def _how_it_ended(context: RuleContext, done: Finished) -> str:
    if is_struck(context, done):
        return "you struck it"
    if is_called_off(context.flock, done):
        return "it was cancelled"
    return {"rejected": "you rejected it", "failed": "it failed"}.get(done.status, "it did not finish")


def _removed(context: RuleContext, row: Row, job: JobRow | None, ticked: bool) -> ItemPreview:
    item: Item = context.flock.texts.resolve(row.item)
    why = "ticked" if ticked else "edited or removed"
    if job and not job.finished:
        why += ", and its open work is called off"
    elif job and job.finished and job.finished.output:
        why += ", and its result stays among the earlier ones"
    return ItemPreview(item.text, "removed", why, item.headings, row.job)


def _in_short(items: list[ItemPreview]) -> str:
    counts = Counter(each.fate for each in items)
    parts = [f"{counts[fate]:,} {words[counts[fate] > 1]}" for fate, words in _SUMS.items() if counts[fate]]
    if not counts["flies"]:
        return ", ".join(["Nothing new flies", *parts]) + "."
    return ", ".join(parts).replace(" ", " items " if counts["flies"] > 1 else " item ", 1) + "."
