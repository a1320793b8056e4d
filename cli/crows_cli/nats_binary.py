"""Finds a nats-server that is new enough, and on Debian fetches one if there is none."""

import fcntl
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from crows_shared.errors import Refusal
from crows_shared.log.nats_version import NEEDED, OLDEST

if TYPE_CHECKING:
    from crows_shared.settings import Settings

SYSTEM_FOLDER = "/usr/sbin"  # where Debian installs it, off most users' PATH
DEBIAN_SUITE = "trixie"  # Debian 12's own package is too old; this one runs there too
DEBIAN_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
FETCH_TIMEOUT = 300


def find(settings: "Settings") -> Path:
    """The binary to run: the one in the settings, on PATH or in the user's cache, else Debian's."""
    if settings.nats_server and (chosen := _chosen(settings.nats_server)):
        return chosen
    cached = _cache() / "nats-server"
    skipped = []
    for binary in _installed(cached):
        if not (fault := _fault(binary)):
            return binary
        skipped.append(f"Skipping {binary}: {fault}.")
    # Told only now: with a good binary at hand, this would be noise on every command.
    for line in skipped:
        print(line, file=sys.stderr)
    system = _system()
    if system.get("ID") != "debian":
        raise Refusal(f"The flock needs {NEEDED}. Install it with: {_install_command(system)}")
    return fetch(cached, DEBIAN_SUITE)


def fetch(target: Path, suite: str) -> Path:
    """Put the nats-server of a Debian suite at `target`, unless a good one is there."""
    try:
        _fetch_once(target, suite)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise _unfetched(str(error)) from None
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


def _installed(cached: Path) -> Iterator[Path]:
    # A relative entry of PATH would run whatever the current folder happens to hold.
    folders = [*filter(os.path.isabs, os.get_exec_path()), SYSTEM_FOLDER, str(cached.parent)]
    for folder in dict.fromkeys(map(Path, folders)):
        if os.path.isfile(folder / "nats-server"):
            yield folder / "nats-server"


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


def _cache() -> Path:
    configured = os.environ.get("XDG_CACHE_HOME", "")
    return Path(configured if os.path.isabs(configured) else os.path.expanduser("~/.cache"), "so-many-crows")


def _system() -> dict[str, str]:
    import platform

    try:
        return platform.freedesktop_os_release()
    except OSError:
        return {}


def _install_command(system: dict[str, str]) -> str:
    if sys.platform == "darwin":
        return "brew install nats-server"
    if system.get("ID") == "ubuntu" and system.get("VERSION_ID", "") >= "24.04":
        return "sudo apt install nats-server"
    folder = shlex.quote(str(_cache()))
    installer = "https://binaries.nats.dev/nats-io/nats-server/v2@latest"
    return f"(mkdir -p {folder} && cd {folder} && curl -fsSL {installer} | sh)"


def _fetch_once(cached: Path, suite: str) -> None:
    """Commands take turns, and the binary appears whole and checked, or not at all."""
    import shutil
    import tempfile

    cached.parent.mkdir(parents=True, exist_ok=True)
    with cached.with_suffix(".lock").open("a") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        if not _fault(cached):
            return
        print(f"Unpacking Debian's signed nats-server package into {cached.parent} (once).", file=sys.stderr)
        draft = cached.with_suffix(".new")
        with tempfile.TemporaryDirectory(prefix="crows-") as work:
            shutil.copy(_unpack(Path(work), _mirror(), suite), draft)
        if fault := _fault(draft):
            raise _unfetched(fault)
        draft.replace(cached)


def _mirror() -> str:
    """The Debian mirror that this machine already uses."""
    codename = _system().get("VERSION_CODENAME", DEBIAN_SUITE)
    targets = _run("apt-get", "indextargets", "--no-release-info", "--format", "$(RELEASE) $(REPO_URI)")
    sources = [line.split(maxsplit=1) for line in targets.splitlines()]
    for wanted in (codename, "stable", "testing", "unstable", "sid"):
        for release, mirror in sources:
            if release == wanted:
                return mirror
    raise _unfetched(f"apt has no source for {codename}")


def _unpack(work: Path, mirror: str, suite: str) -> Path:
    """Let apt download and verify the package, with all its state in `work`, so no root is needed."""
    (work / "lists/partial").mkdir(parents=True)
    (work / "cache/archives/partial").mkdir(parents=True)
    (work / "sources.list").write_text(f"deb [signed-by={DEBIAN_KEYRING}] {mirror} {suite} main\n")
    # The update hooks act on the system's own apt state.
    hooks = ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success")
    (work / "apt.conf").write_text("".join(f"#clear APT::Update::{hook};\n" for hook in hooks))
    options = {
        "Dir::Etc::SourceList": work / "sources.list",
        "Dir::Etc::SourceParts": "-",
        "Dir::State::Lists": work / "lists",
        "Dir::State::Status": os.devnull,
        "Dir::Cache": work / "cache",
        "Acquire::Languages": "none",
        "APT::Sandbox::User": "root",  # stay the current user: no other can write to `work`
    }
    apt = ["apt-get", "-qq", f"-c={work}/apt.conf", *(f"-o{name}={value}" for name, value in options.items())]
    _run(*apt, "--error-on=any", "update")
    _run(*apt, "download", "nats-server", cwd=work)
    _run("dpkg-deb", "--extract", *map(str, work.glob("*.deb")), str(work))
    return work / "usr/sbin/nats-server"


def _run(*command: str, cwd: Path | None = None) -> str:
    done = subprocess.run(
        command,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
        timeout=FETCH_TIMEOUT,
    )
    if done.returncode:
        raise _unfetched(done.stderr.strip().partition("\n")[0] or f"{command[0]} failed")
    return done.stdout


def _unfetched(cause: str) -> Refusal:
    return Refusal(f"Could not fetch Debian's nats-server ({cause}). Set CROWS_NATS_SERVER to a {NEEDED}.")
