"""`crows limit` and `crows limits`."""

import re
import sys
from decimal import Decimal

from crows_cli.attach import REPORTING, attach, is_private
from crows_cli.terminal.screen import Screen, Span
from crows_cli.text import argument, print_json
from crows_shared.display import labels
from crows_shared.protocol.views import Limits
from crows_shared.settings import Settings, variable

_NUMBER = re.compile(r"([1-9][0-9]{0,2}(?:[, _][0-9]{3})+(?:\.[0-9]+)?|[0-9]*\.?[0-9]+) ?([a-z%]*)")
_COUNTS = {"": "1", "k": "1000", "m": "1000000"}
_SECONDS = {"": "1", "s": "1", "m": "60", "min": "60", "h": "3600", "d": "86400"}
_SHARES = {"": "1", "%": "0.01"}
_UNITS = {
    "crow_timeout": _SECONDS,
    "lease": _SECONDS,
    "idle_after": _SECONDS,
    "spot_checks": _SHARES,
    "jev_threshold": _SHARES,
}
_MEANINGS = {name: meaning for group in labels.LIMITS.values() for name, meaning in group.items()}


def read_value(name: str, typed: str) -> str | None:
    """In plain digits, or None for the setting. What is no number stays as typed, for the flock to refuse."""
    text = typed.strip().lower()
    if text in ("default", "reset"):
        return None
    found = _NUMBER.fullmatch(text.removeprefix("$") if name == "dollars_per_day" else text)
    if not found or not (unit := _UNITS.get(name, _COUNTS).get(found[2])):
        return typed
    return f"{(Decimal(re.sub('[, _]', '', found[1])) * Decimal(unit)).normalize():f}"


async def change(settings: Settings, name: str, value: str, as_json: bool) -> None:
    name = argument(name).lower().replace("-", "_").removeprefix("crows_")
    async with attach(settings, REPORTING) as client:
        was, waited = await client.limits(), len((await client.asks()).asks)
        now = await client.set_limits({name: read_value(name, argument(value))})
        stranded = is_private(client) and len((await client.asks()).asks) < waited
    if as_json:
        return print_json(now)
    screen, shown = Screen(sys.stdout), _shown(name, now.limits[name])
    before = f" (it was {_shown(name, was.limits[name])})" * (was.limits[name] != now.limits[name])
    if name in now.changed:
        screen.line(f"{name} is {shown}{before}. To go back to its setting: crows limit {name} default")
    else:
        screen.line(f"{name} is {shown}{before}, as its setting {variable(name)} has it.")
    if stranded:
        screen.line("What waited for it goes on when you run its list again, or under `crows up`.")
    return None


def draw_limits(screen: Screen, limits: Limits) -> None:
    rows: list[list[Span]] = []
    for name, value in limits.limits.items():
        changed = f". Its setting is {_shown(name, limits.changed[name])}" if name in limits.changed else ""
        meaning = _MEANINGS[name] + changed
        rows.append([name, (_shown(name, value), "yellow" if changed else ""), (meaning, "dim")])
    screen.table(["Limit", ">Value", "What it is"], rows)
    screen.line(("To change one: crows limit NAME VALUE", "dim"))


def _shown(name: str, value: float) -> str:
    if name == "dollars_per_day" and round(value, 2) == value:
        return f"${value:,.2f}"
    number = f"{Decimal(str(value)).normalize():,f}"
    return f"${number}" if name == "dollars_per_day" else number + " s" * (_UNITS.get(name) is _SECONDS)
