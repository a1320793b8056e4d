"""The launcher, on a checkout so small that it installs without a network."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
BACKEND = r"""
import zipfile

FILES = {
    "echo.py": "import os, sys\ndef main(): print(sys.argv[1:], os.getcwd(), sys.stdin.read())",
    "echo-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: echo\nVersion: 1",
    "echo-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any",
    "echo-1.dist-info/entry_points.txt": "[console_scripts]\ncrows = echo:main",
    "echo-1.dist-info/RECORD": "",
}

def build_editable(folder, *_, **__):
    with zipfile.ZipFile(f"{folder}/echo-1-py3-none-any.whl", "w") as wheel:
        for name, text in FILES.items():
            wheel.writestr(name, text)
    return "echo-1-py3-none-any.whl"
"""


@pytest.fixture
def checkout(tmp_path):
    root = tmp_path / "my crows"
    shutil.copytree(ROOT / "scripts", root / "scripts")
    shutil.copy(ROOT / "crows", root)
    (root / "pyproject.toml").write_text(PYPROJECT)
    (root / "backend.py").write_text(BACKEND)
    (root / "requirements").mkdir()
    (root / "requirements/runtime.txt").touch()
    (root / "requirements/build.txt").touch()
    return root


@pytest.fixture
def launch(checkout, tmp_path):
    """Runs the launcher through a link, from another folder, with `tmp_path/bin` as the whole PATH."""
    (tmp_path / "bin").mkdir()
    for tool in ("cat", "cksum", "dirname", "readlink"):
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    (tmp_path / "bin/python3").symlink_to(Path(sys.executable).resolve())
    (tmp_path / "bin/crows").symlink_to("../my crows/crows")
    environ = {**os.environ, "PATH": str(tmp_path / "bin"), "PIP_NO_INDEX": "1"}
    return lambda *arguments: subprocess.run(
        ["crows", *arguments], cwd=tmp_path, env=environ, input="y", capture_output=True, text=True
    )


@pytest.mark.timeout(400)
def test_the_environment_is_made_once_and_again_only_when_the_pins_change(checkout, launch, tmp_path):
    with ThreadPoolExecutor() as pool:
        racers = list(pool.map(launch, ["a b", "a b"]))
    assert [racer.stdout for racer in racers] == [f"['a b'] {tmp_path} y\n"] * 2
    assert sum("Setting up" in racer.stderr for racer in racers) == 1
    assert launch().stderr == ""

    (checkout / ".venv/stale").touch()
    (checkout / "requirements/runtime.txt").write_text("unhashed==1\n")
    failed = launch()
    assert (failed.returncode, failed.stdout) == (2, "")
    assert "Could not set up" in failed.stderr

    (checkout / "requirements/runtime.txt").write_text("")
    assert launch().stdout == f"[] {tmp_path} y\n"
    assert not (checkout / ".venv/stale").exists()


def test_an_environment_made_by_hand_is_never_emptied(checkout, launch):
    (checkout / ".venv").mkdir()
    (checkout / ".venv/mine").touch()
    assert "Move or delete it" in launch().stderr
    assert (checkout / ".venv/mine").exists()


@pytest.mark.parametrize(
    ("python", "fix"),
    [
        ("exit 1", "Python 3.11 or later"),
        ("case $2 in *ensurepip*) exit 1;; esac; echo 3.12", "apt install python3.12-venv"),
    ],
)
def test_a_lacking_python_gets_one_line_with_the_fix(launch, tmp_path, python, fix):
    (tmp_path / "bin/python3").unlink()
    (tmp_path / "bin/python3").write_text(f"#!/bin/sh\n{python}\n")
    (tmp_path / "bin/python3").chmod(0o755)
    refused = launch()
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)
    assert fix in refused.stderr
