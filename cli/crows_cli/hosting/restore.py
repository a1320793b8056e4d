"""`crows restore`: write a backup's records, in order, to a new log.

A new log has a new identity, so every gateway drops its archive of the old one, and a new snapshot
stream, so no service starts from a state that the backup never reached.
"""

import shutil
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import IO

import msgspec

from crows_cli import nats_binary
from crows_cli.attach import take_turn
from crows_cli.home import Home
from crows_cli.hosting import backup_file
from crows_cli.hosting.access import running_here
from crows_cli.hosting.backup_file import Written
from crows_cli.nats_server import Server, store_of
from crows_cli.text import note
from crows_shared.errors import Refusal
from crows_shared.log.bus import Bus, Overtaken
from crows_shared.protocol.subjects import LOG, SERVICES, SNAPSHOTS, STREAM, Service
from crows_shared.settings import Settings

_MAKE_ROOM = f"delete the streams {STREAM} and {SNAPSHOTS} (under Compose: `docker compose down --volumes`)"


async def restore(settings: Settings, source: str, replace: bool) -> None:
    name = "The input" if source == "-" else source
    with _opened(source) as file:
        length = sum(1 for _ in backup_file.read(file, name))  # all of it is checked before any is written
        records = backup_file.read(file, name)
        if settings.nats_url:
            await _to_existing_nats(settings, records)
        else:
            await _to_home(settings, records, replace)
    note(f"Restored the flock, as far as record {length:,} of its log.")


async def _to_home(settings: Settings, records: Iterable[Written], replace: bool) -> None:
    """The new store is built aside and moved in whole, so a restore that fails changes nothing."""
    if settings.url and not running_here(settings):
        raise Refusal(f"CROWS_URL names a flock elsewhere. Unset it to restore into {settings.home}.")
    home, binary = Home(settings.home), nats_binary.find(settings)
    if running := await take_turn(home, lambda _: True):
        raise Refusal(f"The flock in {home.path} is running (pid {running.pid}). Stop it first.", 409)
    with ExitStack() as held:
        held.callback(home.unlock)
        if store_of(home.path).exists() and not replace:
            raise Refusal(f"{home.path} already holds a flock. Add --replace to set it aside.", 409)
        with home.writing():
            staging = Home(held.enter_context(tempfile.TemporaryDirectory(dir=home.folder("nats"))))
        async with Server(staging, binary) as server:
            url = await server.ready()
            async with _new_log(
                lambda user: Settings(nats_url=url, nats_password=staging.secret(user))
            ) as log:
                await _write(log, records)
        if kept := Server(home, binary).adopt(store_of(staging.path)):
            note(f"The flock that was here is kept in {kept}.")


async def _to_existing_nats(settings: Settings, records: Iterable[Written]) -> None:
    """Only a service may write its own records. Compose's restore container has all their passwords."""
    secrets = Path(settings.home).expanduser() / "secrets"

    def login(user: Service) -> Settings:
        if settings.nats_password or settings.nats_user or not (secrets / user).exists():
            return settings
        return msgspec.structs.replace(settings, nats_password=Home(settings.home).secret(user))

    async with _new_log(login) as buses:
        try:
            await _write(buses, records)
        except BaseException:
            note(f"Only part of the log was restored. Do not start the flock: {_MAKE_ROOM}, and try again.")
            raise


@asynccontextmanager
async def _new_log(login: Callable[[Service], Settings]) -> AsyncIterator[dict[Service, Bus]]:
    """A connection for each writer, to a log that is empty."""
    async with AsyncExitStack() as stack:
        buses: dict[Service, Bus] = {}
        for service in SERVICES:
            buses[service] = await Bus.connect(service, login(service), patience=5)
            stack.push_async_callback(buses[service].close)
        if await buses["boss"].stream_info():
            raise Refusal(f"This NATS already holds a flock. To replace it, stop it and {_MAKE_ROOM}.", 409)
        await buses["boss"].create_streams(login("boss").nats_replicas)
        yield buses


async def _write(buses: dict[Service, Bus], records: Iterable[Written]) -> None:
    heads = dict.fromkeys(SERVICES, 0)
    for position, (writer, body) in enumerate(records, 1):
        with suppress(Overtaken):
            heads[writer] = await buses[writer].store(f"{LOG}.{writer}", body, after=heads[writer])
        if heads[writer] != position:
            raise Refusal("A service wrote to the log during the restore. Stop every service first.", 409)


@contextmanager
def _opened(source: str) -> Iterator[IO[bytes]]:
    """The backup, in a file that can be read twice."""
    if source == "-" and sys.stdin.isatty():
        raise Refusal("The backup must come on standard input; `docker compose run` needs -T.")
    with ExitStack() as stack:
        try:
            file: IO[bytes] = sys.stdin.buffer if source == "-" else stack.enter_context(open(source, "rb"))
            if not file.seekable():
                pipe, file = file, stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(pipe, file)
        except OSError as error:
            raise Refusal(f"Cannot read {source}: {error.strerror}.") from None
        yield file
