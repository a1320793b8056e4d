"""Telling Boss what each item comes after, and reading those results out of the history when they are due."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from crows_gateway.access.results import RunScope, accepted_version, look_up
from crows_gateway.gateway import Gateway, RuleContext, Void
from crows_gateway.history.archive import JobRow
from crows_gateway.reports import order
from crows_shared.log.bus import MAX_BYTES, Unavailable
from crows_shared.protocol.events import (
    Decision,
    Listed,
    ListSent,
    Needs,
    Prerequisite,
    ResultsRead,
    SentItem,
)
from crows_shared.state import Flock, Job
from crows_shared.todo import Item, TodoList

_A_RECORD = MAX_BYTES // 5


def of_list(
    context: RuleContext, todo: TodoList, earlier: Sequence[JobRow], items: Sequence[SentItem], again: bool
) -> list[SentItem]:
    """With their numbers and needs. Refuses a list with a cycle or an unknown reference."""
    from crows_shared.todo import links, numbering
    from crows_shared.todo.references import name_of

    flock = context.flock
    found = links.read(todo, () if again else {n for n, each in enumerate(items) if _is_settled(flock, each)})
    done: dict[str, dict[tuple[str, ...], str]] = defaultdict(dict)  # by name, and then by headings
    for row in earlier if any(each.ticked for each in found) else ():
        if row.finished and row.finished.status == "accepted":
            done[name_of(flock.read(row.item.text))][flock.texts.resolve(row.item.headings)] = row.id
    namesakes = Counter(name_of(each.item.text) for each in todo.in_order) if done else Counter()

    def job_for(ticked: Item) -> str:
        """It may have moved, as under "Done", but a namesake's result is not its own."""
        jobs = done[name := name_of(ticked.text)]
        return jobs.get(ticked.headings) or next(reversed(jobs.values()), "") * (namesakes[name] == 1)

    needs = [
        Needs(each.after, tuple(filter(None, map(job_for, each.ticked))), each.alone) if any(each) else None
        for each in found
    ]
    return _with_needs(items, needs, numbering.of_open_items(todo))


def _is_settled(flock: Flock, each: SentItem) -> bool:
    """Whether it will not fly in this run."""
    past = each.past[0] if each.past and not (each.anew or each.due or each.put_off) else None
    if past is None or past.discredited or past.mock > flock.mock:
        return False
    return past.struck or past.status == "accepted"


def of_rows(flock: Flock, listed: Listed | None, items: Sequence[SentItem]) -> list[SentItem]:
    """The same as the last run had them, for those of its items that are not forgotten."""
    rows = listed.rows if listed else ()
    left = [place for place, row in enumerate(rows) if not flock.texts.is_forgotten(row.item)]
    moved = {place: now for now, place in enumerate(left)}
    needs = [
        each and replace(each, places=tuple(moved[place] for place in each.places if place in moved))
        for each in (rows[place].needs for place in left)
    ]
    return _with_needs(items, needs, [rows[place].number or str(place + 1) for place in left])


def _with_needs(
    items: Sequence[SentItem], needs: Sequence[Needs | None], numbers: Sequence[str]
) -> list[SentItem]:
    """An item that is asked for anew brings its rejected prerequisites along, or it could not fly."""
    found = [
        replace(each, needs=own, number=number * (number != str(place)))
        for place, (each, own, number) in enumerate(zip(items, needs, numbers, strict=True), 1)
    ]
    left = [each.needs for each in found if each.anew]
    while left:
        for place in own.places if (own := left.pop()) else ():
            each = found[place]
            if not each.anew and any(past.status == "rejected" and not past.struck for past in each.past[:1]):
                found[place] = replace(each, anew=True)
                left.append(each.needs)
    return found


def outdated(context: RuleContext, sent: ListSent) -> dict[str, str]:
    """By job, what has changed for each result that this run would keep: its documents or prerequisites."""
    flock, jobs = context.flock, {row.id: row for row in context.archive.jobs_in(sent.id)}
    rows: list[JobRow | None] = []
    by_documents = []
    for place, each in enumerate(sent.items):
        past = next((past for past in each.past if flock.mock or not past.mock), None)
        if not past or past.discredited or each.put_off or each.due or each.anew:
            rows.append(None)
            continue
        rows.append(jobs[past.job])
        job = flock.jobs.get(past.job)
        has_result = past.status == "accepted" or (job and job.stage == "output_asked")
        if has_result and not past.same_sources and (sent.sources or each.sources):
            by_documents.append(place)
    scope = RunScope.of_order(context, sent.id, sent.crows, sent.sources, sent.items)
    why = order.outdated(context, scope, rows, [each.needs for each in sent.items], by_documents)
    return {row.id: why[place] for place, row in enumerate(rows) if row and place in why}


def detached(context: RuleContext, id: str, scope: RunScope) -> tuple[str, ...]:
    """A list's open jobs that already hold a result which may not go on in this scope."""
    jobs = (job for job in context.flock.jobs.values() if job.nest == id and (job.round or not job.listed))
    return tuple(job.id for job in jobs if scope.lack(each.job for each in job.prerequisites if each.result))


def for_revision(context: RuleContext, row: JobRow) -> tuple[Prerequisite, ...] | None:
    """What a closed job built on, as that stands now. None if the present run may not have it."""
    assert row.finished
    scope = RunScope.of_present_run(context, row.finished.nest)
    if scope.lack(row.finished.built_on) and not row.finished.run:
        return None
    rows = filter(None, (accepted_version(context, id) for id in row.finished.built_on))
    # One that is no longer good stays named without its result, so that the revision is marked as well.
    return tuple(replace(look_up(context, scope, each), unmet=None) for each in rows)


async def serve(gateway: Gateway) -> None:
    flock = gateway.flock
    changed = dict.fromkeys(flock.jobs, True)

    def wanting() -> list[Job]:
        jobs = [job for job in map(flock.jobs.get, changed) if job and job.wants_results]
        changed.clear()
        changed.update((job.id, True) for job in jobs)
        return [job for job in jobs if job.nest not in flock.sent_lists]

    gateway.follower.listeners.append(lambda _: changed.update(flock.touched))
    while True:
        await gateway.follower.until(wanting)
        try:
            with suppress(Void):  # a job that still wants them is read for again
                await gateway.commit(lambda context: (read_out(context, wanting()), ""))
        except Unavailable as error:
            await gateway.service.recover(error)


def read_out(context: RuleContext, jobs: Iterable[Job]) -> Decision:
    """For as many of them as one record holds."""
    events: Decision = []
    scope, size = dict[str, RunScope](), 0
    for job in jobs:
        if job.nest not in scope:
            scope[job.nest] = RunScope.of_present_run(context, job.nest)
        events.append(
            ResultsRead(job.id, job.stage, job.after, _prerequisites(context, scope[job.nest], job))
        )
        if (size := size + len(msgspec.json.encode(events[-1]))) > _A_RECORD:
            break
    return events


def _prerequisites(context: RuleContext, scope: RunScope, job: Job) -> tuple[Prerequisite, ...]:
    found = []
    for id in job.after:
        row = accepted_version(context, id)
        if row and row.finished and row.finished.nest == job.nest:
            each = look_up(context, scope, row)
            if id not in job.ticked or (each.result and row.finished.mock <= job.mock):
                found.append(each)
    return tuple(found)
