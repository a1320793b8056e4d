import asyncio
import os
import signal
import sys

import pytest

from tests.support.outside import Process


@pytest.fixture
async def crows(tmp_path):
    """`await crows("join", …)` starts the real command, in a folder of its own, on the test's flock."""
    started = []
    (tmp_path / "work").mkdir()

    async def crows(*arguments, program=(sys.executable, "-m", "crows_cli"), **environ):
        own = {"CROWS_HOME": str(tmp_path / "home"), "XDG_DATA_HOME": str(tmp_path / "data")}
        process = await asyncio.create_subprocess_exec(
            *program,
            *arguments,
            cwd=tmp_path / "work",
            env=os.environ | own | environ,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        started.append(process)
        return Process(process)

    yield crows
    for process in started:
        if process.returncode is None:
            process.send_signal(signal.SIGTERM)
        await process.communicate()
