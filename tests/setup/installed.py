"""The README's examples from an installed package, over a flock that the first release made.

`scripts/check-package` installs the wheel and runs this. `scripts/test-real-agents` runs the backlog.
"""

import json
import os
import re
import shlex
import shutil

import pytest

from tests.support.hosting import daemon, exported, fetch, free_ports, run
from tests.support.hosting_story import ROOT
from tests.support.samples import recorded, recorded_reply

pytestmark = pytest.mark.timeout(300)

CROWS = os.environ["INSTALLED_CROWS"]
BACKUP = ROOT / "tests/formats/format-1/history.backup"
EXAMPLES = re.findall(r"(?m)(?:^|^\$ |`)\./crows ([^`#\n]+)", (ROOT / "README.md").read_text())


@pytest.fixture
def crows(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("*.crows.md"))
    (tmp_path / "todo.txt").write_text("How long do crows live?\n")

    async def crows(*arguments, **environ):
        ended = await run(CROWS, *arguments, cwd=tmp_path, stdin=b"y\n" * 9, **environ)
        assert ended.status == 0, ended.out.decode() + ended.err
        return ended.out

    return crows


async def test_a_new_flock_flies_the_first_example_with_no_key(crows, tmp_path):
    items = json.loads(await crows(*shlex.split(EXAMPLES[0]), "--json"))["items"]
    assert [item["status"] for item in items] == ["accepted"] * 3
    assert "[mock]" in (tmp_path / "examples/todo.crows.md").read_text()


async def test_every_example_works_over_the_first_releases_flock(crows, api, tmp_path):
    await crows("restore", BACKUP)
    *others, up = (shlex.split(each) for each in EXAMPLES if "--agent" not in each)
    assert {each[0] for each in others} == {"run", "demo", "check"}
    for example in others:
        await crows(*example, **api.environ)

    async with daemon(CROWS, *up, "--port", str(*free_ports(1)), cwd=tmp_path) as flock:
        await flock.says("Ctrl-C stops")
        url = exported(await crows("env"))["CROWS_URL"]
        assert (await fetch(f"{url}/signin"))[0] == 200
        quarantined = json.loads(await crows("status", "--json"))["quarantined"]
        assert quarantined == recorded_reply(recorded(BACKUP), "/api/status")["quarantined"]
        flock.process.terminate()
        assert await flock.ended() == 0
