"""From the Sentry's triage to a plan that may fly."""

from collections import Counter

from crows_boss import costs, crews, receipts, trust
from crows_boss.modes import MODES
from crows_boss.outcomes import give_up, over_budget, stall
from crows_shared.briefing import sends
from crows_shared.protocol.events import Asked, Cleared, Crewed, Decision
from crows_shared.protocol.names import BOSS
from crows_shared.protocol.text import clipped, join
from crows_shared.settings import Settings
from crows_shared.state import Flock, Job
from crows_shared.state.trust import TRUSTED


def nobody(flock: Flock, job: Job) -> str:
    if job.sources and flock.crow(job.to or ""):
        return f"Its files are for {job.to} alone, so it waits. To send them to another crow, ask that crow."
    return "No crow in good standing can take this. It waits until one is added or reinstated."


def crew_up(flock: Flock, job: Job, settings: Settings, chosen: Counter[str]) -> Decision:
    if job.hops > settings.max_hops:
        why = f"This thread stops here: crows have passed it on {settings.max_hops} times, the hop limit."
        return give_up(job, "failed", why)
    mode, crows = crews.crew(flock, job, settings, chosen)
    if not crows:
        return stall(job, "crow", nobody(flock, job))
    note = "" if mode == job.mode else f"Only one crow can fly, so this {job.mode} is solo."
    spent, shown, limit = (
        flock.budgets[job.id].spent,
        receipts.for_round(flock, job),
        settings.tokens_per_item,
    )
    cost = costs.round_cost(flock, job, mode, crows, shown)
    if (needs := spent + cost.at(costs.FLOOR)) > limit and job.listed and len(crows) > 1:
        note = f"A {mode} needs {needs:,} tokens, over the item's {limit:,}, so this is solo."
        mode, crows = "solo", crows[:1]
        cost = costs.round_cost(flock, job, mode, crows, shown)
    if spent + cost.at(costs.FLOOR) > limit:
        return over_budget(job, costs.item_shortfall(flock, spent + cost.at(costs.ROOMY), settings, job))
    chosen.update(crows)
    return [Crewed(job.id, mode, tuple(crows), cost.typical, join(note), MODES[mode].independent)]


def clear_or_ask(flock: Flock, job: Job) -> Decision:
    # Where the owner named the crows and nothing is triaged, there is no Sentry's plan to distrust.
    sound = not job.triage or (job.triaged and trust.of_triage(flock, job) == TRUSTED)
    if job.yes or (sound and trust.bar(flock, job) == TRUSTED):
        return [Cleared(job.id)]
    shown = join(
        f"{job.mode} ({job.task_type}) by {', '.join(job.crows)}, about {job.estimate:,} tokens",
        job.why,
        job.plan_note,
        sends(flock, job),
        *(join(f"- {attempt.crow}: ", attempt.subtask) for attempt in job.attempts if attempt.subtask),
        between="\n",
    )
    question = join('Fly this plan for "', clipped(job.text, 200), '"? Answer y or n.')
    id = f"{job.id}-plan{job.plan_count}"
    return [Asked(id, job.nest, BOSS, "plan", question, shown, job.id, job.id, task_type=job.task_type)]
