"""What becomes of a round's answers once all are in: a result, a comparison, a merge or another round."""

from crows_boss import costs, receipts
from crows_boss.costs import FLOOR
from crows_boss.modes import mode_of
from crows_boss.outcomes import fall_short, present, side_by_side, tell
from crows_boss.pending_budget import PendingBudget
from crows_shared.protocol.events import Decision, Gathered, Launched, Reverted
from crows_shared.protocol.names import ELDER
from crows_shared.protocol.text import Text, join
from crows_shared.state import Flock, Job


def gather(
    flock: Flock, job: Job, failures: list[Text], pending: PendingBudget, spot_check: bool
) -> Decision:
    answers, mode = job.answers, mode_of(job)
    # Going back to the round before would bury a doubt that the owner must see.
    if job.last_round and len(answers) < 2 and all(work.band == "clear" for work in answers):
        return [Reverted(job.id)]
    if not answers or (mode.needs_every_part and len(answers) < len(job.attempts)):
        return fall_short(flock, job, failures)
    if len(answers) == 1:
        doubts = ["Only one crow answered.", *failures] if mode.merge_length else []
        return present(flock, job, answers[0].text, doubts, spot_check=spot_check)
    if not all(work.passed for work in answers):
        return _unmerged(flock, job, "not all of them passed")
    if not job.compared and (heading := mode.comparison(job)) is not None:
        return [Gathered(job.id, compare=True, heading=heading)]
    return (
        _another_round(flock, job, pending) if mode.wants_another_round(job) else _merge(flock, job, pending)
    )


def conclude_merge(flock: Flock, job: Job, spot_check: bool) -> Decision:
    failures = [join(f"{each.crow} failed: ", each.failure) for each in job.attempts if each.failure]
    if job.merge is None:
        doubts = [join(f"The {ELDER} could not merge these answers: ", job.merge_error), *failures]
        return present(flock, job, side_by_side(job, job.answers), doubts)
    return present(flock, job, job.merge.text, failures, spot_check=spot_check) if job.merge.watch else []


def _another_round(flock: Flock, job: Job, pending: PendingBudget) -> Decision:
    shown, room = receipts.for_round(flock, job, job.answers), pending.room(flock, job.id)
    cost = costs.crew_cost(flock, job, job.crows, shown)
    # Holding for a whole round and the ruling together would rule out most second rounds.
    ruling = costs.merge_cost(flock, job, _length(flock, job), shown).at(FLOOR)
    allowed = min(job.max_tokens, cost.most_within(room))
    if allowed < FLOOR or cost.typical + ruling > room:
        why = "The budget has no room for another round, so the Elder rules now (CROWS_TOKENS_PER_ITEM)."
        return [*tell(job, f"short{job.round}", why), *_merge(flock, job, pending)]
    hold = pending.hold(flock, job.id, min(room, cost.at(allowed) + ruling))
    return [Launched(job.id, hold, allowed, shown, job.independent, revise=True)]


def _merge(flock: Flock, job: Job, pending: PendingBudget) -> Decision:
    if flock.mock and not job.mock:
        return _unmerged(flock, job, "the Elder has no real brain (ANTHROPIC_API_KEY)")
    answers, room, mode = _length(flock, job), pending.room(flock, job.id), mode_of(job)
    cost = costs.merge_cost(flock, job, answers, job.receipts)
    allowed = max(FLOOR, min(answers + FLOOR, costs.CEILING, cost.most_within(room)))
    hold = pending.hold(flock, job.id, min(room, cost.at(allowed)))
    return [Gathered(job.id, max_tokens=allowed, hold=hold, task=mode.merge_task, heading=mode.differences)]


def _unmerged(flock: Flock, job: Job, why: str) -> Decision:
    return present(flock, job, side_by_side(job, job.answers), [f"The answers are not merged, since {why}."])


def _length(flock: Flock, job: Job) -> int:
    return costs.size(flock, *(work.text for work in job.answers))
