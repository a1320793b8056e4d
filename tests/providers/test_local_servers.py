"""The ways of real OpenAI-compatible servers."""

import asyncio
import json

import pytest
from msgspec.structs import replace

from crows_runner.progress import Progress
from crows_shared.protocol.calls import Case, Prompt, Turn, opening

CROW = Prompt("crow", "You are Ash.", opening("Name a corvid"), 300, shared="We are a bakery.")
MERGE = Prompt("merge", "Merge these.", opening("Rook. Jay."), 300)
SENTENCE = "The rook is a corvid. "


@pytest.fixture
async def caller(api, open_caller):
    return await open_caller(CROWS_BRAIN="openai", CROWS_JUDGE="brain", **api.openai_environ)


def sent(api):
    return api.stats()["requests"]["messages"]


async def test_a_crows_request(api, caller):
    await caller.fly(CROW)
    assert sent(api) == [
        {
            "model": "a-local-model",
            "messages": [
                {"role": "system", "content": "You are Ash."},
                {"role": "user", "content": "We are a bakery.\n\nName a corvid"},
            ],
            "max_tokens": 300,
            "reasoning_effort": "medium",
            "stream": True,
            "stream_options": {"include_usage": True},
        }
    ]


async def test_an_address_without_a_path_is_taken_to_mean_v1(api, open_caller):
    caller = await open_caller(CROWS_BRAIN="openai", CROWS_MODEL="m", OPENAI_BASE_URL=api.url)
    assert (await caller.fly(CROW)).text


@pytest.mark.parametrize(
    ("field", "words"),
    [
        ("reasoning_effort", '"smol" does not support thinking'),
        ("reasoning_effort", "Unrecognized request argument supplied: reasoning_effort"),
        ("max_tokens", "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."),
        ("response_format", "This response_format type is unavailable now"),
        ("stream_options", "Extra inputs are not permitted: stream_options"),
    ],
)
async def test_a_field_that_is_refused_once_is_not_sent_again(api, caller, field, words):
    api.control(refuses={field: words}, text='{"answer": "Rook.", "disagreements": []}')
    assert [(await caller.fly(MERGE)).error for _ in range(2)] == ["", ""]
    assert [field in body for body in sent(api)] == [True, False, False]
    assert all((body.get("max_tokens") or body["max_completion_tokens"]) == 300 for body in sent(api))
    assert '{"answer": string, "disagreements": [string]}' in sent(api)[-1]["messages"][0]["content"]


async def test_thinking_in_the_text_is_no_part_of_the_answer(api, caller):
    api.control(text="<think>\nA jay?\n</think>\n\nRook.")
    assert (await caller.fly(CROW)).text == "Rook."
    api.control(text="<think>\nA jay? Or", stop_reason="max_tokens", fill=True)
    assert "CROWS_EFFORT" in (await caller.fly(CROW)).error


async def test_a_reply_that_is_not_streamed_is_read_with_its_cached_tokens(api, caller):
    details = {"cached_tokens": 64, "cache_write_tokens": 20}
    usage = {"prompt_tokens": 90, "completion_tokens": 2, "prompt_tokens_details": details}
    reply = {"choices": [{"message": {"content": "Rook."}, "finish_reason": "stop"}], "usage": usage}
    api.control(malformed={"messages": json.dumps(reply)})
    outcome = await caller.fly(CROW)
    assert (outcome.text, outcome.input_tokens, outcome.cached_tokens) == ("Rook.", 90, 64)
    assert outcome.stored_tokens == 20


async def test_waiting_behind_the_flocks_own_calls_is_no_timeout(api, caller):
    api.control(one_at_a_time=True, long=90, piece_ms=25)
    calls = [CROW] * 4 + [Case("Name a corvid", "The rook.")]
    outcomes = await asyncio.gather(*(caller.fly(call, Progress(2)) for call in calls))
    assert [outcome.error for outcome in outcomes] == [""] * 5


async def test_later_calls_do_not_keep_a_stalled_one_waiting_for_ever(api, caller):
    api.control(latency_ms=3_600_000)
    stalled = asyncio.create_task(caller.fly(CROW, Progress(0.3)))
    while not sent(api):
        await asyncio.sleep(0)
    api.control(latency_ms=10)
    while not stalled.done():
        await caller.fly(CROW)
    assert "CROWS_CROW_TIMEOUT" in stalled.result().error


@pytest.mark.parametrize(("ollama", "sentences"), [(True, 190), (True, 1000), (False, 1000)])
async def test_a_prompt_that_the_server_cut_is_an_error(api, caller, ollama, sentences):
    api.control(context=1024, ollama=ollama)
    assert not (await caller.fly(replace(CROW, shared=SENTENCE * 150))).error
    outcome = await caller.fly(replace(CROW, shared=SENTENCE * sentences))
    assert "cut it to 1,024 tokens" in outcome.error and "OLLAMA_CONTEXT_LENGTH" in outcome.error
    assert (outcome.text, outcome.input_tokens, outcome.setback) == ("", 1024, None)


async def test_a_turn_that_ollama_dropped_is_an_error(api, caller):
    turns = (Turn("user", SENTENCE * 20), Turn("assistant", SENTENCE * 175), Turn("user", "Go on."))
    choice = {"message": {"content": "Rook."}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 990, "completion_tokens": 2}
    reply = {"system_fingerprint": "fp_ollama", "choices": [choice], "usage": usage}
    api.control(context=1024, malformed={"messages": json.dumps(reply)})
    assert "did not fit" in (await caller.fly(replace(CROW, conversation=turns))).error


@pytest.mark.parametrize(
    "control",
    [{"ollama": True, "context": 256, "long": 500}, {"stop_reason": "max_tokens"}],
    ids=["on", "stops"],
)
async def test_a_reply_that_fills_the_context_is_an_error_and_is_not_continued(api, caller, control):
    api.control(**control)
    outcome = await caller.fly(CROW)
    assert "The reply filled a-local-model's context" in outcome.error
    assert (outcome.text, outcome.cut_off) == ("", False)


async def test_a_server_that_refuses_a_long_prompt_gets_the_same_advice(api, caller):
    api.control(status={"messages": 400}, error={"message": "the request exceeds the available context size"})
    assert "larger context" in (await caller.fly(CROW)).error
