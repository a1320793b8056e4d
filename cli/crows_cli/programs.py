"""Finds the programs that the flock runs, and unpacks a missing one from Debian's signed package."""

import fcntl
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

DEBIAN_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
FETCH_TIMEOUT = 300

Fault = Callable[[Path], str | None]
"""Says what is wrong with a binary, if anything is."""


class Unfetched(Exception):
    pass


def cache() -> Path:
    configured = os.environ.get("XDG_CACHE_HOME", "")
    return Path(configured if os.path.isabs(configured) else os.path.expanduser("~/.cache"), "so-many-crows")


def system() -> dict[str, str]:
    import platform

    try:
        return platform.freedesktop_os_release()
    except OSError:
        return {}


def installed(cached: Path, *also: str) -> Iterator[Path]:
    """Each program of that name: on PATH, in the folders `also`, and `cached` itself."""
    # A relative entry of PATH would run whatever the current folder happens to hold.
    folders = [*filter(os.path.isabs, os.get_exec_path()), *also, str(cached.parent)]
    for folder in dict.fromkeys(map(Path, folders)):
        if os.path.isfile(folder / cached.name):
            yield folder / cached.name


def fetch(target: Path, package: str, member: str, suite: str, fault: Fault) -> None:
    """Put a package's `member` at `target`. Commands take turns, and it appears whole and checked, or not."""
    import shutil
    import tempfile

    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.with_suffix(".lock").open("a") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)
            if not fault(target):
                return
            print(
                f"Unpacking Debian's signed {package} package into {target.parent} (once).", file=sys.stderr
            )
            draft = target.with_suffix(".new")
            with tempfile.TemporaryDirectory(prefix="crows-") as work:
                _unpack(Path(work), package, _sources(suite))
                shutil.copy(Path(work, member), draft)
            if problem := fault(draft):
                raise Unfetched(problem)
            draft.replace(target)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unfetched(str(error)) from None


def _sources(suite: str) -> dict[str, str]:
    """The mirror that this machine already uses, and its source of that suite's security updates, if any."""
    codename = system().get("VERSION_CODENAME", suite)
    targets = _run("apt-get", "indextargets", "--no-release-info", "--format", "$(RELEASE) $(REPO_URI)")
    mirrors = dict(line.split(maxsplit=1) for line in reversed(targets.splitlines()))
    updates = {release: mirror for release, mirror in mirrors.items() if release == f"{suite}-security"}
    for wanted in (codename, "stable", "testing", "unstable", "sid"):
        if wanted in mirrors:
            return {suite: mirrors[wanted]} | updates
    raise Unfetched(f"apt has no source for {codename}")


def _unpack(work: Path, package: str, sources: dict[str, str]) -> None:
    """Let apt download and verify the package, with all its state in `work`, so no root is needed."""
    (work / "lists/partial").mkdir(parents=True)
    (work / "cache/archives/partial").mkdir(parents=True)
    (work / "sources.list").write_text(
        "".join(f"deb [signed-by={DEBIAN_KEYRING}] {url} {suite} main\n" for suite, url in sources.items())
    )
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
    _run(*apt, "download", package, cwd=work)
    _run("dpkg-deb", "--extract", *map(str, work.glob("*.deb")), str(work))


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
        raise Unfetched(done.stderr.strip().partition("\n")[0] or f"{command[0]} failed")
    return done.stdout
