"""Running a command once, so that nothing it does can hang `crows` or outlive the run."""

import asyncio
import os
import signal
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import IO, NamedTuple

import msgspec

from crows_cli.sandbox import Overlay, Sandbox
from crows_cli.sandbox.launch import Launch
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


class Captured(NamedTuple):
    output: str  # the end of both streams, after a line that says how much was left out, if any was
    failure: str  # empty if it succeeded; else words to follow its name, as "exited with status 1"


class CannotStart(Refusal):
    pass


class _PipeReader:
    """Reads a pipe as it fills, and holds its last `kept` bytes. Past `limit` it reads no more."""

    def __init__(self, limit: int, kept: int, sift: Sift = bytes) -> None:
        self.total = 0
        self.ended = asyncio.Event()
        self._data = b""
        self._limit, self._kept, self._sift = limit, kept, sift

    @property
    def text(self) -> str:
        return self._data.decode(errors="replace")

    @property
    def overflowed(self) -> bool:
        return self.total > self._limit

    def open(self, pipe: IO[bytes] | None, overflowed: asyncio.Event) -> None:
        assert pipe
        self._pipe = pipe
        asyncio.get_running_loop().add_reader(pipe.fileno(), self._read, overflowed)

    def close(self) -> None:
        if not self.ended.is_set():
            asyncio.get_running_loop().remove_reader(self._pipe.fileno())
            self._pipe.close()
            self.ended.set()

    def _read(self, overflowed: asyncio.Event) -> None:
        chunk = os.read(self._pipe.fileno(), 65536)
        sifted = self._sift(chunk)
        self.total += len(sifted)
        self._data = (self._data + sifted)[-self._kept :]
        if self.overflowed:
            overflowed.set()
        if self.overflowed or not chunk:
            self.close()


def shell(script: str) -> list[str]:
    """The arguments that run a set-up or check command."""
    return ["/bin/sh", "-c", script]


class Command(NamedTuple):
    """However a run ends, cancellation included, the command's whole process group has been ended."""

    arguments: list[str]
    folder: Path
    environment: dict[str, str]
    timeout: float
    sandbox: Sandbox = Sandbox()
    readable: Sequence[Path] = ()  # shown read-only, even inside `folder` or the flock's home
    state: Sequence[Path] = ()  # the agent's own, of which it gets a copy
    records: Sequence[tuple[Path, Path]] = ()  # a folder in that copy, and one of ours that takes its place
    caches: Path | None = None  # made if need be, to keep what package managers fetch for a later command
    disposable: bool = False  # `folder` is the flock's checkout, where nothing runs outside the sandbox
    overlay: Overlay | None = None  # where else that checkout is shown

    async def run(self, prompt: str, limit: int, sift: Sift = bytes) -> Result:
        """Its standard output is an answer, of at most `limit` bytes."""
        output, diagnostics = _PipeReader(limit, limit, sift), _PipeReader(MOST_DIAGNOSTICS, DIAGNOSTICS_KEPT)
        status = await self._execute(prompt, output, diagnostics)
        text = output.text.lstrip("\r\n").rstrip()
        if output.overflowed or len(msgspec.json.encode(text)) > limit + len('""'):
            failure = f"wrote more than the {limit // 1024} KB that a delivery may hold"
            text = ""  # it is cut, perhaps in the middle of a secret
        elif diagnostics.overflowed:
            failure = f"wrote more than {MOST_DIAGNOSTICS >> 20} MB to standard error"
        else:
            failure = self._failure(status) or ("" if text else "printed nothing")
        errors = diagnostics.text.strip()
        return Result("", f"Its command {failure}.", errors, text) if failure else Result(text, "", errors)

    async def capture(self, kept: int) -> Captured:
        """Run it with no input, and keep the last `kept` bytes of all that it prints."""
        output = _PipeReader(MOST_DIAGNOSTICS, kept)
        status = await self._execute("", output)
        cut = f"[The first {output.total - kept:,} bytes are left out.]\n" if output.total > kept else ""
        if output.overflowed:
            return Captured(cut + output.text, f"wrote more than {MOST_DIAGNOSTICS >> 20} MB")
        return Captured(cut + output.text, self._failure(status))

    def _failure(self, status: int | None) -> str:
        if status is None:
            return f"had not finished after {self.timeout:g} s"
        if status < 0:
            return f"was ended by signal {-status}"
        return f"exited with status {status}" if status else ""

    async def _execute(self, prompt: str, *readers: _PipeReader) -> int | None:
        """Its exit status, or None if it had to be stopped. A single reader gets both streams."""
        wrapped = self.sandbox.wrap(
            self.arguments,
            self.folder,
            self.environment,
            readable=self.readable,
            state=self.state,
            records=self.records,
            caches=self.caches,
            disposable=self.disposable,
            overlay=self.overlay,
        )
        async with AsyncExitStack() as stack:
            try:
                launch = await stack.enter_async_context(wrapped)
                process = self._start(launch, prompt, merged=len(readers) == 1)
            except OSError as error:
                cause = f"{error.filename or self.arguments[0]}: {str(error.strerror).lower()}"
                raise CannotStart(f"The command cannot be started. {cause}.") from None
            if not await self._watch(launch, process, readers):
                return None
            if (status := launch.status(process.returncode)) is None:
                cause = readers[-1].text.strip().removeprefix("bwrap: ").removeprefix("execvp ")
                raise CannotStart(f"The command cannot be started. {cause}, in the sandbox.")
            return status

    def _start(self, launch: Launch, prompt: str, merged: bool) -> subprocess.Popen[bytes]:
        # Not the event loop's own subprocesses: uvloop gives them sockets, on which `> /dev/stderr` fails.
        with tempfile.TemporaryFile() as stdin:
            stdin.write(prompt.encode())
            stdin.seek(0)
            return subprocess.Popen(
                launch.arguments,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT if merged else subprocess.PIPE,
                cwd=self.folder,
                env=launch.environment,
                start_new_session=True,
                pass_fds=launch.descriptors,
                preexec_fn=launch.before,
            )

    async def _watch(
        self, launch: Launch, process: subprocess.Popen[bytes], readers: Sequence[_PipeReader]
    ) -> bool:
        """Whether it ended by itself."""
        over = asyncio.Event()
        for reader, pipe in zip(readers, (process.stdout, process.stderr), strict=False):
            reader.open(pipe, over)
        exited = _exit_of(launch, process)
        exited.add_done_callback(lambda _: over.set())
        try:
            await _within(self.timeout, over)
            if ended := exited.done():  # something that it left running may hold the pipes open for ever
                await _within(GRACE, *(reader.ended for reader in readers))
            return ended
        finally:
            for reader in readers:
                reader.close()
            await _end_group(launch, process.pid, exited)


def _exit_of(launch: Launch, process: subprocess.Popen[bytes]) -> asyncio.Future[None]:
    """In a thread of its own: the loop's few would all be taken by as many slots."""

    def wait() -> None:
        process.wait()
        launch.wait_for_the_rest(GRACE)

    waiter = ThreadPoolExecutor(1)
    exited = asyncio.wrap_future(waiter.submit(wait))
    waiter.shutdown(wait=False)
    return exited


async def _within(seconds: float, *events: asyncio.Event) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            for event in events:
                await event.wait()


async def _end_group(launch: Launch, process: int, exited: asyncio.Future[None]) -> None:
    try:
        launch.send(process, signal.SIGTERM)
        await asyncio.wait([exited], timeout=GRACE)
    finally:  # also at a second Ctrl-C
        launch.send(process, signal.SIGKILL)
    await asyncio.wait([exited], timeout=GRACE)
