"""A real Ollama and a weak model, whose words are random: only what the flock does with them is checked.

`scripts/test-local-model` fetches both and runs this.
"""

import asyncio
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from msgspec import Raw

from crows_runner.caller import ModelCaller
from crows_shared.protocol.bounds import bound
from crows_shared.protocol.calls import Prompt, ToolCall, ToolReply, Turn, opening
from crows_shared.protocol.tools import TOOLS
from crows_shared.protocol.verbatim import Verbatim
from crows_shared.settings import Settings, load

pytestmark = pytest.mark.timeout(900)

FOLDER = Path(os.environ["LOCAL_MODEL"])
CHATML = (
    "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}<|im_start|>assistant\n"
)
WITH_TOOLS = (
    "{{ if .Tools }}<|im_start|>system\n{{ range .Tools }}{{ .Function }}\n{{ end }}<|im_end|>\n{{ end }}"
    "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}{{ if .ToolCalls }}<tool_call>"
    '{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}{{ end }}'
    "</tool_call>{{ end }}<|im_end|>\n{{ end }}<|im_start|>assistant\n"
)
MODELS = {
    "weak": f'FROM {FOLDER / "weights"}\nTEMPLATE """{CHATML}"""\nPARAMETER stop <|im_end|>\n',
    "cramped": "FROM weak\nPARAMETER num_ctx 256\n",
    "tooled": f'FROM weak\nTEMPLATE """{WITH_TOOLS}"""\nPARAMETER num_ctx 1024\n',
}
TODO = "- Write a two-line thank-you note to a neighbour\n- Name three birds, in one short sentence\n"
LONG = "The rook is a large black bird. " * 60


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    home = tmp_path_factory.mktemp("ollama")
    with socket.create_server(("127.0.0.1", 0)) as free:
        host = f"127.0.0.1:{free.getsockname()[1]}"
    environ = {"HOME": home, "OLLAMA_HOST": host, "OLLAMA_MODELS": FOLDER / "models", "OLLAMA_NO_CLOUD": "1"}
    program = FOLDER / "ollama/bin/ollama"

    def ollama(*words):
        return subprocess.run([program, *words], env=environ, capture_output=True, text=True)

    with subprocess.Popen([program, "serve"], env=environ) as server:
        try:
            while ollama("list").returncode:
                assert server.poll() is None, "Ollama did not start"
                time.sleep(0.1)
            for name, modelfile in MODELS.items():
                if ollama("show", name).returncode:
                    (home / "Modelfile").write_text(modelfile)
                    made = ollama(
                        "create", name, "-f", home / "Modelfile", *["-q", "q8_0"] * (name == "weak")
                    )
                    assert made.returncode == 0, made.stderr
            yield f"http://{host}/v1"
        finally:
            server.terminate()


@pytest.fixture
async def fly(url):
    async def fly(model, *prompts):
        caller = await ModelCaller.open(
            load({"OPENAI_BASE_URL": url, "CROWS_MODEL": model}, Path(os.devnull))
        )
        try:
            outcomes = await asyncio.gather(*map(caller.fly, prompts))
        finally:
            await caller.close()
        for prompt, outcome in zip(prompts, outcomes, strict=True):
            assert 0 < outcome.input_tokens + outcome.output_tokens <= bound(prompt, caller.models), outcome
        return outcomes

    return fly


def test_a_list_flies_to_its_end_on_default_settings(url, tmp_path):
    (tmp_path / "todo.txt").write_text(TODO)
    run = subprocess.run(
        [sys.executable, "-m", "crows_cli", "run", "todo.txt", "--yes", "--json"],
        env=os.environ | {"OPENAI_BASE_URL": url, "CROWS_MODEL": "weak"},
        cwd=tmp_path,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    print(run.stdout, run.stderr)
    assert run.returncode in (0, 1)  # the judge may well hold this model's work
    items = json.loads(run.stdout)["items"]
    assert len(items) == 2
    for item in items:
        assert item["mode"] and not item["mock"]
        assert 0 < item["tokens"] <= Settings().tokens_per_item
        assert item["output"] or item["note"]
    for trouble in ("Traceback", "unexpectedly", "unreadable", "mid-call", "answered 4", "Cannot connect"):
        assert trouble not in run.stdout + run.stderr


async def test_calls_sent_together_are_answered_and_cut_off_at_their_allowance(fly):
    outcomes = await fly("weak", *[Prompt("crow", "", opening("Write a long story about a rook."), 8)] * 5)
    assert any(outcome.cut_off and outcome.text and outcome.output_tokens == 8 for outcome in outcomes)


async def test_what_the_server_cuts_without_a_word_is_an_error(fly):
    dropped = (Turn("user", LONG), Turn("assistant", "Yes."), Turn("user", "Go on."))
    for outcome in await fly("cramped", Prompt("crow", "", opening(LONG), 2), Prompt("crow", "", dropped, 2)):
        assert "did not fit cramped's context of 256 tokens" in outcome.error


def searched(first, found, verbatim=""):
    calls = (ToolCall("a", "search", '{"query": "rook"}'), ToolCall("b", "read", '{"aft'))
    replies = (ToolReply("a", found), ToolReply("b", "Those arguments do not fit read.", failed=True))
    turns = (Turn("user", first), Turn("assistant", "", calls, verbatim), Turn("user", "", replies=replies))
    return Prompt("crow", "", turns, 8, tools=(*TOOLS,))


async def test_a_conversation_with_tool_calls_is_taken_with_tools_or_without(fly):
    prompt = searched("What colour is a rook?", "The rook is black.")
    (plain,), (tooled,) = await fly("weak", prompt), await fly("tooled", prompt)
    assert not plain.error and (not tooled.error or "used all 8 tokens" in tooled.error)
    assert tooled.input_tokens > plain.input_tokens + 100


async def test_a_request_that_is_dropped_to_fit_a_tools_reply_is_an_error(fly):
    (first,) = await fly("tooled", Prompt("crow", "", opening(LONG), 8, tools=(*TOOLS,)))
    before = Verbatim("openai", first.input_tokens, 8, Raw(b"{}")).as_text()
    short, long = await fly("tooled", searched(LONG, "Black.", before), searched(LONG, LONG, before))
    assert "did not fit" not in short.error and "did not fit tooled's context" in long.error
