"""The presets' options, and their readers on streams in the shape that the real agents print."""

import asyncio
import json
import os
import time

import msgspec
import pytest

from crows_cli.agents.command import Command
from crows_cli.agents.presets import agent_named
from crows_cli.agents.presets.agent import Agent
from crows_cli.agents.presets.claude import ClaudeTranscript
from crows_cli.agents.presets.transcript import LEFT_OUT
from crows_cli.agents.reasons import reason
from crows_shared.errors import Refusal
from crows_shared.prose.excuses import read_excuse
from crows_shared.protocol.agent_views import Assignment
from crows_shared.protocol.coding import AgentRun, Ran, Repository

SECRET = "a-key-of-the-owners"
DONE = {"is_error": False, "result": "Done.", "total_cost_usd": 0.5, "type": "result"}


def call(id, tool, given, output, failed=False):
    use = {"type": "tool_use", "id": id, "name": tool, "input": given}
    message = {"id": id, "model": "claude-haiku-4-5", "content": [use], "usage": {"input_tokens": 1000}}
    result = {"type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed}
    return {"type": "assistant", "message": message}, {"type": "user", "message": {"content": [result]}}


def item(**fields):
    return {"type": "item.completed", "item": {"id": "item_0", **fields}}


@pytest.fixture
def play(tmp_path):
    async def play(agent, *events, then=":", timeout=20, **options):
        (tmp_path / "stream").write_text("".join(f"{json.dumps(event)}\n" for event in events))
        environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
        command = Command(["sh", "-c", f"cat stream; {then}"], tmp_path, environment, timeout)
        return await agent_named(agent).run(command, "", 1024, {SECRET, "1"}, **options)

    return play


def excuse(result):
    return read_excuse(reason(result, "", (), time.time()), now=time.time())


def options(agent, sandboxed, **fields):
    names = dict.fromkeys(("id", "request", "nest", "requester", "subject", "prompt"), "")
    work = Assignment(**names, task_type="general", lease=1, max_bytes=1, **fields)
    return " ".join(agent_named(agent).options(work, sandboxed))


@pytest.mark.parametrize(
    "text", ["claude", "/opt/claude --model opus", "claude -p", "codex -m x", "codex exec"]
)
def test_these_are_presets(text):
    assert "json" in options(text, sandboxed=True)


@pytest.mark.parametrize("text", ["claude -p --tools ''", "codex exec --json", "python 'my agent.py'"])
def test_any_other_command_is_run_as_it_is_and_gets_no_key(text):
    assert (options(text, sandboxed=True), agent_named(text).variables) == ("", ())


@pytest.mark.parametrize("text", ["", "agent 'open"])
def test_a_command_that_cannot_be_read_is_refused(text):
    with pytest.raises(Refusal, match="agent"):
        agent_named(text)


def test_without_a_sandbox_claude_may_run_only_the_checks():
    work = {"repository": Repository(".", "ruff check && pytest -q"), "dollars_left": 1.234}
    assert options("claude", False, **work).endswith(
        "1.24 --allowedTools Bash(ruff check *) Bash(pytest -q *)"
    )
    assert options("claude", True, **work).endswith("--allowedTools Bash")
    assert "allowedTools" not in options("claude", False)


def test_the_owners_own_choices_stand():
    assert "--permission-mode" not in options("claude --permission-mode=plan", True)
    assert "--max-budget-usd" not in options("claude --max-budget-usd 1", True, dollars_left=5)
    assert "--sandbox" not in options("codex -s read-only", True)


async def test_claudes_calls_spend_and_denials_are_recorded_without_secrets(play, tmp_path):
    denial = {"tool_name": "WebFetch", "tool_input": {"url": f"https://example.com/{SECRET}"}}
    result, run = await play(
        "claude",
        *call("a", "Read", {"file_path": f"{tmp_path}/shop.py"}, "all of the file"),
        *call("b", "Bash", {"command": f"echo {SECRET}"}, f"Exit code 1\n{SECRET} \ud83d", failed=True),
        {"type": "assistant", "message": {"content": [None, 3]}},
        DONE | {"result": f"Done: {SECRET}", "permission_denials": [denial], "usage": {"output_tokens": 7}},
    )
    assert result.text == "Done: [hidden]"
    commands = Ran("Read shop.py", True, ""), Ran("echo [hidden]", False, "[hidden] ?\nExit code 1")
    assert run == AgentRun(commands, ("WebFetch https://example.com/[hidden]",), 7, 0.5)


async def test_the_answer_survives_a_process_that_holds_the_stream_open(play):
    result, _ = await play("claude", DONE, then="sleep 60 &")
    assert result.text == "Done."


async def test_a_run_that_times_out_is_priced_from_its_replies(play):
    started, _ = call("a", "Bash", {"command": "make"}, "")
    result, run = await play("claude", started, started, then="sleep 60", timeout=1)
    assert "had not finished" in result.failure
    assert run == AgentRun((Ran("make", False, "It had not ended."),), (), 1000, pytest.approx(0.001))


async def test_a_run_that_is_cancelled_still_gives_its_record(play):
    records = []
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(1):
            await play(
                "claude", *call("a", "Bash", {"command": "ls"}, ""), then="sleep 60", stopped=records.append
            )
    assert [run.tokens for run in records] == [1000]


def test_a_long_run_is_kept_within_bounds_and_says_what_is_left_out():
    transcript = ClaudeTranscript(())
    for number in range(3000):
        for event in call(str(number), "Bash", {"command": f"echo {number} {'é' * 50}"}, "\x1b" * 9000):
            line = f"{json.dumps(event)}\n".encode()
            assert transcript.sift(line[:77]) + transcript.sift(line[77:]) == b""
    run = transcript.record()
    assert len(msgspec.json.encode(run)) < 200_000
    assert run.commands[0].command == f"[{3001 - len(run.commands):,} earlier calls are left out]"
    assert run.commands[1].output == LEFT_OUT
    assert (run.commands[-1].command[:9], run.commands[-1].output[0]) == ("echo 2999", "…")


@pytest.mark.parametrize(
    ("agent", "event", "kind"),
    [
        ("claude", DONE | {"is_error": True, "result": "Not logged in · Please run /login"}, "login"),
        ("claude", DONE | {"is_error": True, "subtype": "error_max_budget_usd"}, "limit"),
        ("claude --max-budget-usd 1", DONE | {"is_error": True, "subtype": "error_max_budget_usd"}, None),
        ("claude", {"type": "system", "subtype": "api_retry", "error_status": 529}, "outage"),
        ("codex", {"type": "turn.failed", "error": {"message": "Quota exceeded."}}, "limit"),
    ],
)
async def test_an_error_in_the_stream_fails_the_run_whatever_its_status(play, agent, event, kind):
    result, _ = await play(agent, event)
    assert (result.text, bool(result.failure)) == ("", True)
    assert (excuse(result) and excuse(result).kind) == kind


async def test_codexs_reset_is_read_by_this_machines_clock(play):
    when = time.strftime("%b %dth, %Y %I:%M %p", time.localtime(time.time() + 3 * 86400))
    message = f"You've hit your usage limit. Try again at {when}."
    result, _ = await play("codex", {"type": "turn.failed", "error": {"message": message}})
    assert excuse(result).resets_in == pytest.approx(3 * 86400, abs=120)


async def test_codex_without_a_known_model_says_that_it_is_not_priced(play, capsys):
    result, run = await play(
        "codex",
        {"type": "error", "message": "Reconnecting... 1/5"},
        item(type="agent_message", text="I will look."),
        item(
            type="command_execution", command="/bin/bash -lc 'ls -l'", exit_code=2, aggregated_output="no\n"
        ),
        item(type="agent_message", text="Done."),
        {
            "type": "turn.completed",
            "usage": {"input_tokens": 10, "cached_input_tokens": 4, "output_tokens": 5},
        },
    )
    assert result.text == "Done."
    assert run == AgentRun((Ran("ls -l", False, "no\nExit code 2"),), (), 15, 0)
    assert "no known price" in capsys.readouterr().err


async def test_any_agents_delivery_keeps_its_addresses_and_loses_the_owners_secrets(tmp_path):
    command = Command(["cat"], tmp_path, {"PATH": os.environ["PATH"]}, 20)
    result, _ = await Agent(["cat"], ()).run(command, f"Clone ssh://git@host with {SECRET}", 1000, [SECRET])
    assert result.text == "Clone ssh://git@host with [hidden]"
