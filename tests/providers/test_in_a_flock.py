"""What a whole flock makes of its providers."""

import asyncio

from crows_shared.protocol.calls import Source
from crows_shared.protocol.views import Forget, ListOrder
from tests.support.disk import SECRET, holders
from tests.support.stand_in import tokens

MINUTES = Source("minutes.txt", "The committee went on to the next matter. " * 4000 + "The regatta drew 312.")


async def test_a_list_flies_on_an_openai_compatible_server_that_is_brain_and_judge(start, api):
    api.control(modes=True, one_at_a_time=True, refuses={"reasoning_effort": "does not support thinking"})
    flock = await start(**api.openai_environ, CROWS_JUDGE="brain")
    report = await flock.fly("- Name a corvid\n- Tidy up [split]\n- Rook or jay? [murder]", yes=True)
    assert [(item.mode, item.status) for item in report.items] == [
        (mode, "accepted") for mode in ("solo", "split", "murder")
    ]
    assert sum(item.tokens for item in report.items) == api.stats()["tokens"]["combined"]


async def test_a_list_is_triaged_in_calls_that_fit_a_small_context(start, api):
    flock = await start(**api.openai_environ, CROWS_JUDGE="brain")
    await flock.fly("".join(f"- Describe corvid {n}, {'with care, ' * 20}please\n" for n in range(20)))
    assert len(await flock.asks("plan")) == 20
    bodies = api.stats()["requests"]["messages"]
    assert [tokens(body["messages"]) + body["max_tokens"] < 4096 for body in bodies] == [True, True]


async def test_the_flock_hears_how_much_a_crow_has_written(start, api, brain):
    api.control(long=60, breaks="ping", spare_schemas=True)
    flock = await start(**api.environ | brain)
    await flock.owner.run_list(ListOrder(text="- Name a corvid", yes=True))
    await flock.until(lambda: any(flock.state.flights[f].asked.crow for f in flock.state.flying))
    context = flock.service_host.contexts["crow-runner"]
    while not (written := context.pulse.alive("crow-runner")[0].written):
        await context.pulse.beat()
        await asyncio.sleep(0)
    assert written.keys() == set(flock.state.flying)
    assert all(0 < words < 60 for words in written.values())


async def test_a_timeout_changed_on_a_running_flock_holds_for_the_next_flight(start, api):
    api.control(latency_ms=3_600_000)
    flock = await start(**api.environ, CROWS_CROW_TIMEOUT=3600)
    assert (await flock.http("POST", "/api/limits", {"crow_timeout": 0.1}))[0] < 300
    await flock.owner.run_list(ListOrder(text="- Name a corvid", yes=True))
    await flock.until(lambda: any(flight.breaks for flight in flock.state.flights.values()))


async def test_a_crow_that_thinks_and_searches_is_told_to_answer_and_then_forgotten(start, api, brain):
    search = {"name": "search", "input": {"query": f"regatta {SECRET}"}}
    api.control(calls=[[search]] * 20, thinking=True, thoughts=40, preamble=f"On {SECRET}.")
    flock = await start(**api.environ | brain)
    (item,) = (await flock.fly("- What did the committee do?", sources=(MINUTES,), yes=True)).items
    assert (item.status, item.output) == ("accepted", "Caw. Here is the answer.")
    assert item.tokens == api.stats()["tokens"]["combined"] <= 20_000
    assert "drew 312" in str(api.stats()["requests"]["messages"][-1]) and holders(flock.home.path)
    await flock.owner.forget(Forget(item.id))
    await flock.restart()
    assert holders(flock.home.path) == []


async def test_a_model_without_tools_answers_from_its_first_passages(start, api):
    api.control(refuses={"tools": "smol does not support tools"})
    flock = await start(**api.openai_environ)
    (item,) = (await flock.fly("- Answer: what did the regatta draw?", sources=(MINUTES,), yes=True)).items
    refused, answered = api.stats()["requests"]["messages"][-2:]
    assert refused["messages"] == answered["messages"] and "drew 312" in str(answered)
    assert (item.output, item.tokens) == ("Caw. Here is the answer.", api.stats()["tokens"]["combined"])
