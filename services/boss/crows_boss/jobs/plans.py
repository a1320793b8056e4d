"""From the Sentry's triage to a plan that may fly."""

from collections import Counter

from crows_boss import trust
from crows_boss.budgets import costs, shortfalls
from crows_boss.budgets.pending import PendingBudget
from crows_boss.jobs import crews, prerequisites
from crows_boss.jobs.outcomes import give_up, stall, tell
from crows_boss.modes import MODES
from crows_shared.briefing import sends
from crows_shared.policy.grants import may_use
from crows_shared.prices import about_dollars
from crows_shared.protocol.events import Asked, Cleared, Crewed, Decision
from crows_shared.protocol.names import BOSS
from crows_shared.protocol.text import clipped, join
from crows_shared.settings import Settings
from crows_shared.state import Flock, Job
from crows_shared.state.trust import TRUSTED


def why_no_crow(flock: Flock, job: Job) -> str:
    if gone := _only_for_retired(flock, job):
        return gone
    if job.sources and flock.crow(job.to or ""):
        return f"Its files are for {job.to} alone, so it waits. To send them to another crow, ask that crow."
    if job.thread and flock.crow(job.to or ""):
        return f"Its thread is with {job.to}, so it waits. To go on with another crow, ask that crow."
    return "No crow in good standing can take this. It waits until one is added or reinstated."


def _only_for_retired(flock: Flock, job: Job) -> str:
    """What to do about a job that is only for crows that have been retired."""
    addressed = flock.crow(job.to or "")
    if addressed and addressed.retired and (job.sources or job.thread):
        return f"It is for {job.to} alone, and a retired crow does not come back. Cancel it, and ask another."
    if job.pinned and all(crow.retired for crow in flock.pool(job)):
        return "Every crow that its run named is retired. Run its list again with other crows."
    return ""


def update_stall(flock: Flock, job: Job) -> Decision:
    """A job that stalled for a quarantined crow must not go on saying so once that crow is retired."""
    gone = _only_for_retired(flock, job) if job.lacks == "crow" else ""
    return stall(job, "crow", gone) if gone and not flock.read(job.stalled).endswith(gone) else []


def choose_crew(flock: Flock, job: Job, settings: Settings, chosen: Counter[str]) -> Decision:
    if job.hops > settings.max_hops:
        why = f"This thread stops here: crows have passed it on {settings.max_hops} times, the hop limit."
        return give_up(job, "failed", why)
    mode, crows = crews.crew(flock, job, settings, chosen)
    if not crows:
        return stall(job, "crow", why_no_crow(flock, job))
    note = "" if mode == job.mode else f"Only one crow can fly, so this {job.mode} is solo."
    spent, shown = (
        flock.budgets[job.id].spent,
        costs.affordable(flock, job, crows, settings.tokens_per_item),
    )
    cost, limit = costs.round_cost(flock, job, mode, crows, shown), flock.item_limit(settings, job.id)
    steps = costs.tool_steps(flock, job, crows, cost)
    if job.yes and spent + cost.needs + steps > limit and len(crows) > 1:  # nobody is there to grant it
        shown = costs.affordable(flock, job, crows[:1], settings.tokens_per_item)
        solo = costs.round_cost(flock, job, "solo", crows[:1], shown)
        if spent + solo.needs <= limit:
            needed = spent + cost.needs + steps
            note = f"A {mode} needs {needed:,} tokens, over the item's {limit:,}, so this is solo."
            mode, crows, cost = "solo", crows[:1], solo
            steps = costs.tool_steps(flock, job, crows, cost)
    chosen.update(crows)
    needs, estimate = spent + cost.needs + steps, cost.typical + steps
    needs *= needs > limit
    estimate += prerequisites.tokens_to_read(flock, job, crows)
    crewed = Crewed(job.id, mode, tuple(crows), estimate, join(note), MODES[mode].independent, needs)
    return [crewed, *(tell(job, "solo", note) if note else [])]  # a chat request has no plan to say it


def clear_or_ask(flock: Flock, job: Job, pending: PendingBudget) -> Decision:
    """Only the owner's own yes grants a plan more than the item's budget."""
    is_short = job.needs > pending.item_limit(flock, job.id)
    short = shortfalls.of_item(flock, job.id, job.needs, pending) if is_short else None
    # Where the owner named the crows and nothing is triaged, there is no Sentry's plan to distrust.
    sound = not job.triage or (job.triaged and trust.of_triage(flock, job) == TRUSTED)
    if job.yes or (sound and not short and trust.lowest_level(flock, job) == TRUSTED):
        return [Cleared(job.id)]
    shown = join(
        f"{job.mode} ({job.task_type}) by {', '.join(job.crows)}, about {job.estimate:,} tokens"
        + about_dollars(flock.models, job.estimate),
        job.why,
        f"{short.why} {short.offer()}" if short else "",
        job.plan_note,
        *prerequisites.in_plan(flock, job),
        sends(flock, job),
        may_use(flock, job),
        *(join(f"- {attempt.crow}: ", attempt.subtask) for attempt in job.attempts if attempt.subtask),
        between="\n",
    )
    question = join('Fly this plan for "', clipped(job.text, 200), '"? Answer y or n.')
    id = f"{job.id}-plan{job.plan_count}"
    grant = short.grant if short else None
    return [
        Asked(
            id, job.nest, BOSS, "plan", question, shown, job.id, job.id, task_type=job.task_type, grant=grant
        )
    ]
