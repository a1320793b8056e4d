"""Turns a file into a document. Whatever could hang, crash or explode does so in a child process."""

import asyncio
import os
import signal
import stat
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from contextlib import suppress
from pathlib import Path
from typing import Self

from msgspec import msgpack

from crows_shared import files
from crows_shared.documents import kinds
from crows_shared.documents.child import LENGTH, Order, Refused, frame
from crows_shared.documents.document import Document, plain_document
from crows_shared.errors import Refusal

__all__ = ["Document", "Readers", "bytes_of"]

SECONDS = 30
"""Of processor time for one file, which gets another second for each MB."""
MEMORY = 2048 * kinds.MB
WAITING_FACTOR = 10
"""A reader that uses no processor time is given up after this many times its cap."""
CHILD = (sys.executable, "-P", "-m", "crows_shared.documents.child")


class Readers:
    """Reads as many files at once as there are cores. Children start when needed, and are reused."""

    def __init__(self, seconds: float = SECONDS, memory: int = MEMORY) -> None:
        self._seconds, self._memory = seconds, memory
        self._turns = asyncio.Semaphore(os.cpu_count() or 1)
        self._children: set[Process] = set()
        self._idle: list[Process] = []
        self._closed = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._closed = True
        await asyncio.gather(*map(self._end, list(self._children)))

    async def read(self, name: str, path: Path | bytes, as_list: bool = False) -> Document:
        """Raises `Refusal`, with the name and the cause. The name's suffix chooses the reader.

        A spreadsheet that is read `as_list` gives its tasks, as CSV.
        """
        name = name.encode(errors="replace").decode()
        async with self._turns:
            read = await asyncio.to_thread(_load, name, path)
            return read if isinstance(read, Document) else await self._in_child(name, read, as_list)

    async def _in_child(self, name: str, data: bytes, as_list: bool) -> Document:
        order = Order(name, len(data), self._seconds + len(data) / kinds.MB, self._memory, as_list)
        child = await self._child()
        reply = None
        try:
            if self._closed:
                raise Refusal(f"{files.shown(name)} was not read, because reading has stopped.", 503)
            async with asyncio.timeout(order.seconds * WAITING_FACTOR):
                reply = await _exchange(child, order, data)
        except TimeoutError:
            raise order.too_slow() from None
        except (asyncio.IncompleteReadError, ConnectionError):
            raise (order.too_slow() if await child.wait() == -signal.SIGPROF else order.crashed()) from None
        finally:
            # One that ran into a limit on size may still hold the memory.
            if reply is None or (isinstance(reply, Refused) and reply.status == 413):
                await self._end(child, unread=True)
            else:
                self._idle.append(child)
        if isinstance(reply, Refused):
            raise Refusal(reply.message, reply.status)
        return reply

    async def _child(self) -> Process:
        while self._idle:
            if (child := self._idle.pop()).returncode is None:
                return child
            await self._end(child)
        # It is told where code lies, and nothing else. In its own session, Ctrl-C reaches it only through us.
        environment = {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
        child = await asyncio.create_subprocess_exec(
            *CHILD, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment, start_new_session=True
        )
        self._children.add(child)
        return child

    async def _end(self, child: Process, unread: bool = False) -> None:
        self._children.discard(child)
        with suppress(ProcessLookupError):
            child.kill()
        assert child.stdin and child.stdout
        child.stdin.close()
        if unread:  # asyncio does not see a child end while its reply is stuck in the pipe
            await child.stdout.read()
        await child.wait()


async def _exchange(child: Process, order: Order, data: bytes) -> Document | Refused:
    assert child.stdin and child.stdout
    child.stdin.write(frame(order))
    for start in range(0, len(data), kinds.MB):
        child.stdin.write(data[start : start + kinds.MB])
        await child.stdin.drain()
    (length,) = LENGTH.unpack(await child.stdout.readexactly(LENGTH.size))
    reply: Document | Refused = msgpack.decode(
        await child.stdout.readexactly(length), type=Document | Refused
    )
    return reply


def _load(name: str, path: Path | bytes) -> Document | bytes:
    """The document if it is small plain text, and otherwise the bytes for a child to read."""
    shown = files.shown(name)
    data = path if isinstance(path, bytes) else bytes_of(path, shown)
    if len(data) > kinds.MAX_FILE_BYTES:
        raise kinds.too_large(shown)
    why = kinds.why_no_document(name, data[: kinds.HEAD_BYTES])
    if len(data) <= files.MAX_BYTES and kinds.kind_of(name, data) == "text":
        try:
            return plain_document(name, data)  # whatever its name says, as an SVG's does
        except Refusal:
            if not why:
                raise
    if why:
        raise Refusal(f"{shown} is {why}." if not data or ";" in why else f"{shown} is {why}. {kinds.READ}")
    return data


def bytes_of(path: Path, shown: str) -> bytes:
    # Opening a pipe that nobody writes to would wait for ever. This way, it is empty.
    with (
        files.refusing_errors(shown),
        open(path, "rb", opener=lambda path, flags: os.open(path, flags | os.O_NONBLOCK)) as file,
    ):
        status = os.fstat(file.fileno())
        if stat.S_ISCHR(status.st_mode) or stat.S_ISBLK(status.st_mode):
            raise Refusal(f"{shown} is a device, not a file.")
        if status.st_size > kinds.MAX_FILE_BYTES:
            raise kinds.too_large(shown)
        os.set_blocking(file.fileno(), True)
        return file.read(status.st_size or kinds.MAX_FILE_BYTES + 1)
