import json

from crows_shared.protocol.views import Answers

INVENTED = "A 2019 Oxford study found that 87% of crows live past 90 years."


async def ask_quill(flock, text, nest="lobby"):
    asked = await flock.say(text, nest, to="Quill")
    await flock.quiet()
    return (await flock.owner.thread(asked.id)).messages


async def test_a_summary_refers_to_the_messages_and_is_checked(flock):
    poster = await flock.say("We need a poster for the fair.")
    summary, span = await ask_quill(flock, "summarise")
    assert f"[#{poster.seq}]" in summary.text
    assert summary.mock and summary.verdict.band == "clear"
    assert span.text.startswith("That covers 1 ")


async def test_quill_is_not_shown_a_breach_and_crows_are_not_shown_quill(start, api):
    api.control(noul_rules=[{"contains": "Oxford", "question": "states_fact_without_source", "p": 0.99}])
    flock = await start(**api.environ)
    await flock.order("create nest research")
    await flock.enrol("Ash", "research")
    birch = await flock.enrol("Birch")
    request = await flock.request("How long do crows live?", "research", to="Ash")
    await flock.say(INVENTED, "research", author="Ash", kind="deliver", refers_to=request.id)
    await flock.quiet()
    await ask_quill(flock, "summarise research")
    sent = json.dumps(api.stats()["requests"]["messages"])
    assert "How long do crows live?" in sent and "Oxford" not in sent
    seen = (await flock.get("/api/nests/lobby/messages", token=birch))["messages"]
    assert [m.get("withheld") for m in seen if m["author"] == "Quill"] == [True, True]


async def test_a_draft_flies_only_on_a_yes(flock):
    await flock.say("We need a poster for the fair.")
    await ask_quill(flock, "draft a todo list")
    await flock.answer("draft", "n")
    await ask_quill(flock, "draft a todo list")
    (draft,) = await flock.asks()
    assert (await flock.owner.lists()).lists == []
    await flock.owner.answer(Answers([draft.id], "y"))
    (listed,) = (await flock.owner.lists()).lists
    (item,) = (await flock.report(listed.id)).items
    assert item.text in draft.shown and "poster" in item.text


async def test_an_empty_nest_costs_nothing(flock):
    (reply,) = await ask_quill(flock, "summarise")
    assert "nothing in lobby" in reply.text
    assert await flock.events("flight") == []


async def test_the_digest_says_what_finished_cost_waits_and_who_fell(flock):
    await flock.order("spin up Ash as trusted")
    await flock.fly("- Write a haiku\n- Write a limerick\n- Call the dentist", yes=True, crows=("Ash",))
    first, _ = (await flock.owner.reviews()).reviews
    await flock.owner.answer(Answers([first.id], "n"))
    digest = await flock.get("/api/digest")
    assert digest["finished"] == {"accepted": 1, "rejected": 1}
    assert digest["tokens"] == (await flock.owner.budget()).total.tokens > 0
    assert digest["waiting"] == {"unreviewed": 1, "undone": 1}
    assert digest["moves"] == [{"crow": "Ash", "task_type": "writing", "was": "trusted", "now": "regular"}]
    assert "Ash fell to regular in writing" in digest["text"]
    assert [reply.text for reply in await ask_quill(flock, "digest")] == [digest["text"]]
