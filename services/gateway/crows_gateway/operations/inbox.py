"""The owner's inbox: what is in it, and what an answer may do."""

import re
from collections.abc import Iterable
from functools import cache
from typing import get_args

from msgspec.structs import replace

from crows_gateway.gateway import RuleContext, new_id
from crows_gateway.history.answers import list_of_draft, outcome
from crows_gateway.history.archive import JobRow
from crows_gateway.history.journal import cited_receipts, moment
from crows_gateway.lists import sending
from crows_gateway.operations import rechecks, revisions
from crows_gateway.reports import actions, runs
from crows_gateway.reports.order import doubts_about_prerequisites, in_plan
from crows_shared import todo
from crows_shared.briefing import sends
from crows_shared.display.actions import in_lines
from crows_shared.errors import Refusal
from crows_shared.policy.grants import may_use
from crows_shared.prices import about_dollars, usual_cost
from crows_shared.protocol.coding import AgentRun
from crows_shared.protocol.events import STRUCK, Answered, Asked, AskKind, Decision, Posted, Reviewed
from crows_shared.protocol.names import OWNER, SENTRY, clip, quoted
from crows_shared.protocol.rulings import parse_ruling, what_to_type
from crows_shared.protocol.text import Text, join
from crows_shared.protocol.views import AskView, ListOrder, PlanView, ReceiptView
from crows_shared.state import Flock, Job, OpenAsk

REVIEW = "review-"
ANSWERED = "Answered."
LONGEST_REASON = 2000
_REVISE = re.compile(r"r(?:[:\s](.*))?", re.DOTALL)
ONE_AT_A_TIME = ("action", "permission")
URGENCY: tuple[AskKind, ...] = get_args(AskKind)

_WHY_REVIEW = {
    "recalled": ("A crow that worked on this has since been quarantined.",),
    "repeated": ("Its crow has since given the very same text for another request.",),
    "spot": ("This is a spot check, picked at random.",),
}


def open_asks(context: RuleContext, asks: Iterable[OpenAsk]) -> list[AskView]:
    """Most urgent first, then oldest, with a list's plans in the list's order."""
    flock, read = context.flock, context.flock.read
    place = {id: index for index, id in enumerate(flock.jobs)}
    left: dict[str, int] = {}
    listed = cache(context.archive.listed)
    numbers = cache(lambda nest: run.numbers() if (run := listed(nest)) else {})
    views = []
    for ask in sorted(asks, key=lambda a: (URGENCY.index(a.asked.kind), place.get(a.asked.job, 0), a.seq)):
        asked, job = ask.asked, flock.jobs.get(ask.asked.job)
        doubts = _doubts(context, asked)
        view = _view(asked.id, read(asked.text), doubts, read(asked.shown), asked.nest, ask.at)
        view.tool = asked.tool
        if asked.kind == "action":
            view.text = view.text.removesuffix(view.shown) + in_lines(view.shown)
        view.kind, view.crows = asked.kind, (asked.crow,) if asked.crow else ()
        view.charge = flock.texts.resolve(asked.charge)
        view.receipts, view.assessed = _checked(context, asked)
        _add_run(flock, view, asked.run or _charged_run(context, asked), job.dollars if job else 0)
        if view.charge and view.run and (said := context.archive.post(view.charge.watch.message)):
            case = replace(view.charge.case, delivery=read(said.text))  # the judge's copy holds the diff too
            view.charge = replace(view.charge, case=case)
        if job and job.landings_failed and asked.kind == "output":
            view.assessed += " An earlier version was accepted, but could not land."
        if job:
            view.subject, view.job, view.mock = read(job.text), job.id, job.mock
            view.crows = view.crows if asked.kind == "action" else job.crows
            view.actions = actions.of_job(flock, job) if asked.kind == "output" else ()
            view.debatable = asked.kind == "output" and job.mode == "murder" and job.disagreed
            view.retry = rechecks.what_failed(job) if asked.kind == "output" else ""
            view.rejected_for = _rejected_for(context, job, asked)
        if job and job.mode and asked.kind == "plan":
            room = flock.list_limit(context.settings, flock.runs[job.nest]) - flock.runs[job.nest].spent
            left[job.nest] = left.get(job.nest, room) + (asked.grant.run if asked.grant else 0) - job.estimate
            crows, fits = tuple(attempt.crow for attempt in job.attempts), left[job.nest] >= 0
            subtasks, why, note = flock.texts.resolve((job.subtasks, job.why, job.plan_note))
            view.plan = PlanView(job.mode, job.task_type, crows, subtasks, why, job.estimate, fits, note)
            view.plan.words, view.plan.cost = job.words, usual_cost(flock.models, job.estimate)
            if asked.grant:
                budget = f"{asked.grant.item:,} tokens{about_dollars(flock.models, asked.grant.item)}"
                view.plan.needs = (
                    f"It needs a budget of {budget}, which is over the limit. A yes grants that, "
                    f"and raises its list's budget by the difference, {asked.grant.run:,}."
                )
            view.plan.sends, view.plan.replans = read(sends(flock, job)), job.triage
            view.plan.left_out = run.left_out if job.listed and (run := listed(job.nest)) else ""
            view.plan.after = in_plan(context, job)
            view.plan.number = numbers(job.nest).get(job.id, "") if job.listed else ""
            view.plan.tools, view.plan.may_use = job.tools, read(may_use(flock, job))
            view.plan.unmetered = any(flock.crows[name.lower()].outside for name in crows)
            terms = (flock.repository(job, flock.crows[name.lower()]) for name in crows)
            view.plan.repository = flock.texts.resolve(next(filter(None, terms), None))
        views.append(view)
    return views


def _rejected_for(context: RuleContext, job: Job, asked: Asked) -> str:
    """The reasons against a job's own results stand with their versions."""
    if asked.kind == "plan" and job.plan_count > 1:
        before = outcome(context.archive.db, context.flock, f"{job.id}-plan{job.plan_count - 1}")
        return before.reason if before else ""
    return context.flock.read(job.feedback) if asked.kind in ("plan", "output") else ""


def _charged_run(context: RuleContext, asked: Asked) -> AgentRun[Text] | None:
    watch = asked.charge.watch if asked.charge else None
    return next(reversed(context.archive.runs(watch.request, watch.message)), None) if watch else None


def _add_run(flock: Flock, view: AskView, run: AgentRun[Text] | None, dollars: float) -> None:
    """`text` gains what a caller that reads nothing else must know."""
    view.run, view.dollars = runs.short(flock.texts, run), round(dollars, 6)
    if view.run and (change := view.run.change) and view.kind != "case":
        failed = (f"Check failed: {each.command}\n{each.output}" for each in change.checks if not each.passed)
        view.text = "\n\n".join((view.text, change.summary, *failed, change.command))


def _checked(context: RuleContext, asked: Asked) -> tuple[tuple[ReceiptView, ...], str]:
    """The receipts of the work that it shows, and what was assessed."""
    texts = context.flock.texts
    if charge := asked.charge:
        return cited_receipts(texts, texts.read(charge.case.delivery), charge.watch.receipts), ""
    if asked.kind == "doubt" and (work := context.archive.message(asked.refers_to or "")) and work.verdict:
        return work.verdict.receipts, work.verdict.assessed
    return cited_receipts(texts, texts.read(asked.shown), asked.receipts), texts.read(asked.assessed)


def _doubts(context: RuleContext, asked: Asked) -> tuple[str, ...]:
    """Those that it was asked with, and for an output, each crow or prerequisite that has fallen since."""
    flock = context.flock
    job = flock.jobs.get(asked.job)
    crows = [flock.crows[name.lower()] for name in job.crows] if job and asked.kind == "output" else []
    doubts = tuple(map(flock.read, asked.doubts))
    doubts += doubts_about_prerequisites(context, job) if job and asked.kind == "output" else ()
    return doubts + tuple(
        f"{crow.name} has been {'retired' if crow.retired else 'quarantined'} since writing this."
        for crow in crows
        if not crow.in_good_standing and f"{crow.name} is no longer in good standing." not in doubts
    )


def review_view(flock: Flock, row: JobRow) -> AskView:
    """Work that was accepted without review, as an ask that holds nothing up."""
    done = row.finished
    assert done
    item = flock.read(row.item.text)
    question = f'Was this good, for "{clip(item, 200)}" from {", ".join(done.crows)}? Answer y or n.'
    doubts = _WHY_REVIEW.get(row.review or "", ())
    view = _view(REVIEW + row.id, question, doubts, flock.read(done.output), done.nest, row.closed_at)
    view.subject, view.job, view.crows, view.mock = item, row.id, done.crows, done.mock
    view.debatable = done.mode == "murder" and done.disagreed
    view.receipts = cited_receipts(flock.texts, view.shown, done.receipts)
    view.assessed, view.actions = flock.read(done.assessed), actions.of_job(flock, done)
    _add_run(flock, view, done.run, row.dollars)
    return view


def _view(id: str, question: str, doubts: tuple[str, ...], shown: str, nest: str, at: float) -> AskView:
    text = "\n\n".join(filter(None, ("\n".join((question, *doubts)), shown)))
    return AskView(id, text, "review", nest, moment(at), question, shown, doubts=doubts)


def answer(
    context: RuleContext, ids: list[str], text: str, reason: str = "", doubts_shown: int | None = None
) -> tuple[Decision, str]:
    """Apply one answer to the asks it names: to all of them or, if any is closed, to none.

    The result is the id of the message that carries a ruling to the Sentry, or of a drafted list.
    """
    ids = list(dict.fromkeys(ids))
    if not ids:
        raise Refusal("Name at least one ask.")
    asks = [_open_ask(context, id) for id in ids if not id.startswith(REVIEW)]
    reviews = [_unreviewed(context, id) for id in ids if id.startswith(REVIEW)]
    if case := next((ask for ask in asks if ask.kind == "case"), None):
        return _rule(case, text, alone=len(ids) == 1)
    if len(ids) > 1 and any(ask.kind in ONE_AT_A_TIME for ask in asks):
        raise Refusal("Nothing changes. An action or a standing permission takes an answer of its own.")
    if wish := _REVISE.fullmatch(text.strip()):
        return _revise(context, asks, reviews, wish[1] or reason)
    word, reason = _read(text, reason, plans_only=not reviews and all(ask.kind == "plan" for ask in asks))
    if word == "strike":
        return [Answered(tuple(ask.id for ask in asks), False, join(STRUCK), strike=True)], ""
    approved = word != "n"
    if approved and doubts_shown is not None:
        each = [_doubts(context, ask) for ask in asks]
        each += (review_view(context.flock, row).doubts for row in reviews)
        if unseen := [doubt for doubts in each for doubt in doubts[doubts_shown:]]:
            raise Refusal(f"Nothing is approved, because there is a new doubt. {unseen[0]}", 412)
    events: Decision = (
        [Answered(tuple(ask.id for ask in asks), approved, reason, solo=word == "solo")] if asks else []
    )
    for done in filter(None, (row.finished for row in reviews)):
        events.append(
            Reviewed(
                job=done.job,
                approved=approved,
                reason=reason,
                crows=done.crows,
                task_type=done.task_type,
                mock=done.mock,
                spot_check=done.spot_check,
                works=done.works,
                change=done.run.change if done.run and not approved else None,
            )
        )
    result = ""
    for draft in (ask for ask in asks if ask.kind == "draft" and approved):
        order = ListOrder(text=context.flock.read(draft.shown))
        flown, result = sending.send(
            context, list_of_draft(draft.id), order, todo.read(order.text), limited=False
        )
        events += flown
    return events, result


def answer_by_reply(context: RuleContext, post: Posted) -> Decision:
    """The owner may answer in the nest, with a `y` or `n` that refers to the ask. Other replies are talk."""
    ask = context.flock.asks.get(post.refers_to or "")
    text = context.flock.read(post.text)
    is_answer = text.strip() in ("y", "n") or text.startswith(("n:", "r:"))
    if ask and ask.asked.kind != "case" and is_answer and post.author == OWNER and post.kind == "say":
        return answer(context, [ask.asked.id], text)[0]
    return []


def _revise(
    context: RuleContext, asks: list[Asked], reviews: list[JobRow], wish: str
) -> tuple[Decision, str]:
    if any(ask.kind != "output" for ask in asks):
        raise Refusal('Only a result can be revised. Answer exactly "y", "n" or "n: your reason".')
    ids = (*(ask.job for ask in asks), *(row.id for row in reviews))
    return [event for id in ids for event in revisions.revise(context, id, wish)[0]], ""


def _read(text: str, reason: str, plans_only: bool) -> tuple[str, str]:
    """Only `y` approves and only `n` rejects. `n: too long` is a rejection with its reason."""
    word = text.strip()
    if word.startswith("n:"):
        word, reason = "n", reason or word[2:]
    if word not in ("y", "n", *(["solo", "strike"] if plans_only else [])):
        raise Refusal(
            f'{quoted(text)} changes nothing. Answer exactly "y", "n", "n: your reason" or "r: your wish".'
        )
    if len(reason) > LONGEST_REASON:
        raise Refusal(f"A reason can be at most {LONGEST_REASON:,} characters long.", 413)
    return word, reason.strip() if word == "n" else ""


def _rule(case: Asked, text: str, alone: bool) -> tuple[Decision, str]:
    ruling = parse_ruling(text)
    if not alone or ruling is None or ruling[1] != case.crow:
        raise Refusal(f"Nothing changes. {what_to_type(case.crow)}")
    post = Posted(new_id(), case.nest, OWNER, "say", text.strip(), None, case.id, command_to=SENTRY)
    return [post], post.id


def _open_ask(context: RuleContext, id: str) -> Asked:
    if ask := context.flock.asks.get(id):
        return ask.asked
    if (post := context.archive.post(id)) and post.kind == "ask_owner":
        raise Refusal(f"The ask {id} has been answered or withdrawn.", 409)
    raise Refusal(f"There is no ask {quoted(id)}.", 404)


def _unreviewed(context: RuleContext, id: str) -> JobRow:
    row = context.archive.job(id.removeprefix(REVIEW))
    if row is None:
        raise Refusal(f"There is no ask {quoted(id)}.", 404)
    if row.review is None:
        raise Refusal("That work is not waiting for a review.", 409)
    return row
