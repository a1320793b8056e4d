"""What holds for every real brain."""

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
async def caller(open_caller, brain):
    return await open_caller(**brain)


@pytest.mark.parametrize(("purpose", "model"), [("triage", "small"), ("order", "small"), ("merge", "large")])
async def test_structured_replies_decode_and_come_from_the_right_model(open_caller, brain, purpose, model):
    caller = await open_caller(**brain | {"CROWS_MODEL": "large", "CROWS_SMALL_MODEL": "small"})
    outcome = await caller.fly(Prompt(purpose, "", opening("Name a corvid"), 300))
    assert outcome.model == model
    assert isinstance(msgspec.json.decode(outcome.text, type=REPLIES[purpose]), REPLIES[purpose])


async def test_a_cut_off_answer_keeps_its_last_space(api, caller):
    api.control(text=" One.\n\n", stop_reason="max_tokens", fill=True)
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


@pytest.mark.parametrize("form", ["```json\n%s\n```", "Here it is:\n```\n%s\n```\nAnything else?", "%s"])
async def test_json_in_a_code_fence_is_read(api, caller, form):
    merged = {"answer": "Run ```{x}``` twice.", "disagreements": []}
    api.control(text=form % json.dumps(merged))
    assert json.loads((await caller.fly(MERGE)).text) == merged


async def test_an_error_names_the_model_in_use(api, caller):
    api.control(stop_reason="refusal")
    assert (await caller.fly(CROW)).error == f"{caller.models.model} refused to answer."


async def test_one_garbled_plan_does_not_spoil_the_others(api, caller):
    sound = {"item": "A", "mode": "Solo", "task_type": "code", "subtasks": [], "why": "", "words": "20"}
    api.control(text=json.dumps({"plans": ["B", sound | {"item": "C", "mode": "swarm"}, sound]}))
    outcome = await caller.fly(Prompt("triage", "", opening("Three items"), 300, items=("a", "b", "c")))
    assert json.loads(outcome.text) == {"plans": [sound | {"mode": "solo", "words": 20, "after": []}]}
