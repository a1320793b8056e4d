"""Running a command: its settings, its event loop, its signals and its exit status."""

import signal
import sys
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from crows_cli.text import plain
from crows_shared.errors import Refusal

if TYPE_CHECKING:
    from crows_shared.settings import Settings

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]

_STILL_WAITING = (429, 503)


def execute(command: "Callable[[Settings], Coroutine[Any, Any, int | None]]", stopped: int = 130) -> NoReturn:
    """Exit with what `command` returns. Ctrl-C or SIGTERM cancels it, and the status is then `stopped`."""
    import asyncio

    import uvloop

    from crows_shared import settings

    async def until_stopped() -> int | None:
        task = asyncio.current_task()
        assert task
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is not signal.SIG_IGN or number != signal.SIGHUP:  # as under nohup
                asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        try:
            return await command(settings.load())
        except asyncio.CancelledError:
            return stopped

    try:
        status = uvloop.run(until_stopped())
    except Refusal as refusal:
        print(f"crows: {plain(refusal.message)}", file=sys.stderr)
        status = 1 if refusal.status in _STILL_WAITING else 2
    raise typer.Exit(status or 0)
