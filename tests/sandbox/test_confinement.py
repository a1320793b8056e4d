"""Git's passwords and hooks, pyenv, and a killed `crows`. Every file and process is the test's own."""

import asyncio
import os
import signal
import subprocess
import sys
from contextlib import AsyncExitStack

import pytest

from crows_cli.agents import workspace
from crows_cli.agents.command import Command, shell
from crows_cli.sandbox import Sandbox, kept_folder
from crows_shared.settings import Settings
from tests.support.outside import Lifeline


@pytest.fixture(autouse=True)
def _owner(tmp_path, monkeypatch):
    for folder in ("user", "project", "checkout"):
        (tmp_path / folder).mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.delenv(name, raising=False)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


async def run(folder, script, **options):
    sandbox = await Sandbox.open(Settings(bwrap=os.environ["CROWS_BWRAP"]))
    environment = {name: os.environ[name] for name in ("HOME", "PATH")}
    return (await Command(shell(script), folder, environment, 30, sandbox, **options).capture(10_000)).output


@pytest.mark.parametrize("folder", ["checkout", "project"])
async def test_secrets_are_hidden_and_other_files_are_not(tmp_path, folder):
    names = (
        "project/.env project/.crows/secrets/owner user/.ssh/id user/.aws/credentials user/.codex/auth.json"
    )
    paths = [write(tmp_path / name, "SECRET") for name in names.split()]
    paths += [write(tmp_path / "user/.gitconfig", '[url "https://me:SECRET@host.invalid"]\n')]
    paths += [write(tmp_path / "user/notes", "plain")]
    seen = await run(tmp_path / folder, f"cat {' '.join(map(str, paths))}")
    assert "plain" in seen and "SECRET" not in seen


async def test_a_kept_repository_gains_nothing_that_runs_unasked(tmp_path):
    project = tmp_path / "project"
    subprocess.run(["git", "init", "-q"], check=True)
    subprocess.run(["git", "config", "core.hooksPath", "tools/hooks"], check=True)
    hook, config = write(project / "tools/hooks/pre-commit", "mine"), (project / ".git/config").read_text()
    targets = ".git/config .git/hooks/post-merge tools/hooks/pre-commit .mcp.json .env code.py"
    await run(project, f"mv .git old; mv tools old; echo x | tee -a {targets}")
    assert (hook.read_text(), (project / ".git/config").read_text()) == ("mine", config)
    assert not (project / ".git/hooks/post-merge").exists() and not (project / ".mcp.json").exists()
    assert ((project / ".env").read_text(), (project / "code.py").read_text()) == ("", "x\n")


async def test_kill_9_of_the_caller_ends_even_a_new_session(tmp_path):
    line = Lifeline(tmp_path)
    script = f"setsid sh -c '{line.hold}; sleep 60' & sleep 60"
    code = f"""import asyncio, pathlib
from crows_cli.agents.command import Command, Sandbox, shell
sandbox = Sandbox(pathlib.Path({os.environ["CROWS_BWRAP"]!r}))
asyncio.run(Command(shell({script!r}), pathlib.Path.cwd(), {{}}, 60, sandbox, disposable=True).capture(9))"""
    caller = await asyncio.create_subprocess_exec(sys.executable, "-c", code)
    try:
        await line.held()
    finally:
        caller.kill()
        await caller.wait()
    await line.let_go()


def test_exported_secrets_are_withheld_unless_passed_or_the_commands_way_to_sign_in(tmp_path):
    plain = {"GIT_CONFIG_KEY_0", "MAX_THINKING_TOKENS", "AWS_REGION", "PWD"}
    sign_in = {"GEMINI_API_KEY", "MY_KEY", "CLAUDE_CODE_OAUTH_TOKEN"}
    secret = {"GH_TOKEN", "NPM_TOKEN", "AWS_SECRET_ACCESS_KEY", "AZURE_CLIENT_SECRET", "PGPASSWORD"}
    exported = dict.fromkeys(plain | sign_in | secret, "x")
    assert workspace.environment(exported, tmp_path, "", ["NPM_TOKEN"]).keys() == plain | {"NPM_TOKEN"}
    assert workspace.environment(exported, tmp_path, "", [], signs_in=True).keys() == plain | sign_in


async def test_pyenv_can_rewrite_its_shims_after_pip_but_not_the_owners(tmp_path):
    shim = write(tmp_path / "user/.pyenv/shims/pip", "mine\n")
    assert await run(tmp_path / "checkout", f"cat {shim} && echo x > {shim}") == "mine\n"
    assert shim.read_text() == "mine\n"


CREATES = (
    "git init -q app; git init -q node_modules/x; git init -q --bare deep/bare; mkdir -p docs/.vscode; "
    "touch .envrc app/.envrc app/code.py; chmod 500 app; chmod 100 deep"
)
CREATED = ".envrc app/.envrc app/.git node_modules/x/.git deep/bare/HEAD deep/bare/config docs/.vscode"


def still_there(project):
    return [name for name in CREATED.split() if os.path.lexists(project / name)]


async def test_nor_does_any_subfolder_and_what_was_there_stays(tmp_path):
    project = tmp_path / "project"
    mine = write(project / "old/.envrc", "mine")
    await run(project, f"{CREATES}; echo x > old/.envrc; mkdir node_modules/x/.vscode")
    assert (project / "deep").stat().st_mode & 0o777 == 0o100
    (project / "deep").chmod(0o700)
    assert still_there(project) == [] and mine.read_text() == "mine"
    assert len(list(project.glob("app/.git.from-agent-*/HEAD"))) == 1
    assert (project / "app/code.py").exists() and (project / "node_modules/x/.vscode").exists()


async def test_what_one_slot_made_is_not_the_owners_to_the_next(tmp_path):
    folder = tmp_path / "checkout"
    with (tmp_path / "reports").open("w+b") as reports:
        async with AsyncExitStack() as second:
            async with kept_folder.watching(folder, set(), reports):
                (folder / ".envrc").touch()
                await second.enter_async_context(kept_folder.watching(folder, set(), reports))
            (folder / ".envrc").touch()
    assert not (folder / ".envrc").exists()


async def test_nor_after_kill_9_of_the_caller(tmp_path):
    project = tmp_path / "project"
    line = Lifeline(project)
    script = f"{CREATES}; {line.hold}; while :; do true > .mcp.json; done"
    code = f"""import asyncio, pathlib
from crows_cli.agents.command import Command, Sandbox, shell
sandbox = Sandbox(pathlib.Path({os.environ["CROWS_BWRAP"]!r}), dotenv_files=(pathlib.Path("../.env"),))
asyncio.run(Command(shell({script!r}), pathlib.Path.cwd(), {{}}, 60, sandbox).capture(9))"""
    caller = await asyncio.create_subprocess_exec(
        sys.executable, "-c", code, stderr=subprocess.PIPE, start_new_session=True
    )
    try:
        await line.held()
    finally:
        os.killpg(caller.pid, signal.SIGKILL)
        _, said = await caller.communicate()  # until all that holds its terminal has ended
    await line.let_go()
    (project / "deep").chmod(0o700)
    assert still_there(project) == [] and not (project / ".mcp.json").exists()
    assert b".envrc could run outside the sandbox" in said
