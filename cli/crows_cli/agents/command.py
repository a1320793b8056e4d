"""Running an agent's command once, so that nothing it does can hang `crows join` or outlive the run."""

import asyncio
import os
import signal
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

import msgspec

from crows_shared.errors import Refusal

GRACE = 2.0
"""Seconds for the last output to arrive, and again between SIGTERM and SIGKILL."""
MOST_DIAGNOSTICS = 64 * 1024 * 1024
DIAGNOSTICS_KEPT = 2000

Sift = Callable[[bytes], bytes]
"""Given each piece of standard output, and an empty one at its end, it returns what counts as printed."""


class Result(NamedTuple):
    text: str = ""
    failure: str = ""  # in our own words: the nest may read it
    diagnostics: str = ""  # the end of its standard error, which stays on this machine
    printed: str = ""  # its standard output, if it failed


class CannotStart(Refusal):
    pass


class _Tap:
    """Reads a pipe as it fills, and holds its last `kept` bytes. Past `limit` it reads no more."""

    def __init__(
        self, pipe: IO[bytes] | None, limit: int, kept: int, overflowed: asyncio.Event, sift: Sift = bytes
    ) -> None:
        assert pipe
        self._sift = sift
        self.total = 0
        self.ended = asyncio.Event()
        self._data = b""
        self._pipe, self._limit, self._kept, self._overflowed = pipe, limit, kept, overflowed
        asyncio.get_running_loop().add_reader(pipe.fileno(), self._read)

    @property
    def text(self) -> str:
        return self._data.decode(errors="replace")

    def close(self) -> None:
        if not self.ended.is_set():
            asyncio.get_running_loop().remove_reader(self._pipe.fileno())
            self._pipe.close()
            self.ended.set()

    def _read(self) -> None:
        chunk = os.read(self._pipe.fileno(), 65536)
        sifted = self._sift(chunk)
        self.total += len(sifted)
        self._data = (self._data + sifted)[-self._kept :]
        if self.total > self._limit:
            self._overflowed.set()
        if self.total > self._limit or not chunk:
            self.close()


class Command(NamedTuple):
    arguments: list[str]
    folder: Path
    environment: dict[str, str]
    timeout: float

    async def run(self, prompt: str, limit: int, sift: Sift = bytes) -> Result:
        """However this ends, cancellation included, the command's whole process group has been ended."""
        process, over = self._start(prompt), asyncio.Event()
        output = _Tap(process.stdout, limit, limit, over, sift)
        diagnostics = _Tap(process.stderr, MOST_DIAGNOSTICS, DIAGNOSTICS_KEPT, over)
        exited = asyncio.get_running_loop().run_in_executor(None, process.wait)
        exited.add_done_callback(lambda _: over.set())
        try:
            in_time = await _within(self.timeout, over)
            if exited.done():  # something that it left running may hold the pipes open for ever
                await _within(GRACE, output.ended, diagnostics.ended)
        finally:
            output.close()
            diagnostics.close()
            await _end_group(process.pid, exited)
        text = output.text.lstrip("\r\n").rstrip()
        if output.total > limit or len(msgspec.json.encode(text)) > limit + len('""'):
            failure = f"Its command wrote more than the {limit // 1024} KB that a delivery may hold."
            text = ""  # it is cut, perhaps in the middle of a secret
        elif diagnostics.total > MOST_DIAGNOSTICS:
            failure = f"Its command wrote more than {MOST_DIAGNOSTICS >> 20} MB to standard error."
        elif not in_time:
            failure = f"Its command had not finished after {self.timeout:g} s."
        else:
            failure = _bad_exit(process.returncode) or ("" if text else "Its command printed nothing.")
        errors = diagnostics.text.strip()
        return Result("", failure, errors, text) if failure else Result(text, "", errors)

    def _start(self, prompt: str) -> subprocess.Popen[bytes]:
        # Not the event loop's own subprocesses: uvloop gives them sockets, on which `> /dev/stderr` fails.
        try:
            with tempfile.TemporaryFile() as stdin:
                stdin.write(prompt.encode())
                stdin.seek(0)
                return subprocess.Popen(
                    self.arguments,
                    stdin=stdin,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    cwd=self.folder,
                    env=self.environment,
                    start_new_session=True,
                )
        except OSError as error:
            cause = f"{error.filename or self.arguments[0]}: {str(error.strerror).lower()}"
            raise CannotStart(f"The command cannot be started. {cause}.") from None


def _bad_exit(status: int) -> str:
    if status < 0:
        return f"Its command was ended by signal {-status}."
    return f"Its command exited with status {status}." if status else ""


async def _within(seconds: float, *events: asyncio.Event) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            for event in events:
                await event.wait()
            return True
    return False


async def _end_group(group: int, exited: asyncio.Future[int]) -> None:
    try:
        _signal(group, signal.SIGTERM)
        await asyncio.wait([exited], timeout=GRACE)
    finally:  # also at a second Ctrl-C
        _signal(group, signal.SIGKILL)
    await asyncio.wait([exited], timeout=GRACE)


def _signal(group: int, number: signal.Signals) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS says the latter of a group of zombies
        os.killpg(group, number)
