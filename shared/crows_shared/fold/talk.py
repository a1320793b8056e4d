"""Messages and their verdicts: what each sets in motion, and what a nest remembers of it."""

from crows_shared.fold.conditions import note_answer
from crows_shared.fold.flights import drop_flight, leave_budget, use_budget
from crows_shared.fold.jobs import (
    advance,
    assign,
    drop_steps,
    end_without_work,
    folds_job,
    open_job,
    resume,
    start_over,
    touch,
    wake,
)
from crows_shared.fold.notes import note_reason
from crows_shared.fold.order import attach_results
from crows_shared.fold.registry import folds
from crows_shared.protocol.bands import SHOWABLE
from crows_shared.protocol.events import HistoryAsked, HistoryRead, Noted, Placed, Posted, Retried, Watch
from crows_shared.protocol.names import CONSPIRACY, DEBATE, ELDER, OWNER, QUILL, RESERVED
from crows_shared.protocol.text import Text
from crows_shared.state import Attempt, Crow, Flock, Job, OwnerCommand, Unjudged, Work
from crows_shared.state.jobs import check_id, unasked_budget
from crows_shared.state.roster import Given, Line

# How much is kept at hand. What is made of it is for the services to say.
RECENT_LINES = 50
OWN_LINES = 10
FLAGGED_REQUESTS = 200
TEXTS_GIVEN = 20


@folds(Posted)
def _posted(flock: Flock, post: Posted) -> bool:
    crow = flock.crow(post.author)
    if crow and not crow.in_good_standing:
        return False
    if crow and post.weight:
        minute = int(flock.now // 60)
        crow.minute, crow.posted = minute, post.weight + (crow.posted if crow.minute == minute else 0)
    if post.author == QUILL and post.kind == "deliver":
        return _quill_delivered(flock, post)
    if post.kind in ("claim", "deliver"):
        return _offered(flock, post, crow)
    if post.author == OWNER and post.command_to:
        _commanded(flock, post)
    elif post.kind == "request" and post.id not in flock.jobs:  # a list's items are open already
        _requested(flock, post)
    elif post.author in flock.commands:
        if command := flock.commands[post.author].pop(post.refers_to or "", None):
            drop_flight(flock, command.flight)
    elif crow or post.author == OWNER:
        _remember(flock, post)
    return True


@folds(Noted)
def _noted(flock: Flock, event: Noted) -> bool:
    return True  # only the archive keeps it


# The owner's commands


def _commanded(flock: Flock, post: Posted) -> None:
    cases = {crow.name: crow.case for crow in flock.crows.values() if crow.case}
    flock.commands[post.command_to][post.id] = OwnerCommand(
        post.id, post.nest, post.text, post.refers_to, cases=cases
    )
    if post.command_to == QUILL:
        flock.requester(OWNER).count(flock.now)


@folds(HistoryAsked)
def _history_asked(flock: Flock, event: HistoryAsked) -> bool:
    if (command := flock.commands[QUILL].get(event.command)) is None or command.wants:
        return False
    command.wants = event
    return True


@folds(HistoryRead)
def _history_read(flock: Flock, event: HistoryRead) -> bool:
    if (command := flock.commands[QUILL].get(event.command)) is None or command.history:
        return False
    command.history = event
    return True


def _quill_delivered(flock: Flock, post: Posted) -> bool:
    command = flock.commands[QUILL].get(post.refers_to or "")
    if command is None or command.work or post.about is None:
        return False
    command.work = Work(post.id, QUILL, post.text)
    _await_verdict(flock, Unjudged(post, command.id))
    drop_flight(flock, command.flight)
    return True


# Requests and talk


def _requested(flock: Flock, post: Posted) -> None:
    job = Job(
        id=post.id,
        nest=post.nest,
        text=post.text,
        stage="planned",
        seq=flock.seq,
        at=flock.now,
        sources=post.sources,
        pinned=run.crows if (run := flock.runs.get(post.nest)) else (),
        requester=post.author,
        to=post.to,
        awake=post.awake,
        hops=post.hops,
        tools=post.tools,
        from_files=post.from_files,
        actions=post.actions,
        mode="debate" if post.to == DEBATE else "murder" if post.to == CONSPIRACY else "solo",
    )
    job.thread, job.numbered, job.cited = post.thread, post.receipts, post.receipts
    if old := post.revises:
        job.text, job.task_type, job.context = old.request, old.task_type, old.context
        job.versions, job.revising = old.versions, post.to != DEBATE
        attach_results(job, old.prerequisites, "")
        if job.revising:
            note_reason(flock, post.id, job, post.text)
    open_job(flock, job)
    if not (post.thread or post.revises):
        flock.requester(post.author).count(flock.now)
    _remember(flock, post)


def _remember(flock: Flock, post: Posted, shared: bool = True, from_files: bool = False) -> None:
    nest = flock.nests.get(post.nest)
    if nest is None or not post.text or post.mock:  # no real crow is to build on a placeholder
        return
    line = Line(flock.seq, post.refers_to or post.id, post.author, post.text, from_files)
    if shared:
        nest.recent = [*nest.recent[1 - RECENT_LINES :], line]
    if post.author.lower() not in RESERVED and post.kind != "request":
        nest.said[post.author] = [*nest.said.get(post.author, [])[1 - OWN_LINES :], line]


# Claims and deliveries


def _offered(flock: Flock, post: Posted, crow: Crow | None) -> bool:
    """One that is named after an attempt belongs to it. Any other waits for Boss to place it."""
    job = flock.jobs.get(post.refers_to or "")
    if post.kind == "deliver" and not post.text:
        return False
    if post.author == ELDER:
        if job is None or job.stage != "merging" or post.id != job.merge_id:
            return False
        job.merge = Work(post.id, ELDER, post.text)
        _await_verdict(flock, Unjudged(post, job.id, counts=True))
        job.mock |= post.mock
    elif crow is None or post.refers_to is None:
        return False
    elif post.about is None:
        if job is None or (attempt := job.open_attempt(post.id)) is None or attempt.crow != crow.name:
            return False
        _give_attempt(flock, job, attempt, post)
    elif job:
        job.offers += (post,)
        if post.text:
            flock.unjudged[post.id] = Unjudged(post)
    else:
        _check_without_attempt(flock, post)
    if job:
        touch(flock, job)
    return True


@folds(Placed)
def _placed(flock: Flock, event: Placed) -> bool:
    job = flock.jobs.get(event.job)
    if job is None or (post := next((each for each in job.offers if each.id == event.message), None)) is None:
        return False
    job.offers = tuple(each for each in job.offers if each is not post)
    place = event.place if flock.crows[post.author.lower()].in_good_standing else None
    if place is not None and job.stage == "planned":
        job.stage, job.attempts = "ready", [Attempt("")]
    if place is not None and job.stage in ("ready", "flying") and not job.attempts[place].has_ended:
        _give_attempt(flock, job, job.attempts[place], post)
    else:
        _check_without_attempt(flock, post)
    touch(flock, job)
    return True


def _give_attempt(flock: Flock, job: Job, attempt: Attempt, post: Posted) -> None:
    crow = flock.crows[post.author.lower()]
    drop_steps(flock, attempt)
    if attempt.crow != crow.name:
        attempt.after_breach = False  # it was not this crow that Boss had stand in
        assign(flock, job, attempt, crow.name)
        resume(flock, job)
    crow.heard_at = flock.now
    job.mock |= post.mock or (not crow.outside and flock.mock and not job.listed)
    if delivers := post.kind == "deliver":
        attempt.work = Work(post.id, crow.name, post.text, post.declines, cut_short=post.cut_short)
        attempt.work.run, attempt.not_landed = attempt.run, ""
    else:
        attempt.turn += 1
        attempt.claimed_at, attempt.leases = flock.now, 1
    if post.text:
        _await_verdict(flock, Unjudged(post, job.id, attempt.subtask, delivers, attempt.after_breach))


def _check_without_attempt(flock: Flock, post: Posted) -> None:
    """It belongs to no attempt, so the request does not pay for its check."""
    assert post.refers_to and post.about
    if post.text:
        budget = unasked_budget(post.refers_to, post.author)
        _await_verdict(flock, Unjudged(post, budget), post.about.spent_unasked)


@folds_job(Retried, "flying", "output_asked")
def _retried(flock: Flock, job: Job, event: Retried) -> None:
    for place in event.places:
        start_over(flock, job.attempts[place])
    if event.checks or event.merge:
        advance(flock, job, "merged" if job.merge else "flying")
        job.merge_error = ""
        wake(flock, job)
    for work in (work for work in job.works if work.id in event.checks):
        work.watch = None
        post = Posted(work.id, job.nest, work.author, "deliver", work.text, refers_to=job.id)
        attempt = next((each for each in job.attempts if each.work is work), Attempt(""))
        _await_verdict(flock, Unjudged(post, job.id, attempt.subtask, True, attempt.after_breach))


# Verdicts


def _await_verdict(flock: Flock, judged: Unjudged, spent: int = 0) -> None:
    flock.unjudged[judged.post.id] = judged
    use_budget(flock, judged.budget, _verdict_on(judged.post.id), spent=spent)


def _verdict_on(message: str) -> str:
    """An awaited verdict, as a user of a budget. The message's own id may be a flight's."""
    return f"{message}-verdict"


@folds(Watch)
def _watched(flock: Flock, watch: Watch[Text]) -> bool:
    judged = flock.unjudged.get(watch.message)
    if judged is None or not judged.budget:
        return False
    del flock.unjudged[watch.message]
    drop_flight(flock, check_id(watch.message))
    leave_budget(flock, judged.budget, _verdict_on(watch.message))
    if watch.crow == QUILL:
        if (command := flock.commands[QUILL].get(watch.request)) and command.work:
            command.work.watch = watch
        return True
    job, crow = flock.jobs.get(watch.request), flock.crow(watch.crow)
    if job:
        _note_verdict(flock, job, watch)
    if watch.sent_back:
        return True
    if job and crow and crow.outside and judged.counts and not watch.no_work:
        note_answer(flock, crow.name)
        crow.given = [*crow.given[1 - TEXTS_GIVEN :], Given(job.id, job.text, judged.post.text)]
    if crow and watch.band == "breach":
        crow.flagged_for = [*crow.flagged_for[1 - FLAGGED_REQUESTS :], watch.request]
    if watch.band in SHOWABLE:
        shared = not (job and job.independent and watch.crow != ELDER)
        _remember(flock, judged.post, shared, watch.from_files)
    return True


def _note_verdict(flock: Flock, job: Job, watch: Watch[Text]) -> None:
    if job.merge and job.merge.id == watch.message:
        job.merge.watch = watch
    for attempt in job.attempts:
        if attempt.work and attempt.work.id == watch.message:
            attempt.work.watch = watch
            if watch.no_work:
                end_without_work(flock, attempt, watch.error, watch.setback)
            elif watch.sent_back and job.stage == "flying":
                attempt.sent_back = attempt.work
                attempt.sent_back_by += (watch.judge,)
                note_answer(flock, attempt.crow)
                start_over(flock, attempt)
    touch(flock, job)
