"""Tokens reserved and spent, and what they are likely to have cost."""

from collections import defaultdict
from itertools import islice

from crows_gateway.archive.reader import SpendRow
from crows_gateway.gateway import Scene
from crows_gateway.journal import moment
from crows_shared.names import clip
from crows_shared.views import Budget, PurseView, Spend

HOURS_SHOWN = 48
LISTS_SHOWN = 20
ITEMS_SHOWN = 200

PRICES = {
    "claude-sonnet-5": (2.0, 10.0),
    "claude-haiku-5": (0.10, 0.50),
    "claude-opus-5": (4.0, 20.0),
    "claude-fable-5": (8.0, 40.0),
    "jev-": (0.042, 0.0),
    "mock": (0.0, 0.0),
}
"""List prices in January 2027, in US dollars per million tokens in and out, by how a model's name starts."""


def budget(scene: Scene) -> Budget:
    flock, archive, settings = scene.flock, scene.archive, scene.settings
    ever, this_hour = archive.spend(0, 0), int(scene.now // 3600)
    by_payer, by_hour = defaultdict(list), defaultdict(list)
    for row in ever:
        by_payer[row.payer].append(row)
    for row in archive.spend(this_hour - HOURS_SHOWN + 1, this_hour):
        by_hour[row.hour].append(row)
    purses = ((job, flock.purses[job.id]) for job in islice(flock.jobs.values(), ITEMS_SHOWN))
    return Budget(
        paused=flock.paused,
        slots=settings.flock_cap,
        slots_in_use=len(flock.flying),
        queued=flock.queued,
        total=total("total", ever),
        lists=[
            PurseView(
                r.id, archive.list_title(r.id) or "", r.spent, r.committed - r.spent, settings.tokens_per_list
            )
            for r in islice(reversed(flock.runs.values()), LISTS_SHOWN)
        ],
        items=[
            PurseView(job.id, clip(job.text, 120), p.spent, p.committed - p.spent, settings.tokens_per_item)
            for job, p in purses
        ],
        crows=[
            *(total(payer, rows) for payer, rows in by_payer.items()),
            *(Spend(crow.name, 0, None, None) for crow in flock.roster() if crow.outside),
        ],
        hours=[total(moment(hour * 3600).isoformat(), rows) for hour, rows in by_hour.items()],
    )


def total(name: str, rows: list[SpendRow]) -> Spend:
    costs = [_cost(row) for row in rows]
    cost = None if None in costs else round(sum(filter(None, costs)), 6)
    return Spend(name, sum(row.flights for row in rows), sum(row.input + row.output for row in rows), cost)


def _cost(row: SpendRow) -> float | None:
    if not row.input + row.output:
        return 0
    price = next((price for start, price in PRICES.items() if row.model.startswith(start)), None)
    return (row.input * price[0] + row.output * price[1]) / 1e6 if price else None
