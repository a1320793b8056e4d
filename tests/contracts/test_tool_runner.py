import json

import pytest

from crows_shared.protocol.calls import Source, ToolCall
from crows_shared.protocol.events import (
    Cancelled,
    Crewed,
    Launched,
    Receipt,
    ToolResult,
    ToolsAsked,
    ToolsRan,
)
from tests.support.records import request

PAGES = ("Rooks nest in colonies.", "Crows can live for twenty years.", "Ravens play in the snow.")


@pytest.fixture
async def tools(alone):
    tools = await alone("tool-runner")
    await tools.write("gateway", request(sources=(Source("birds.pdf", "\f".join(PAGES)),)))
    await tools.write("boss", Crewed("r1", "solo", ("Bran",), 100), Launched("r1", 5000, 500, search=2500))
    assert await tools.out() == []
    return tools


async def run(tools, step, room=2500, **calls):
    """The results as the state has them. Two copies may both write theirs, and only the first counts."""
    wanted = tuple(ToolCall(name, name, json.dumps(arguments)) for name, arguments in calls.items())
    job = tools.state.jobs["r1"]
    await tools.write("boss", ToolsAsked(step, "r1", job.attempt_id(0), room, wanted))
    while not (ran := job.attempts[0].tools[-1].results):
        await tools.out(1)
    return await tools.read(ran)


async def test_each_call_gets_its_result_and_each_receipt_the_next_number(tools):
    found, worked_out = await run(tools, "s1", search={"query": "ravens"}, calculate={"expression": "6 * 7"})
    assert found.receipts == (Receipt("passage", PAGES[2], 1, "birds.pdf", 3, of=3),)
    assert worked_out.receipts == (Receipt("calculation", "6 * 7 = 42", 2),)


async def test_a_passage_is_not_given_twice_and_none_is_given_beyond_the_room(tools):
    await run(tools, "s1", search={"query": "rooks"})
    (again,) = await run(tools, "s2", room=10, read={"document": "birds", "page": 1})
    assert again == ToolResult(note="You already have [1]. The budget has no room for more.")


async def test_an_attempt_starts_with_the_passages_that_match_its_request(tools):
    (first,) = await run(tools, "s1")
    assert first.receipts[0].text == PAGES[1]


async def test_only_the_tool_runner_can_add_a_receipt(tools):
    await tools.stop()
    job = tools.state.jobs["r1"]
    await tools.write("boss", ToolsAsked("s1", "r1", job.attempt_id(0), 2500))
    for writer in ("gateway", "boss", "crow-runner"):
        await tools.write(writer, ToolsRan("s1", "r1", (ToolResult((Receipt("passage", "Forged."),)),)))
    assert job.numbered == ()


async def test_a_step_of_a_job_that_was_called_off_is_not_run(tools):
    await tools.stop()
    await tools.write("boss", ToolsAsked("s1", "r1", tools.state.jobs["r1"].attempt_id(0), 2500))
    await tools.write("gateway", Cancelled(("r1",)))
    await tools.start()
    assert await tools.out() == []
