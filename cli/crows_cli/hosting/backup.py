"""`crows backup`: the log up to the moment of asking.

The log only grows, and the flock starts from any beginning of it as it does after a crash. So a backup
is consistent without stopping anything.
"""

import asyncio
import os
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import IO

from crows_cli import nats_binary
from crows_cli.attach import take_turn
from crows_cli.home import Home
from crows_cli.hosting import backup_file
from crows_cli.hosting.access import running_here
from crows_cli.hosting.backup_file import Written
from crows_cli.nats_server import Server, store_of
from crows_cli.text import note
from crows_shared.errors import Refusal
from crows_shared.log.bus import Bus
from crows_shared.protocol.subjects import LOG, SERVICES
from crows_shared.settings import Settings

_READ_AHEAD = 32
_WRITERS = {f"{LOG}.{service}": service for service in SERVICES}
_NOTHING = Written("boss", b"")


async def backup(settings: Settings, target: str) -> None:
    async with _way_to_the_log(settings) as login:
        bus = await Bus.connect("gateway", login, patience=5)
        try:
            if not (info := await bus.stream_info()):
                raise Refusal("There is nothing to back up: this NATS holds no flock.")
            length = info["state"]["last_seq"]
            with _destination(target) as file:
                await backup_file.write(file, length, _records(bus, length))
        finally:
            await bus.close()
    note(f"Backed up the flock, as far as record {length:,} of its log.")


@asynccontextmanager
async def _way_to_the_log(settings: Settings) -> AsyncIterator[Settings]:
    if settings.nats_url:
        yield settings
        return
    if settings.url and not running_here(settings):
        raise Refusal(
            "CROWS_URL names a flock that is not running in this folder. Run `crows backup` where its "
            "gateway runs, or unset CROWS_URL."
        )
    if not store_of(Path(settings.home).expanduser()).is_dir():
        raise Refusal(f"There is nothing to back up: {settings.home} holds no flock.")
    home = Home(settings.home)
    # A private flock may end at any moment, so its turn is waited out.
    if running := await take_turn(home, lambda running: not running.private):
        yield Settings(nats_url=running.nats_url, nats_password=home.secret("gateway"))
        return
    try:
        async with Server(home, nats_binary.find(settings)) as server:
            yield Settings(nats_url=await server.ready(), nats_password=home.secret("gateway"))
    finally:
        home.unlock()


async def _records(bus: Bus, length: int) -> AsyncIterator[Written]:
    for start in range(1, length + 1, _READ_AHEAD):
        wanted = range(start, min(start + _READ_AHEAD, length + 1))
        for position, found in zip(wanted, await asyncio.gather(*map(bus.read, wanted)), strict=True):
            if found is None:
                raise Refusal(f"NATS could not find record {position} of the log. Try again.", 503)
            # What no service wrote counts for nothing, but must keep its position.
            yield Written(_WRITERS[found.subject], found.data) if found.subject in _WRITERS else _NOTHING


@contextmanager
def _destination(target: str) -> Iterator[IO[bytes]]:
    """Standard output, or a private file that gets its name only once it is whole and on disk."""
    try:
        if target == "-":
            if sys.stdout.isatty():
                raise Refusal("A backup is not text. Redirect it to a file; `docker compose exec` needs -T.")
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
            return
        path = Path(target)
        if os.path.lexists(path):
            raise Refusal(f"{target} already exists. Choose another name.", 409)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".crows-backup-") as scratch:
            (draft := Path(scratch, "draft")).touch(0o600)
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.rename(path)
    except OSError as error:
        raise Refusal(f"Cannot write the backup to {target}: {error.strerror or error}.") from None
