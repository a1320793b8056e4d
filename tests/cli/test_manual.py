"""Where the manual shows a command with its output, the command prints that."""

import re
import shlex
import shutil
from asyncio.subprocess import STDOUT
from pathlib import Path

import pytest

from tests.support.hosting import free_ports
from tests.support.tool_server import ToolServer, write_tools

ROOT = Path(__file__).parents[2]
ID, TIME, SECONDS, COUNT = r"[0-9a-f]{16}", r"\d\d \w{3} \d{4} \d\d:\d\d \S+", r"\d+\.\d s", r" *\d[\d,]+"
VARYING = re.compile(rf" {ID}| {TIME}| {SECONDS}|{COUNT}(?= tokens| of |  )|(?<=127.0.0.1:)\d+")


def shown_in(page):
    """Each command of the page's first transcript, with its output."""
    transcript = re.search(r"```console\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1]
    parts = (each.partition("\n") for each in re.split(r"(?m)^\$ ", transcript)[1:])
    return [(shlex.split(command)[1:], output.strip("\n")) for command, _, output in parts]


def assert_shows(shown, printed):
    """`…` stands for anything."""
    rest = VARYING.sub("N", printed)
    for part in filter(None, (each.strip("\n") for each in VARYING.sub("N", shown).split("…"))):
        _, found, rest = rest.partition(part)
        assert found, f"{part}\nis not in its place in\n{printed}"


async def printed_by(crows, arguments):
    process = await crows.spawn(*arguments, stderr=STDOUT)
    printed = (await process.communicate(b"y\n" * 5))[0].decode()
    assert process.returncode == 0, printed
    return printed


@pytest.mark.parametrize("page", ["README.md", "docs/lists.md", "docs/documents.md", "docs/coding.md"])
async def test_with_no_key(crows, page):
    shutil.copytree(ROOT / "examples", crows.folder / "examples", ignore=shutil.ignore_patterns("*.crows.md"))
    crows.environ["CROWS_SPOT_CHECKS"] = "0"
    for arguments, shown in shown_in(page):
        assert_shows(shown, await printed_by(crows, arguments))


async def test_an_action(crows, api, tmp_path):
    email = {"to": "ann@example.org", "body": "Dear Ann,\nWe launch on 14 May."}
    api.control(calls=[[{"name": "office__send_email", "input": email}]])
    api.control(text="I emailed Ann that we launch on 14 May.", spare_schemas=True)
    crows.environ |= api.environ | {"CROWS_TOOLS": write_tools(tmp_path, office=ToolServer(tmp_path).entry())}
    crows.write("Email ann@example.org that we launch on 14 May\n")
    [(arguments, shown)] = shown_in("docs/tools.md")
    assert_shows(shown, await printed_by(crows, arguments))


async def test_a_local_model(crows, api):
    (variables, _), (arguments, shown) = shown_in("docs/models.md")
    crows.environ |= dict(each.split("=") for each in variables) | {"OPENAI_BASE_URL": f"{api.url}/v1"}
    assert_shows(shown, await printed_by(crows, arguments))


async def test_a_running_flock(crows):
    [(arguments, shown)] = shown_in("docs/operating.md")
    process = await crows.spawn(*arguments, "--port", str(*free_ports(1)), stderr=STDOUT)
    assert_shows(shown, (await process.stdout.readuntil(b"stops the flock.")).decode())
