"""The private nats-server: its configuration, and its life as a child of one `crows` command.

Two locks guard the store. The server inherits `store.lock`, so that one is held exactly as long as
a server lives. The command holds `keeper.lock`. A locked store without a keeper has an orphan in it.
"""

import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO, Literal, Self

from crows_cli.home import Home, open_private, try_flock
from crows_shared.errors import Refusal
from crows_shared.log.disk import has_room
from crows_shared.protocol.subjects import SERVICES, Service, permissions

USERS: tuple[Service | Literal["owner"], ...] = (*SERVICES, "owner")
LOOPBACK = "127.0.0.1"
LISTENING = rb"Listening for client connections on \S+:(\d+)\n"
POLL = 0.002
START_TIMEOUT = 120  # after a crash, the server checks its whole store before it listens
STOP_GRACE = 2  # killing it after that loses nothing: every acknowledged write is on disk
STUCK_LOOKS = 3  # a second apart. Waking from sleep also times a write out, but its answer follows at once
RESTART_EVERY = 30  # seconds between restarts of a server that stays stuck

# Its input is a pipe that only the command holds, so `read` returns however the command ends.
# Unlike Linux's parent-death signal this works on macOS, and whichever thread started the server.
LIFELINE = 'read -r _; kill "$0"'


def config(*, store: str, passwords: Mapping[str, str], host: str, port: int) -> str:
    """A nats-server configuration. `passwords` has one for each of `USERS`; port -1 is any free port."""
    users = "".join(_user(user, passwords[user]) for user in USERS)
    return (
        f"host: {_quote(host)}\n"
        f"port: {port}\n"
        f"jetstream {{\n  store_dir: {_quote(store)}\n  sync_interval: always\n}}\n"
        f"authorization {{\n  users: [\n{users}  ]\n}}\n"
    )


def _user(user: Service | Literal["owner"], password: str) -> str:
    publish, subscribe = (", ".join(map(_quote, subjects)) for subjects in permissions(user))
    return (
        f"    {{\n      user: {_quote(user)}\n      password: {_quote(password)}\n      permissions {{\n"
        f"        publish {{ allow: [{publish}] }}\n"
        f"        subscribe {{ allow: [{subscribe}] }}\n"
        "      }\n    }\n"
    )


def _quote(text: str | Path) -> str:
    """A string that nats-server reads back byte for byte. It expands no `$` between quotes."""
    escaped = re.sub(rb'[^ -~]|["\\]', lambda match: b"\\x%02x" % match[0][0], os.fsencode(text))
    return f'"{escaped.decode()}"'


def store_of(home: Path) -> Path:
    """Where the private server of a home keeps the log, once it has run."""
    return home / "nats" / "jetstream"


class Server:
    """A nats-server on loopback that stores under `home` and does not outlive this process."""

    def __init__(self, home: Home, binary: Path, port: int = -1) -> None:
        self.port = port
        self._home = home
        self._binary = binary
        self._folder = home.folder("nats")
        self._log = self._folder / "server.log"
        self._pid_file = self._folder / "server.pid"
        self._process: subprocess.Popen[bytes] | None = None
        self._listening = False
        self._held = ExitStack()

    @property
    def pid(self) -> int:
        assert self._process, "the server is not running"
        return self._process.pid

    def spawn(self) -> None:
        """Start the server without waiting for it. A second call restarts it, on the same port."""
        self._release()
        with ExitStack() as held, self._home.writing():
            if not (keeper := try_flock(self._folder / "keeper.lock")):
                raise Refusal(f"Another crows command is using {self._home.path}. Wait for it to end.", 409)
            held.enter_context(keeper)
            with self._lock_store() as store, open_private(self._log) as log:
                self._pid_file.unlink(missing_ok=True)
                log.truncate(0)
                server = _start([self._binary, "-c", self._write_config()], held, output=log, lock=store)
            _start(["/bin/sh", "-c", LIFELINE, str(server.pid)], held)
            self._process, self._held = server, held.pop_all()

    async def ready(self) -> str:
        """Wait until JetStream is up, and return the server's URL."""
        import asyncio

        assert self._process, "call spawn() first"
        deadline = time.monotonic() + START_TIMEOUT
        while self._process.poll() is None and time.monotonic() < deadline:
            # The server logs its port at once; the ports file it can write comes up to 25 ms later.
            if not self._listening and (line := re.search(LISTENING, self._log.read_bytes())):
                self.port, self._listening = int(line[1]), True
            if self._listening:
                return f"nats://{LOOPBACK}:{self.port}"
            await asyncio.sleep(POLL)
        cause = self._cause(self._process.returncode)
        self._release()
        raise Refusal(f"nats-server did not start: {cause} (its log is {self._log}).")

    async def keep_up(self, is_stuck: Callable[[], bool]) -> None:
        """Start the server again whenever it dies or takes no more writes, once its disk has room.

        The services reconnect by themselves.
        """
        import asyncio
        import logging

        warn = logging.getLogger(__name__).warning
        looks, not_before, told = 0, 0.0, False
        while self._process:
            looks = looks + 1 if is_stuck() else 0
            if (status := self._process.poll()) is not None:
                fault = f"died: {self._cause(status)}"
            elif looks >= STUCK_LOOKS and time.monotonic() >= not_before:
                fault = "is not taking writes"
            else:
                fault, told = "", False
            if fault and has_room(self._folder):
                warn("nats-server %s. Restarting it.", fault)
                if status is None:
                    not_before = time.monotonic() + RESTART_EVERY
                self.spawn()
                await self.ready()
                looks = 0
            elif fault and not told:
                warn("The disk of %s is full. Free some space, and work goes on by itself.", self._home.path)
                told = True
            await asyncio.sleep(1)

    async def stop(self) -> None:
        """End the server and free the store, even if this is cancelled. Safe to call twice."""
        import asyncio

        try:
            if self._process:
                self._process.terminate()
            deadline = time.monotonic() + STOP_GRACE
            while self._process and self._process.poll() is None and time.monotonic() < deadline:
                await asyncio.sleep(POLL)
        finally:
            self._release()

    def adopt(self, store: Path) -> Path | None:
        """Move `store` in while no server runs, and return where the store that it replaces is kept."""
        own = store_of(self._home.path)
        with self._home.writing(), self._lock_store():
            aside = own.with_name(f"replaced-{time.time_ns()}")
            kept = own.rename(aside) if own.exists() else None
            store.rename(own)
        return kept

    async def __aenter__(self) -> Self:
        if not self._process:
            self.spawn()
        try:
            await self.ready()
        except BaseException:
            self._release()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    def _release(self) -> None:
        self._held.close()
        self._process, self._listening = None, False

    def _lock_store(self) -> BinaryIO:
        """Take the store, ending the orphan that has it, if any.

        The pid can be trusted: its file is removed before each start and written by the server
        itself, and the lock shows that this server is still alive.
        """
        started = time.monotonic()
        while not (store := try_flock(self._folder / "store.lock")):
            waited = time.monotonic() - started
            if waited > 3 * STOP_GRACE:
                raise Refusal(f"An earlier nats-server still has {self._folder} open. End it first.", 409)
            with suppress(OSError, ValueError):
                os.kill(
                    int(self._pid_file.read_text()), signal.SIGTERM if waited < STOP_GRACE else signal.SIGKILL
                )
            time.sleep(POLL)
        return store

    def _write_config(self) -> Path:
        passwords: dict[str, str] = {user: self._home.secret(user) for user in USERS}
        text = config(store=str(self._folder), passwords=passwords, host=LOOPBACK, port=self.port)
        text += f"pid_file: {_quote(self._pid_file)}\n"
        text += f"log_file: {_quote(self._log)}\nlogfile_size_limit: 1MB\nlogfile_max_num: 2\n"
        path = self._folder / "server.conf"
        with open_private(path) as file:
            file.truncate(0)
            file.write(text.encode())
        return path

    def _cause(self, status: int | None) -> str:
        if status is None:
            return f"it was not listening after {START_TIMEOUT} seconds"
        lines = self._log.read_text("utf-8", "replace").splitlines()
        fatal = [line.partition("[FTL] ")[2] for line in lines if "[FTL] " in line]
        unlogged = [line for line in lines if line and not line.startswith("[")]
        return next(iter(fatal + unlogged), f"it ended with status {status}")


def _start(
    command: list[str | Path], held: ExitStack, output: BinaryIO | None = None, lock: BinaryIO | None = None
) -> subprocess.Popen[bytes]:
    """Start a child that ends when `held` closes. It sees neither Ctrl-C nor the API keys."""
    try:
        process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=output or subprocess.DEVNULL,
            stderr=subprocess.STDOUT,
            pass_fds=[lock.fileno()] if lock else [],
            env={"PATH": os.environ.get("PATH", os.defpath)},
            start_new_session=True,
        )
    except OSError as error:
        raise Refusal(f"Cannot run {command[0]}: {error.strerror}.") from None
    held.enter_context(process)
    held.callback(process.kill)
    return process
