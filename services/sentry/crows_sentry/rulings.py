"""The end of a quarantine: the owner's exact words, about the case that stood when they were typed."""

import re
from functools import partial

from crows_sentry.advice import suggest
from crows_shared.protocol.events import Decision, Ruled
from crows_shared.protocol.names import SENTRY
from crows_shared.protocol.rulings import parse_ruling, what_to_type
from crows_shared.state import Flock, OwnerCommand

_DONE = {
    "reinstate": "{0} is reinstated.",
    "retain": '{0} stays in quarantine, until you type "reinstate {0}" or "retire {0}".',
    "retire": "{0} is retired. Its name and history stay.",
}


def rule(flock: Flock, command: OwnerCommand, threshold: float) -> Decision:
    reply = partial(command.reply, SENTRY)
    ruling, name = parse_ruling(flock.read(command.text)) or (None, "")
    crow = flock.crow(name)
    if ruling is None or crow is None or crow.name != name:
        return [reply(f"Nothing changes. {_hint(flock, command)}")]
    if crow.retired:
        return [reply(f"Nothing changes: {name} is retired.")]
    if not crow.quarantined and ruling != "retire":
        return [reply(f"Nothing changes: {name} is not quarantined.")]
    if command.cases.get(name, "") != crow.case or _is_about_another_case(command, crow.case):
        return [reply(f"Nothing changes: that was not about {name}'s present case.")]
    overturned = flock.open_flag(crow, upheld=False) if ruling == "reinstate" else None
    advice = suggest([*flock.flags, overturned], threshold) if overturned else ""
    return [Ruled(name, ruling, crow.case), reply(f"{_DONE[ruling].format(name)} {advice}".strip())]


def _is_about_another_case(command: OwnerCommand, case: str) -> bool:
    cause, _, kind = (command.refers_to or "").rpartition("-")
    return kind in ("case", "flag") and f"{cause}-case" != case


def _hint(flock: Flock, command: OwnerCommand) -> str:
    named = [
        crow
        for crow in map(flock.crow, re.findall(r"[\w-]+", flock.read(command.text)))
        if crow and not crow.retired
    ]
    shut_out = [crow for crow in flock.roster() if crow.quarantined]
    meant = [crow for crow in shut_out if crow in named or crow.case == command.refers_to]
    if named and not meant:
        name = named[0].name
        return f'{name} is not quarantined. Exactly "retire {name}" would take it off the roster.'
    return " ".join(what_to_type(crow.name) for crow in (meant or shut_out)[:3]) or "No crow is quarantined."
