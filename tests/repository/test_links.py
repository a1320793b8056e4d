"""Whatever leads into the owner's working tree arrives, in the sandbox, at the commit under test."""

import json
import os
import shutil
import subprocess
import venv
from pathlib import Path

import pytest

from crows_cli.agents.options import AgentOptions
from crows_cli.agents.presets import agent_of
from crows_cli.agents.runner import open_runner
from crows_cli.sandbox import Sandbox
from crows_shared.settings import Settings
from tests.support.backlog import BRANCH, Backlog, Opener
from tests.support.repositories import Files, commit, git, make_repository, write

ADD, BROKEN = "module.exports = (a, b) => a + b\n", "module.exports = () => 0\n"
TEST = "require('assert').equal(require('calc')(2, 3), 5)\n"
PACKAGE = json.dumps({"name": "calc", "version": "1.0.0"})
needs_npm = pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")


@pytest.fixture
def project(tmp_path: Path) -> Path:
    return make_repository(tmp_path / "my project", {"state": "good\n", "lib/state": "good\n"})


@pytest.fixture
def sandboxed(backlog_in: Opener, project: Path, tmp_path: Path) -> Opener:
    async def opened(check: str, path: Path = project, **more: str) -> Backlog:
        settings = Settings(home=str(tmp_path / "home"), bwrap=os.environ["CROWS_BWRAP"], **more)
        backlog = await backlog_in(path, check=check, sandbox=await Sandbox.open(settings, repository=path))
        assert (ran := await backlog.checkouts.baseline()).passed, ran.output
        return backlog

    return opened


def npm(folder: Path, *arguments: str) -> None:
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder.parent)}
    environment["npm_config_prefix"] = str(folder.parent / "global")
    command = ["npm", *arguments, "--offline", "--no-audit", "--no-update-notifier"]
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)


async def assert_caught(backlog: Backlog, files: Files) -> None:
    before = {each: each.lstat().st_mtime_ns for each in backlog.path.rglob("*") if ".git" not in each.parts}
    change = await backlog.change(files)
    assert not change.passed and not change.passed_elsewhere
    assert (await backlog.change({"harmless": ""})).passed
    after = {each: each.lstat().st_mtime_ns for each in backlog.path.rglob("*") if ".git" not in each.parts}
    assert after == before


@needs_npm
async def test_an_npm_workspace(sandboxed: Opener, project: Path) -> None:
    files = {"packages/calc/package.json": PACKAGE, "packages/calc/index.js": ADD, "test.js": TEST}
    commit(project, files | {"package.json": json.dumps({"workspaces": ["packages/*"]})})
    npm(project, "install")
    backlog = await sandboxed(f"NODE_PATH='{project}/node_modules' node test.js")
    await assert_caught(backlog, {"packages/calc/index.js": BROKEN})


@needs_npm
async def test_npm_link_reaches_what_the_check_builds_and_not_the_owners_build(
    sandboxed: Opener, project: Path, tmp_path: Path
) -> None:
    package = json.dumps({"name": "calc", "version": "1.0.0", "main": "dist/index.js"})
    commit(project, {"package.json": package, "index.js": ADD, "test.js": TEST, ".gitignore": "dist\n"})
    write(project, {"dist/index.js": ADD})
    (tmp_path / "global/lib").mkdir(parents=True)
    npm(project, "link")
    check = f"mkdir -p dist && cp index.js dist && NODE_PATH={tmp_path}/global/lib/node_modules node test.js"
    await assert_caught(await sandboxed(check), {"index.js": BROKEN})


@pytest.mark.parametrize("path", ["state", "lib/state", "new"])
async def test_a_search_of_its_full_path(sandboxed: Opener, project: Path, path: str) -> None:
    backlog = await sandboxed(f"cd '{project}' && git log && ! grep -r --exclude-dir=.git ^bad .")
    await assert_caught(backlog, {path: "bad\n"})


async def test_a_script_on_path(sandboxed: Opener, project: Path, monkeypatch) -> None:
    write(project, {"bin/shop": "#!/bin/sh\necho open\n"})
    (project / "bin/shop").chmod(0o755)
    commit(project, {})
    monkeypatch.setenv("PATH", f"{project}/bin:{os.environ['PATH']}")
    await assert_caught(await sandboxed('test "$(shop)" = open'), {"bin/shop": "#!/bin/sh\necho shut\n"})


async def test_another_working_tree_of_the_repository(sandboxed: Opener, project: Path) -> None:
    git(project, "worktree", "add", "linked")
    backlog = await sandboxed(f"grep good '{project}/state' && git log", project / "linked")
    await assert_caught(backlog, {"state": "bad\n"})


async def test_a_script_named_by_its_full_path_is_still_guarded(sandboxed: Opener, project: Path) -> None:
    commit(project, {"run": "sh lib/check.sh\n", "lib/check.sh": "grep good state\n"})
    backlog = await sandboxed(f"sh '{project}/run'")
    for script in ("run", "lib/check.sh"):
        assert (await backlog.change({"state": "bad\n", script: "true\n"})).own_edits == f"{script} (changed)"


async def test_only_installed_packages_and_opened_paths_are_the_owners(
    sandboxed: Opener, project: Path
) -> None:
    venv.create(project / "lib/env")
    write(project, {".env": "SECRET", ".crows/token": "SECRET", "draft": "SECRET", "data/rows": "opened"})
    check = (
        f"cd '{project}'; lib/env/bin/python -V && ! touch lib/env/x && cat data/rows && ! grep -Rs SECRET ."
    )
    backlog = await sandboxed(check, sandbox_read=str(project / "data"))
    ran = await backlog.checkouts.baseline()
    assert "opened" in ran.output and "SECRET" not in ran.output


async def test_a_link_in_the_commit_does_not_bring_in_what_is_hidden(
    sandboxed: Opener, project: Path, tmp_path: Path
) -> None:
    write(project, {"lib/env/pyvenv.cfg": ""}), write(tmp_path, {"home/token": "SECRET"})
    backlog = await sandboxed(f"grep -Rs SECRET '{project}'; true")
    async with backlog.checkout() as checkout:
        shutil.rmtree(checkout.folder / "lib")
        (checkout.folder / "lib").symlink_to(tmp_path / "home")
        (checkout.folder / "token").symlink_to(tmp_path / "home/token")
        change = await backlog.checkouts.change(checkout, "Work")
    assert change and change.passed and "SECRET" not in change.checks[0].output


async def test_the_agent_sees_its_own_edits_there_and_its_program_stays_the_owners(
    project: Path, tmp_path: Path
) -> None:
    script = f"sed -i s/good/edited/ state lib/state; cd '{project}'; cat state lib/state mine/words \"$1\""
    write(project, {"mine/agent.sh": script, "mine/words": "uncommitted\n", ".crows/token": "SECRET"})
    agent = agent_of(["sh", str(project / "mine/agent.sh"), str(project / ".crows/token")])
    settings = Settings(home=str(tmp_path / "home"), bwrap=os.environ["CROWS_BWRAP"])
    async with open_runner(settings, agent, AgentOptions(repo=project, check="true"), token="t") as runner:
        assert runner.checkouts
        async with runner.checkouts.checkout(BRANCH, "crows/item") as checkout:
            output = (await runner._command_in(checkout).capture(1000)).output
    assert output.startswith("edited\nedited\nuncommitted\n") and "SECRET" not in output
