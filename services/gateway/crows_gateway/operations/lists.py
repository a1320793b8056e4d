"""Which of a list's items fly in this run, and how each one stands."""

from collections import defaultdict

from crows_gateway.access.cooldown import check_rate
from crows_gateway.access.posts import check_sources, check_standing
from crows_gateway.gateway import RuleContext, new_id
from crows_gateway.history.archive import JobRow
from crows_gateway.history.keys import fingerprint, item_keys, sources_key
from crows_gateway.reports import waits
from crows_shared.errors import Refusal
from crows_shared.excuses import read_excuse
from crows_shared.log.bus import Unavailable
from crows_shared.protocol.events import Cancelled, Decision, Listed, Row
from crows_shared.protocol.names import LIST_PREFIX, OWNER, clip, quoted
from crows_shared.protocol.views import ItemStatus, ItemView, ListOrder, ListReport
from crows_shared.state import Flock, Job
from crows_shared.todo import Item

LONGEST_KEY = 4096

_DOING = {
    "plan_asked": "Its plan waits for the owner's approval.",
    "output_asked": "Its output waits for the owner's approval.",
    "triage": "The Sentry is planning it.",
    "ready": "It starts when the list's budget has room.",
    "flying": "Crows are working on it.",
    "comparing": "The Elder is comparing the answers.",
    "merging": "The Elder is merging the answers.",
    "merged": "The Sentry is checking the merge.",
}


def run_list(
    context: RuleContext, order: ListOrder, items: list[Item], id: str = "", limited: bool = True
) -> tuple[Decision, str]:
    flock = context.flock
    if flock.models is None:
        raise Unavailable("No crow-runner has started yet, so nothing can fly.")
    if len(order.key) > LONGEST_KEY:
        raise Refusal(f"A list's key can be at most {LONGEST_KEY} characters long.", 413)
    id = id or LIST_PREFIX + (fingerprint(order.key)[:12] if order.key else new_id())
    check_sources(flock, OWNER, id, order.sources)
    crows = [check_standing(flock, name) for name in order.crows]
    names = tuple(dict.fromkeys(crow.name for crow in crows))
    outside = [crow.outside for crow in crows]
    if flock.mock and any(outside) and not all(outside):
        raise Refusal("Built-in crows need a real brain to share a list with outside crows.")
    keys, earlier = item_keys(items), context.archive.jobs_in(id)
    mock = flock.mock and not any(outside) and not _calls_for_real_work(flock, earlier, names)
    last = context.archive.listed(id)
    before = dict(zip(item_keys(row.item for row in last.rows), last.rows, strict=True)) if last else {}
    rows = _rows(context, earlier, order, dict(zip(keys, items, strict=True)), before, names, mock)
    resumed = not order.again and before.keys() >= set(keys)
    resumed = resumed or not limited or not any(row.new for row in rows)
    if not resumed:
        check_rate(context, OWNER, id)
    title = clip(order.title.strip() or items[0].text, 120)
    triage = not (flock.mock and any(outside))
    listed = Listed(
        id,
        title,
        rows,
        order.key,
        order.sources,
        crows=names,
        yes=order.yes,
        mock=mock,
        triage=triage,
        resumed=resumed,
    )
    dropped = (flock.runs[id].jobs if id in flock.runs else set()) - {row.job for row in rows}
    dropped.update(
        job.id
        for job in flock.debates_left_behind(listed)
        if job.stage not in ("output_asked", "approved")  # such a result needs nothing more sent
    )
    return [*([Cancelled(tuple(sorted(dropped)))] if dropped else []), listed], id


def _calls_for_real_work(flock: Flock, earlier: list[JobRow], named: tuple[str, ...]) -> bool:
    """Such a list waits for a real brain, or for a run that names an outside crow."""
    made = (flock.jobs.get(row.id) or row.finished for row in earlier)
    if any(each and each.output and not each.mock for each in made):
        return True
    return not named and bool(flock.real_crows(flock.roster()))


def resume(context: RuleContext, id: str) -> tuple[Decision, str]:
    was = _listed(context, id)
    order = ListOrder(
        text="", title=was.title, key=was.key, sources=was.sources, crows=was.crows, yes=was.yes
    )
    return run_list(context, order, [row.item for row in was.rows], id)


def _listed(context: RuleContext, id: str) -> Listed:
    if listed := context.archive.listed(id):
        return listed
    raise Refusal(f"There is no list {quoted(id)}.", 404)


def _rows(
    context: RuleContext,
    earlier: list[JobRow],
    order: ListOrder,
    items: dict[str, Item],
    before: dict[str, Row],
    crows: tuple[str, ...],
    mock: bool,
) -> tuple[Row, ...]:
    """`items` and the last run's rows are by their keys."""
    flock, sources = context.flock, sources_key(order.sources)
    history: dict[str, list[JobRow]] = defaultdict(list)
    for row in earlier:
        history[row.key].append(row)
    put_off = {key for key, row in before.items() if not row.job}
    kept = {
        key: "" if order.again or key in put_off else _standing_job(flock, history[key], sources, crows, mock)
        for key in items
    }
    still_to_fly = sum(job.stage != "output_asked" for job in map(flock.jobs.get, kept.values()) if job)
    # What has waited longest goes first, so that items which keep failing cannot starve the rest.
    wanting = sorted(
        (key for key in items if not kept[key]), key=lambda k: history[k][-1].seq if history[k] else 0
    )
    flown = set(wanting[: max(0, context.settings.max_items - still_to_fly)])
    return tuple(
        Row(item, new_id(), new=True, feedback=_feedback(context, history[key], sources, crows))
        if key in flown
        else Row(item, kept[key], detached=_is_detached(flock.jobs.get(kept[key]), sources, crows))
        for key, item in items.items()
    )


def _is_detached(job: Job | None, sources: str, crows: tuple[str, ...]) -> bool:
    """Whether going on with a job would send what this run has not attached, or to crows it has not named."""
    return job is not None and (sources_key(job.sources), job.pinned) != (sources, crows)


def _feedback(context: RuleContext, history: list[JobRow], sources: str, crows: tuple[str, ...]) -> str:
    """The owner's reason may quote the last try's files, so other crows get it only with those files."""
    done = history[-1].finished if history else None
    if not (done and done.status == "rejected" and done.output):
        return ""
    may_know = history[-1].sources in ("", sources) or context.archive.crows_named_for(done.job) == crows
    return done.note if may_know else ""


def _standing_job(
    flock: Flock, history: list[JobRow], sources: str, crows: tuple[str, ...], mock: bool
) -> str:
    """An item's open job or accepted result, unless it was on the mock brain or from other sources."""
    for row in reversed(history):
        job = flock.jobs.get(row.id)
        made = job or row.finished
        if made is None or (made.mock != mock and (made.mock or not made.output)):
            continue
        if sources and sources != row.sources:
            return ""
        if job:
            # A result that only waits for the owner's answer needs nothing more sent.
            starts_over = job.stage not in ("output_asked", "approved") and _is_detached(job, sources, crows)
            return "" if starts_over or job.stage in ("cancelled", "rejected") else row.id
        return row.id if _stands(row) else ""
    return ""


def _stands(row: JobRow) -> bool:
    """An accepted result, unless nobody has looked at it and it has turned out to be no work."""
    done = row.finished
    if done is None or done.status != "accepted" or row.review == "repeated":
        return False
    excuse = None if done.reviewed else read_excuse(done.output, row.item.text)
    return excuse is None or excuse.may_be_work


def report(context: RuleContext, id: str) -> ListReport:
    listed = _listed(context, id)
    jobs = {row.id: row for row in context.archive.jobs_in(id)}
    later = f"A run flies {context.settings.max_items} items (CROWS_MAX_ITEMS). The next run takes this one."
    items = [
        item_view(context.flock, jobs.pop(row.job)) if row.job else _view(row.item, "waiting", note=later)
        for row in listed.rows
    ]
    earlier = [item_view(context.flock, row) for row in jobs.values() if row.finished and row.finished.output]
    return ListReport(items, id, listed.title, listed.key, earlier)


def item_view(flock: Flock, row: JobRow) -> ItemView:
    view = _view(row.item, "open")
    view.id, view.tokens = row.id, row.tokens
    made = row.finished or flock.jobs[row.id]
    view.mode, view.crows, view.mock, view.disagreed = made.mode, made.crows, made.mock, made.disagreed
    view.task_type, view.output = made.task_type if made.mode else None, made.output or None
    if not isinstance(made, Job):
        view.status, view.note, view.reviewed = made.status, made.note, made.reviewed
        return view
    view.status = "failed" if made.lacks == "retry" else "waiting" if made.waits_for_owner else "open"
    paused = flock.paused and not made.ask
    view.note = made.stalled or ("The flock is paused." if paused else _DOING.get(made.stage, ""))
    if made.stage == "output_asked":
        view.note = " ".join([view.note, *flock.asks[made.ask].asked.doubts])
    elif not made.stalled:
        view.output = None  # a try that the owner has rejected
    if not made.stalled and (away := flock.awaited(made)):
        view.note = f"It waits for {', '.join(away)}."
    if not made.stalled and (wait := waits.for_job(flock, made)) and wait.state == "down":
        view.status, view.note = "waiting", wait.text
    return view


def _view(item: Item, status: ItemStatus, note: str = "") -> ItemView:
    return ItemView(text=item.text, notes=item.notes, headings=item.headings, status=status, note=note)
