"""The owner's answers, one line each, from a terminal or a pipe."""

import asyncio
import os
import re
import termios
import threading
import tty
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

from crows_cli.terminal.screen import Screen

T = TypeVar("T")
LONGEST_LINE = 64 * 1024
QUIET = 0.4
"""Seconds without a key before a terminal is asked anything."""
_WITH_TEXT = re.compile(r"([nr])(?:[:\s](.*))?", re.DOTALL)


def read_answer(line: str) -> tuple[str, str]:
    """The word and its text, as in `n too long` or `r: shorter`. `no` and `not ok` stay as typed."""
    found = _WITH_TEXT.fullmatch(line)
    return (found[1], (found[2] or "").strip()) if found else (line, "")


class Keyboard:
    def __init__(self, screen: Screen, closed: bool = False) -> None:
        self._screen = screen
        self.closed = closed

    async def ask(self, question: str) -> str:
        """The line typed after `question`. It is empty once the input has closed."""
        if self.closed:
            return ""
        self._screen.clear_status()
        if os.isatty(0) and await _discard_typing():
            self._screen.line()
            self._screen.detail("What you typed before this question is ignored.", "yellow")
        self._screen.prompt(question)
        echoes = os.isatty(0) and self._screen.is_terminal
        line = None
        try:
            line = await _waited_for(_read_line)
        finally:
            if line is None or not echoes:
                self._screen.line(line or "")
        self.closed = line is None
        return line or ""


async def _discard_typing() -> bool:
    """Wait for the keys to rest, since nothing typed until then was an answer. Whether there were any."""
    typed = False
    with suppress(termios.error, OSError):  # the terminal has gone, which the next read finds too
        by_line, by_key = termios.tcgetattr(0), termios.tcgetattr(0)
        by_key[tty.LFLAG] &= ~(termios.ICANON | termios.ECHO)  # an unfinished line can then be read
        by_key[tty.CC][termios.VMIN] = by_key[tty.CC][termios.VTIME] = 0
        termios.tcsetattr(0, termios.TCSANOW, by_key)
        try:
            await asyncio.sleep(QUIET)
            while os.read(0, LONGEST_LINE):
                typed = True
                await asyncio.sleep(QUIET)
        finally:
            termios.tcsetattr(0, termios.TCSANOW, by_line)
    return typed


async def whole_input(limit: int) -> bytes:
    """Standard input to its end, or to just past `limit`. Answers then come from the terminal, if any."""

    def read() -> bytes:
        data = bytearray()
        with suppress(OSError):  # a closed one is empty
            while len(data) <= limit and (more := os.read(0, LONGEST_LINE)):
                data += more
        return bytes(data)

    data = await _waited_for(read)
    with suppress(OSError), open("/dev/tty", "rb") as terminal:
        os.dup2(terminal.fileno(), 0)
    return data


async def _waited_for(read: Callable[[], T]) -> T:
    """The flock may be running in this loop, so a thread waits: a daemon, which cannot hold up an exit."""
    found: Future[T] = Future()
    found.set_running_or_notify_cancel()
    threading.Thread(target=lambda: found.set_result(read()), daemon=True).start()
    return await asyncio.wrap_future(found)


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
