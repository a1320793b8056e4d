"""What is really sent, plus the most that can come back, fits what Boss reserves."""

import json
from itertools import product

import pytest

from crows_shared.protocol.bounds import JUDGE_MAX_TOKENS, bound, text_bound
from crows_shared.protocol.calls import REPLIES, Case, Comparison, Prompt, ToolReply, Turn, opening
from crows_shared.protocol.tools import TOOLS
from tests.support.stand_in import strings
from tests.support.stand_in_tools import TOOL_TOKENS

TEXTS = ["x", 'A "quoted" <b>\\</b>\n烏🐦' * 200]
MESSAGE_OVERHEAD = 20  # roles and separators, which no body shows


def compact(value):
    return json.dumps(value, separators=(",", ":"))


def most_claude_can_bill(body):
    schema = body["output_config"].get("format", {}).get("schema")
    first = body["messages"][0]["content"]
    texts = [first] if isinstance(first, str) else [block["text"] for block in first]
    sent = text_bound(body.get("system", ""), *texts, compact(schema) if schema else "")
    return MESSAGE_OVERHEAD + sent + body["max_tokens"]


def most_a_completion_can_bill(body):
    schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
    sent = text_bound(
        *(message["content"] for message in body["messages"]), compact(schema) if schema else ""
    )
    return MESSAGE_OVERHEAD + sent + body["max_tokens"]


def most_jev_can_bill(body):
    answers = text_bound(compact({name: {"type": "noul", "noul": 0.123456} for name in body["questions"]}))
    assert answers <= JUDGE_MAX_TOKENS
    return text_bound(compact(body["questions"]), *body["state"], *strings(body["state"])) + answers


@pytest.mark.parametrize("purpose", ["triage", "crow", "merge", "order", "summary", "draft"])
@pytest.mark.parametrize("small", ["claude-haiku-5-5", "claude-sonnet-5-6"])
async def test_a_prompt_fits_its_bound(api, open_caller, purpose, small):
    caller = await open_caller(CROWS_SMALL_MODEL=small)
    for text in TEXTS:
        prompt = Prompt(purpose, text, opening(text), 200, shared=text)
        await caller.fly(prompt)
        assert most_claude_can_bill(api.stats()["requests"]["messages"][-1]) <= bound(prompt, caller.models)


async def test_a_triage_of_several_items_fits_its_bound(api, open_caller, brain):
    caller, prompt = await open_caller(**brain), Prompt("triage", "x", opening("x"), 200, items=("x", "y"))
    await caller.fly(prompt)
    body = api.stats()["requests"]["messages"][-1]
    most = most_claude_can_bill if "output_config" in body else most_a_completion_can_bill
    assert most(body) <= bound(prompt, caller.models)


async def test_each_call_to_an_openai_compatible_server_fits_its_bound(api, open_caller):
    caller = await open_caller(CROWS_BRAIN="openai", CROWS_JUDGE="brain", **api.openai_environ)
    for text in TEXTS:
        prompts = [Prompt(each, text, opening(text), 200, shared=text) for each in ("crow", *REPLIES)]
        for call in (*prompts, Case(text, text), Case(text, text, has_tools=True), Comparison(text, (text,))):
            assert not (await caller.fly(call)).error
            sent = api.stats()["requests"]["messages"][-1]
            assert most_a_completion_can_bill(sent) <= bound(call, caller.models)


@pytest.mark.parametrize("count", [1, 20])
async def test_a_conversation_with_tools_fits_its_bound_closely(api, open_caller, brain, count):
    caller = await open_caller(**brain)
    for text in TEXTS:
        api.control(calls=[[{"name": "search", "input": {"query": text}}] * count] * 3, preamble=text)
        turns = opening(text)
        for _ in range(4):
            prompt = Prompt("crow", text, turns, 100_000, shared=text, tools=(*TOOLS,))
            outcome = await caller.fly(prompt)
            body = api.stats()["requests"]["messages"][-1]
            sent = text_bound(body.get("system", ""), compact(body["tools"]), *strings(body["messages"]))
            most = TOOL_TOKENS + MESSAGE_OVERHEAD + sent
            reserved = bound(prompt, caller.models) - prompt.max_tokens
            assert most <= reserved <= 1.3 * most + 80 * count * len(turns) // 2
            replies = tuple(ToolReply(call.id, text) for call in outcome.calls)
            said = Turn("assistant", outcome.text, outcome.calls, outcome.verbatim)
            turns += (said, Turn("user", "", replies=replies))


@pytest.mark.parametrize(
    ("judge", "name", "most"),
    [("claude", "messages", most_claude_can_bill), ("jev", "systemone", most_jev_can_bill)],
)
@pytest.mark.parametrize("small", ["claude-haiku-5-5", "claude-sonnet-5-6"])
async def test_a_check_fits_its_bound(api, open_caller, judge, name, most, small):
    caller = await open_caller(CROWS_JUDGE=judge, CROWS_SMALL_MODEL=small)
    for text, count, claim, tools in product(TEXTS, (0, 40), (False, True), (False, True)):
        many = (text,) * count
        for call in (Case(text, text, many, many, claim, tools), Comparison(text, many)):
            assert not (await caller.fly(call)).error
            assert most(api.stats()["requests"][name][-1]) <= bound(call, caller.models)
