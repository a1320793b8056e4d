"""`crows backup`: the log up to the moment of asking, and its text.

The log only grows, and the flock starts from any beginning of it as it does after a crash. So a backup
is consistent without stopping anything.
"""

import os
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import IO

from crows_cli import nats_binary
from crows_cli.attach import running_here, take_turn
from crows_cli.home import Home
from crows_cli.hosting import backup_file
from crows_cli.hosting.backup_contents import ForgottenMeanwhile, contents, written
from crows_cli.nats_server import Server, store_of
from crows_cli.text import note
from crows_shared.errors import Refusal
from crows_shared.log import readiness
from crows_shared.log.bus import Bus, Forbidden
from crows_shared.protocol.events import FORMAT
from crows_shared.protocol.subjects import OLD_STREAM, Service
from crows_shared.settings import Settings

_TRIES = 3


async def backup(settings: Settings, target: str) -> None:
    async with _way_to_the_log(settings) as (user, login):
        bus = await Bus.connect(user, login, patience=5)
        try:
            for tries_left in reversed(range(1 if target == "-" else _TRIES)):
                try:
                    length = await _write(bus, target)
                    break
                except ForgottenMeanwhile:
                    if not tries_left:
                        raise
        finally:
            await bus.close()
    note(f"Backed up the flock, as far as record {length:,} of its log.")


async def _write(bus: Bus, target: str) -> int:
    """A flock that has yet to be converted is backed up as it is. Only Boss may read that."""
    if bus.service == "boss" and (old := await bus.stream_info(OLD_STREAM)) and not await _is_ready(bus):
        from crows_boss.format_1.migration import old_records

        length: int = old["state"]["last_seq"]
        with _destination(target) as file:
            await backup_file.write(
                file, 1, length, (written(*each) async for each in old_records(bus, length))
            )
        return length
    if not (info := await bus.stream_info()):
        raise Refusal(
            "There is nothing to back up: this NATS holds no flock, or one that Boss has yet to convert."
        )
    if not await readiness.is_ready(bus, info):
        raise Refusal(f"The log is still being {readiness.origin(info)}.", 409)
    length = int(info["state"]["last_seq"])
    with _destination(target) as file:
        await backup_file.write(file, FORMAT, length, contents(bus, length))
    return length


async def _is_ready(bus: Bus) -> bool:
    try:
        info = await bus.stream_info()
    except Forbidden:  # the server is the old release's, which is still running
        return False
    return info is not None and await readiness.is_ready(bus, info)


@asynccontextmanager
async def _way_to_the_log(settings: Settings) -> AsyncIterator[tuple[Service, Settings]]:
    if settings.nats_url:
        yield "gateway", settings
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
        yield "boss", Settings(nats_url=running.nats_url, nats_password=home.secret("boss"))
        return
    try:
        async with Server(home, nats_binary.find(settings)) as server:
            yield "boss", Settings(nats_url=await server.ready(), nats_password=home.secret("boss"))
    finally:
        home.unlock()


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
