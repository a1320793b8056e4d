import json

import msgspec
import pytest
from msgspec.structs import replace

from crows_shared.protocol.calls import REPLIES, Prompt, TriageReply, Turn, opening
from tests.support.stand_in import long_answer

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


@pytest.mark.parametrize(("purpose", "model"), [("triage", "small"), ("order", "small"), ("merge", "large")])
async def test_structured_replies_decode_and_come_from_the_right_model(open_caller, purpose, model):
    caller = await open_caller(CROWS_MODEL="large", CROWS_SMALL_MODEL="small")
    outcome = await caller.fly(Prompt(purpose, "", opening("Name a corvid"), 300))
    assert outcome.model == model
    assert isinstance(msgspec.json.decode(outcome.text, type=REPLIES[purpose]), REPLIES[purpose])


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


async def test_a_cut_off_answer_keeps_its_last_space(api, caller):
    api.control(text=" One.\n\n", stop_reason="max_tokens")
    outcome = await caller.fly(CROW)
    assert (outcome.text, outcome.cut_off, outcome.error) == ("One.\n\n", True, "")


async def test_the_pieces_of_a_long_answer_join_up(api, caller):
    api.control(long=500)
    outcome = await caller.fly(CROW)
    text = outcome.text
    while outcome.cut_off:
        turns = (*CROW.conversation, Turn("assistant", text), Turn("user", "Go on."))
        outcome = await caller.fly(replace(CROW, conversation=turns))
        text += outcome.text
    assert (text, api.stats()["calls"]["messages"]) == (long_answer(500), 3)


@pytest.mark.parametrize("key", ["", "a-key"])
@pytest.mark.parametrize(("item", "words"), [("Write a 2,500-word paper", 2500), ("Name a corvid", 150)])
async def test_the_mock_and_the_stand_in_estimate_a_length(open_caller, key, item, words):
    caller = await open_caller(ANTHROPIC_API_KEY=key)
    outcome = await caller.fly(Prompt("triage", "", opening(item), 300, subject=item))
    assert json.loads(outcome.text)["words"] == words


async def test_triage_enums_are_read_in_any_case(api, caller):
    api.control(text='{"mode": "Split", "task_type": "CODE", "subtasks": ["A", "B"], "why": "Big"}')
    plan = msgspec.json.decode((await caller.fly(TRIAGE)).text, type=TriageReply)
    assert plan == TriageReply("split", "code", ["A", "B"], "Big")


@pytest.mark.parametrize(
    ("prompt", "control"),
    [
        (CROW, {"stop_reason": "max_tokens", "text": "", "thinking": True}),
        (MERGE, {"stop_reason": "max_tokens"}),
        (CROW, {"stop_reason": "refusal"}),
        (CROW, {"stop_reason": "pause_turn"}),
        (CROW, {"stop_reason": "tool_use"}),
        (CROW, {"stop_reason": "model_context_window_exceeded"}),
        (CROW, {"text": " \n", "thinking": True}),
        (TRIAGE, {"stop_reason": "schema_enforcement_failed"}),
        (TRIAGE, {"text": '{"mode": "so', "stop_reason": "max_tokens"}),
        (TRIAGE, {"text": "I would fly this solo."}),
        (TRIAGE, {"text": '{"mode": "swarm", "task_type": "code", "subtasks": [], "why": ""}'}),
        (MERGE, {"text": '{"answer": " ", "disagreements": []}'}),
        (MERGE, {"text": '{"answer": "\\ud800", "disagreements": []}'}),
    ],
)
async def test_an_unusable_reply_is_an_error_with_its_usage_booked(api, caller, prompt, control):
    api.control(**control)
    outcome = await caller.fly(prompt)
    assert outcome.error
    assert (outcome.text, outcome.unmetered, outcome.fatal) == ("", False, False)
    assert outcome.input_tokens + outcome.output_tokens == api.stats()["tokens"]["messages"]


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


@pytest.mark.parametrize("text", ["\ud800", "a \udc00 b", "\ud800\ud800"], ids=ascii)
async def test_a_lone_surrogate_never_reaches_the_bus(api, caller, text):
    api.control(text=text)
    outcome = await caller.fly(CROW)
    assert outcome.error
    assert msgspec.json.encode(outcome)


async def test_any_script_survives_the_round_trip(api, caller):
    api.control(text="Zoë 烏 🐦")
    assert (await caller.fly(Prompt("crow", "", opening("Zoë 烏 🐦"), 50))).text == "Zoë 烏 🐦"
    assert api.stats()["requests"]["messages"][0]["messages"][0]["content"] == "Zoë 烏 🐦"


@pytest.mark.parametrize(
    ("cue", "mode", "parts"), [("", "solo", 0), ("[split]", "split", 3), ("[murder]", "murder", 0)]
)
async def test_the_stand_in_can_triage_by_the_item(api, caller, cue, mode, parts):
    api.control(modes=True, keep_requests=False)
    plan = json.loads((await caller.fly(Prompt("triage", "", opening(f"Tidy up {cue}"), 300))).text)
    assert (plan["mode"], len(plan["subtasks"])) == (mode, parts)
    assert api.stats()["requests"]["messages"] == []
