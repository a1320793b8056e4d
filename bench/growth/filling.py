"""A flock as use would leave it. Each day adds the same documents, lists, asks and talk."""

import asyncio
import random
from collections import Counter
from contextlib import asynccontextmanager

from bench.page import prose
from bench.rig import crows_up
from crows_shared.protocol import views as v
from tests.support.stand_in import StandIn, strings
from tests.support.tool_server import ToolServer, write_tools

DOCUMENTS, ATTACHED, ITEMS, POSTS = 30, 20, 10, 100
DAYS_AT_ONCE = 3
CLAUSE = "The tenant may end the lease with written notice."
SEND = {"name": "office__send_email", "input": {"to": "ann@example.org", "body": "The notice is due."}}


def crow(body):
    """It sends mail if it can, fails at what is hopeless, and otherwise cites its first passage."""
    if body.get("output_config", {}).get("format"):
        return {}
    brief = " ".join(strings([body.get("system"), body["messages"]]))
    if any(tool["name"] == SEND["name"] for tool in body.get("tools", ())):
        return {"calls": [[SEND]]}
    if "Attempt the hopeless" in brief.rpartition("The request:")[2]:
        return {"stop_reason": "refusal"}
    return {"text": f'It says "{CLAUSE}" [1]'} if CLAUSE in brief else {}


def tool_settings(folder):
    return {"CROWS_TOOLS": write_tools(folder, office=ToolServer(folder).entry())}


@asynccontextmanager
async def working(folder):
    """`crows up` with the stand-in as brain and judge, and a tool server."""
    async with StandIn(modes=True, keep_requests=False) as api:
        api.script = crow
        claude = {"ANTHROPIC_API_KEY": "stand-in", "ANTHROPIC_BASE_URL": api.url}
        async with crows_up(claude | {"CROWS_FLOCK_CAP": 64} | tool_settings(folder), folder) as owner:
            yield owner


async def attach(owner, name, count):
    files = [v.File(f"{name}-{n}.md", f"{CLAUSE} This is part {n} of {name}.".encode()) for n in range(count)]
    stored = [await owner.store_files(files[start : start + 1000]) for start in range(0, count, 1000)]
    return tuple(each.document.id for batch in stored for each in batch.files)


def order(name, documents, items=ITEMS):
    """Of every ten items, one is a murder, one fails, and two build on the one before."""
    ends = {1: " [murder]", 3: " (after: {})", 4: " (after: {})"}
    lines = (
        f"- {'Attempt the hopeless' if n % 10 == 9 else 'Explain'} clause {n} of {name}"
        + ends.get(n % 10, "").format(n)
        for n in range(items)
    )
    return v.ListOrder(text="\n".join(lines), title=name, key=name, documents=documents, yes=True)


async def settled(owner, id):
    """A list's report, once it has ended with a yes to all that it asked."""
    while True:
        progress = await owner.progress(id, after=2**61, wait=30)
        if progress.asks:
            await owner.answer(v.Answers([ask.id for ask in progress.asks], "y"))
        elif progress.settled:
            return await owner.report(id)


async def answered(owner, request):
    while True:
        thread = await owner.thread(request.id, after=2**61, wait=30)
        if thread.asks:
            await owner.answer(v.Answers([ask.id for ask in thread.asks], "y"))
        elif thread.settled:
            return thread.item


async def fly(owner, order):
    return await settled(owner, (await owner.run_list(order)).id)


async def day(owner, number):
    name, chance = f"day{number}", random.Random(number)
    documents = await attach(owner, name, DOCUMENTS)
    report = await fly(owner, order(name, documents[:ATTACHED]))
    assert Counter(item.status for item in report.items) == {"accepted": ITEMS - 1, "failed": 1}, report
    assert report.items[0].receipts and report.items[3].after, report
    revised = await answered(owner, await owner.revise(report.items[0].id, v.Wish("Shorter")))
    assert revised.versions, revised
    mail = v.ListOrder(text=f"- Tell Ann of {name}", key=f"mail {name}", tools=("office",), yes=True)
    (sent,) = (await fly(owner, mail)).items
    assert sent.actions, sent
    asked = v.Post(text=f"What does {name} say?", kind="request", documents=documents[:1])
    assert (await answered(owner, await owner.post("lobby", asked))).status == "accepted"
    await asyncio.gather(*(owner.post("lobby", v.Post(text=prose(chance))) for _ in range(POSTS)))


async def fill(folder, days):
    """The last day comes alone, so that both flocks end alike."""
    async with working(folder) as owner:
        for start in range(1, days, DAYS_AT_ONCE):
            await asyncio.gather(*(day(owner, n) for n in range(start, min(days, start + DAYS_AT_ONCE))))
        await day(owner, 0)
