"""Running a command: its settings, its event loop, its signals and its exit status."""

import gc
import os
import signal
import sys
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NoReturn

from crows_shared.display.markup import plain
from crows_shared.errors import Refusal

if TYPE_CHECKING:
    from crows_shared.settings import Settings

_STILL_WAITING = (429, 503)


@contextmanager
def refusals() -> Iterator[None]:
    """End the command on a refusal, with one line and the exit status that it calls for."""
    try:
        yield
    except Refusal as refusal:
        print(plain(f"crows: {' '.join(refusal.message.splitlines())}"), file=sys.stderr, flush=True)
        raise SystemExit(1 if refusal.status in _STILL_WAITING else 2) from None


def execute(
    command: "Callable[[Settings], Coroutine[Any, Any, int | None]]",
    stopped: int = 130,
    load: "Callable[[], Settings] | None" = None,
) -> NoReturn:
    """Exit with what `command` returns. Ctrl-C or SIGTERM cancels it, and the status is then `stopped`."""
    # Imports make many objects and little garbage. Collecting it was a quarter of a short command's time.
    gc.set_threshold(50_000)
    _reopen_closed_streams()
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
            return await command((load or settings.load)())
        except asyncio.CancelledError:
            return stopped

    with refusals():
        status = uvloop.run(until_stopped())
    gc.freeze()  # which spares the exit a last collection
    print(end="", flush=True)  # here Click meets a closed pipe quietly; at exit, Python would complain
    sys.exit(status or 0)


def _reopen_closed_streams() -> None:
    """Otherwise a socket or the event loop takes the descriptor, and is read as answers or written over."""
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "r+", encoding="utf-8"))  # noqa: SIM115
