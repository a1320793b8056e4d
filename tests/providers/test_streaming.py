"""Long replies: the timeout bounds the wait for the next token, and the flock hears how far they are."""

import asyncio

import msgspec
import pytest

from crows_runner.progress import Progress
from crows_shared.protocol.calls import Prompt, Setback, opening
from tests.support.stand_in import long_answer

LONG = Prompt("crow", "", opening("Write a paper"), 9000)


@pytest.fixture
async def caller(open_caller, brain):
    return await open_caller(**brain)


async def test_a_reply_may_think_and_write_for_longer_than_the_timeout(api, caller):
    api.control(long=90, thinking=True, thoughts=30, piece_ms=25)
    progress = Progress(0.6)
    outcome = await caller.fly(LONG, progress)
    assert (outcome.text, outcome.error, progress.words) == (long_answer(90), "", 90)
    assert outcome.input_tokens + outcome.output_tokens == api.stats()["tokens"]["messages"]


async def test_bytes_without_a_token_do_not_hold_off_the_timeout(api, caller):
    api.control(long=60, breaks="ping")
    outcome = await caller.fly(LONG, Progress(0.5))
    assert outcome.error == "The reply stopped for 0.5 s (CROWS_CROW_TIMEOUT)."
    assert (outcome.text, outcome.unmetered, outcome.setback) == ("", True, Setback("outage"))
    async with asyncio.timeout(20):  # it has hung up, so the provider writes and bills no more
        while api.stats()["active"]["combined"]:
            await asyncio.sleep(0)


@pytest.mark.parametrize("how", ["drop", "end", "error"])
async def test_a_stream_that_breaks_off_is_a_setback_and_is_charged_in_full(api, caller, caplog, how):
    api.control(long=60, breaks=how)
    outcome = await caller.fly(LONG)
    assert "mid-call" in outcome.error
    assert ("Busy" in outcome.error) == (how == "error")
    assert (outcome.text, outcome.unmetered, outcome.setback) == ("", True, Setback("outage"))
    assert not caplog.records


async def test_claude_streams_only_long_calls_and_shows_that_it_is_thinking(api, open_caller):
    caller = await open_caller()
    for max_tokens in (500, 9000):
        await caller.fly(msgspec.structs.replace(LONG, max_tokens=max_tokens))
    sent = [(body.get("stream"), body.get("thinking")) for body in api.stats()["requests"]["messages"]]
    assert sent == [(None, None), (True, {"type": "adaptive", "display": "summarized"})]
