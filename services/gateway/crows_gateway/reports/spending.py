"""Tokens reserved and spent, and what they are likely to have cost."""

import asyncio
from collections import defaultdict
from datetime import date, datetime, time
from itertools import islice

from crows_gateway.gateway import RuleContext
from crows_gateway.history.archive import AGENT, Archive, SpendRow
from crows_gateway.history.journal import moment
from crows_shared.prices import rates
from crows_shared.protocol.names import clip
from crows_shared.protocol.views import Budget, BudgetLine, Spend

HOURS_SHOWN = 48
LISTS_SHOWN = 20
ITEMS_SHOWN = 200


async def load_prices(archive: Archive) -> None:
    """Look up the models used so far in a thread, since genai-prices takes long enough to stall the flock."""
    models = {row.model for row in archive.spend(0, 0) if row.input + row.output} - {AGENT}
    await asyncio.to_thread(lambda: [rates(model) for model in models])


def budget(context: RuleContext) -> Budget:
    flock, archive, settings = context.flock, context.archive, context.settings
    ever, this_hour = archive.spend(0, 0), int(context.now // 3600)
    by_payer, by_hour = defaultdict(list), defaultdict(list)
    for row in ever:
        by_payer[row.payer].append(row)
    for row in archive.spend(this_hour - HOURS_SHOWN + 1, this_hour):
        by_hour[row.hour].append(row)
    lines = ((job, flock.budgets[job.id]) for job in islice(flock.jobs.values(), ITEMS_SHOWN))
    today = date.fromtimestamp(context.now)
    is_today, first_hour = flock.today.date == today.isoformat(), datetime.combine(today, time()).timestamp()
    return Budget(
        paused=flock.paused,
        slots=settings.flock_cap,
        slots_in_use=len(flock.flying),
        queued=flock.queued,
        total=total("total", ever),
        lists=[
            BudgetLine(
                r.id,
                archive.list_title(r.id) or "",
                r.spent,
                r.committed - r.spent,
                flock.list_limit(settings, r),
                archive.spent_in(r.id),
            )
            for r in islice(reversed(flock.runs.values()), LISTS_SHOWN)
        ],
        items=[
            BudgetLine(
                job.id,
                clip(flock.read(job.text), 120),
                p.spent,
                p.committed - p.spent,
                flock.item_limit(settings, job.id),
                p.spent,
            )
            for job, p in lines
        ],
        crows=[
            *(total(payer, rows) for payer, rows in by_payer.items()),
            *(Spend(c.name, 0, None, None) for c in flock.roster() if c.outside and c.name not in by_payer),
        ],
        today=round(flock.today.spent, 6) if is_today else 0,
        today_limit=settings.dollars_per_day + (flock.today.granted if is_today else 0),
        today_tokens=sum(row.input + row.output for row in archive.spend(int(first_hour // 3600), this_hour)),
        hours=[total(moment(hour * 3600).isoformat(), rows) for hour, rows in by_hour.items()],
    )


def total(name: str, rows: list[SpendRow]) -> Spend:
    costs = [_cost(row) for row in rows]
    cost = None if None in costs else round(sum(filter(None, costs)), 6)
    flights, tokens = sum(row.flights for row in rows), sum(row.input + row.output for row in rows)
    return Spend(
        name, flights, tokens, cost, round(sum(row.dollars for row in rows if row.model == AGENT), 6)
    )


def _cost(row: SpendRow) -> float | None:
    if row.model == AGENT:
        return row.dollars or None
    if not row.input + row.output:
        return row.dollars  # for searches
    known = rates(row.model)
    return known.of(row.input, row.output, row.cached, row.stored) if known else None
