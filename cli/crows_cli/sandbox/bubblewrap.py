"""Finds a bubblewrap that works here, and on Debian fetches one if there is none."""

import os
import subprocess
import sys
from pathlib import Path

from crows_cli import programs
from crows_shared.errors import Refusal

ISOLATION = (
    *("--unshare-user", "--unshare-pid", "--unshare-ipc", "--new-session", "--die-with-parent"),
    *("--cap-drop", "ALL"),  # root would otherwise keep the right to undo the mounts
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
)


class Unavailable(Exception):
    """Why this machine has no sandbox."""


def find(setting: str) -> Path:
    """The one in the settings, on PATH or in the user's cache, else Debian's."""
    if sys.platform != "linux":
        raise Unavailable("bubblewrap runs only on Linux")
    cached = programs.cache() / "bwrap"
    if setting:
        binary = Path(os.path.abspath(os.path.expanduser(setting)))
        if not binary.is_file():
            raise Refusal(f"CROWS_BWRAP names {binary}, which does not exist. Correct it, or unset it.")
    else:
        binary = next(programs.installed(cached), None) or _fetch(cached)
    if fault := _fault(binary, *ISOLATION, "/bin/sh", "-c", ":"):
        raise Unavailable(f"{binary} does not work here ({fault})")
    return binary


def _fetch(cached: Path) -> Path:
    system = programs.system()
    if system.get("ID") != "debian":
        raise Unavailable("the package bubblewrap is not installed")
    suite = system.get("VERSION_CODENAME", "sid")  # this machine's own, since it links to the C library
    try:
        programs.fetch(cached, "bubblewrap", "usr/bin/bwrap", suite, lambda new: _fault(new, "--version"))
    except programs.Unfetched as cause:
        raise Unavailable(f"Debian's bubblewrap could not be fetched ({cause})") from None
    return cached


def _fault(binary: Path, *arguments: str) -> str | None:
    try:
        done = subprocess.run(
            [binary, *arguments], stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=30
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    if not done.returncode:
        return None
    return done.stderr.strip().partition("\n")[0].removeprefix("bwrap: ") or f"status {done.returncode}"
