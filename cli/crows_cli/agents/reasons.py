"""What the flock is told about a command that failed."""

from collections.abc import Collection
from contextlib import suppress

import msgspec

from crows_cli.agents.command import Result
from crows_cli.agents.secrets import hide
from crows_cli.text import plain
from crows_shared.prose.excuses import Excuse, read_excuse
from crows_shared.protocol.names import clip

LONGEST = 300
LAST_LINES = 5
_PASSING = {
    "limit": "Usage limit reached.",
    "outage": "Its provider is overloaded or unreachable.",
    "login": "Not logged in, or invalid API key.",
}


def reason(result: Result, prompt: str, secrets: Collection[str], now: float) -> str:
    """One line. It may quote standard output, and never quotes standard error."""
    printed = _relevant_part(result.printed, prompt, now)
    said = _one_line(_relevant_part(hide(result.printed, secrets), prompt, now), secrets)
    for excuse in (_passing(printed, now), _passing(_relevant_part(result.diagnostics, prompt, now), now)):
        if excuse:
            if _passing(said, now) == excuse:
                return said
            wait = "" if excuse.resets_in is None else f" Try again in {excuse.resets_in:.0f} s."
            return _PASSING[excuse.kind] + wait
    return clip(f"{result.failure} It printed: {said}", LONGEST) if said else result.failure


def _passing(text: str, now: float) -> Excuse | None:
    excuse = read_excuse(text, now=now)
    return excuse if excuse and excuse.kind in _PASSING else None


def _relevant_part(stream: str, prompt: str, now: float) -> str:
    """The part that names a limit, an outage or a refused login, else another excuse, else the last line."""
    # Codex repeats its prompt, whose words say nothing about the run.
    echoed = {line.strip() for line in prompt.splitlines()}
    lines = [line for line in map(str.strip, stream.splitlines()) if line and line not in echoed]
    last = [_unwrapped(line, now) for line in reversed(lines[-LAST_LINES:])]
    whole = "\n".join(lines)
    is_brief = len(whole) <= LONGEST and not whole.startswith(("{", "Traceback"))
    parts = [whole, *last] if is_brief else [*last, whole]
    passing = [part for part in parts if _passing(part, now)]
    return next(iter(passing or [part for part in parts if read_excuse(part)] or last), "")


def _unwrapped(line: str, now: float) -> str:
    """The message in a line of `claude --output-format json` or `codex exec --json`."""
    with suppress(msgspec.DecodeError, RecursionError):
        match msgspec.json.decode(line):
            case {"result": str(message)} | {"error": {"message": str(message)}} | {"message": str(message)}:
                if _passing(line, now) in (None, _passing(message, now)):  # else its other fields say more
                    return message
    return line


def _one_line(text: str, secrets: Collection[str]) -> str:
    return clip(plain(" ".join(hide(text, secrets).split())), LONGEST)
