"""The owner's answers, one line each, from a terminal or a pipe."""

import asyncio
import os
import re
import select
import threading
from concurrent.futures import Future

from crows_cli.terminal.screen import Screen

LONGEST_LINE = 64 * 1024
_REJECTION = re.compile(r"n(?:[:\s](.*))?", re.DOTALL)


def read_answer(line: str) -> tuple[str, str]:
    """The word and the reason: `n too long` and `n: too long` reject; `no` and `not ok` stay as typed."""
    rejection = _REJECTION.fullmatch(line)
    return ("n", (rejection[1] or "").strip()) if rejection else (line, "")


class Keyboard:
    def __init__(self, screen: Screen, closed: bool = False) -> None:
        self._screen = screen
        self.closed = closed

    async def ask(self, question: str) -> str:
        """The line typed after `question`. It is empty once the input has closed."""
        if self.closed:
            return ""
        self._screen.prompt(question)
        # A terminal echoes a line as it is typed, which for one typed ahead was before this prompt.
        echoes = os.isatty(0) and self._screen.is_terminal and not select.select([0], [], [], 0)[0]
        line = None
        try:
            line = await _next_line()
        finally:
            if line is None or not echoes:
                self._screen.line(line or "")
        self.closed = line is None
        return line or ""


async def _next_line() -> str | None:
    """The flock may be running in this loop, so a thread waits: a daemon, which cannot hold up an exit."""
    line: Future[str | None] = Future()
    line.set_running_or_notify_cancel()
    threading.Thread(target=lambda: line.set_result(_read_line()), daemon=True).start()
    return await asyncio.wrap_future(line)


def _read_line() -> str | None:
    """Byte by byte, which leaves the rest of a pipe to whatever reads it next."""
    line = bytearray()
    try:
        while (byte := os.read(0, 1)) not in (b"\n", b""):
            line += byte
            if len(line) > LONGEST_LINE:
                return None
    except OSError:
        return None
    return line.decode(errors="replace").strip() if line or byte else None
