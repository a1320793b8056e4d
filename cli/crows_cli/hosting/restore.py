"""`crows restore`: write a backup's records and text, in order, to a new log.

A new log has a new identity, so every gateway drops its archive of the old one, and a new snapshot
stream, so no service starts from a state that the backup never reached.
"""

import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import IO, cast

import msgspec

from crows_cli import nats_binary
from crows_cli.attach import running_here, take_turn
from crows_cli.home import Home
from crows_cli.hosting.backup_file import Backup, Written
from crows_cli.nats_server import Server, store_of
from crows_cli.text import note
from crows_shared.errors import Refusal
from crows_shared.log import readiness
from crows_shared.log.bus import Bus, Overtaken
from crows_shared.log.readiness import MAKE_ROOM
from crows_shared.protocol import bundles
from crows_shared.protocol.subjects import LOG, OLD_STREAM, SERVICES, STREAM, TEXT, TEXTS, Service
from crows_shared.settings import Settings


async def restore(settings: Settings, source: str, replace: bool) -> None:
    name = "The input" if source == "-" else source
    with _opened(source) as file:
        backup = Backup(file, name)
        if settings.nats_url:
            await _to_existing_nats(settings, backup)
        else:
            await _to_home(settings, backup, replace)
    note(f"Restored the flock, as far as record {backup.length:,} of its log.")


async def _to_home(settings: Settings, backup: Backup, replace: bool) -> None:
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
                await _write(log, backup)
        if kept := Server(home, binary).adopt(store_of(staging.path)):
            note(f"The flock that was here is kept in {kept}.")


async def _to_existing_nats(settings: Settings, backup: Backup) -> None:
    """Only a service may write its own records. Compose's restore container has all their passwords."""
    secrets = Path(settings.home).expanduser() / "secrets"

    def login(user: Service) -> Settings:
        if settings.nats_password or settings.nats_user or not (secrets / user).exists():
            return settings
        return msgspec.structs.replace(settings, nats_password=Home(settings.home).secret(user))

    async with _new_log(login) as buses:
        try:
            await _write(buses, backup)
        except BaseException:
            note(f"The restore did not finish, so the flock will not start. To try again, {MAKE_ROOM}.")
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
            raise Refusal(f"This NATS already holds a flock. To replace it, stop it and {MAKE_ROOM}.", 409)
        if await buses["boss"].stream_info(OLD_STREAM):
            raise Refusal(
                f"This NATS already holds a flock, in the stream {OLD_STREAM} of an older release.", 409
            )
        await buses["boss"].create_streams(login("boss").nats_replicas, readiness.RESTORED)
        yield buses


async def _write(buses: dict[Service, Bus], backup: Backup) -> None:
    boss = buses["boss"]
    if backup.format == 1:
        from crows_boss.format_1.conversion import convert

        await convert(boss, _records(backup), backup.length)
    else:
        await _copy(buses, backup)
    await readiness.declare_ready(boss)


async def _records(backup: Backup) -> AsyncIterator[Written]:
    for entry in backup:
        if isinstance(entry, Written):
            yield entry


async def _copy(buses: dict[Service, Bus], backup: Backup) -> None:
    """Records keep their positions, and bundles their numbers. An empty bundle fills each gap."""
    boss, heads, lengths = buses["boss"], Counter[str](), Counter[str]()

    async def append(bus: Bus, stream: str, subject: str, body: bytes) -> None:
        lengths[stream] += 1
        with suppress(Overtaken):
            heads[subject] = await bus.store(subject, body, after=heads[subject], stream=stream)
        if heads[subject] != lengths[stream]:
            raise Refusal("A service wrote to the log during the restore. Stop every service first.", 409)

    for entry in backup:
        if isinstance(entry, Written):
            await append(
                buses.get(cast(Service, entry.writer), boss), STREAM, f"{LOG}.{entry.writer}", entry.body
            )
            continue
        while lengths[TEXTS] < entry.number:
            body = entry.body if lengths[TEXTS] + 1 == entry.number else bundles.encode([])
            await append(boss, TEXTS, f"{TEXT}.boss", body)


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
