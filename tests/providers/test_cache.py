"""Claude's prompt cache: the stand-in bills for it as documented, and a flock pays and counts rightly."""

import asyncio
import json

import aiohttp
import pytest
from msgspec.structs import replace

from crows_runner.apis import messages_cache
from crows_runner.progress import NOT_WANTED, Progress
from crows_shared.protocol.calls import Prompt, Source, opening
from crows_shared.protocol.views import Forget, ListOrder, NewNote
from tests.support import stand_in_cache
from tests.support.stand_in_cache import dollars

MINUTES = "".join(
    f"The committee went on to matter {n}, and agreed to leave it for now. " for n in range(100)
)
NOTES = Source("notes.md", MINUTES)
CROW = Prompt("crow", "You are Ash.", opening("Name a corvid"), 300, shared=MINUTES)
MARK = {"cache_control": {"type": "ephemeral"}}
NEVER = 3_600_000


def uses(api):
    """What each call to the large model did with the cache."""
    usages = (usage for body, usage in api.bills if "sonnet" in body["model"])
    return [
        "read" if each["cache_read_input_tokens"] else "wrote" if each["cache_creation_input_tokens"] else ""
        for each in usages
    ]


async def billed(api, calls):
    """Each look gives the stand-in a turn."""
    async with aiohttp.ClientSession(api.url) as session, asyncio.timeout(20):
        while len(uses(api)) < calls:
            await (await session.get("/api/ps")).read()


@pytest.fixture
def patient(monkeypatch):
    """So that a busy machine does not end a wait for the cache's writer."""
    monkeypatch.setattr(messages_cache, "LONGEST_WAIT", 3600)


# The stand-in


@pytest.fixture
async def post(api):
    async with aiohttp.ClientSession(api.url) as session:

        async def post(*texts, mark=MARK, **fields):
            content = [{"type": "text", "text": text} | mark for text in texts]
            messages = [{"role": "user", "content": [*content, {"type": "text", "text": "Go on."}]}]
            body = {"model": "claude-sonnet-5-6", "max_tokens": 9, "messages": messages} | fields
            async with session.post("/v1/messages", json=body) as reply:
                return reply.status

        yield post


async def test_the_stand_in_serves_only_a_marked_opening_that_is_the_same_and_long_enough(api, post):
    await post(MINUTES)
    await post(MINUTES)
    await post(MINUTES, mark={})
    await post(MINUTES, system="Be brief.")
    await post(MINUTES, tool_choice={"type": "none"})
    await post(MINUTES, "And more.")
    await post(MINUTES[:1800])
    assert uses(api) == ["wrote", "read", "", "wrote", "wrote", "read", ""]
    await post(MINUTES, model="claude-haiku-4-5")
    assert api.bills[-1][1]["cache_creation_input_tokens"] == 0
    assert (await post(*"abcd"), await post(*"abcde")) == (200, 400)


async def test_the_stand_in_bills_a_write_again_before_a_reply_begins_and_after_it_lapses(
    api, post, monkeypatch
):
    api.control(latency_ms=NEVER)
    unanswered = asyncio.create_task(post(MINUTES))
    await billed(api, 1)
    api.control(latency_ms=0)
    await post(MINUTES)
    unanswered.cancel()
    monkeypatch.setattr(stand_in_cache, "LIFETIME", 0)
    await post(MINUTES)
    assert uses(api) == ["wrote"] * 3


# One runner


async def test_of_calls_that_start_together_one_writes_and_the_rest_read(api, open_caller, patient):
    api.control(latency_ms=50)
    caller = await open_caller()
    await asyncio.gather(*(caller.fly(CROW) for _ in range(5)))
    assert uses(api) == ["wrote", *["read"] * 4]


async def test_they_wait_only_until_the_writers_reply_begins(api, open_caller, patient):
    caller = await open_caller()
    api.script = lambda _: {} if api.bills else {"breaks": "ping"}
    writer, reader = (asyncio.create_task(caller.fly(CROW, Progress(3600))) for _ in range(2))
    assert not (await reader).error and not writer.done() and uses(api) == ["wrote", "read"]
    writer.cancel()


async def test_a_writer_that_fails_holds_nobody_up(api, open_caller, patient):
    caller = await open_caller()
    api.control(status={"messages": 529}, failures=1)
    outcomes = await asyncio.gather(*(caller.fly(CROW, Progress(3600)) for _ in range(2)))
    assert [bool(each.error) for each in outcomes] == [True, False]


async def test_nor_does_one_that_hangs(api, open_caller, monkeypatch):
    monkeypatch.setattr(messages_cache, "LONGEST_WAIT", 0.01)
    caller = await open_caller()
    api.script = lambda _: {} if api.bills else {"latency_ms": NEVER}
    writer = asyncio.create_task(caller.fly(CROW))
    await billed(api, 1)
    assert not (await caller.fly(CROW)).error
    writer.cancel()


@pytest.mark.parametrize(
    "other", [replace(CROW, shared=MINUTES[:1600]), replace(CROW, system="You are Jet.")]
)
async def test_nobody_waits_for_a_short_opening_or_for_another_one(api, open_caller, patient, other):
    caller = await open_caller()
    api.script = lambda _: {} if api.bills else {"latency_ms": NEVER}
    writer = asyncio.create_task(caller.fly(replace(CROW, shared=other.shared)))
    await billed(api, 1)
    assert not (await caller.fly(other, Progress(3600))).error
    writer.cancel()


async def test_a_call_that_is_called_off_while_it_waits_is_not_sent(api, open_caller):
    caller = await open_caller()
    _, waited = await asyncio.gather(caller.fly(CROW), caller.fly(CROW, Progress(60, lambda: False)))
    assert (waited, uses(api)) == (NOT_WANTED, ["wrote"])


async def test_a_call_that_none_will_follow_writes_nothing_but_reads_what_is_there(api, open_caller):
    caller, alone = await open_caller(), replace(CROW, alone=True)
    for prompt in (alone, CROW, alone):
        await caller.fly(prompt)
    assert uses(api) == ["", "wrote", "read"]


async def test_tools_count_towards_an_opening_that_is_long_enough(api, open_caller):
    caller = await open_caller()
    for _ in range(2):
        await caller.fly(replace(CROW, shared="Today is Monday.", tools=("search", "read", "calculate")))
    assert uses(api) == ["wrote", "read"]


# A whole flock


@pytest.fixture
async def flock(start, api, patient):
    api.control(modes=True)
    return await start(
        **api.environ, CROWS_JUDGE="claude", CROWS_TOKENS_PER_ITEM=100_000, CROWS_TOKENS_PER_LIST=10**6
    )


async def test_a_list_writes_its_notes_once_and_counts_what_it_was_billed(flock, api):
    todo = "- Name a corvid\n- Name a finch\n- Tidy up [split]\n- Rook or jay? [murder]"
    report = await flock.fly(todo, sources=(NOTES,), yes=True)
    assert sorted(uses(api)) == ["", "", *["read"] * 7, "wrote"]  # merges do not read the notes
    budget, bill = await flock.owner.budget(), sum(dollars(body["model"], usage) for body, usage in api.bills)
    assert [budget.today, budget.total.cost] == pytest.approx([bill, bill], abs=1e-6)
    assert sum(item.tokens for item in report.items) == api.stats()["tokens"]["combined"]


@pytest.mark.parametrize(
    ("item", "used"), [("Name one", [""]), ("Pick [murder]", ["wrote", "read", "read", ""])]
)
async def test_a_list_of_one_item_pays_for_a_write_only_if_it_has_several_crows(flock, api, item, used):
    await flock.fly(f"- {item}", sources=(NOTES,), yes=True)
    assert uses(api) == used


async def test_items_with_documents_of_their_own_pay_for_no_write(flock, api):
    ids = await flock.store({"a.md": f"Rooks. {MINUTES}", "b.md": f"Jays. {MINUTES}"})
    await flock.fly("- Name a corvid\n- Name a finch", item_documents={1: ids[:1], 2: ids[1:]}, yes=True)
    assert uses(api) == ["", ""]


async def test_nor_do_items_that_each_build_on_another_result(flock, api):
    api.control(text=MINUTES, spare_schemas=True)
    report = await flock.fly("- Name a corvid\n- Shorten it (after: 1)\n- Translate it (after: 2)", yes=True)
    assert [item.status for item in report.items] == ["accepted"] * 3
    assert (uses(api), "matter 99" in str(api.bills[-2][0])) == (["", "", ""], True)


async def test_questions_in_chat_share_their_document(flock, api):
    for question in ("Name a corvid", "Name a finch"):
        await flock.request(question, to="Bran", sources=(NOTES,))
        await flock.quiet()
    assert uses(api) == ["wrote", "read"]


async def test_notes_for_one_task_type_and_earlier_results_come_after_what_is_cached(flock, api):
    await flock.owner.add_note(NewNote("No adverbs.", "writing"))
    plans = [("A", "general", []), ("B", "writing", []), ("C", "general", ["A"])]
    plan = {"mode": "solo", "subtasks": [], "why": "Short."}
    text = json.dumps({"plans": [plan | {"item": a, "task_type": b, "after": c} for a, b, c in plans]})
    api.script = lambda body: {} if api.bills else {"text": text}
    await flock.fly("- Name a corvid\n- Write a haiku\n- Shorten that", sources=(NOTES,), yes=True)
    own = [body["messages"][0]["content"][1]["text"] for body, _ in api.bills if "sonnet" in body["model"]]
    assert sorted(("adverbs" in each, "Caw." in each) for each in own) == [(0, 0), (0, 1), (1, 0)]
    assert uses(api) == ["wrote", "read", "read"]


async def test_a_document_that_is_forgotten_while_a_call_waits_is_not_sent_again(flock, api):
    answer = asyncio.Event()

    async def wait(*_):
        if uses(api):
            await answer.wait()

    api._wait = wait
    (id,) = await flock.store({"notes.md": MINUTES})
    await flock.owner.run_list(ListOrder(text="- Name a corvid\n- Name a finch", documents=(id,), yes=True))
    await billed(api, 1)
    await flock.until(lambda: len(flock.state.flying) == 2)
    await flock.owner.forget(Forget(id))
    await flock.service_host.contexts["crow-runner"].follower.catch_up()
    answer.set()
    await flock.quiet()
    assert sum("matter 99" in str(body) for body, _ in api.bills) == 1
