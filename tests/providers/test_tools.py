"""Tool calls, against a stand-in that refuses the conversations which the real servers refuse."""

import json

import pytest
from msgspec.structs import replace

from crows_runner.progress import Progress
from crows_shared.protocol.bounds import bound, text_bound, turn_bound
from crows_shared.protocol.calls import Outcome, Prompt, ToolCall, ToolReply, Turn, opening
from crows_shared.protocol.events import FlightAsked
from crows_shared.protocol.servers import Tool
from crows_shared.protocol.tools import TOOLS
from crows_shared.state.flights import LONGEST_CALL, LONGEST_VERBATIM, MOST_CALLS, Flight
from tests.support.stand_in import long_answer

SEARCH = {"name": "search", "input": {"query": 'the "rook" \u70cf'}}
READ = {"name": "read", "input": {"after": 3}}
PASSAGE = "<passage>\n[4] birds.pdf, page 2\nThe rook nests in colonies.\n</passage>"
ASKED = Prompt(
    "crow",
    "Cite.",
    opening("Where do rooks nest?"),
    900,
    shared="A note. " * 200,
    tools=(*TOOLS,),
    alone=True,
)
ANSWER = "Caw. Here is the answer."
CALL = ToolCall("a", "search", "{}")
MAIL = Tool("mail__send", "Send a mail.", '{"type": "object", "properties": {"to": {"type": "string"}}}')
SEND = {"name": MAIL.name, "input": {"to": "Ann"}}


@pytest.fixture(params=["claude", "claude streamed", "openai", "ollama"])
async def fly(request, api, open_caller):
    api.control(ollama=request.param == "ollama")
    caller = await open_caller(
        **{} if "claude" in request.param else {"CROWS_BRAIN": "openai", **api.openai_environ}
    )

    async def fly(prompt):
        outcome = await caller.fly(prompt, Progress(30 if request.param == "claude streamed" else 60))
        assert outcome.input_tokens + outcome.output_tokens <= bound(prompt, caller.models)
        assert bool(sent(api)[-1].get("stream")) == (request.param != "claude")
        return outcome

    return fly


@pytest.fixture
async def local(api, open_caller):
    return await open_caller(CROWS_BRAIN="openai", **api.openai_environ)


def sent(api):
    return api.stats()["requests"]["messages"]


def answered(prompt, outcome, reply=PASSAGE, text="", failed=False):
    replies = tuple(ToolReply(call.id, reply, failed) for call in outcome.calls)
    said = Turn("assistant", outcome.text, outcome.calls, outcome.verbatim)
    return replace(prompt, conversation=(*prompt.conversation, said, Turn("user", text, replies=replies)))


def made(outcome):
    return [{"name": call.name, "input": json.loads(call.arguments)} for call in outcome.calls]


def completion(api, *deltas, finish="tool_calls", tokens=20):
    """The next reply is this one message, whose calls are these fragments."""
    choice = {"message": {"tool_calls": deltas}, "finish_reason": finish}
    reply = {"choices": [choice], "usage": {"prompt_tokens": 900, "completion_tokens": tokens}}
    api.control(malformed={"messages": json.dumps(reply)})


@pytest.mark.parametrize(
    "control", [{}, {"thinking": True}, {"thinking": True, "thoughts": 9, "preamble": "Hm."}]
)
async def test_a_crow_searches_and_reads_on_until_it_answers(api, fly, control):
    steps, prompt = [[SEARCH, READ], [READ]], ASKED
    api.control(calls=steps, **control)
    for step, failed in zip(steps, (False, True), strict=True):
        outcome = await fly(prompt)
        assert (outcome.error, outcome.text, made(outcome)) == ("", control.get("preamble", ""), step)
        prompt = answered(prompt, outcome, failed=failed)
    outcome = await fly(prompt)
    assert (outcome.error, outcome.text, outcome.calls, outcome.verbatim) == ("", ANSWER, (), "")
    first, second, third = (body["messages"] for body in sent(api))
    assert (second[: len(first)], third[: len(second)]) == (first, second)
    assert json.dumps(third).count("colonies") == 3


async def test_the_last_step_answers_from_what_was_found_and_can_be_continued(api, fly):
    api.control(calls=[[SEARCH]] * 5, thinking=True, thoughts=3, long=700)
    prompt = replace(answered(ASKED, await fly(ASKED), text="Answer now."), last=True)
    start = await fly(prompt)
    assert (start.error, start.calls, start.cut_off) == ("", (), True)
    assert "colonies" in json.dumps(sent(api)[-1]) and "Answer now." in json.dumps(sent(api)[-1])
    more = (Turn("assistant", start.text), Turn("user", "Go on."))
    rest = await fly(replace(prompt, conversation=(*prompt.conversation, *more)))
    assert start.text + rest.text == long_answer(700)


async def test_a_call_that_is_cut_off_is_paid_for_and_never_run(api, fly):
    api.control(calls=[[SEARCH, READ]], preamble="Let me look.", stop_reason="max_tokens", fill=True)
    outcome = await fly(ASKED)
    assert "used all 900 tokens before it finished a tool call" in outcome.error
    assert (outcome.text, outcome.calls, outcome.verbatim, outcome.output_tokens) == ("", (), "", 900)


async def test_a_conversation_goes_on_when_its_tools_are_withdrawn(api, fly):
    api.control(calls=[[SEARCH]] * 2, thinking=True)
    assert (await fly(replace(answered(ASKED, await fly(ASKED)), tools=()))).text == ANSWER
    assert "colonies" in json.dumps(sent(api)[-1])


async def test_a_conversation_that_another_provider_began_goes_on(api, fly):
    call = ToolCall("functions.search:0", "search", '{"query": "ro')
    other = '{"brain": "mock", "read": 1, "written": 1, "reply": null}'
    assert (
        await fly(answered(ASKED, Outcome(calls=(call,), verbatim=other), "", failed=True))
    ).text == ANSWER


async def test_writing_a_calls_arguments_holds_off_the_timeout(api, open_caller, brain):
    long = {"name": "search", "input": {"query": "rook " * 60}}
    api.control(calls=[[long]], piece_ms=25)
    assert made(await (await open_caller(**brain)).fly(ASKED, Progress(0.6))) == [long]


async def test_claude_caches_a_conversation_that_may_grow_and_is_never_forced(api, open_caller):
    caller = await open_caller()
    second = answered(ASKED, Outcome(calls=(CALL,)))
    for prompt in (ASKED, second, replace(second, last=True), replace(ASKED, tools=())):
        await caller.fly(prompt)
    _, growing, last, plain = sent(api)
    assert [("cache_control" in body, body.get("tool_choice")) for body in sent(api)] == [
        (False, None),
        (True, None),
        (False, {"type": "none"}),
        (False, None),
    ]
    assert growing["tools"] == last["tools"] and "tools" not in plain
    assert growing["tools"][0]["input_schema"]["required"] == ["query"]


async def test_the_stand_in_refuses_what_claude_refuses(api, open_caller):
    caller = await open_caller()
    api.control(calls=[[SEARCH, READ]], thinking=True)
    outcome = await caller.fly(ASKED)
    for broken, words in (
        (replace(answered(ASKED, outcome), system="Changed."), "signature"),
        (answered(ASKED, replace(outcome, verbatim="")), "expected `thinking`"),
        (answered(ASKED, replace(outcome, calls=outcome.calls[:1])), "must have a `tool_result`"),
    ):
        assert words in (await caller.fly(broken)).error


async def test_thinking_is_reserved_as_its_provider_counted_it(api, open_caller):
    """Its summary may be empty and its signature long: neither says what reading it again costs."""
    caller = await open_caller()

    async def replayed(**control):
        api.control(calls=[[SEARCH]], thinking=True, **control)
        return answered(ASKED, await caller.fly(ASKED)).conversation[1]

    brief = await replayed()
    assert turn_bound(brief) == turn_bound(replace(brief, verbatim="")) < text_bound(brief.verbatim) / 4
    assert 900 < turn_bound(await replayed(fill=True)) < 1000


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (400, "registry.ollama.ai/library/smol:latest does not support tools"),
        (400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'),
        (400, "Unrecognized request argument supplied: tools"),
        (404, "No endpoints found that support tool use."),
        (500, "tools param requires --jinja flag"),
    ],
)
async def test_a_model_without_tools_gets_the_passages_alone_from_then_on(api, local, status, words):
    api.control(status={"messages": status}, failures=1, error={"message": words}, calls=[[SEARCH]])
    assert [(await local.fly(ASKED)).text for _ in range(2)] == [ANSWER] * 2
    assert ["tools" in body for body in sent(api)] == [True, False, False]


async def test_another_refusal_does_not_take_the_tools_away(api, local):
    words = "messages with role 'tool' must be a response to a message with 'tool_calls'"
    api.control(status={"messages": 400}, failures=1, error={"message": words}, calls=[[SEARCH]])
    assert "400" in (await local.fly(ASKED)).error
    assert made(await local.fly(ASKED)) == [SEARCH]


@pytest.mark.parametrize("marks", [[{}, {}], [{"index": 0, "id": "a"}, {"index": 0, "id": "b"}]])
@pytest.mark.parametrize("finish", ["tool_calls", "stop"])
async def test_calls_without_an_index_or_an_id_of_their_own_are_told_apart(api, local, marks, finish):
    functions = [
        {"name": "search", "arguments": SEARCH["input"]},
        {"name": "read", "arguments": '{"after": 3}'},
    ]
    completion(
        api, *(mark | {"function": each} for mark, each in zip(marks, functions, strict=True)), finish=finish
    )
    first = await local.fly(ASKED)
    second = await local.fly(answered(ASKED, first))
    assert made(first) == made(second) == [SEARCH, READ]
    assert len({call.id for call in first.calls + second.calls}) == 4


async def test_fragments_of_two_calls_may_alternate_and_a_signature_goes_back(api, local):
    signed = {"google": {"thought_signature": "c2lnbmVk"}}
    completion(
        api,
        {"index": 0, "id": "a", "function": {"name": "read", "arguments": '{"af'}, "extra_content": signed},
        {"index": 1, "id": "b", "function": {"name": "search", "arguments": '{"query": "ro'}},
        {"index": 0, "id": "a", "function": {"name": "read", "arguments": 'ter": 3}'}},
    )
    outcome = await local.fly(ASKED)
    assert [call.arguments for call in outcome.calls] == ['{"after": 3}', '{"query": "ro']
    assert not (await local.fly(answered(ASKED, outcome))).error
    whole, broken = sent(api)[-1]["messages"][2]["tool_calls"]
    assert (whole["extra_content"], broken["function"]["arguments"]) == (signed, "{}")


@pytest.mark.parametrize(
    ("changes", "tokens", "words"),
    [({"last": True}, 20, "had to answer"), ({"tools": ()}, 20, "had to answer"), ({}, 900, "used all 900")],
)
async def test_a_call_that_was_not_allowed_or_used_up_the_tokens_is_an_error(
    api, local, changes, tokens, words
):
    completion(api, {"id": "a", "function": {"name": "read", "arguments": "{}"}}, tokens=tokens)
    outcome = await local.fly(replace(ASKED, **changes))
    assert words in outcome.error and not outcome.calls


async def test_a_server_that_drops_the_request_to_fit_a_tools_reply_is_noticed(api, local):
    api.control(calls=[[SEARCH]])
    prompt = replace(ASKED, shared="1,234,567.89 " * 900)
    outcome = await local.fly(prompt)
    prompt = answered(prompt, outcome, "rook " * 300)
    assert not (await local.fly(prompt)).error
    api.control(context=outcome.input_tokens // 2)
    assert "did not fit" in (await local.fly(prompt)).error


async def test_ollama_dropping_a_request_no_longer_than_the_reply_is_noticed(api, local):
    api.control(calls=[[SEARCH]], ollama=True, context=1400)
    prompt = answered(ASKED, await local.fly(ASKED), "A note. " * 200)
    choice = {"message": {"content": "Rook."}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 1000, "completion_tokens": 2}  # the tools and the reply alone
    reply = {"system_fingerprint": "fp_ollama", "choices": [choice], "usage": usage}
    api.control(malformed={"messages": json.dumps(reply)})
    assert "did not fit" in (await local.fly(prompt)).error


@pytest.mark.parametrize(
    ("prompt", "outcome", "words"),
    [
        (ASKED, Outcome(calls=(CALL,) * MOST_CALLS, verbatim="{}"), ""),
        (ASKED, Outcome(calls=(CALL,) * (MOST_CALLS + 1)), "21 tool calls"),
        (ASKED, Outcome(calls=(replace(CALL, name="x" * LONGEST_CALL),)), "ran past"),
        (ASKED, Outcome(calls=(CALL,), verbatim="\u70cf" * (LONGEST_VERBATIM // 2)), "CROWS_EFFORT"),
        (ASKED, Outcome(calls=(CALL,), text="Let me", cut_off=True), "cut off"),
        (ASKED, Outcome(calls=(CALL,), verbatim="{}", error="Refused."), "Refused."),
        (replace(ASKED, last=True), Outcome(calls=(CALL,), text="Let me look."), "had to answer"),
        (replace(ASKED, tools=()), Outcome(calls=(CALL,)), "had to answer"),
    ],
)
def test_calls_from_any_brain_reach_the_log_only_if_they_may_run(prompt, outcome, words):
    landed = Flight(FlightAsked("f", "j", "crow", prompt), 0).land(None, outcome).outcome
    if words:
        assert words in landed.error and (landed.text, landed.calls, landed.verbatim) == ("", (), "")
    else:
        assert landed == outcome


@pytest.mark.parametrize("tools", [(), (*TOOLS,)])
async def test_a_granted_tool_is_called_and_its_refusal_is_still_known_in_the_last_step(api, fly, tools):
    api.control(calls=[[SEND], [SEND]], thinking=True)
    prompt = replace(ASKED, tools=tools, granted=(MAIL,))
    outcome = await fly(prompt)
    assert made(outcome) == [SEND]
    assert len(sent(api)[0]["tools"]) == len(tools) + 1
    last = replace(answered(prompt, outcome, "The owner refused.", failed=True), last=True)
    assert (await fly(last)).text == ANSWER
    assert all(words in json.dumps(sent(api)[-1]["messages"]) for words in (MAIL.name, "The owner refused."))


@pytest.mark.parametrize(
    ("schema", "tries"), [("{}", 1), ("[1", 1), ('{"anyOf": [{"required": ["to"]}]}', 2), ('{"type": 7}', 2)]
)
async def test_a_bad_schema_costs_no_tool(api, fly, schema, tries):
    api.control(calls=[[SEND]])
    prompt = replace(ASKED, granted=(MAIL, Tool("odd__tool", "Odd.", schema)))
    assert [made(await fly(prompt)) for _ in range(2)] == [[SEND]] * 2
    assert len(sent(api)) == tries + 1
    *_, mail, odd = (tool.get("function", tool) for tool in sent(api)[-1]["tools"])
    assert mail["description"] == MAIL.description
    assert (schema in odd["description"]) == (schema != "{}")


async def test_a_model_without_tools_does_not_answer_as_if_nothing_had_been_granted(api, local):
    api.control(status={"messages": 400}, failures=1, error={"message": "smol does not support tools"})
    for _ in range(2):
        outcome = await local.fly(replace(ASKED, granted=(MAIL,)))
        assert "cannot call the tools that you granted. Change CROWS_MODEL" in outcome.error
    assert (await local.fly(ASKED)).text == ANSWER
