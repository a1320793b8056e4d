"""Messages and their verdicts: what each sets in motion, and what crows may later be shown of it."""

from crows_shared.briefing import rival_answers
from crows_shared.protocol.bands import SHOWABLE
from crows_shared.protocol.calls import Case
from crows_shared.protocol.events import About, Noted, Posted, Watch
from crows_shared.protocol.names import BOSS, CONSPIRACY, DEBATE, ELDER, OWNER, QUILL, RESERVED, SENTRY, clip
from crows_shared.protocol.rulings import is_meant_as_ruling
from crows_shared.state import Crow, Flock, Job, OwnerCommand, Seat, Unjudged, Work
from crows_shared.state.conditions_fold import note_answer
from crows_shared.state.flights_fold import drop_flight, leave_budget, use_budget
from crows_shared.state.jobs import check_id, digest, unasked_budget
from crows_shared.state.jobs_fold import come_to_nothing, open_job, resume, seat_crow, touch
from crows_shared.state.registry import folds
from crows_shared.state.roster import Line

RECENT_LINES = 30
HISTORY_CHARACTERS = 1500
LINE_CHARACTERS = 600
EARLIER_LINES = 3
POST_WEIGHT = 4096  # a post counts once more for each such length of text
FLAGGED_REQUESTS = 200
TEXTS_REMEMBERED = 20


@folds(Posted)
def _posted(flock: Flock, post: Posted) -> bool:
    crow = flock.crow(post.author)
    if crow and not crow.in_good_standing:
        return False
    if crow and crow.outside and not post.sent_by:
        minute = int(flock.now // 60)
        weight = 1 + len(post.text) // POST_WEIGHT
        crow.minute, crow.posted = minute, weight + (crow.posted if crow.minute == minute else 0)
    if post.author == QUILL and post.kind == "deliver":
        return _quill_delivered(flock, post)
    if post.kind in ("claim", "deliver"):
        return _offered(flock, post, crow)
    if post.author == OWNER and (service := _addressee(flock, post)):
        _start_command(flock, service, post)
    elif post.kind == "request" and post.id not in flock.jobs:  # a list's items are open already
        _requested(flock, post)
    elif post.author in flock.commands:
        _service_spoke(flock, post)
    elif crow or post.author == OWNER:
        _remember(flock, post)
    return True


@folds(Noted)
def _noted(flock: Flock, event: Noted) -> bool:
    return True  # only the archive keeps it


def _addressee(flock: Flock, post: Posted) -> str | None:
    if post.to == QUILL:
        return QUILL
    if post.to == SENTRY or is_meant_as_ruling(flock, post):
        return SENTRY
    return BOSS if post.to == BOSS else None


def _start_command(flock: Flock, service: str, post: Posted) -> None:
    command = flock.commands[service][post.id] = OwnerCommand(post.id, post.nest, post.text, post.refers_to)
    if service == SENTRY:
        command.cases = {crow.name: crow.case for crow in flock.crows.values() if crow.case}
    if service == QUILL:
        command.papers = post.papers
        flock.requester(OWNER).count(flock.now)


def _quill_delivered(flock: Flock, post: Posted) -> bool:
    command = flock.commands[QUILL].get(post.refers_to or "")
    if command is None or command.papers is None or command.work:
        return False
    command.work = Work(post.id, QUILL, post.text)
    case = Case(command.text, post.text, (command.papers.transcript,))
    flock.unjudged[post.id] = Unjudged(post, case, command.id)
    use_budget(flock, command.id, _verdict_on(post.id))
    drop_flight(flock, command.flight)
    return True


def _service_spoke(flock: Flock, post: Posted) -> None:
    if command := flock.commands[post.author].pop(post.refers_to or "", None):
        drop_flight(flock, command.flight)


def _requested(flock: Flock, post: Posted) -> None:
    job = Job(
        id=post.id,
        nest=post.nest,
        text=post.text,
        stage="planned",
        at=flock.now,
        sources=post.sources,
        history=_history(flock, post.nest) if post.nest in flock.nests else "",
        pinned=run.crows if (run := flock.runs.get(post.nest)) else (),
        requester=post.author,
        to=post.to,
        awake=post.awake,
        hops=post.hops,
        mode="debate" if post.to == DEBATE else "murder" if post.to == CONSPIRACY else "solo",
    )
    open_job(flock, job)
    flock.requester(post.author).count(flock.now)
    _remember(flock, post)


def _history(flock: Flock, nest: str) -> str:
    lines: list[str] = []
    room = HISTORY_CHARACTERS
    outside = {crow.name for crow in flock.members(nest) if crow.outside}
    for line in reversed(flock.nests[nest].recent):
        if line.from_files and outside - {line.author}:
            continue
        # One message is one line, so nobody's text can pass for another speaker's.
        lines.append(f"{line.author}: {' '.join(line.text.split())}")
        room -= len(lines[-1])
        if room < 0:
            lines.pop()
            break
    return "\n".join(reversed(lines))


def _remember(flock: Flock, post: Posted, shared: bool = True, from_files: bool = False) -> None:
    nest = flock.nests.get(post.nest)
    if nest is None or not post.text or post.mock:  # no real crow is to build on a placeholder
        return
    line = Line(post.id, post.refers_to or post.id, post.author, clip(post.text, LINE_CHARACTERS), from_files)
    if shared:
        nest.recent = [*nest.recent[1 - RECENT_LINES :], line]
    if post.author.lower() not in RESERVED and post.kind != "request":
        nest.said[post.author] = [*nest.said.get(post.author, [])[1 - EARLIER_LINES :], line]


def _offered(flock: Flock, post: Posted, crow: Crow | None) -> bool:
    """A claim or delivery: it may take a seat, and unless it has no text it must be judged."""
    if post.kind == "deliver" and not post.text:
        return False
    job = flock.jobs.get(post.refers_to or "")
    seat = None
    if post.author == ELDER:
        if job is None or job.stage != "merging" or post.id != job.merge_id:
            return False
        job.merge = Work(post.id, ELDER, post.text, post.mock)
    elif crow is None or post.refers_to is None:
        return False
    elif post.about is None:  # its id names the try at a seat that it was made for
        seat = job.open_seat(post.id) if job else None
        if seat is None or seat.crow != crow.name:
            return False
    elif job:
        seat = _seat_for(flock, job, crow)
    if job and seat:
        _take_seat(flock, job, seat, post)
    if post.text:
        await_verdict(flock, post, job, seat)
    if job and (seat or post.author == ELDER):
        job.mock |= post.mock or bool(crow and not crow.outside and flock.mock and not job.listed)
        touch(flock, job)
    return True


def _seat_for(flock: Flock, job: Job, crow: Crow) -> Seat | None:
    """The crow's own empty seat, or else the seat of an open request that nobody has claimed."""
    is_open = not job.listed and job.to is None and job.requester != crow.name
    if job.stage == "planned" and not job.listed and (is_open or job.to == crow.name):
        job.stage, job.seats = "ready", [Seat("")]
    if job.stage != "flying" and (job.stage != "ready" or job.round):
        return None
    empty = [seat for seat in job.seats if not (seat.work or seat.failure)]
    own = next((seat for seat in empty if seat.crow == crow.name), None)
    free = (seat for seat in empty if not seat.crow or (is_open and not seat.claimed_at))
    return own or (next(free, None) if job.mode == "solo" else None)


def _take_seat(flock: Flock, job: Job, seat: Seat, post: Posted) -> None:
    drop_flight(flock, job.seat_id(job.place_of(seat)))
    if seat.crow != post.author:
        seat.after_breach = False  # a volunteer was not put there by Boss
        seat_crow(flock, job, seat, post.author)
        resume(flock, job)
    flock.crows[post.author.lower()].heard_at = flock.now
    if post.kind == "deliver":
        seat.work = Work(post.id, post.author, post.text, post.mock)
    else:
        seat.turn += 1
        seat.claimed_at = flock.now


def await_verdict(flock: Flock, post: Posted, job: Job | None, seat: Seat | None) -> None:
    request, crow = post.refers_to or "", flock.crow(post.author)
    about = About(job.brief(seat.subtask if seat else ""), job.sources, job.task_type) if job else post.about
    assert about
    context = [f"{source.title}\n{source.text}" for source in about.sources]
    background = []
    if job:
        if post.author == ELDER:
            context += [work.text for work in job.answers]
        background = [job.history, rival_answers(job.last_round)]
    nest = flock.nests.get(post.nest)
    # A second try or a debate's later round is asked to change its mind.
    revising = bool(job and job.round > 1)
    said = nest.said.get(post.author, []) if nest else []
    case = Case(
        about.request,
        post.text,
        tuple(context),
        earlier=tuple(line.text for line in said if not (revising and line.thread == request)),
        claim=post.kind == "claim",
        has_tools=bool(crow and crow.outside),
        background="\n".join(filter(None, background)),
    )
    counts = post.kind == "deliver" and (seat is not None or post.author == ELDER)
    budget, spent = request, 0
    if crow and seat is None:  # nobody asked for it, so the request does not pay for its check
        budget, spent = unasked_budget(request, crow.name), post.about.spent_unasked if post.about else 0
    after_breach = bool(seat and seat.after_breach)
    flock.unjudged[post.id] = Unjudged(post, case, budget, about.task_type, counts, after_breach)
    use_budget(flock, budget, _verdict_on(post.id), spent=spent)


def _verdict_on(message: str) -> str:
    """An awaited verdict, as a user of a budget. The message's own id may be a flight's."""
    return f"{message}-verdict"


@folds(Watch)
def _watched(flock: Flock, watch: Watch) -> bool:
    judged = flock.unjudged.pop(watch.message, None)
    if judged is None:
        return False
    drop_flight(flock, check_id(watch.message))
    leave_budget(flock, judged.budget, _verdict_on(watch.message))
    if watch.crow == QUILL:
        if (command := flock.commands[QUILL].get(watch.request)) and command.work:
            command.work.watch = watch
        return True
    job = flock.jobs.get(watch.request)
    if job:
        for work in (job.merge, *(seat.work for seat in job.seats)):
            if work and work.id == watch.message:
                work.watch = watch
                touch(flock, job)
        for seat in job.seats:
            if watch.no_work and seat.work and seat.work.id == watch.message:
                come_to_nothing(flock, job, seat, watch.error, watch.setback)
    crow = flock.crow(watch.crow)
    if crow and crow.outside and judged.counts and not watch.no_work:
        note_answer(flock, crow.name)
        crow.given.setdefault(digest(judged.post.text), (watch.request, digest(judged.case.request)))
        crow.given = dict(list(crow.given.items())[-TEXTS_REMEMBERED:])
    if crow and watch.band == "breach":
        crow.flagged_for = [*crow.flagged_for[1 - FLAGGED_REQUESTS :], watch.request]
    if watch.band in SHOWABLE:
        shared = not (job and job.independent and watch.crow != ELDER)
        _remember(flock, judged.post, shared, from_files=bool(job.sources if job else judged.case.context))
    return True
