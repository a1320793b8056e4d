import json

import pytest
from msgspec.structs import replace

from crows_shared.protocol.calls import Prompt, opening

CROW = Prompt("crow", "You are Ash.", opening("Name a corvid"), 300)
TRIAGE = Prompt("triage", "Sort this.", opening("Name a corvid"), 300)
MERGE = Prompt("merge", "Merge these.", opening("Rook. Jay."), 300)


@pytest.fixture
async def caller(open_caller):
    return await open_caller()


def reply(text="Rook.", **fields):
    body = {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn", **fields}
    return {"messages": json.dumps(body)}


async def test_a_crow_flies_the_main_model_at_medium_effort_and_sends_nothing_it_rejects(api, caller):
    api.control(thinking=True)
    assert (await caller.fly(CROW)).text == "Caw. Here is the answer."
    assert api.stats()["requests"]["messages"] == [
        {
            "model": "claude-sonnet-5-6",
            "max_tokens": 300,
            "system": "You are Ash.",
            "messages": [{"role": "user", "content": "Name a corvid"}],
            "output_config": {"effort": "medium"},
        }
    ]


async def test_thinking_is_turned_off_only_where_the_model_allows_it(api, open_caller):
    for model in ("claude-haiku-5-5", "claude-sonnet-5-6"):
        await (await open_caller(CROWS_SMALL_MODEL=model)).fly(TRIAGE)
    assert [body.get("thinking") for body in api.stats()["requests"]["messages"]] == [
        {"type": "disabled"},
        None,
    ]


@pytest.mark.parametrize(
    ("model", "effort", "sent", "allowed"),
    [
        ("claude-sonnet-5-6", "high", "high", 6000),
        ("claude-sonnet-5-6", "none", "low", 1000),
        ("claude-haiku-5-5", "none", "low", 0),
        ("claude-haiku-4-5", "high", None, 0),
    ],
)
async def test_effort_sets_how_crows_and_merges_think(api, open_caller, model, effort, sent, allowed):
    caller = await open_caller(CROWS_MODEL=model, CROWS_EFFORT=effort)
    for prompt in (CROW, MERGE, TRIAGE):
        await caller.fly(prompt)
    efforts = [body.get("output_config", {}).get("effort") for body in api.stats()["requests"]["messages"]]
    assert (efforts, caller.models.thinking) == ([sent, sent, "low"], allowed)


async def test_what_crows_share_opens_the_first_turn_and_is_cached_if_long(api, caller):
    long = "We are a bakery. " * 200
    for shared in ("We are a bakery.", long):
        await caller.fly(replace(CROW, shared=shared))
    short, blocks = (body["messages"][0]["content"] for body in api.stats()["requests"]["messages"])
    assert short == "We are a bakery.\n\nName a corvid"
    assert blocks == [
        {"type": "text", "text": long, "cache_control": {"type": "ephemeral"}},
        {"type": "text", "text": "\n\nName a corvid"},
    ]


@pytest.mark.parametrize("key", ["", "a-key"])
@pytest.mark.parametrize(("item", "words"), [("Write a 2,500-word paper", 2500), ("Name a corvid", 150)])
async def test_the_mock_and_the_stand_in_estimate_a_length(open_caller, key, item, words):
    caller = await open_caller(ANTHROPIC_API_KEY=key)
    outcome = await caller.fly(Prompt("triage", "", opening(item), 300, subject=item))
    assert json.loads(outcome.text)["words"] == words


async def test_cached_input_counts_as_input(api, caller):
    cache = {"cache_creation_input_tokens": None, "cache_read_input_tokens": 100}
    api.control(malformed=reply(usage={"input_tokens": 1, "output_tokens": 7, **cache}))
    outcome = await caller.fly(CROW)
    assert (outcome.input_tokens, outcome.output_tokens, outcome.cached_tokens) == (101, 7, 100)


@pytest.mark.parametrize("usage", [None, {}, {"input_tokens": 3}])
async def test_an_answer_without_usage_is_kept_and_charged_in_full(api, caller, usage):
    api.control(malformed=reply(usage=usage))
    outcome = await caller.fly(CROW)
    assert (outcome.text, outcome.error, outcome.unmetered) == ("Rook.", "", True)
