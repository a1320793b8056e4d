"""Small git repositories for tests, made with no configuration of the machine's."""

import os
import shlex
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

CHECK = f"{shlex.quote(sys.executable)} -S -m unittest -q"
CALCULATOR = {
    "calc.py": "def add(a, b):\n    return a + b\n",
    "test_calc.py": (
        "import unittest\n\nimport calc\n\n\nclass Calc(unittest.TestCase):\n"
        "    def test_add(self):\n        self.assertEqual(calc.add(2, 3), 5)\n"
    ),
}
"""A project that passes `CHECK`."""

Files = Mapping[str, str | bytes | None]


def git(folder: Path, *arguments: str) -> str:
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}
    owner = ["-c", "user.name=Owner", "-c", "user.email=owner@example.com"]
    done = subprocess.run(
        ["git", *owner, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.rstrip("\n")


def write(folder: Path, files: Files) -> None:
    """None deletes a file."""
    for name, content in files.items():
        path = folder / name
        if content is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)


def commit(folder: Path, files: Files, message: str = "Change") -> str:
    write(folder, files)
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", message)
    return git(folder, "rev-parse", "HEAD")


def make_repository(folder: Path, files: Files = CALCULATOR) -> Path:
    """One commit on `main`. It has no .gitignore and no identity configured."""
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-q", "-b", "main")
    commit(folder, files, "Start")
    return folder


def files_on(folder: Path, branch: str) -> list[str]:
    return git(folder, "ls-tree", "-r", "-z", "--name-only", branch).split("\0")[:-1]


def subjects(folder: Path, branch: str) -> list[str]:
    """Oldest first."""
    return git(folder, "log", "--reverse", "--first-parent", "--format=%s", branch).splitlines()
