"""Changing the guardrails of a running flock."""

from crows_shared.errors import Refusal
from crows_shared.protocol.events import Decision, Limited
from crows_shared.protocol.names import quoted
from crows_shared.protocol.views import Limits
from crows_shared.settings import GUARDRAILS, Settings, read_limit
from crows_shared.state import Flock

Changes = dict[str, int | float | str | None]
"""By name. None goes back to the setting."""


def listing(flock: Flock, settings: Settings) -> Limits:
    limits = {name: getattr(flock.limited(settings), name) for name in GUARDRAILS}
    return Limits(limits, {name: was for name in limits if (was := getattr(settings, name)) != limits[name]})


def change(settings: Settings, changes: Changes) -> Decision:
    """All of them or, if any is wrong, none."""
    if not changes:
        raise Refusal('Name a limit, as in {"tokens_per_item": 50000}.')
    events: Decision = []
    for name, value in changes.items():
        if name not in GUARDRAILS:
            raise Refusal(f"There is no limit {quoted(name)}. The limits are {', '.join(GUARDRAILS)}.", 404)
        setting = getattr(settings, name)
        events.append(Limited(name, setting if value is None else read_limit(name, str(value)), setting))
    return events
