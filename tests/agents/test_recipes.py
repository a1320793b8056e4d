"""The recipes in docs/agents.md, run as they are written."""

import os
import re
import sys
from pathlib import Path

import pytest

from tests.support.outside import BAKERY, NAME, asked

PAGE = (Path(__file__).parents[2] / "docs/agents.md").read_text()


def blocks(heading):
    section = PAGE.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    return re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)


@pytest.fixture
def shell(crows, tmp_path):
    (tmp_path / "bin").mkdir()
    for name, script in {
        "claude": f"echo '{NAME}'",
        "crows": f'exec "{sys.executable}" -m crows_cli "$@"',
    }.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    path = f"{tmp_path / 'bin'}:{os.environ['PATH']}"
    return lambda script, **environ: crows(script, program=("sh", "-ec"), PATH=path, **environ)


async def test_the_command_recipe(flock, shell, tmp_path):
    joining, asking = blocks("A command")
    await (await shell(f"exec {joining}")).says("waits for work")
    (tmp_path / "work/todo.txt").write_text(f"{BAKERY}\n")
    owner = await shell(asking)
    await owner.ends()
    assert NAME in (tmp_path / "work/todo.crows.md").read_text(), owner.said
    await asked(flock, "output")


@pytest.mark.parametrize("heading", ["MCP", "HTTP"])
async def test_the_client_recipes(flock, shell, tmp_path, heading):
    set_up, *_, client = blocks(heading)
    (tmp_path / "work/client.py").write_text(client)
    ash = await shell(f'{set_up}CROWS_URL={flock.url} exec "{sys.executable}" client.py')
    await ash.says("Ash is enrolled")
    await flock.request(BAKERY, to="Ash")
    assert (await ash.ends())[0] == 0
    assert [ask.shown for ask in await flock.asks("output")] == [NAME]
