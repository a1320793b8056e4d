"""Items that build on each other: their order, the results that they get, and what happens when one falls."""

import json

import pytest

from crows_shared.display.results import CHANGED, OTHER_CROWS, OTHER_DOCUMENTS
from crows_shared.protocol.calls import DECLINE, Outcome
from crows_shared.protocol.views import Answers, Forget, ListOrder, Wish
from tests.stories.test_triage import plan, replying
from tests.stories.todo import numbered, statuses
from tests.support.scripted import FAIR

COUNT, POST, TWEET = "Count the rooks", "Turn the result of item 1 into a post", "Shorten the previous item"
CHAIN = f"- [ ] {COUNT}\n- [ ] {POST}\n- [ ] {TWEET}\n- [ ] Name a cat\n"
COUNTED, POSTED = "There are 412 rooks in the elms.", "We have 412 rooks [1]."


def asked_of(prompt):
    return prompt.conversation[0].text.rpartition("The request:")[2].strip().partition("\n")[0]


def briefs(script, item):
    found = (each for each in script.prompts("crow") if asked_of(each) == item)
    return [each.shared + each.conversation[0].text for each in found]


@pytest.fixture
def replies(script):
    """What the crows say to each item."""
    replies = {COUNT: COUNTED, POST: POSTED}
    script.answer = lambda prompt: replies.get(asked_of(prompt), FAIR)
    return replies


async def answer(flock, subject, word, reason=""):
    (ask,) = [each for each in await flock.asks() if each.subject == subject]
    await flock.owner.answer(Answers([ask.id], word, reason))
    await flock.quiet()


async def test_an_item_waits_for_acceptance_and_then_cites_the_result(flock, script, replies):
    id = (await flock.fly(CHAIN)).id
    plans = {ask.subject: ask.plan.after for ask in await flock.asks("plan")}
    assert [(each.text, each.proposed) for each in plans[POST]] == [(COUNT, False)]
    await flock.answer("plan")
    assert {ask.subject for ask in await flock.asks("output")} == {COUNT, "Name a cat"}
    post = (await flock.report(id)).items[1]
    assert (post.status, post.note) == ("waiting", f'It flies once "{COUNT}" is accepted.')
    assert flock.state.budgets[post.id].hold == 0 and not briefs(script, POST)

    for _ in range(3):
        await flock.answer("output")
    items = (await flock.get(f"/api/lists/{id}"))["items"]
    assert [item["status"] for item in items] == ["accepted"] * 4
    assert [item["after"] for item in items] == [[], [items[0]["id"]], [items[1]["id"]], []]
    (receipt,) = items[1]["receipts"]
    assert (receipt["text"], receipt["document"]) == (COUNTED, f'Result of "{COUNT}"')
    assert "1 citation verified" in items[1]["assessed"]
    (last,) = briefs(script, TWEET)
    assert "We have 412 rooks." in last and COUNTED not in last, "nor has it the post's own citation"


async def test_a_figure_that_is_not_in_the_result_is_sent_back(flock, script, replies):
    replies[POST] = "We have 977 rooks [1]."
    report = await flock.fly(CHAIN, yes=True)
    assert "977" in briefs(script, POST)[1]
    assert statuses(report) == ["accepted", "waiting", "waiting", "accepted"]
    assert not briefs(script, TWEET)


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (Outcome("scripted", error="It broke."), "which failed"),
        (f"{DECLINE} I lack rooks.", "no accepted result"),
    ],
)
async def test_a_fallen_prerequisite_grounds_its_chain_until_the_next_run(flock, script, replies, reply, why):
    replies[COUNT] = reply
    report = await flock.fly(CHAIN, yes=True)
    assert statuses(report)[1:] == ["waiting", "waiting", "accepted"] and not flock.state.jobs
    assert f'builds on "{COUNT}"' in report.items[1].note and why in report.items[1].note
    assert not briefs(script, POST) + briefs(script, TWEET)
    replies[COUNT] = COUNTED
    assert statuses(await flock.fly(CHAIN, yes=True)) == ["accepted"] * 4


async def test_a_waiting_item_follows_its_prerequisite_through_an_edit_and_a_restart(flock, script, replies):
    await flock.fly(CHAIN)
    await flock.answer("plan")
    await flock.restart()
    replies["Count the jays"] = "There are 412 jays."
    report = await flock.fly(CHAIN.replace("rooks", "jays"), yes=True)
    assert statuses(report) == ["accepted"] * 4
    assert ["412 jays" in each for each in briefs(script, POST)] == [True]


async def test_a_run_takes_prerequisites_first_and_the_next_has_their_results(scripted, script, replies):
    flock = await scripted(CROWS_MAX_ITEMS=2)
    text = f"- Post it (after: 5)\n{numbered(2)}\n- {COUNT}\n- Check it (after: 4)"
    assert statuses(await flock.fly(text, yes=True)) == ["waiting"] * 3 + ["accepted"] * 2
    replies["Check it (after: 4)"] = "Something else."
    assert statuses(await flock.fly(text, yes=True))[0] == "accepted"
    assert FAIR in briefs(script, "Post it (after: 5)")[0]


async def test_a_ticked_prerequisite_is_met_and_gives_its_result_if_it_has_one(flock, script, replies):
    await flock.fly(f"- [ ] {COUNT}", yes=True)
    text = f"- [x] {COUNT} ✅ 2026-04-03\n- [ ] {POST}\n- [x] Buy seed\n- [ ] Scatter it (after: 3)"
    report = await flock.fly(text, yes=True)
    assert statuses(report) == ["accepted"] * 2 and report.items[0].receipts[0].text == COUNTED
    await flock.owner.resume(report.id)
    assert not any(item.outdated for item in (await flock.report(report.id)).items)


async def test_a_proposal_is_shown_as_one_and_can_neither_close_a_cycle_nor_be_forced(flock, script, replies):
    later = [plan(item, after=["A"]) for item in "BCD"]
    replying(script, plan("A"), *later)
    text = f"- {COUNT} (after: 3)\n- Write it up\n- Buy binoculars\n- Name a cat\n  after: none"
    id = (await flock.fly(text)).id
    shown = [[(each.text[:5], each.proposed) for each in ask.plan.after] for ask in await flock.asks()]
    assert shown == [[("Buy b", False)], [("Count", True)], [], []]
    await answer(flock, f"{COUNT} (after: 3)", "n")
    await flock.answer("plan")
    written = (await flock.report(id)).items[1]
    assert "seems to build on" in written.note and "after: none" in written.note


async def test_a_proposed_prerequisite_gives_its_result_like_any_other(flock, script, replies):
    replying(script, plan("A"), plan("B", after=["A"]))
    count, written = (await flock.fly(f"- {COUNT}\n- Write it up", yes=True)).items
    assert written.after == (count.id,) and COUNTED in briefs(script, "Write it up")[0]


async def test_a_cycle_or_an_unknown_reference_is_refused_before_anything_flies(flock, script):
    for text, named in (("- A (after: 2)\n- B (after: 1)", "cycle"), ("- A\n- B (after: 7)", "after: 7")):
        status, body = await flock.http("POST", "/api/lists", {"text": text})
        assert status == 400 and named in body["message"]
    assert not script.calls


@pytest.mark.parametrize("fall", ["revised", "rejected"])
async def test_what_was_built_on_a_changed_result_is_marked_and_can_fly_again(flock, script, replies, fall):
    report = await flock.fly(CHAIN, yes=True)
    replies[COUNT] = "There are 412 rooks in the oaks."
    if fall == "revised":
        await flock.owner.revise(report.items[0].id, Wish("They are oaks"))
        assert not any(item.outdated for item in (await flock.report(report.id)).items)
        await flock.answer("output")
    else:
        await flock.owner.answer(Answers([f"review-{report.items[0].id}"], "n"))
    assert [item.why_outdated for item in (await flock.report(report.id)).items] == ["", CHANGED, CHANGED, ""]
    preview = await flock.owner.preview(ListOrder(text=CHAIN, key="todo"))
    offered = [item for item in preview.items if item.why_outdated]
    assert [item.text for item in offered] == [POST, TWEET]

    kept = await flock.owner.resume(report.id)
    await flock.quiet()
    assert kept.outdated == tuple(item.id for item in offered) and len(briefs(script, POST)) == 1
    await flock.owner.resume(report.id, kept.outdated)
    report = await flock.report(report.id)
    assert statuses(report) == ["accepted"] * 4 and not any(item.outdated for item in report.items)
    assert "oaks" in report.items[1].receipts[0].text


async def test_an_output_that_waits_is_doubted_once_its_prerequisite_is_revised(flock, script, replies):
    count = (await flock.fly(f"- {COUNT}\n- {POST}")).items[0]
    await flock.answer("plan")
    await flock.answer("output")
    await flock.owner.revise(count.id, Wish("Count again"))
    (revision,) = [ask for ask in await flock.asks() if ask.subject != POST]
    await flock.owner.answer(Answers([revision.id], "y"))
    (ask,) = await flock.asks()
    assert ask.doubts == (f'It was built on the result of "{COUNT}", which has changed.',)


async def test_a_revision_gets_the_present_result_of_what_it_builds_on(flock, script, replies):
    report = await flock.fly(CHAIN, yes=True)
    replies[COUNT] = "There are 412 rooks in the oaks."
    for item in report.items[:2]:
        await flock.owner.revise(item.id, Wish("They are oaks"))
        await flock.answer("output")
    assert "in the oaks" in briefs(script, POST)[-1]
    assert [item.outdated for item in (await flock.report(report.id)).items] == [False, False, True, False]


async def test_a_result_goes_no_further_than_its_documents_even_by_way_of_another(flock, script, replies):
    diary = await flock.store({"diary.txt": "The elms hold 412 rooks."})
    replies[POST] = "We have many rooks."
    await flock.fly(f"- [ ] {COUNT}\n- [ ] {POST}", item_documents={1: diary}, yes=True)
    text = f"- [x] {COUNT}\n- [ ] {POST}\n- [ ] {TWEET}"
    post, tweet = (await flock.fly(text, yes=True)).items
    assert "documents that this run lacks" in tweet.note and not briefs(script, TWEET)
    assert post.why_outdated == OTHER_DOCUMENTS
    assert statuses(await flock.fly(text, item_documents={2: diary}, yes=True)) == ["accepted"] * 2


async def test_an_outside_crow_gets_only_results_of_runs_that_named_it(flock, script, replies):
    token = await flock.enrol("Ash")
    await flock.fly(f"- {COUNT}", yes=True)
    terms = {"text": f"- {COUNT}\n- {POST}", "crows": ("Ash",), "yes": True}
    count, post = (await flock.fly(**terms)).items
    assert "other crows" in post.note and count.why_outdated == OTHER_CROWS

    id = (await flock.fly(**terms, anew=(count.id,))).id
    for text in ("There are 412 rooks in the ashes.", POSTED):
        work = (await flock.get("/api/work?wait=20", token))["work"]
        assert COUNTED not in json.dumps(work)
        assert (await flock.http("POST", f"/api/work/{work['id']}/deliver", {"text": text}, token))[0] < 300
        await flock.quiet()
    post = (await flock.report(id)).items[1]
    assert post.status == "accepted" and "ashes" in post.receipts[0].text


async def test_a_result_comes_whole_beside_long_documents_and_a_long_one_is_told(scripted, script, replies):
    flock = await scripted(CROWS_TOKENS_PER_LIST=500_000)
    long = "\n\n".join(
        f"Tree {n} is an elm by the lane, and some rooks have been seen in it." for n in range(900)
    )
    await flock.fly(CHAIN, documents=await flock.store({"trees.txt": long}), yes=True)
    assert COUNTED in briefs(script, POST)[0]

    replies |= {COUNT: long, POST: FAIR}
    script.verdict = lambda case: "clear"
    id = (await flock.fly(f"- {COUNT}\n- {POST}", key="long", yes=True)).id
    while asks := await flock.asks():
        await flock.answer(asks[0].kind)
    post = (await flock.report(id)).items[1]
    assert post.status == "accepted" and f'passages of Result of "{COUNT}"' in post.assessed


async def test_forgetting_a_result_forgets_the_receipts_that_quote_it(flock, script, replies):
    report = await flock.fly(CHAIN, yes=True)
    await flock.owner.forget(Forget(report.items[0].id))
    shown = (await flock.get(f"/api/lists/{report.id}"), await flock.owner.briefs(report.items[1].id))
    assert "elms" not in repr(shown)


async def test_forgetting_a_document_takes_what_was_built_on_its_work(flock, script, replies):
    diary = await flock.store({"diary.txt": "The elms hold 412 rooks."})
    report = await flock.fly(CHAIN, item_documents={1: diary}, yes=True)
    await flock.owner.forget(Forget(diary[0]))
    assert [item.output for item in (await flock.report(report.id)).items] == ["[forgotten]"] * 3 + [FAIR]


async def test_a_struck_item_stays_struck_and_moves_no_trust(flock, script, replies):
    id = (await flock.fly(CHAIN)).id
    before = await flock.trust()
    await answer(flock, POST, "strike")
    assert await flock.trust() == before
    for _ in range(2):
        report = await flock.fly(CHAIN, yes=True)
        assert statuses(report) == ["accepted", "rejected", "waiting", "accepted"] and report.items[1].struck
        assert "which you struck" in report.items[2].note
    await flock.owner.resume(id, (report.items[1].id,))
    assert statuses(await flock.report(id)) == ["accepted"] * 4


async def test_what_builds_on_a_struck_item_is_not_planned_run_after_run(flock, script, replies):
    await flock.fly(CHAIN)
    await answer(flock, COUNT, "strike")
    first, calls = await flock.fly(CHAIN, yes=True), len(script.calls)
    assert (await flock.fly(CHAIN, yes=True)).items == first.items and len(script.calls) == calls
    assert statuses(await flock.fly(CHAIN, yes=True, anew=(first.items[0].id,))) == ["accepted"] * 4


async def test_a_finished_item_may_name_an_entry_that_is_gone_until_it_flies_again(flock, script, replies):
    post = "- [ ] T002 Post it (depends on T001)"
    done = (await flock.fly(f"- [ ] T001 Count\n{post}", yes=True)).items[1]
    kept, new = (await flock.fly(f"{post}\n- [ ] T003 Shorten it (depends on T002)", yes=True)).items
    assert (kept.id, new.status, new.after) == (done.id, "accepted", (done.id,))
    status, body = await flock.http("POST", "/api/lists", {"text": post, "key": "todo", "anew": [done.id]})
    assert status == 400 and "no such entry" in body["message"]


async def test_a_ticked_prerequisite_gives_its_own_result_and_no_namesakes(flock, script, replies):
    text = "# Elms\n- [{0}] Count\n{1}\n# Oaks\n- [{0}] Count"
    script.answer = lambda prompt: FAIR if "under: Oaks" in prompt.conversation[0].text else COUNTED
    await flock.fly(text.format(" ", ""), yes=True)
    await flock.fly(text.format("x", f"- [ ] {TWEET}"), yes=True)
    assert COUNTED in briefs(script, TWEET)[0]


async def test_a_long_diary_beside_the_items_breaks_no_budget(flock, script, replies):
    diary = "On 4 May it rained on the rooks all day, and nobody came.\n\n" * 1000
    report = await flock.fly(f"# Rooks\n{diary}## A\n{diary}- [ ] {COUNT}\n## B\n- [ ] {POST}", yes=True)
    assert statuses(report) == ["accepted"] * 2 and "only its start" in report.left_out
