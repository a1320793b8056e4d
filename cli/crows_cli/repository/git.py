"""Running git with no hooks, no network, and none of the caller's `GIT_` variables."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from crows_shared.errors import Refusal
from crows_shared.protocol.names import clip

LONGEST = 600
"""Seconds. A named pipe in place of a file would otherwise stop git for ever."""
_SAFE = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false", "-c", "protocol.allow=never")
_KEPT = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH")


class GitFailed(Refusal):
    pass


class Git(NamedTuple):
    folder: Path
    variables: Mapping[str, str] = {}

    def using(self, **variables: str | Path) -> "Git":
        return Git(self.folder, {**self.variables, **{name: str(each) for name, each in variables.items()}})

    def __call__(self, *arguments: str, feed: str = "", may_fail: bool = False) -> str:
        """Its output, less the last line break. With `may_fail`, status 1 is an answer and no error."""
        return self.raw(*arguments, feed=feed, may_fail=may_fail).removesuffix("\n")

    def fields(self, *arguments: str, may_fail: bool = False) -> list[str]:
        """For a command that is given `-z`."""
        return self.raw(*arguments, may_fail=may_fail).split("\0")[:-1]

    def raw(self, *arguments: str, feed: str = "", may_fail: bool = False) -> str:
        inherited = {name: each for name, each in os.environ.items() if name[:4] != "GIT_" or name in _KEPT}
        try:
            done = subprocess.run(
                ["git", *_SAFE, "--literal-pathspecs", *arguments],
                input=os.fsencode(feed),
                capture_output=True,
                cwd=self.folder,
                env={**inherited, "LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", **self.variables},
                timeout=LONGEST,
                start_new_session=True,  # Ctrl-C must not stop it halfway through moving a branch
            )
        except OSError as error:
            raise GitFailed(f"git cannot be run in {self.folder}: {error.strerror}.") from None
        except subprocess.TimeoutExpired:
            raise GitFailed(f"`git {arguments[0]}` had not finished after {LONGEST} s.") from None
        if done.returncode not in (0, int(may_fail)):
            cause = " ".join(done.stderr.decode(errors="replace").split())
            raise GitFailed(f"`git {arguments[0]}` failed: {clip(cause, 600)}")
        return os.fsdecode(done.stdout)


def ended(fields: Iterable[str]) -> str:
    """The input of a command that is given `-z`."""
    return "".join(f"{each}\0" for each in fields)


def legible(text: str) -> str:
    """Git's output may hold any bytes, and JSON may not."""
    return os.fsencode(text).decode(errors="replace")


def named(path: str) -> str:
    """A path on one line."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in legible(path))


def listed(paths: Iterable[str], most: int = 20) -> str:
    names = [clip(named(each), 200) for each in paths]
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
