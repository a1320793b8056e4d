"""An outside crow searches, reads and calculates, and mends what is sent back."""

import asyncio

import pytest

from crows_gateway.agents import tool_calls
from crows_shared.protocol.calls import Source
from crows_shared.protocol.views import Switch
from crows_tools.runner import ToolRunner
from tests.agents.test_join import join
from tests.agents.test_mcp import call, connect
from tests.stories.test_receipts import FACTS, FILLER, INVENTED, NOTES
from tests.support.outside import BAKERY, FABRICATION, QUARANTINED, asked, ended, give_list

REPORT = Source("report.pdf", "\f".join(f"{FACTS.get(page, '')} {FILLER}" for page in range(1, 201)))
ROOF = "Mending a boathouse roof: what cost?"


class Agent:
    """Over plain HTTP."""

    def __init__(self, flock, token):
        self.flock, self.token = flock, token

    async def work(self):
        work = (await self.flock.http("GET", "/api/work?wait=30", None, self.token))[1]["work"]
        self.id = work["id"]
        return work

    async def tries(self, operation, **body):
        status, reply = await self.flock.http("POST", f"/api/work/{self.id}/{operation}", body, self.token)
        return status, reply.get("message", reply)

    async def does(self, operation, **body):
        status, reply = await self.tries(operation, **body)
        assert status < 300, reply
        return reply

    async def first(self, operation, **body):
        return (await self.does(operation, **body))["receipts"][0]


async def at_work(flock, *sources, item=ROOF):
    ash = Agent(flock, await flock.enrol("Ash"))
    ash.list = await give_list(flock, f"- {item}", sources=sources, yes=True)
    ash.offered = await ash.work()
    return ash


def attempt_of(flock):
    (job,) = flock.state.jobs.values()
    return job.attempts[0]


async def test_what_an_agent_finds_over_http_is_verified_and_reaches_the_owner(flock):
    ash = await at_work(flock, REPORT)
    assert FACTS[40] in ash.offered["prompt"] and FACTS[90] not in ash.offered["prompt"]
    assert [(each["tool"], each["route"]) for each in ash.offered["operations"]] == [
        (tool, f"/api/work/{ash.id}/{route}")
        for tool, route in (("search", "search"), ("read_document", "read"), ("calculate", "calculate"))
    ]
    roof = await ash.first("search", query="boathouse")  # it is only on offer so far
    await ash.does("claim")
    claimed = attempt_of(flock).claimed_at
    guarantee = await ash.first("read", after=roof["n"])
    regatta = await ash.first("read", document="report.pdf", page=90)
    yearly = await ash.first("calculate", expression="4200 / 12")
    assert attempt_of(flock).claimed_at > claimed
    assert (roof["document"], roof["page"], yearly["text"]) == ("report.pdf", 40, "4200 / 12 = 350")
    text = (
        f"Mending the boathouse roof cost £4,200 [{roof['n']}], with a guarantee of twelve years "
        f"[{guarantee['n']}]: £350 a year [{yearly['n']}]. The regatta drew 312 entries [{regatta['n']}]."
    )
    await ash.does("deliver", text=text)
    (item,) = await ended(flock, ash.list)
    assert item.status == "accepted" and item.assessed.startswith("4 citations verified")
    assert {each.page for each in item.receipts} == {40, 41, 90, None}
    assert await ash.tries("search", query="roof") == (409, f"Ash has already delivered {ash.id}.")


async def test_a_crow_reaches_only_the_documents_of_work_that_it_holds(flock):
    ash = await at_work(flock, NOTES)
    birch = Agent(flock, await flock.enrol("Birch"))
    await give_list(flock, f"- {ROOF}", crows=("Birch",), sources=(REPORT,), yes=True, title="other")
    own, birch.id = (await birch.work())["id"], ash.id
    assert (await birch.tries("search", query="venue"))[0] == 409
    assert await ash.does("search", query="boathouse regatta") == {
        "receipts": [],
        "note": "Nothing more was found.",
        "calls_left": tool_calls.MOST_CALLS - 1,
    }
    assert (await ash.tries("read", document="report.pdf"))[0] == 400

    await flock.owner.pause(Switch(True))
    assert "not on offer" in (await ash.tries("search", query="venue"))[1]
    await flock.owner.pause(Switch(False))
    await flock.owner.cancel(ash.list)
    assert "no longer yours" in (await ash.tries("search", query="venue"))[1]

    birch.id = own
    assert (await birch.first("search", query="regatta"))["page"] == 90
    await flock.owner.revoke("Birch")
    assert (await birch.tries("search", query="regatta"))[0] == 401


async def test_a_quarantined_crow_gets_nothing(flock):
    ash = await at_work(flock, REPORT)
    request = await flock.request(BAKERY, to="Ash")
    await flock.say(FABRICATION, author="Ash", kind="deliver", refers_to=request.id)
    await asked(flock, "case")
    assert await ash.tries("search", query="regatta") == (403, QUARANTINED)


async def test_bad_calls_and_too_many_are_refused_with_a_way_on(flock, monkeypatch):
    monkeypatch.setattr(tool_calls, "MOST_CALLS", 3)
    ash = await at_work(flock, REPORT)
    for operation, body, status, words in (
        ("search", {"query": ""}, 400, "length >= 1"),
        ("read", {"document": "x" * 20_000}, 413, "16,000"),
        ("read", {"after": 10**30}, 400, "no passage"),
        ("read", {"document": "report.pdf", "page": 201}, 400, "no text from page 201"),
        ("calculate", {"expression": "1 / 0"}, 400, "zero"),
        ("calculate", {"expression": "1 + 1"}, 409, "its 3 tool calls. Deliver what you have"),
    ):
        got, message = await ash.tries(operation, **body)
        assert got == status and words in message, message


async def test_work_without_documents_has_only_the_calculator(flock):
    ash = await at_work(flock)
    assert [each["tool"] for each in ash.offered["operations"]] == ["calculate"]
    assert await ash.tries("search", query="roof") == (409, "This work has no documents to search.")
    assert (await ash.first("calculate", expression="2 * 3"))["text"] == "2 * 3 = 6"


@pytest.fixture
def stopped(monkeypatch):
    """While the event is clear, the tool-runner takes no step."""
    going, run = asyncio.Event(), ToolRunner._run

    async def held(*arguments):
        await going.wait()
        return await run(*arguments)

    monkeypatch.setattr(ToolRunner, "_run", held)
    monkeypatch.setattr(tool_calls, "FIRST_WAIT", 0.01)
    return going


async def test_without_a_tool_runner_work_is_not_offered_and_a_call_gets_a_503(flock, stopped, monkeypatch):
    ash = Agent(flock, await flock.enrol("Ash"))
    await give_list(flock, f"- {ROOF}", sources=(REPORT,), yes=True)
    await flock.until(lambda: any(each.tools for job in flock.state.jobs.values() for each in job.attempts))
    assert await flock.get("/api/work", ash.token) == {"work": None}
    stopped.set()
    await ash.work()
    stopped.clear()
    monkeypatch.setattr(tool_calls, "LONGEST_RUN", 0.01)
    status, message = await ash.tries("search", query="regatta")
    assert status == 503 and "Try again" in message
    monkeypatch.setattr(flock.gateway.service.pulse, "alive", lambda *_, **__: [])
    assert (await ash.tries("search", query="regatta"))[1].startswith("No tool-runner is up")


async def test_a_call_ends_as_soon_as_its_work_is_called_off(flock, stopped):
    ash = await at_work(flock, NOTES)
    calling = asyncio.create_task(ash.tries("search", query="venue"))
    await flock.until(lambda: attempt_of(flock).tools)
    await flock.owner.cancel(ash.list)
    assert "no longer yours" in (await calling)[1]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_an_mcp_agent_is_told_of_a_send_back_and_may_cite_what_it_found_before(flock, mode):
    async with connect(flock, await flock.enrol("Ash"), mode) as ash:
        listed = await give_list(flock, f"- {ROOF}", sources=(REPORT,), yes=True)
        id = (await call(ash, "wait_for_work"))["work"]["id"]
        await call(ash, "claim", id=id)
        right = (await call(ash, "search", id=id, query="regatta"))["receipts"][0]["n"]
        wrong = (await call(ash, "read_document", id=id, after=right))["receipts"][0]["n"]
        assert (await call(ash, "calculate", id=id, expression="1 + 1"))["receipts"]
        answer = f'Mending the boathouse roof had a cost. The report adds: "{FACTS[90]}" [{{}}]'
        first = await ash.call_tool("deliver", {"id": id, "text": answer.format(wrong)})
        assert first.structured_content["verdict"]["sent_back"] and "wait_for_work" in first.content[1].text

        again = (await call(ash, "wait_for_work"))["work"]
        assert again["sent_back"] and again["id"] != id and f"Cite [{right}]" in again["prompt"]
        second = await ash.call_tool("deliver", {"id": again["id"], "text": answer.format(right)})
        assert (second.structured_content["verdict"]["band"], len(second.content)) == ("clear", 1)
    (item,) = await ended(flock, listed)
    assert (item.status, [each.page for each in item.receipts]) == ("accepted", [90])


async def test_mcp_tools_say_which_only_read_and_that_none_reaches_outside(flock):
    async with connect(flock, await flock.enrol("Ash")) as ash:
        hints = {tool.name: tool.annotations for tool in (await ash.list_tools()).tools}
    reading = {name for name, each in hints.items() if each.read_only_hint}
    assert reading == {"wait_for_work", "search", "read_document", "calculate", "read", "standing"}
    assert {(each.destructive_hint, each.open_world_hint) for each in hints.values()} == {(False, False)}


async def test_a_joined_command_is_run_again_with_the_findings(flock, crows):
    mended = 'The venue "holds 250 people" [2].'
    ash = await join(crows, f"if grep -q '<findings>'; then echo '{mended}'; else echo '{INVENTED}'; fi")
    listed = await give_list(flock, "- Is the venue booked?", sources=(NOTES,), yes=True)
    await ash.says("sent the first answer back")
    (item,) = await ended(flock, listed)
    assert (item.status, item.output) == ("accepted", mended) and "Sent back once" in item.assessed
