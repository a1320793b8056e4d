import subprocess
import sys

import pytest

from crows_cli import nats_binary
from crows_shared import settings


@pytest.fixture(scope="session")
def binary():
    return nats_binary.find(settings.load())


@pytest.fixture
def command():
    """Runs Python code as another process, which then waits to be killed. Gives it and its first line."""
    started = []

    def start(code, *arguments):
        process = subprocess.Popen(
            [sys.executable, "-uc", f"import os, sys\n{code}\nsys.stdin.read()", *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        started.append(process)
        return process, process.stdout.readline().strip()

    yield start
    for process in started:
        with process:
            process.kill()
