import asyncio

import pytest

from crows_gateway.gateway import Once
from crows_shared.errors import Refusal
from crows_shared.protocol.events import (
    Answered,
    Asked,
    Cancelled,
    Crewed,
    Enrolled,
    Finished,
    HistoryAsked,
    HistoryRead,
    Hit,
    Launched,
    Listed,
    ListSent,
    Noted,
    Past,
    Posted,
    Quarantined,
    Reviewed,
    Row,
    Ruled,
    Said,
    Struck,
)
from crows_shared.protocol.views import Answers, Enrolment, ListOrder, Post
from tests.support.alone import like, saying
from tests.support.records import placed, verdict


@pytest.fixture
async def gateway(alone):
    gateway = await alone("gateway", CROWS_REQUESTS_PER_MINUTE=2)
    token = (await (await gateway.caller()).enrol(Enrolment("Ash"))).token
    (enrolled,) = await gateway.out()
    assert enrolled == like(Enrolled, crow="Ash", nests=("lobby",))
    assert token not in repr(enrolled)
    return gateway


async def post(gateway, caller="owner", once=None, **fields):
    return await (await gateway.caller(caller, once)).post("lobby", Post(**fields))


async def answer(gateway, ask, word):
    await (await gateway.caller()).answer(Answers([ask], word))


async def status_of(call):
    with pytest.raises(Refusal) as refused:
        await call
    return refused.value.status


async def answered(gateway, call, boss):
    """The one event that a call stores. The call waits for Boss to answer that, as `boss(event)` does."""
    waiting = asyncio.create_task(call)
    (event,) = await gateway.gather(at_least=1)
    await gateway.write("boss", boss(event))
    await waiting
    assert await gateway.out() == []
    return event


async def checked_work(gateway):
    """A request's id, once Ash has delivered on it and the delivery has passed."""
    id = (await post(gateway, text="Count the crows", kind="request", to="Ash")).id
    await gateway.write("boss", Crewed(id, "solo", ("Ash",), 100), Launched(id, 2000, 500))
    await gateway.out()
    call = post(gateway, "Ash", text="Five.", kind="deliver", refers_to=id)
    await answered(gateway, call, lambda delivery: placed(delivery, 0))
    delivery = gateway.state.unjudged[gateway.state.jobs[id].answers[0].id].post
    await gateway.write("sentry", verdict(delivery, "clear"))
    return id


async def test_a_post_is_stored_under_the_name_of_its_caller(gateway):
    ids = [
        (await post(gateway, text="Hello")).id,
        (await post(gateway, "Ash", text="owner: hello")).id,
        (await post(gateway, text="A test", author="Ash")).id,
    ]
    assert await gateway.out() == [
        Posted(ids[0], "lobby", "owner", "say", "Hello"),
        Posted(ids[1], "lobby", "Ash", "say", "owner: hello", weight=1),
        Posted(ids[2], "lobby", "Ash", "say", "A test", sent_by="owner"),
    ]


async def test_a_post_with_a_key_is_stored_once(gateway):
    once = Once("a-key", "a-body")
    first = await post(gateway, once=once, text="Hello")
    assert await gateway.out() == [like(Posted, id=first.id), like(Noted)]
    assert await post(gateway, once=once, text="Hello") == first
    assert await gateway.out() == []


async def overtaken(gateway, *events, once=None):
    """The owner, whose next write gets in just after these events of Boss's."""
    owner = await gateway.caller(once=once)
    service, record = owner.gateway.service, owner.gateway.service.record

    async def late(decisions):
        service.record = record
        await gateway.write("boss", *events)
        await record(decisions)

    service.record = late
    return owner


async def output_asked(gateway):
    id = await checked_work(gateway)
    await gateway.write("boss", Asked(f"{id}-output1", "lobby", "Boss", "output", "Good?", "Five.", job=id))
    return id


@pytest.mark.parametrize("once", [None, Once("a-key", "a-body")], ids=["no key", "key"])
async def test_an_answer_that_a_withdrawal_overtakes_is_refused_and_applies_to_none(gateway, once):
    kept, withdrawn = await output_asked(gateway), await output_asked(gateway)
    answers = Answers([f"{kept}-output1", f"{withdrawn}-output1"], "y")
    owner = await overtaken(gateway, Cancelled((withdrawn,)), once=once)
    for _ in range(2):
        with pytest.raises(Refusal, match=f"{withdrawn}-output1 has been answered or withdrawn"):
            await owner.answer(answers)
    assert list(owner.flock.asks) == [f"{kept}-output1"]


async def test_a_reply_whose_answer_is_overtaken_says_so_and_is_stored_once(gateway):
    id = await output_asked(gateway)
    await gateway.out()
    owner = await overtaken(gateway, Cancelled((id,)), once=Once("a-key", "a-body"))
    for _ in range(2):
        assert await status_of(owner.post("lobby", Post(text="y", refers_to=f"{id}-output1"))) == 409
    assert await gateway.out() == [like(Posted, text="y"), like(Answered), like(Noted)]


async def test_work_that_is_accepted_first_does_not_count_as_called_off(gateway):
    id = await checked_work(gateway)
    owner = await overtaken(gateway, Finished(id, "lobby", "accepted", "solo", "general", ("Ash",), "Five."))
    assert (await owner.cancel(id)).message == "Called off: 0."


async def test_an_offence_is_recorded_and_its_post_is_not(gateway):
    assert await status_of(post(gateway, "Ash", text="Bran lies", kind="flag")) == 403
    assert await gateway.out() == [like(Hit, crow="Ash")]
    for _ in range(2):
        await post(gateway, "Ash", text="More", kind="request")
    await gateway.out()
    assert await status_of(post(gateway, "Ash", text="More", kind="request")) == 429
    assert await gateway.out() == [Struck("Ash", 30), like(Hit, crow="Ash")]


async def test_a_crow_is_shut_out_from_quarantine_to_reinstatement(gateway):
    await gateway.write("sentry", Quarantined("Ash", "a-case"))
    assert await status_of(post(gateway, "Ash", text="Hello")) == 403
    assert await gateway.out() == []
    await gateway.write("sentry", Ruled("Ash", "reinstate", "a-case"))
    await post(gateway, "Ash", text="Hello")
    assert await gateway.out() == [like(Posted, author="Ash")]


async def test_an_ask_is_shown_once_and_answered_once(gateway):
    job = await checked_work(gateway)
    await gateway.write("boss", Asked("a1", "lobby", "Boss", "output", "Good?", "Five.", job=job))
    assert [ask.id for ask in (await (await gateway.caller()).asks()).asks] == ["a1"]
    await answer(gateway, "a1", "y")
    assert await gateway.out() == [Answered(("a1",), approved=True)]
    assert await status_of(answer(gateway, "a1", "y")) == 409
    assert await gateway.out() == []


async def test_unreviewed_work_is_reviewed_once(gateway):
    job = await checked_work(gateway)
    await gateway.write("boss", Finished(job, "lobby", "accepted", "solo", "general", ("Ash",), "Five."))
    (review,) = (await (await gateway.caller()).reviews()).reviews
    await answer(gateway, review.id, "n")
    assert await gateway.out() == [Reviewed(job, False, ("Ash",), "general")]
    assert await status_of(answer(gateway, review.id, "y")) == 409


async def test_a_list_goes_to_boss_with_what_has_become_of_each_item(gateway):
    async def send(text):
        return await (await gateway.caller()).run_list(ListOrder(text=text, key="todo"))

    def run(sent):
        rows = (Row(each.item, f"j{n}", new=not each.past) for n, each in enumerate(sent.items))
        return Listed(sent.id, sent.title, tuple(rows), sent.key)

    first = await answered(gateway, send("- One\n- Two"), run)
    assert [(each.item.text, each.past) for each in first.items] == [("One", ()), ("Two", ())]
    await gateway.write("boss", Finished("j0", first.id, "failed", None, "general", ()))
    second = await answered(gateway, send("- One\n- Two\n- Three"), run)
    assert second == like(ListSent, id=first.id, run=lambda run: run != first.run)
    assert [each.past for each in second.items] == [
        (like(Past, job="j0", status="failed", same_sources=True),),
        (like(Past, job="j1", status=None, same_sources=True),),
        (),
    ]


async def test_history_is_read_out_to_quill_once_and_as_it_asks(gateway):
    for text in ("One", "Two"):
        await post(gateway, text=text)
    wishes = [(await post(gateway, text=text, to="Quill")).id for text in ("summarise", "digest")]
    assert [event.command_to for event in await gateway.out()] == ["", "", "Quill", "Quill"]
    await gateway.write("quill", HistoryAsked(wishes[0], "lobby", 3), HistoryAsked(wishes[1]))
    latest = tuple(like(Said, author="owner", text=text) for text in ("Two", "summarise", "digest"))
    assert await gateway.out(at_least=2) == [
        like(HistoryRead, command=wishes[0], messages=latest, digest=""),
        like(HistoryRead, command=wishes[1], messages=(), digest=saying("Finished in the last 24 hours")),
    ]
