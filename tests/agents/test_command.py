"""One run of an agent's command, and what it is given."""

import asyncio
import os
from pathlib import Path

import pytest

from crows_cli.agents import command, workspace
from crows_shared.errors import Refusal
from tests.support.outside import Lifeline

LIMIT = 64 * 1024


@pytest.fixture(autouse=True)
def _short_grace(monkeypatch):
    monkeypatch.setattr(command, "GRACE", 0.5)


def run(folder, script, prompt="", timeout=20):
    return command.Command(["/bin/sh", "-c", script], folder, dict(os.environ), timeout).run(prompt, LIMIT)


@pytest.mark.parametrize(
    ("script", "failure"),
    [
        ("echo half; exit 3", "exited with status 3"),
        ("echo half; kill -9 $$", "ended by signal 9"),
        ("echo", "printed nothing"),
        ("yes", "more than the 64 KB"),
        ("head -c 20000 /dev/zero", "more than the 64 KB"),  # six bytes each, as stored
        ("yes >&2", "64 MB to standard error"),
    ],
)
async def test_a_bad_run_delivers_nothing_and_says_why(tmp_path, script, failure):
    result = await run(tmp_path, script)
    assert not result.text and failure in result.failure


async def test_text_goes_in_and_comes_out_unchanged(tmp_path):
    prompt = "    $(touch pwned); `date` — küche"
    result = await run(tmp_path, "cat /dev/stdin; echo thinking >/dev/stderr", prompt)
    assert result == (prompt, "", "thinking", "")
    assert (await run(tmp_path, r"printf 'caf\351'", "unread " * 100_000)).text == "caf\ufffd"
    assert len((await run(tmp_path, f"head -c {LIMIT} /dev/zero | tr '\\0' a")).text) == LIMIT


async def test_what_a_command_leaves_running_is_ended_and_its_answer_kept(tmp_path):
    line = Lifeline(tmp_path)
    assert (await run(tmp_path, f"{line.hold}; sleep 600 & echo done")).text == "done"
    await line.let_go()


async def test_a_silent_command_that_ignores_sigterm_is_ended(tmp_path):
    line = Lifeline(tmp_path)
    result = await run(tmp_path, f"trap '' TERM; {line.hold}; sleep 600 & sleep 600", timeout=1)
    assert result.failure == "Its command had not finished after 1 s."
    await line.let_go()


async def test_cancelling_ends_the_whole_group(tmp_path):
    line = Lifeline(tmp_path)
    running = asyncio.create_task(run(tmp_path, f"{line.hold}; sleep 600 & sleep 600"))
    await line.held()
    running.cancel()
    await line.let_go()
    await asyncio.wait([running])
    assert running.cancelled()


def agents_environment(*arguments):
    return workspace.environment(*arguments, signs_in=True)


def test_the_environment_keeps_the_agents_keys_and_drops_the_flocks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(".env").write_text("TYPESAFE_API_KEY=the-flocks\nONLY_SAVED=1\n")
    own = {"PATH": "/bin", "OTHER_API_KEY": "the-agents"}
    flocks = {"CROWS_NOTIFY": "x", "NATS_PASSWORD": "x", "TYPESAFE_API_KEY": "the-flocks", "A": "Bearer t0k"}
    exported = {"ANTHROPIC_API_KEY": "exported"}
    environ, kept = own | flocks | exported, own | {"PWD": "/agent"}
    assert agents_environment(environ, Path("/agent"), "t0k", ()) == kept
    assert agents_environment(environ, Path("/agent"), "t0k", ["ANTHROPIC_API_KEY"]) == kept | exported


def test_files_named_here_are_found_from_the_agents_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("agent.sh", "style.md", "test"):
        Path(name).touch(0o755)
    found = workspace.arguments(["./agent.sh", "style.md", "test", ".", "gone.md"], tmp_path / "agent")
    assert found == [f"{tmp_path}/agent.sh", f"{tmp_path}/style.md", "test", ".", "gone.md"]
    with pytest.raises(Refusal, match="No shell reads it"):
        workspace.arguments(["cat | sort"], tmp_path)


def test_the_folder_is_never_inside_the_home(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "home")
    with pytest.raises(Refusal, match="inside CROWS_HOME"):
        workspace.choose_folder(tmp_path / "link" / "ash", "Ash", str(tmp_path / "home"))


def test_an_exported_openai_key_is_withheld_only_if_the_flock_would_use_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exported = {"OPENAI_API_KEY": "exported"}
    assert "OPENAI_API_KEY" in agents_environment(exported, tmp_path, "t0k", [])
    assert "OPENAI_API_KEY" not in agents_environment(exported | {"CROWS_MODEL": "m"}, tmp_path, "t0k", [])
