"""From the Sentry's triage to a plan that may fly."""

from collections import Counter

from crows_boss import costs, crews
from crows_boss.outcomes import give_up, over_budget, stall
from crows_shared.briefing import sends
from crows_shared.protocol.events import Asked, Cleared, Crewed, Decision
from crows_shared.protocol.names import BOSS, SENTRY, clip
from crows_shared.settings import Settings
from crows_shared.state import Flock, Job
from crows_shared.state.trust import TRUSTED


def nobody(flock: Flock, job: Job) -> str:
    if job.sources and flock.crow(job.to or ""):
        return f"Its files are for {job.to} alone, so it waits. To send them to another crow, ask that crow."
    return "No crow in good standing can take this. It waits until one is added or reinstated."


def crew_up(flock: Flock, job: Job, settings: Settings, seated: Counter[str]) -> Decision:
    if job.hops > settings.max_hops:
        why = f"This thread stops here: crows have passed it on {settings.max_hops} times, the hop limit."
        return give_up(job, "failed", why)
    mode, crows = crews.crew(flock, job, settings, seated)
    if not crows:
        return stall(job, "crow", nobody(flock, job))
    note = "" if mode == job.mode else f"Only one crow can fly, so this {job.mode} is solo."
    spent = flock.budgets[job.id].spent
    cost = costs.round_cost(flock, job, mode, crows)
    if (needs := spent + cost.at(costs.FLOOR)) > settings.tokens_per_item and job.listed and mode != "solo":
        note = (
            f"A {mode} needs {needs:,} tokens, over the item's {settings.tokens_per_item:,}, so this is solo."
        )
        mode, crows = "solo", crows[:1]
        cost = costs.round_cost(flock, job, mode, crows)
    if spent + cost.at(costs.FLOOR) > settings.tokens_per_item:
        return over_budget(job, costs.item_shortfall(spent + cost.at(costs.ROOMY), settings, job))
    seated.update(crows)
    return [Crewed(job.id, mode, tuple(crows), cost.typical, note)]


def clear_or_ask(flock: Flock, job: Job) -> Decision:
    sentry = flock.ledger(job.mock).level(SENTRY, f"triage/{job.task_type}")
    # Where the owner named the crows and nothing is triaged, there is no Sentry's plan to distrust.
    sound = not job.triage or (job.triaged and sentry == TRUSTED)
    if job.yes or (sound and flock.bar(job) == TRUSTED):
        return [Cleared(job.id)]
    lines = [
        f"{job.mode} ({job.task_type}) by {', '.join(job.crows)}, about {job.estimate:,} tokens",
        job.why,
        job.plan_note,
        sends(flock, job),
    ]
    lines += [f"- {seat.crow}: {seat.subtask}" for seat in job.seats if seat.subtask]
    ask = Asked(
        f"{job.id}-plan{job.plan_count}",
        job.nest,
        BOSS,
        "plan",
        f'Fly this plan for "{clip(job.text, 200)}"? Answer y or n.',
        "\n".join(filter(None, lines)),
        refers_to=job.id,
        job=job.id,
        task_type=job.task_type,
    )
    return [ask]
