"""What `crows run` says of a list that it reads, from a file or from standard input."""

import fcntl
import os
import pty
import termios

from tests.cli.conftest import Terminal
from tests.todo.test_prose import PLAN


async def test_a_dry_run_shows_what_was_read_as_done_or_as_context(crows):
    out = (await crows("run", "-", "--dry-run", typed=PLAN)).out
    assert "Read as done\n  plinth (under Build)\n" in out
    assert "Read as context\n  **Goal**: a kiln by May.\n  ## Not planned\n  - porcelain\n" in out


async def test_a_piped_list_writes_its_results_to_the_pipe_and_is_known_again(crows):
    first = await crows(
        "run", "-", "--yes", typed="# Fair\n- Write a sign\n- Write a flyer\n- [x] Book a hall"
    )
    assert first.status == 0 and first.out.startswith("# Results: Fair")
    assert "Read as done: Book a hall" in first.err
    again = await crows(
        "run", "-", "--yes", "--json", typed="# Fair\n- Write a sign\n- Write a flyer\n- Plan it"
    )
    assert all(item["id"] in first.out for item in again.json["items"][:2])
    assert os.listdir(crows.folder) == [".crows"]


async def test_the_terminal_answers_for_a_piped_list(crows):
    ours, theirs = pty.openpty()
    process = await crows.spawn(
        "run", "-", stdout=theirs, stderr=theirs, preexec_fn=lambda: own_terminal(theirs)
    )
    crows.terminals.append(terminal := Terminal(process, ours, theirs))
    process.stdin.write(b"Write a sign\n")
    process.stdin.close()
    await terminal.answer("[y", "n")
    await terminal.shows("rejected")
    assert await process.wait() == 1


def own_terminal(terminal):
    os.setsid()
    fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)
