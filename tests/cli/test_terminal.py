"""On a real terminal, where there is a live status line."""

import asyncio
import os
import pty
import termios
import tty

from tests.support.flock import PATIENCE


async def test_the_status_line_is_gone_before_each_prompt(crows, api):
    api.control(latency_ms=150, text="[/bold] \x1b[2J" + "long " * 40, spare_schemas=True)
    crows.write("Write a haiku\n")
    terminal = await crows.on_terminal("run", "todo.txt", COLUMNS="60", **api.environ)
    for prompt in ("new plan]", "another try]"):
        live, _, after = (await terminal.answer(prompt, "y")).rpartition("\x1b[?25h")  # the cursor is back
        assert "of 100,000" in live and "in flight" not in after
    assert await terminal.process.wait() == 0
    quoted = [line for line in after.splitlines() if "long" in line]
    assert quoted[0].startswith(r"  │ [/bold] \x1b[2J")
    assert len(quoted) > 1 and all(line.startswith("  │ ") and len(line) <= 60 for line in quoted)


async def test_what_is_typed_ahead_answers_nothing(crows):
    crows.write("Write a haiku\n")
    ours, theirs = pty.openpty()
    os.write(ours, b"y\ny\ny")  # two lines, and the start of a third
    process = await crows.spawn("run", "todo.txt", stdin=theirs, stdout=theirs, stderr=theirs)
    screen = asyncio.StreamReader()
    asyncio.get_running_loop().add_reader(ours, lambda: screen.feed_data(os.read(ours, 4096)))
    try:
        assert b"is ignored" in await asyncio.wait_for(screen.readuntil(b"new plan]"), PATIENCE)
        os.write(ours, b"\n")
        await asyncio.wait_for(screen.readuntil(b"Left open."), PATIENCE)
        assert await process.wait() != 0
        assert termios.tcgetattr(theirs)[tty.LFLAG] & termios.ECHO
    finally:
        asyncio.get_running_loop().remove_reader(ours)
        os.close(ours)
        os.close(theirs)
