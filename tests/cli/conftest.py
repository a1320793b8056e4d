"""The real `crows` command, as a process in a folder of its own."""

import asyncio
import json
import os
import pty
import re
import sys
from asyncio.subprocess import PIPE
from typing import NamedTuple

import pytest

from tests.support.flock import PATIENCE

THREE = "Write a haiku about rain\nPlan a picnic for four\nCompare tea and coffee\n"


class Ended(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def statuses(self):
        return [item["status"] for item in self.json["items"]]


class Command:
    """A command that is still running."""

    def __init__(self, process):
        self.process = process
        self._said = b""

    async def says(self, text):
        self._said += await asyncio.wait_for(self.process.stderr.readuntil(text.encode()), PATIENCE)

    async def line(self):
        return (await asyncio.wait_for(self.process.stdout.readline(), PATIENCE)).decode()

    def type(self, line):
        self.process.stdin.write(f"{line}\n".encode())

    async def end(self, typed=""):
        """Close its input after `typed`. With None, the input stays open and silent."""
        if typed is not None:
            self.process.stdin.write(typed.encode())
            self.process.stdin.close()
        streams = asyncio.gather(self.process.stdout.read(), self.process.stderr.read())
        out, err = await asyncio.wait_for(streams, 3 * PATIENCE)
        self.process.stdin.close()
        ended = Ended(await self.process.wait(), out.decode(), (self._said + err).decode())
        assert "Traceback" not in ended.err, ended.err
        return ended


class Terminal:
    """A command on a terminal."""

    def __init__(self, process, ours, theirs):
        self.process, self._ours, self._theirs = process, ours, theirs
        self._screen = asyncio.StreamReader(limit=1 << 22)
        asyncio.get_running_loop().add_reader(ours, lambda: self._screen.feed_data(os.read(ours, 4096)))

    async def shows(self, text):
        """All up to `text`, without its colours."""
        shown = await asyncio.wait_for(self._screen.readuntil(text.encode()), PATIENCE)
        return re.sub(r"\x1b\[\d*(;\d+)*m", "", shown.decode())

    def type(self, line):
        os.write(self._ours, f"{line}\n".encode())

    async def answer(self, question, line):
        shown = await self.shows(question)
        self.type(line)
        return shown

    def close(self):
        asyncio.get_running_loop().remove_reader(self._ours)
        os.close(self._ours)
        os.close(self._theirs)


class Crows:
    def __init__(self, folder):
        self.folder = folder
        self.environ = {"CROWS_REQUESTS_PER_MINUTE": "1000", "CROWS_SPOT_CHECKS": "0", "PYTHONUTF8": "1"}
        self.started, self.terminals = [], []

    def write(self, text=THREE, name="todo.txt"):
        (self.folder / name).write_text(text, encoding="utf-8")

    def read(self, name="todo.crows.md"):
        return (self.folder / name).read_text(encoding="utf-8")

    def use(self, flock):
        self.environ["CROWS_HOME"] = str(flock.home.path)

    async def spawn(self, *arguments, environ=(), **streams):
        self.started.append(
            await asyncio.create_subprocess_exec(
                *(sys.executable, "-m", "crows_cli", *arguments),
                cwd=self.folder,
                env=os.environ | self.environ | dict(environ),
                **({"stdin": PIPE, "stdout": PIPE, "stderr": PIPE} | streams),
            )
        )
        return self.started[-1]

    async def start(self, *arguments, **environ):
        return Command(await self.spawn(*arguments, environ=environ))

    async def on_terminal(self, *arguments, **environ):
        ours, theirs = pty.openpty()
        environ = {"TERM": "xterm", "COLUMNS": "100"} | environ
        process = await self.spawn(*arguments, environ=environ, stdin=theirs, stdout=theirs, stderr=theirs)
        self.terminals.append(Terminal(process, ours, theirs))
        return self.terminals[-1]

    async def __call__(self, *arguments, typed="", **environ):
        return await (await self.start(*arguments, **environ)).end(typed)


@pytest.fixture
async def crows(tmp_path):
    (folder := tmp_path / "project").mkdir()
    crows = Crows(folder)
    yield crows
    for process in crows.started:
        if process.returncode is None:
            process.terminate()
            await process.communicate()
    for terminal in crows.terminals:
        terminal.close()
