"""`crows status`: what is up, and what is not."""

import msgspec

from crows_cli.attach import running_flock, running_here
from crows_cli.remote import RemoteOwner, Unreachable
from crows_cli.terminal.reports import clock
from crows_cli.text import plain, print_json
from crows_shared.display.model_names import describe_models
from crows_shared.errors import Refusal
from crows_shared.log.bus import STORAGE_DOWN
from crows_shared.protocol.subjects import SERVICES
from crows_shared.protocol.views import FlockStatus
from crows_shared.settings import Settings


async def show_status(settings: Settings, as_json: bool) -> int:
    """A flock that cannot be asked is a finding too, and is reported in the same shape."""
    running = running_here(settings)
    if not settings.url and (not running or running.private):
        return _out_of_reach(None, list(SERVICES), "No flock is up. Start one with `crows up`.", as_json)
    url, token = running_flock(settings, "status")
    try:
        async with RemoteOwner(url, token) as owner:
            status = await owner.status()
    except Unreachable as error:
        return _out_of_reach(url, ["gateway"], error.message, as_json)
    except Refusal as refusal:
        if refusal.status != 503:
            raise
        return _out_of_reach(url, ["nats"], refusal.message, as_json)
    if as_json:
        print_json({"url": url} | msgspec.to_builtins(status))
    else:
        print(plain("\n".join(_lines(url, status))))
    return 1 if status.down or status.faults else 0


def _out_of_reach(url: str | None, down: list[str], trouble: str, as_json: bool) -> int:
    if as_json:
        print_json({"url": url, "down": down, "trouble": trouble})
    else:
        print(plain(f"Down: {', '.join(down)}. {trouble}" if url else trouble))
    return 1


def _lines(url: str, status: FlockStatus) -> list[str]:
    down = ", ".join(status.down)
    lines = [f"Down: {down}. The flock is at {url}" if down else f"The flock at {url} is up."]
    for service, copies in status.services.items():
        state = {0: "down", 1: "up"}.get(copies, f"up, {copies} copies")
        lines.append(f"  {service:<12} {state}")
    if "storage" in status.down:
        lines.append(STORAGE_DOWN)
    lines.append(describe_models(status.models))
    lines.append(f"Flying: {status.flying}. Queued: {status.queued}. Open asks: {status.open_asks}.")
    lines += [f"{wait.text} Next try: {clock(wait.next_try)}." for wait in status.waits]
    lines += [
        f"A bug in {name}: {' '.join(found)} Its log has the cause." for name, found in status.faults.items()
    ]
    if status.quarantined:
        lines.append(f"Quarantined: {', '.join(status.quarantined)}.")
    if status.paused:
        lines.append("The flock is paused.")
    return [*lines, status.trouble] if status.trouble else lines
