"""An agent works on a copy of its own state. Only its login is carried back, so no hook or setting is."""

import json
import os
import shutil
import stat
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from crows_cli.sandbox.mounts import Mounts, real
from crows_cli.text import note

LOGINS = (".credentials.json", "auth.json")
LARGEST_LOGIN = 1024 * 1024
_RECORDS = (".jsonl", ".log", ".lock", ".sqlite", ".sqlite-shm", ".sqlite-wal")
_CONFIGURATION = frozenset(
    [
        "agents",
        "bin",
        "commands",
        "hooks",
        "local",
        "output-styles",
        "packages",
        "plugins",
        "prompts",
        "rules",
        "scripts",
        "skills",
    ]
)


def known_state(environment: Mapping[str, str]) -> tuple[Path, ...]:
    """Claude Code's and Codex's, for a command that may start either."""
    home = Path(environment.get("HOME") or Path.home())
    chosen = [
        Path(environment[name]) for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME") if environment.get(name)
    ]
    return home / ".claude", home / ".claude.json", home / ".codex", *chosen


class Login:
    """The owner's file and the agent's copy. Refreshing a login ends the old one, so both must follow."""

    def __init__(self, owners: Path, copy: Path) -> None:
        self._owners, self._copy = owners, copy
        self._agreed = _read(copy)

    def exchange(self) -> None:
        owners, copy = _read(self._owners), _read(self._copy)
        try:
            if owners and owners != self._agreed:
                _write(self._copy, owners)
                self._agreed = owners
            elif owners and copy and copy != self._agreed:
                self._agreed = copy
                _write(self._owners, copy)
        except OSError as error:
            note(f"The refreshed login in {self._owners} could not be passed on: {error.strerror}.")


def lend(path: Path, copy: Path, mounts: Mounts) -> list[Login]:
    """Of a folder, its files are copied and its configuration is shown. The owner's sessions are left out."""
    if path.is_file():
        shutil.copy(path, copy)
        mounts.replace(path, copy)
        return []
    copy.mkdir()
    mounts.replace(path, copy)
    for entry in path.iterdir():
        if entry.name in _CONFIGURATION:
            mounts.show(entry)
        elif entry.is_file() and not entry.name.endswith(_RECORDS):
            with suppress(FileNotFoundError):
                shutil.copy(entry, copy)
    return [Login(real(path / name), copy / name) for name in LOGINS if (copy / name).exists()]


def _read(path: Path) -> bytes | None:
    """Only a whole JSON object in a plain file: the agent may be half way through, or have left a link."""
    with suppress(OSError, ValueError, RecursionError):
        with open(
            path, "rb", opener=lambda name, flags: os.open(name, os.O_NOFOLLOW | os.O_NONBLOCK)
        ) as file:
            data = file.read(LARGEST_LOGIN) if stat.S_ISREG(os.fstat(file.fileno()).st_mode) else b""
        if isinstance(value := json.loads(data), dict) and value:
            return data
    return None


def _write(path: Path, data: bytes) -> None:
    descriptor, draft = tempfile.mkstemp(dir=path.parent)
    with open(descriptor, "wb") as file:
        file.write(data)
    os.replace(draft, path)
