"""Which of a list's items fly in a run, and which keep their result: for Boss, and for a preview."""

from msgspec.structs import replace

from crows_shared.policy import list_order
from crows_shared.protocol.events import Action, ListSent, Past, Retried, Row, SentItem
from crows_shared.settings import Settings
from crows_shared.state import Flock, Job

NEEDS_NOTHING_SENT = ("output_asked", "approved", "landing")


def rows_for(flock: Flock, sent: ListSent, settings: Settings) -> list[Row]:
    rows = _rows(flock, sent, is_mock(flock, sent), len(sent.items) if sent.all else settings.max_items)
    return [
        replace(
            row,
            prose=each.prose,
            sources=each.sources,
            last=each.last,
            was=each.was,
            ticks=each.ticks,
            number=each.number,
        )
        for row, each in zip(rows, sent.items, strict=True)
    ]


def is_for_agents(flock: Flock, sent: ListSent) -> bool:
    return any(flock.crows[name.lower()].outside for name in sent.crows)


def agents_at_hand(flock: Flock) -> list[str]:
    """The outside crows that a run could name and have its work done by."""
    return [name for name in flock.token_holders.values() if flock.crows[name.lower()].in_good_standing]


def is_mock(flock: Flock, sent: ListSent) -> bool:
    return flock.mock and not is_for_agents(flock, sent) and not _calls_for_real_work(flock, sent)


def retry(job: Job) -> Retried | None:
    """A split's failed parts fly again. So do a check and a merge whose failure put work before the owner."""
    if job.lacks == "retry":
        return Retried(job.id, tuple(place for place, each in enumerate(job.attempts) if not each.work))
    if job.stage != "output_asked":
        return None
    checks = tuple(
        work.id for work in job.works if work.watch and work.watch.error and not work.watch.same_as
    )
    return Retried(job.id, checks=checks, merge=bool(job.merge_error)) if checks or job.merge_error else None


def is_held(flock: Flock, job: Job) -> bool:
    """Whether an output that waits must be seen by the owner, whatever `--yes` says."""
    return job.stage == "output_asked" and bool(job.doubted or flock.shut_out(job))


def _calls_for_real_work(flock: Flock, sent: ListSent) -> bool:
    """Such a list waits for a real brain, or for a run that names an outside crow."""
    if sent.has_real_work:
        return True
    return not sent.crows and bool(agents_at_hand(flock)) and not _is_done_on_the_mock(flock, sent)


def _is_done_on_the_mock(flock: Flock, sent: ListSent) -> bool:
    rows = (_kept(flock, sent, each, mock=True) for each in sent.items)
    return all(row and row.job not in flock.jobs for row in rows)


def _rows(flock: Flock, sent: ListSent, mock: bool, most: int) -> list[Row]:
    rows = [_kept(flock, sent, each, mock) or Row(each.item) for each in sent.items]
    rows = list_order.without_blocked(sent, rows)
    open_jobs = filter(None, (flock.jobs.get(row.job) for row in rows))
    room = most - sum(job.stage != "output_asked" for job in open_jobs)
    # What has waited longest goes first, so that items which keep failing cannot starve the rest.
    wanting = sorted(
        (place for place, row in enumerate(rows) if not (row.job or _stays_put_off(sent.items[place]))),
        key=lambda place: max((past.seq for past in sent.items[place].past), default=0),
    )
    for place in list_order.in_flying_order(flock, sent, rows, wanting)[: max(0, room)]:
        past = sent.items[place].past
        rows[place] = replace(
            rows[place],
            job=f"{sent.run}{place:04x}",
            new=True,
            feedback=past[0].feedback if past else "",
            actions=_done_before(flock, sent, past) if past else (),
        )
    return list_order.with_needs(flock, sent, rows)


def _stays_put_off(each: SentItem) -> bool:
    return each.stays and each.put_off


def _done_before(flock: Flock, sent: ListSent, tries: tuple[Past, ...]) -> tuple[Action, ...]:
    """The actions that an item's next try must not repeat. A placeholder since then changes nothing."""
    past = next((each for each in tries if not each.mock), tries[0])
    if job := flock.jobs.get(past.job):
        return job.actions_so_far
    if past.status is None and (run := flock.runs.get(sent.id)):  # it has closed since the list was sent
        return tuple(each for each in run.actions.get(past.job, ()) if not flock.texts.is_forgotten(each))
    return past.actions


def _kept(flock: Flock, sent: ListSent, each: SentItem, mock: bool) -> Row | None:
    """An item's open job or accepted result, unless it was on the other brain or the owner wants it anew."""
    past = next((past for past in each.past if past.mock == mock), None)
    if past is None or sent.again or each.anew or each.put_off or (each.due and not past.struck):
        return None
    if past.struck or each.stays or (past.status == "rejected" and sent.leave_rejected):
        return Row(each.item, past.job)
    if job := flock.jobs.get(past.job):
        row = _still_open(flock, sent, each, past, job)
    else:  # one that was open when the list was sent has closed since, and its ending is this run's
        row = Row(each.item, past.job) if past.status in (None, "accepted") and not past.discredited else None
    outdated = not past.same_sources and (sent.sources or each.sources)
    return replace(row, outdated=True) if row and outdated else row


def _still_open(flock: Flock, sent: ListSent, each: SentItem, past: Past, job: Job) -> Row | None:
    """Going on must not send what this run has not attached, or to crows that it has not named."""
    detached = not past.same_sources or job.pinned != sent.crows or not {*job.tools} <= {*sent.tools}
    detached |= job.id in sent.detached
    if job.stage in ("cancelled", "rejected") or (detached and job.stage not in NEEDS_NOTHING_SENT):
        return None
    held = is_held(flock, job) and (detached or not retry(job))
    return Row(each.item, job.id, detached=detached, held=held)
