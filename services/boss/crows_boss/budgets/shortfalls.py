"""A limit that work runs into is a question for the owner: what it needs, and at what price."""

import math
from typing import NamedTuple

from crows_boss.budgets.pending import PendingBudget
from crows_boss.jobs.outcomes import put_off
from crows_shared.prices import about_dollars
from crows_shared.protocol.events import Asked, Decision, Grant, Stalled
from crows_shared.protocol.names import BOSS, LOBBY, OWNER
from crows_shared.protocol.text import Text, clipped, join
from crows_shared.settings import Settings
from crows_shared.state import Flock, Job

MARGIN = 1.15
"""A grant is a little more than the need, so that the owner is seldom asked twice."""
UNPLANNED_ITEM = 4000


class Shortfall(NamedTuple):
    why: str
    grant: Grant
    cause: Text = ""  # of tries that were paid for and came to nothing

    def offer(self) -> str:
        """What a yes does."""
        return f"y grants that to this {'item' if self.grant.item else 'run'} alone."


def of_item(flock: Flock, budget: str, needs: int, pending: PendingBudget) -> Shortfall:
    job, limit = flock.jobs.get(budget), pending.item_limit(flock, budget)
    total = _rounded(needs * MARGIN)
    why = (
        f"It needs a budget of {total:,} tokens{about_dollars(flock.models, total)}, and the limit for "
        f"one item is {limit:,} (`crows limit tokens_per_item`)."
    )
    if job and job.listed:
        why += f" Its list's budget would rise by the difference, {total - limit:,}."
    return Shortfall(why, Grant(item=total, run=total - limit))


def of_list(flock: Flock, budget: str, needs: int, pending: PendingBudget) -> Shortfall:
    run = flock.runs[flock.budgets[budget].run]
    left = [job for job in map(flock.jobs.__getitem__, run.jobs) if job.stage != "output_asked"]
    overdrawn = max(0, run.spent - pending.list_limit(flock, run))  # since its limit was lowered
    more = _rounded(overdrawn + needs + MARGIN * sum(job.estimate or UNPLANNED_ITEM for job in left))
    why = (
        f"The list has spent {run.spent:,} of its {pending.list_limit(flock, run):,} tokens "
        f"(`crows limit tokens_per_list`). The rest of this run needs {more:,} more"
        f"{about_dollars(flock.models, more)}."
    )
    return Shortfall(why, Grant(run=more))


def may_ask(job: Job) -> bool:
    """Crows cannot fill the inbox by making large requests of each other."""
    return job.requester == OWNER and not job.refused


def meet(flock: Flock, job: Job, short: Shortfall, pending: PendingBudget) -> Decision:
    """A list asks once for all its items. One that is refused keeps its work for the next run."""
    why = join(short.cause, short.why, between=" ")
    if not may_ask(job):
        return put_off(job, "budget", why)
    stalled = Stalled(job.id, "budget", why)
    if not (short.grant.item or pending.may_ask_for(flock, job.nest)):
        return [stalled]
    about = join('"', clipped(job.text, 200), '"') if short.grant.item else "this list"
    ask = Asked(
        f"{job.id}-budget{job.budget_asks + 1}",
        job.nest,
        BOSS,
        "budget",
        join("Raise the budget for ", about, "? Answer y or n."),
        join(why, short.offer(), between=" "),
        refers_to=job.id,
        job=job.id,
        grant=short.grant,
    )
    return [stalled, ask]


def out_of_money(flock: Flock, settings: Settings) -> str:
    return (
        f"The flock has spent ${flock.today.spent:,.2f} of today's ${flock.day_limit(settings):,.2f} "
        "(`crows limit dollars_per_day`), which leaves too little for the next call. Work goes on tomorrow."
    )


def ask_for_money(
    flock: Flock, settings: Settings, pending: PendingBudget, needs: float, is_owners: bool
) -> Decision:
    """For a day's more, or as much as leaves `needs`. After a no, only the owner's own work asks again."""
    if (flock.today.refused and not is_owners) or not pending.may_ask_for_money(flock):
        return []
    more = max(flock.limited(settings).dollars_per_day, needs - flock.dollars_left(settings))
    dollars = math.ceil(round(more * 100, 6)) / 100  # whole cents, as it is shown
    question = join(f"Allow another ${dollars:,.2f} today? Answer y or n.")
    why = join(out_of_money(flock, settings))
    return [Asked(f"money-{flock.seq}", LOBBY, BOSS, "budget", question, why, grant=Grant(dollars=dollars))]


def _rounded(tokens: float) -> int:
    return math.ceil(tokens / 1000) * 1000
