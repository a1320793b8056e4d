import pytest

from crows_shared.protocol.calls import Case, Outcome
from crows_shared.protocol.events import Crewed, FlightAsked, Landed, Launched, Released
from tests.support.alone import like
from tests.support.records import CLEAR, crow_flight, delivery, placed, request
from tests.support.scripted import FAIR

once = pytest.mark.parametrize("way", ["plainly"])


@pytest.fixture
async def runner(alone, script):
    runner = await alone("crow-runner", caller=script.caller)
    await runner.write("gateway", request(to="conspiracy"))
    await runner.write("boss", Crewed("r1", "murder", ("Bran", "Sable"), 100), Launched("r1", 5000, 500))
    return runner


async def ask(runner, place=0):
    asked = crow_flight(runner.state.jobs["r1"], place)
    await runner.write("boss", asked)
    return asked


async def landing(runner, flight):
    await runner.release(flight)
    (landed,) = await runner.out(at_least=1)
    return landed


async def check(runner):
    await runner.write("gateway", post := delivery("d1", "Bran"))
    await runner.write("boss", placed(post, 0))
    await runner.write("sentry", FlightAsked("d1-check", "r1", "check", Case("?", FAIR), "Bran"))
    return await landing(runner, "d1-check")


async def test_a_flight_is_flown_once_and_only_when_it_is_released(runner, script):
    flights = [await ask(runner, place) for place in (0, 1)]
    assert await runner.out() == []
    assert script.calls == []
    for asked in flights:
        outcome = Outcome("scripted", FAIR, input_tokens=80, output_tokens=20)
        assert await landing(runner, asked.flight) == Landed(
            asked.flight, 1, "r1", "crow", outcome, 100, asked.crow
        )
    assert script.calls == [await runner.read(asked.call) for asked in flights]


async def test_a_check_goes_to_the_judge(runner, script):
    assert await check(runner) == like(Landed, purpose="check", outcome=like(Outcome, scores=CLEAR))
    assert script.calls == [Case("?", FAIR)]


async def test_another_runners_flight_is_left_alone(runner, script):
    await runner.write("boss", Released((await ask(runner)).flight, 1, "another", 1000))
    assert await runner.out() == []
    assert script.calls == []


@once
async def test_a_call_that_was_not_metered_is_charged_in_full(runner, script):
    script.answers(Outcome(error="The connection dropped.", unmetered=True))
    asked = await ask(runner)
    assert (await landing(runner, asked.flight)).tokens > asked.call.max_tokens


@once
@pytest.mark.parametrize("blank", ["", " \n"])
async def test_a_blank_reply_lands_as_a_failure_whatever_the_brain(runner, script, blank):
    script.answers(blank)
    assert (await landing(runner, (await ask(runner)).flight)).outcome.error


@once
async def test_nan_lands_as_a_failure_and_not_as_an_abstention(runner, script):
    script.verdict = lambda case: Outcome(scores=CLEAR | {"states_fact_without_source": float("nan")})
    assert (await check(runner)).outcome.error
