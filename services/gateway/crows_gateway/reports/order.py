"""What each item comes after, and which results rest on one that no longer stands."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from crows_gateway.access.results import RunScope, accepted_version, is_struck
from crows_gateway.gateway import RuleContext
from crows_gateway.history.archive import JobRow
from crows_shared.display.results import CHANGED, OTHER_CROWS, OTHER_DOCUMENTS
from crows_shared.protocol.events import Listed, Needs
from crows_shared.protocol.names import clip
from crows_shared.protocol.views import ItemView, PrerequisiteView
from crows_shared.state import Flock, Job

NAMED = 3


def outdated(
    context: RuleContext,
    scope: RunScope,
    rows: Sequence[JobRow | None],
    needs: Sequence[Needs | None],
    by_documents: Collection[int],
) -> dict[int, str]:
    """Why, by place, a result is worth flying again. `rows` has the job that stands for each item, if any."""
    flock, found = context.flock, dict.fromkeys(by_documents, OTHER_DOCUMENTS)
    place_of = {row.id: place for place, row in enumerate(rows) if row}
    built_on = {place: _built_on(flock, row) for place, row in enumerate(rows) if row}
    accepted = {row.id for row in rows if row and row.finished and row.finished.status == "accepted"}
    above, keys = defaultdict(list), {row.key for row in rows if row}
    for place, had in built_on.items():
        if had is None:
            continue
        marked = [rows[at] for at in each.places] if (each := needs[place]) else []
        lacks_one = any(not row or row.id not in had for row in marked)
        if lacks_one or any(id not in accepted and no_longer_stands(context, id) for id in had):
            found.setdefault(place, CHANGED)
        for id in had:
            above[id].append(place)
    to_fly = (
        each for place, each in enumerate(needs) if each and (place in found or built_on.get(place) is None)
    )
    for place in {place for each in to_fly for place in each.places}:
        row = rows[place]
        done = row.finished if row else None
        if done and done.status == "accepted" and not done.run and (lack := scope.lack([done.job])):
            found.setdefault(place, OTHER_CROWS if lack == "crows" else OTHER_DOCUMENTS)
    earlier = filter(None, (context.archive.job(id) for id in above if id not in place_of))
    flown_again = [row.id for row in earlier if row.key in keys]
    left = [*flown_again, *(id for id, place in place_of.items() if place in found)]
    while left:
        for place in above.pop(left.pop(), ()):
            found.setdefault(place, CHANGED)
            left += (row.id for row in [rows[place]] if row)
    return found


def _built_on(flock: Flock, row: JobRow) -> tuple[str, ...] | None:
    """None unless it has a result that is accepted, or before the owner."""
    if row.finished:
        return row.finished.built_on if row.finished.status == "accepted" else None
    job = flock.jobs[row.id]
    return tuple(each.job for each in job.prerequisites) if job.stage == "output_asked" else None


def doubts_about_prerequisites(context: RuleContext, job: Job) -> tuple[str, ...]:
    """Doubts about an output that waits."""
    return tuple(
        f'It was built on the result of "{clip(context.flock.read(each.item), 100)}", which has changed.'
        for each in job.prerequisites
        if no_longer_stands(context, each.job)
    )


def no_longer_stands(context: RuleContext, id: str) -> bool:
    """Whether it has been revised or rejected since."""
    row = accepted_version(context, id)
    return not (row and row.id == id and row.finished and row.finished.status == "accepted")


def add_order(
    context: RuleContext, listed: Listed, jobs: Sequence[JobRow], items: Sequence[ItemView]
) -> None:
    """To a run's items. `jobs` are all that its list has had."""
    flock, by_id = context.flock, {row.id: row for row in jobs}
    for item in items:
        item.struck = bool(item.id) and is_struck(context, by_id[item.id].finished)
    needs = [row.needs for row in listed.rows]
    if not (any(needs) or any(item.after or item.outdated for item in items)):
        return
    latest = {row.key: row for row in jobs if row.revises and row.stands}
    rows = [by_id.get(row.job) for row in listed.rows]
    rows = [row and max(row, latest.get(row.key, row), key=lambda each: each.seq) for row in rows]
    place_of = {row.key: place for place, row in enumerate(rows) if row}
    by_documents = [place for place, item in enumerate(items) if item.outdated]
    why = outdated(context, RunScope.of_present_run(context, listed.id), rows, needs, by_documents)
    for place, (item, row, each) in enumerate(zip(items, rows, needs, strict=True)):
        others = (place_of.get(by_id[id].key) for id in item.after if id in by_id)
        places = dict.fromkeys([*(each.places if each else ()), *(at for at in others if at is not None)])
        item.after = tuple(filter(None, (items[at].id for at in places)))
        item.after_items = tuple(at + 1 for at in places)
        if place in why and row and item.id == row.id:
            item.outdated, item.why_outdated = True, why[place]
        if (job := flock.jobs.get(item.id)) and job.awaits and flock.runs[job.nest].busy and not job.ask:
            item.status = "waiting" if job.stalled else "open"


def waits_for(flock: Flock, job: Job) -> str:
    names = [f'"{clip(flock.read(flock.jobs[id].text), 100)}"' for id in job.after if id in job.awaits]
    more = f" and {len(names) - NAMED:,} more" * (len(names) > NAMED)
    return f"It flies once {', '.join(names[:NAMED])}{more} {'is' if len(names) == 1 else 'are'} accepted."


def in_plan(context: RuleContext, job: Job) -> tuple[PrerequisiteView, ...]:
    rows = filter(None, map(context.archive.job, job.after))
    return tuple(
        PrerequisiteView(row.id, context.flock.read(row.item.text), row.id in job.proposed) for row in rows
    )
