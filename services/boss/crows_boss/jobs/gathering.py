"""What becomes of a round's answers once all are in: a result, a comparison, a merge or another round."""

from crows_boss.attempts import material
from crows_boss.budgets import costs
from crows_boss.budgets.costs import CEILING, FLOOR
from crows_boss.budgets.pending import PendingBudget
from crows_boss.jobs.outcomes import end_incomplete, give_up, present, side_by_side, tell
from crows_boss.modes import mode_of
from crows_shared.display.model_names import SET_A_BRAIN
from crows_shared.protocol.events import Decision, Gathered, Reverted
from crows_shared.protocol.names import ELDER
from crows_shared.protocol.text import Text, join
from crows_shared.state import Attempt, Flock, Job

SHORT_ANSWER = 300  # characters
LEAST_KEPT = 0.25


def failures_of(flock: Flock, job: Job) -> list[Text] | None:
    """Why some attempts have no answer, or None while any attempt or verdict is still to come."""
    found = []
    for attempt in job.attempts:
        if attempt.work and not attempt.work.watch:
            return None
        if attempt.crow and not attempt.work:
            if not (why := attempt.failure or _error(flock, attempt)):
                return None
            found.append(_failure(attempt, why))
    return found


def _error(flock: Flock, attempt: Attempt) -> Text:
    if attempt.steps:
        outcome = flock.flights[attempt.steps[-1]].outcome
        return outcome.error if outcome else ""
    results = attempt.opening.results if attempt.opening else None
    return results[0].note if results and results[0].failed else ""


def _failure(attempt: Attempt, why: Text) -> Text:
    return join(f"{attempt.crow} failed: ", why)


def gather(
    flock: Flock, job: Job, failures: list[Text], pending: PendingBudget, spot_check: bool
) -> Decision:
    answers, mode = job.answers, mode_of(job)
    # Going back to the round before would bury a doubt that the owner must see.
    if job.last_round and len(answers) < 2 and all(work.band == "clear" for work in answers):
        if job.before and job.before.mode == "murder" and job.revisions == 1:  # which has its merge already
            return give_up(job, "failed", failures[0] if failures else "Too few crows answered.")
        return [Reverted(job.id)]
    if not answers or (mode.needs_every_part and len(answers) < len(job.attempts)):
        return end_incomplete(flock, job, failures)
    if len(answers) == 1:
        doubts = ["Only one crow answered.", *failures] if mode.merges else []
        return present(flock, job, answers[0].text, doubts, spot_check=spot_check)
    if not all(work.passed for work in answers):
        return _unmerged(flock, job, "not all of them passed")
    if not job.compared and (heading := mode.comparison(job)) is not None:
        return [Gathered(job.id, compare=True, heading=heading)]
    return (
        _another_round(flock, job, pending) if mode.wants_another_round(job) else _merge(flock, job, pending)
    )


def conclude_merge(flock: Flock, job: Job, spot_check: bool) -> Decision:
    failures = [_failure(each, each.failure) for each in job.attempts if each.failure]
    if job.merge is None:
        doubts = [join(f"The {ELDER} could not merge these answers: ", job.merge_error), *failures]
        return present(flock, job, side_by_side(job, job.answers), doubts)
    if not job.merge.watch:
        return []
    output = job.merge.text
    if not job.mock and _keeps_too_little(flock, job, output):
        why = f"*The {ELDER}'s merge is far shorter than the crows' answers, so they follow whole.*"
        output = join(output, why, side_by_side(job, job.answers), between="\n\n")
    return present(flock, job, output, failures, spot_check=spot_check)


def _keeps_too_little(flock: Flock, job: Job, merge: Text) -> bool:
    sizes = sorted(len(flock.read(work.text)) for work in job.answers)
    expected = sum(sizes[: mode_of(job).merged_length(len(sizes))])
    return expected > SHORT_ANSWER and len(flock.read(merge)) < expected * LEAST_KEPT


def _another_round(flock: Flock, job: Job, pending: PendingBudget) -> Decision:
    shown = costs.affordable(flock, job, job.crows, pending.usual_limit(flock), job.answers)
    room = pending.room(flock, job.id)
    cost = costs.crew_cost(flock, job, "debate", job.crows, shown)
    # Holding for a whole round and the ruling together would rule out most second rounds.
    answers = costs.size(flock, *(work.text for work in job.answers))
    ruling = _merge_needs(*costs.merge_bounds(flock, job, material.launched(job)), answers + FLOOR)
    if max(cost.needs, cost.typical + ruling) > room:
        why = "The budget has no room for another round (CROWS_TOKENS_PER_ITEM), so the Elder rules now."
        return [*tell(job, f"short{job.round}", why), *_merge(flock, job, pending)]
    allowed = cost.max_tokens(flock, room)
    hold = pending.hold(flock, job.id, min(room, cost.needs + ruling))
    return [shown.launch(flock, job, hold, allowed, job.independent, revise=True, expected=cost.answer)]


def _merge(flock: Flock, job: Job, pending: PendingBudget) -> Decision:
    if flock.mock and not job.mock:
        return _unmerged(flock, job, f"the Elder has no real brain (set {SET_A_BRAIN})")
    room, mode = pending.room(flock, job.id), mode_of(job)
    # A merge is JSON and cannot be continued. An answer's bound is about twice its tokens, as is advised.
    sizes = sorted((costs.size(flock, work.text) for work in job.answers), reverse=True)
    length = sum(sizes[: mode.merged_length(len(sizes))])
    wanted = length + FLOOR + costs.thinking(flock)
    merge, check = costs.merge_bounds(flock, job, material.launched(job))
    left = room - merge - sum(sizes)
    allowed = min(CEILING, wanted, max(left, FLOOR + length * 2 // 3))
    read = costs.size(flock, *(work.text for work in job.answers)) + allowed
    hold = pending.hold(flock, job.id, min(room, _merge_needs(merge, check, read)))
    return [Gathered(job.id, max_tokens=allowed, hold=hold, task=mode.merge_task, heading=mode.differences)]


def _unmerged(flock: Flock, job: Job, why: str) -> Decision:
    return present(flock, job, side_by_side(job, job.answers), [f"The answers are not merged, since {why}."])


def _merge_needs(merge: int, check: int, read: int) -> int:
    """Given the bounds of a merge and its check, and `read` for the answers and the merged text."""
    return int((merge + read) * costs.SETTLES_AT) + check + read if check else merge + read
