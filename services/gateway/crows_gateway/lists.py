"""Which of a list's items fly in this run, and how each one stands."""

from collections import defaultdict

from crows_gateway.archive import JobRow
from crows_gateway.archive.writer import fingerprint, item_keys, sources_key
from crows_gateway.cooldown import check_rate
from crows_gateway.gateway import Scene, new_id
from crows_gateway.posts import check_sources, check_standing
from crows_shared.bus import Unavailable
from crows_shared.errors import Refusal
from crows_shared.events import Cancelled, Decision, Listed, Row
from crows_shared.names import LIST_PREFIX, OWNER, clip, quoted
from crows_shared.state import Flock, Job
from crows_shared.todo import Item
from crows_shared.views import ItemStatus, ItemView, ListOrder, ListReport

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
    scene: Scene, order: ListOrder, items: list[Item], id: str = "", limited: bool = True
) -> tuple[Decision, str]:
    flock = scene.flock
    if flock.minds is None:
        raise Unavailable("No crow-runner has started yet, so nothing can fly.")
    if len(order.key) > LONGEST_KEY:
        raise Refusal(f"A list's key can be at most {LONGEST_KEY} characters long.", 413)
    id = id or LIST_PREFIX + (fingerprint(order.key)[:12] if order.key else new_id())
    check_sources(flock, OWNER, id, order.sources)
    crows = [check_standing(flock, name) for name in order.crows]
    names = tuple(dict.fromkeys(crow.name for crow in crows))
    mock = flock.mock and not any(crow.outside for crow in crows)
    if flock.mock and not mock and not all(crow.outside for crow in crows):
        raise Refusal("Built-in crows need a real brain to share a list with outside crows.")
    keys = item_keys(items)
    rows = _rows(scene, id, order, items, keys, names, mock)
    before = scene.archive.listed(id)
    resumed = bool(before and not order.again and set(keys) <= set(item_keys(r.item for r in before.rows)))
    resumed = resumed or not limited or not any(row.new for row in rows)
    if not resumed:
        check_rate(scene, OWNER, id)
    title = clip(order.title.strip() or items[0].text, 120)
    triage = mock or not flock.mock
    listed = Listed(id, title, rows, order.key, order.sources, names, order.yes, mock, triage, resumed)
    dropped = (flock.runs[id].jobs if id in flock.runs else set()) - {row.job for row in rows}
    return [*([Cancelled(tuple(sorted(dropped)))] if dropped else []), listed], id


def resume(scene: Scene, id: str) -> tuple[Decision, str]:
    was = _listed(scene, id)
    order = ListOrder(
        text="", title=was.title, key=was.key, sources=was.sources, crows=was.crows, yes=was.yes
    )
    return run_list(scene, order, [row.item for row in was.rows], id)


def _listed(scene: Scene, id: str) -> Listed:
    if listed := scene.archive.listed(id):
        return listed
    raise Refusal(f"There is no list {quoted(id)}.", 404)


def _rows(
    scene: Scene,
    id: str,
    order: ListOrder,
    items: list[Item],
    keys: list[str],
    crows: tuple[str, ...],
    mock: bool,
) -> tuple[Row, ...]:
    history: dict[str, list[JobRow]] = defaultdict(list)
    for row in scene.archive.jobs_in(id):
        history[row.key].append(row)
    sources = sources_key(order.sources)
    kept = [_standing_job(scene.flock, history[key], sources, crows, mock) for key in keys]
    wanting = [index for index, job in enumerate(kept) if order.again or not job]
    room = scene.settings.max_items - (0 if order.again else sum(job in scene.flock.jobs for job in kept))
    # What has waited longest goes first, so that items which keep failing cannot starve the rest.
    wanting.sort(key=lambda index: history[keys[index]][-1].seq if history[keys[index]] else 0)
    flown = set(wanting[: max(0, room)])
    return tuple(
        Row(item, new_id(), True, _feedback(history[keys[index]]))
        if index in flown
        else Row(item, kept[index])
        for index, item in enumerate(items)
    )


def _feedback(history: list[JobRow]) -> str:
    done = history[-1].finished if history else None
    return done.note if done and done.status == "rejected" and done.output else ""


def _standing_job(
    flock: Flock, history: list[JobRow], sources: str, crows: tuple[str, ...], mock: bool
) -> str:
    """An item's open job or accepted result, unless it was on the mock brain or from other sources."""
    for row in reversed(history):
        job = flock.jobs.get(row.id)
        made = job or row.finished
        if made is None or (made.mock and not mock):
            continue
        if sources and sources != row.sources:
            return ""
        if job:
            recrewed = crows and crows != job.pinned and not job.output
            return "" if recrewed or job.stage in ("cancelled", "rejected") else row.id
        return row.id if row.finished and row.finished.status == "accepted" else ""
    return ""


def report(scene: Scene, id: str) -> ListReport:
    listed = _listed(scene, id)
    jobs = {row.id: row for row in scene.archive.jobs_in(id)}
    later = f"A run flies {scene.settings.max_items} items (CROWS_MAX_ITEMS). The next run takes this one."
    items = [
        item_view(scene.flock, jobs.pop(row.job)) if row.job else _view(row.item, "waiting", note=later)
        for row in listed.rows
    ]
    earlier = [item_view(scene.flock, row) for row in jobs.values() if row.finished and row.finished.output]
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
    view.status = "waiting" if made.waits_for_owner else "open"
    view.note = made.stalled or _DOING.get(made.stage, "")
    if made.stage == "output_asked":
        view.note = " ".join([view.note, *flock.asks[made.ask].asked.doubts])
    else:
        view.output = None  # a try that the owner has rejected
    if not made.stalled and (away := flock.awaited(made)):
        view.note = f"It waits for {', '.join(away)}."
    return view


def _view(item: Item, status: ItemStatus, note: str = "") -> ItemView:
    return ItemView(text=item.text, notes=item.notes, headings=item.headings, status=status, note=note)
