"""Finds a nats-server that is new enough, and on Debian fetches one if there is none."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from crows_cli import programs
from crows_shared.errors import Refusal
from crows_shared.log.nats_version import NEEDED, OLDEST

if TYPE_CHECKING:
    from crows_shared.settings import Settings

SYSTEM_FOLDER = "/usr/sbin"  # where Debian installs it, off most users' PATH
DEBIAN_SUITE = "trixie"  # Debian 12's own package is too old; this one runs there too


def find(settings: "Settings") -> Path:
    """The binary to run: the one in the settings, on PATH or in the user's cache, else Debian's."""
    if settings.nats_server and (chosen := _chosen(settings.nats_server)):
        return chosen
    cached = programs.cache() / "nats-server"
    skipped = []
    for binary in programs.installed(cached, SYSTEM_FOLDER):
        if not (fault := _fault(binary)):
            return binary
        skipped.append(f"Skipping {binary}: {fault}.")
    # Told only now: with a good binary at hand, this would be noise on every command.
    for line in skipped:
        print(line, file=sys.stderr)
    system = programs.system()
    if system.get("ID") != "debian":
        raise Refusal(f"The flock needs {NEEDED}. Install it with: {_install_command(system)}")
    return fetch(cached, DEBIAN_SUITE)


def fetch(target: Path, suite: str) -> Path:
    """Put the nats-server of a Debian suite at `target`, unless a good one is there."""
    try:
        programs.fetch(target, "nats-server", "usr/sbin/nats-server", suite, _fault)
    except programs.Unfetched as cause:
        way_on = f"Set CROWS_NATS_SERVER to a {NEEDED}."
        raise Refusal(f"Could not fetch Debian's nats-server ({cause}). {way_on}") from None
    return target


def _chosen(setting: str) -> Path | None:
    binary = Path(os.path.abspath(os.path.expanduser(setting)))
    if not (version := _version(binary)):
        problem = "is not a nats-server that runs here" if os.path.exists(binary) else "does not exist"
        raise Refusal(f"CROWS_NATS_SERVER names {binary}, which {problem}. Correct it, or unset it.")
    if version < OLDEST:
        print(f"Skipping CROWS_NATS_SERVER, {binary}: {_fault(binary)}.", file=sys.stderr)
        return None
    return binary


def _version(binary: Path) -> tuple[int, ...] | None:
    try:
        reply = subprocess.run(
            [binary, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=10
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    match = re.search(rb"nats-server\D*(\d+)\.(\d+)\.(\d+)", reply.stdout)
    return tuple(map(int, match.groups())) if match else None


def _fault(binary: Path) -> str | None:
    if not (version := _version(binary)):
        return "it does not run here"
    if version < OLDEST:
        return f"it is version {'.'.join(map(str, version))}, and the flock needs {NEEDED}"
    return None


def _install_command(system: dict[str, str]) -> str:
    if sys.platform == "darwin":
        return "brew install nats-server"
    if system.get("ID") == "ubuntu" and system.get("VERSION_ID", "") >= "24.04":
        return "sudo apt install nats-server"
    folder = shlex.quote(str(programs.cache()))
    installer = "https://binaries.nats.dev/nats-io/nats-server/v2@latest"
    return f"(mkdir -p {folder} && cd {folder} && curl -fsSL {installer} | sh)"
