"""Decides what a command may read and write, and wraps it in bubblewrap accordingly."""

import asyncio
import os
import re
import shutil
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from crows_cli import programs
from crows_cli.sandbox import agent_state, bubblewrap, consent, kept_folder, private, scratch, sockets
from crows_cli.sandbox import caches as package_caches
from crows_cli.sandbox.launch import Launch, SandboxedLaunch
from crows_cli.sandbox.mounts import Mounts, real
from crows_cli.sandbox.overlay import Overlay
from crows_cli.text import note
from crows_shared.errors import Refusal
from crows_shared.settings import Settings

LOGIN_EXCHANGE = 0.25
"""Seconds between looks at an agent's login, and so the most that `kill -9` can lose of a refresh."""
_TEMPORARY = re.compile(r"(?<![\w./])(?:/var)?/tmp/[^/\s:;,'\"()<>|&]+")


@dataclass(frozen=True)
class Sandbox:
    """`Sandbox()` confines nothing."""

    program: Path | None = None
    secrets: tuple[Path, ...] = ()
    dotenv_files: tuple[Path, ...] = ()
    projects: tuple[Path, ...] = ()
    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()

    @property
    def enabled(self) -> bool:
        return self.program is not None

    @classmethod
    async def open(
        cls, settings: Settings, enabled: bool = True, repository: Path | None = None
    ) -> "Sandbox":
        """Where there is none, this asks the owner, and refuses unless the owner agrees."""
        if not enabled:
            return cls()
        try:
            program = bubblewrap.find(settings.bwrap)
        except bubblewrap.Unavailable as cause:
            await consent.ask(str(cause))
            return cls()
        if not sockets.abstract_guard() and os.environ.get("DISPLAY"):
            note("This kernel cannot keep the sandbox from your X11 display. That takes Linux 6.12.")
        scratch.sweep(_scratch_root())
        return cls(
            program,
            tuple(private.flock_secrets(settings, repository)),
            tuple(private.dotenv_files(repository)),
            tuple(private.projects(repository)),
            _paths("CROWS_SANDBOX_READ", settings.sandbox_read),
            _paths("CROWS_SANDBOX_WRITE", settings.sandbox_write),
        )

    def check_folder(self, folder: Path) -> None:
        if self.enabled and real(Path.home()).is_relative_to(real(folder)):
            raise Refusal(
                f"{folder} holds your home folder, so an agent there could change what your shell runs. "
                "Choose another with --dir, or add --no-sandbox."
            )

    @asynccontextmanager
    async def wrap(
        self,
        arguments: list[str],
        folder: Path,
        environment: dict[str, str],
        *,
        readable: Sequence[Path] = (),
        state: Sequence[Path] = (),
        records: Sequence[tuple[Path, Path]] = (),
        caches: Path | None = None,
        disposable: bool = False,
        overlay: Overlay | None = None,
    ) -> AsyncIterator[Launch]:
        """The arguments are those of `Command`. Leave this only once the command has ended."""
        if not self.program:
            yield Launch(arguments, environment)
            return
        folder, home = real(folder), real(environment.get("HOME") or Path.home())
        overlay = overlay or Overlay()
        inside = {name: value for name, value in environment.items() if name not in sockets.SESSION_VARIABLES}
        inside |= package_caches.variables(environment) | {"TMPDIR": "/tmp"}
        async with AsyncExitStack() as stack:
            own = await stack.enter_async_context(scratch.scratch_folder(_scratch_root()))
            (own / "empty").touch()
            reports = stack.enter_context((own / "reports").open("w+b"))
            others = set(agent_state.known_state(environment)) - set(state)
            kept = [] if disposable else [folder]
            if kept:
                self._reserve_dotenv(folder)
            hidden = self._hidden(own, home, environment, others, kept)
            mounts = Mounts(own / "empty")
            _replace_temporary(mounts, own, [*self.projects, *_named(arguments, inside)])
            _replace_home(mounts, own / "home", home, state)
            for tree in overlay.trees:
                mounts.cover(tree)
            for path in {*overlay.lent, *map(real, overlay.lent)}:
                if hidden.isdisjoint(path.parents) and not mounts.is_visible(path):
                    mounts.show(path)
            package_caches.prepare(caches := caches or own / "caches", home, environment)
            mounts.replace(package_caches.INSIDE, caches)
            package_caches.lend_shims(own / "shims", home, environment, mounts)
            logins = _lend_state(mounts, own, home, state)
            for path, ours in records:
                mounts.replace(real(path.parent) / path.name, ours)
            for path in (folder, *self.writable):
                mounts.allow_writing(path)
            held = None
            if kept:
                guarded, held = await stack.enter_async_context(kept_folder.watching(folder, hidden, reports))
                readable = [*readable, *guarded]
            for path in (*readable, *self.readable):
                mounts.show(real(path))
            for number, (path, text) in enumerate(private.git_settings(home, [*self.projects, *kept])):
                (copy := own / f"git-{number}").write_bytes(text)
                mounts.substitute(real(path), copy)
            for path in sorted(hidden):
                mounts.hide(path)
            overlay.lay(folder, own / "views", mounts)
            await stack.enter_async_context(_exchanging(logins))
            options = [*bubblewrap.ISOLATION, *mounts.arguments(), "--chdir", str(folder)]
            words = [str(self.program), *options, "--", *arguments]
            yield SandboxedLaunch(words, inside, reports, sockets.abstract_guard(), held)

    def _reserve_dotenv(self, folder: Path) -> None:
        """Otherwise the agent could write one, whose settings name a program for the next `crows` to run."""
        path = real(self.dotenv_files[0])
        if path.is_relative_to(folder) and not path.exists():
            path.touch(0o600)
            note(f"  Made an empty {path}, so that the command cannot write the flock's settings.")

    def _hidden(
        self,
        own: Path,
        home: Path,
        environment: Mapping[str, str],
        other_agents: set[Path],
        kept: list[Path],
    ) -> set[Path]:
        logins = [state / name for state in other_agents for name in agent_state.LOGINS]
        personal = [*private.credentials(home, environment), *logins, *filter(os.path.isfile, other_agents)]
        dotenv_files = filter(os.path.isfile, [*self.dotenv_files, *(each / ".env" for each in kept)])
        hidden = {real(path) for path in (*personal, *sockets.in_files()) if os.path.exists(path)}
        hidden -= {*self.readable, *self.writable}
        return hidden | {*map(real, [*self.secrets, *dotenv_files, own.parent])}


def _scratch_root() -> Path:
    return programs.cache() / "sandboxes"


def _paths(name: str, setting: str) -> tuple[Path, ...]:
    paths = tuple(real(os.path.expanduser(path)) for path in setting.split(os.pathsep) if path)
    if missing := [path for path in paths if not path.exists()]:
        raise Refusal(f"{name} names {missing[0]}, which does not exist. Make it, or take it out.")
    return paths


def _named(arguments: list[str], environment: Mapping[str, str]) -> Iterator[Path]:
    """The paths that a command is likely to need: its program, PATH, and any other that is spelled out."""
    path = os.get_exec_path(environment)
    words = [*arguments, *environment.values()]
    spelled = [*words, *(found for word in words for found in _TEMPORARY.findall(word))]
    for name in {shutil.which(arguments[0], path=os.pathsep.join(path)) or "", *path, *spelled}:
        if os.path.isabs(name) and os.path.exists(name):
            yield from (Path(os.path.normpath(name)), real(name))


def _replace_temporary(mounts: Mounts, own: Path, needed: list[Path]) -> None:
    """These hold the session's sockets. What the command needs of them stays, read-only."""
    for root, name in ((real("/tmp"), "tmp"), (real("/var/tmp"), "var-tmp")):
        (own / name).mkdir()
        mounts.replace(root, own / name)
        for entry in {path.relative_to(root).parts[0] for path in needed if root in path.parents}:
            mounts.show(root / entry)
    mounts.replace(run := Path("/run"))
    for path in {real("/etc/resolv.conf"), run / "current-system", *needed}:
        if run in path.parents and os.path.lexists(path) and not path.match("/run/user/*"):
            mounts.show(path)


def _replace_home(mounts: Mounts, copy: Path, home: Path, state: Sequence[Path]) -> None:
    """All that it holds is read-only. New names can be made in it, as programs expect, and are not kept."""
    if home.is_dir() and home not in (Path("/"), real("/tmp")):
        copy.mkdir()
        mounts.replace(home, copy)
        lent = {path.name for path in state if real(path.parent) == home and path.is_file()}
        for entry in home.iterdir():
            if entry.name in lent:  # not mounted, since a program saves such a file by replacing it
                shutil.copy(entry, copy)
            else:
                mounts.show(entry)


def _lend_state(mounts: Mounts, own: Path, home: Path, state: Sequence[Path]) -> list[agent_state.Login]:
    paths = {real(path) for path in state if path.is_dir() or (path.is_file() and real(path.parent) != home)}
    lent = [agent_state.lend(path, own / f"state-{number}", mounts) for number, path in enumerate(paths)]
    return [login for logins in lent for login in logins]


@asynccontextmanager
async def _exchanging(logins: list[agent_state.Login]) -> AsyncIterator[None]:
    async def keep_exchanging() -> None:
        while logins:
            await asyncio.sleep(LOGIN_EXCHANGE)
            for login in logins:
                login.exchange()

    exchanging = asyncio.create_task(keep_exchanging())
    try:
        yield
    finally:
        exchanging.cancel()
        for login in logins:
            login.exchange()
