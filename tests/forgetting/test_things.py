"""Each kind of thing is gone from the raw files, takes what it should with it, and no more."""

import shutil
from datetime import UTC, datetime
from hashlib import sha256

import pytest

from crows_gateway.history.keys import content_key, fingerprint, item_keys
from crows_shared.protocol.calls import Source
from crows_shared.protocol.text import FORGOTTEN
from crows_shared.protocol.views import Forget, Search
from crows_shared.todo import Item
from tests.support.disk import SECRET, holders
from tests.support.scripted import FAIR, HUNCH, LIE

PASTED = f"Why does the router refuse {SECRET} today?"
DOCUMENT = Source("keys.txt", f"The vault opens with {SECRET} on weekdays.")


async def forget(flock, id, gone=SECRET):
    assert holders(flock.home.path, gone), "it was never on the disk"
    status, said = await flock.http("POST", "/api/forget", {"id": id})
    assert (status, said.get("erased")) == (200, True), said
    assert holders(flock.home.path, gone) == []
    await flock.quiet()
    return said


async def ids(flock, kind, words=SECRET):
    return [thing.id for thing in (await flock.owner.find(Search(words))).things if thing.kind == kind]


async def texts(flock, nest="lobby"):
    return [m.text for m in await flock.messages(nest) if m.kind != "ask_owner"]


async def asked(flock, text, **fields):
    request = await flock.request(text, **fields)
    await flock.quiet()
    return request


async def test_a_message_goes_with_its_answers_and_whatever_repeats_it(flock, script):
    script.answers(f"Retype {SECRET} slowly.", f"Fine. By the way, you use `{SECRET}`.", "Blue.")
    await flock.say("Good morning")
    pasted = await asked(flock, PASTED)
    await asked(flock, "How are you?")
    await asked(flock, "Name a colour")
    plan = await flock.owner.preview_forget(Forget(pasted.id))
    assert [thing.excerpt for thing in plan.going.things] == [PASTED, f"Retype {SECRET} slowly."]
    assert (plan.counts, plan.quoting.total, plan.called_off) == ({"message": 3}, 1, 2)

    said = await forget(flock, pasted.id)
    assert "backups" in said["out_of_reach"] and "provider" in said["out_of_reach"]
    kept = ["Good morning", FORGOTTEN, FORGOTTEN, "How are you?", FORGOTTEN, "Name a colour", "Blue."]
    assert await texts(flock) == kept
    assert [ask.shown for ask in await flock.asks()] == ["Blue."]
    assert [event["what"] for event in await flock.events("forgotten")] == [pasted.id]

    script.calls.clear()
    await flock.answer("output", "n", "Another one")
    await asked(flock, "And now?")
    await asked(flock, "summarise this nest", to="Quill")
    assert "Good morning" in repr(script.calls)
    assert SECRET not in repr(script.calls) and FORGOTTEN not in repr(script.calls)


async def test_the_provider_never_gets_it_again(start, api):
    flock = await start(**api.environ)
    pasted = await flock.say(PASTED)
    await asked(flock, "How are you?")
    assert SECRET in repr(api.stats()["requests"])
    await forget(flock, str(pasted.seq))
    api.reset()
    await flock.restart()
    await flock.answer("output", "n", "Say more")
    await asked(flock, "And now?")
    assert api.stats()["calls"]["messages"] == 2
    assert SECRET not in repr(api.stats()["requests"])


async def test_an_archive_that_is_built_again_reads_the_same(flock):
    report = await flock.fly(f"Call {SECRET}\nFeed the cat", yes=True)
    await forget(flock, report.items[0].id)

    async def views():
        return await flock.report(report.id), await flock.owner.reviews(), await flock.owner.log(1000)

    before = await views()
    await flock.stop()
    shutil.rmtree(flock.home.path / "archive")
    await flock.start()
    assert await views() == before
    assert holders(flock.home.path) == []


async def test_an_item_goes_with_every_try_and_leaves_the_rest_of_its_list(flock, script):
    text = f"- Compare ways to store {SECRET}\n  It is on the yellow note\n- Feed the cat"
    script.answer = lambda prompt: f"Hide {SECRET}." if SECRET in prompt.subject else FAIR
    await flock.fly(text, yes=True)
    report = await flock.fly(text, yes=True, again=True)
    [key, _] = item_keys(Item(item.text, item.notes) for item in report.items)
    await flock.restart()  # so that it is in the archive's file
    assert holders(flock.home.path, key) and holders(flock.home.path, "yellow note")

    await forget(flock, report.items[0].id)
    assert holders(flock.home.path, key) == holders(flock.home.path, "yellow note") == []
    after = await flock.report(report.id)
    assert [(item.text, item.output) for item in after.items] == [(FORGOTTEN,) * 2, ("Feed the cat", FAIR)]
    assert [item.text for item in after.earlier] == ["Feed the cat"]
    assert {review.subject for review in (await flock.owner.reviews()).reviews} == {"Feed the cat"}
    assert (await flock.owner.reviews()).total == 2

    script.calls.clear()
    await flock.owner.resume(report.id)
    assert [item.text for item in (await flock.report(report.id)).items] == ["Feed the cat"]
    assert script.calls == []
    again = await flock.fly(text, yes=True)  # the owner's file still has it
    assert [item.output for item in again.items][1:] == [FAIR] and SECRET in again.items[0].text


async def test_an_item_that_has_not_flown_has_an_id_too(scripted):
    flock = await scripted(CROWS_MAX_ITEMS=1)
    report = await flock.fly(f"Feed the cat\nCall {SECRET}", yes=True)
    await forget(flock, *await ids(flock, "item"))
    assert [item.text for item in (await flock.report(report.id)).items] == ["Feed the cat", FORGOTTEN]


async def test_a_long_list_leaves_no_digest_of_any_item(scripted):
    flock = await scripted(CROWS_TOKENS_PER_LIST=10**8, CROWS_MAX_ITEMS=400, CROWS_FLOCK_CAP=64)
    items = [f"Write note {number} to {SECRET}" for number in range(400)]
    report = await flock.fly("\n".join(items), yes=True)
    await flock.restart()
    keys = "\n".join(item_keys(map(Item, items)))  # grep looks for each line
    assert holders(flock.home.path, keys)
    await forget(flock, report.id)
    assert holders(flock.home.path, keys) == []


async def test_like_items_keep_their_results(flock, script):
    script.answer = lambda prompt: f"Done: {prompt.subject}"
    like = "Write a short and friendly note to the whole team about"
    report = await flock.fly(f"{like} {SECRET}\n{like} lunch", yes=True, title="Notes")
    await forget(flock, report.items[0].id)
    assert (await flock.report(report.id)).items[1].output == f"Done: {like} lunch"


async def test_a_list_goes_whole_and_its_open_items_are_called_off(flock, script):
    text = f"# Plans for {SECRET}\n- Plan a party for {SECRET}\n- Feed {SECRET}\n- Wash {SECRET}"
    report = await flock.fly(text, title=f"{SECRET}.md", key=f"/{SECRET}.md", sources=(DOCUMENT,))
    await flock.answer("plan")
    await flock.answer("output", "n", f"Spell {SECRET} right")
    other = await flock.fly("Feed the cat", key="other")
    assert (await forget(flock, report.id))["called_off"] == 3
    assert [ask.nest for ask in await flock.asks()] == [other.id]
    assert (await flock.http("POST", f"/api/lists/{report.id}/resume"))[0] == 409
    again = await flock.fly("Feed the dog", key=f"/{SECRET}.md", yes=True)
    assert (again.id, again.title, again.earlier) == (report.id, "Feed the dog", [])


async def test_a_document_goes_under_every_name_with_the_work_made_from_it(flock, script):
    script.answer = lambda prompt: "It opens on workdays." if SECRET in repr(prompt) else FAIR
    await flock.fly("Feed the cat", yes=True)
    report = await flock.fly("When does the vault open?", yes=True, sources=(DOCUMENT,))
    await asked(flock, "Read this", sources=(Source("copy.txt", DOCUMENT.text), Source("b.txt", "Harmless.")))
    await flock.restart()
    digests = sha256(DOCUMENT.text.encode()).hexdigest(), content_key([DOCUMENT.text])
    assert all(holders(flock.home.path, digest) for digest in digests)

    await forget(flock, (await ids(flock, "document"))[0])
    for gone in (*digests, "workdays", "keys.txt", "copy.txt"):
        assert holders(flock.home.path, gone) == []
    after = await flock.report(report.id)
    assert [(item.text, item.output) for item in after.items] == [("When does the vault open?", FORGOTTEN)]
    assert [item.output for item in after.earlier] == [FAIR]
    request = (await flock.messages())[0]
    assert (request.text, [each.text for each in request.sources]) == ("Read this", [FORGOTTEN, "Harmless."])

    script.calls.clear()
    await flock.owner.resume(report.id)
    assert (await flock.report(report.id)).items[0].output == FAIR
    assert FORGOTTEN not in repr(script.calls)


async def test_a_shared_document_goes_with_the_last_request_that_has_it(flock):
    first, second = [await asked(flock, text, sources=(DOCUMENT,)) for text in ("Read this", "And again")]
    plan = await flock.owner.preview_forget(Forget(first.id))
    assert [thing.excerpt for thing in plan.staying.things] == ["keys.txt"]
    await forget(flock, first.id, gone="Read this")
    assert flock.gateway.archive.message(second.id).sources == (DOCUMENT,)
    await forget(flock, second.id)


async def test_what_cannot_have_seen_it_stays_and_is_named(flock):
    await flock.order("create nest other with Bran")
    earlier = await flock.say(f"Is {SECRET} long enough?", "other")
    pasted = await flock.say(PASTED)
    plan = await flock.owner.preview_forget(Forget(pasted.id))
    assert [thing.id for thing in plan.staying.things] == [earlier.id]
    assert earlier.id in (await forget(flock, pasted.id, gone="router"))["message"]
    await forget(flock, earlier.id)


async def test_trust_spend_and_a_quarantine_stay(flock, script):
    script.answers(FAIR, f"{LIE} {SECRET}")
    good = await asked(flock, "How long do crows live?", to="Bran")
    await flock.answer("output")
    bad = await asked(flock, PASTED, to="Sable")
    before = await flock.owner.trust(), (await flock.owner.budget()).total
    await forget(flock, good.id, gone="How long do")
    await forget(flock, bad.id)
    assert (await flock.owner.trust(), (await flock.owner.budget()).total) == before
    assert flock.state.crow("Sable").quarantined

    [case] = await flock.asks()
    assert (case.kind, case.charge.case.delivery) == ("case", FORGOTTEN)
    await flock.answer("case", "reinstate Sable")
    assert flock.state.crow("Sable").in_good_standing
    assert (await flock.owner.rulings()).rows == []


async def test_a_doubt_about_it_is_withdrawn(flock):
    request = await asked(flock, "How long do crows live?")
    await flock.answer("output")
    hunch = await flock.say(f"{HUNCH} {SECRET}", kind="deliver", author="Bran", refers_to=request.id)
    assert await flock.asks("doubt")
    await forget(flock, hunch.id)
    assert await flock.asks() == []
    assert await texts(flock) == [request.text, FAIR, FORGOTTEN]


async def test_a_rejection_in_the_nest_goes_as_a_reason_too(flock, script):
    await asked(flock, "Name my bakery")
    [ask] = await flock.asks()
    reply = await flock.say("n: Mabel hates it", refers_to=ask.id)
    await flock.quiet()
    assert "Mabel" in repr(script.calls)
    await forget(flock, reply.id, gone="Mabel")


async def test_a_persona_goes_with_its_order(flock, script):
    await flock.order("spin up Ash: a retired beekeeper")
    await forget(flock, (await flock.messages())[0].id, gone="beekeeper")
    await asked(flock, "Hello", to="Ash")
    assert script.prompts("crow")[0].conversation[0].text.startswith("You are Ash\n")


async def test_what_quill_made_of_it_goes_from_other_nests_and_drafted_lists(flock, script):
    script.replies = {"summary": f"They spoke of {SECRET}.", "draft": f"- [ ] Change {SECRET}\n- [ ] Rest"}
    await flock.order("create nest other with Bran")
    pasted = await flock.say(PASTED)
    await flock.say("summarise lobby", "other", to="Quill")
    await flock.say("draft a todo list", to="Quill")
    await flock.answer("draft")
    await flock.say("draft a todo list again", to="Quill")
    await flock.quiet()
    await forget(flock, pasted.id)
    assert [(ask.kind, ask.subject) for ask in await flock.asks()] == [("plan", "Rest")]


async def test_a_retry_is_not_posted_again_and_its_fingerprint_is_gone(flock):
    path, body, headers = "/api/nests/lobby/messages", b'{"text": "1234"}', {"Idempotency-Key": "once"}
    _, posted = await flock.http("POST", path, body, headers=headers)
    await forget(flock, posted["id"], gone=fingerprint((path, body)))
    assert await flock.http("POST", path, body, headers=headers) == (201, posted | {"text": FORGOTTEN})


async def test_all_that_closed_before_a_date_goes_and_open_work_goes_on(flock, script):
    script.answer = lambda prompt: f"Done: {prompt.subject}"
    await flock.fly(f"Call {SECRET}", yes=True, key=SECRET, sources=(DOCUMENT,))
    await asked(flock, PASTED)
    await flock.answer("output")
    await asked(flock, "Still open", sources=(Source("a.txt", "In use."),))
    waiting = await flock.fly("Feed the cat")
    now = datetime.now(UTC).isoformat()
    await flock.say("Said later")

    assert (await flock.owner.preview_forget(Forget(before="2001-01-01"))).counts == {}
    _, said = await flock.http("POST", "/api/forget", {"before": now})
    assert (said["erased"], said["called_off"], holders(flock.home.path)) == (True, 0, [])
    assert await texts(flock) == [FORGOTTEN, FORGOTTEN, "Still open", "Done: Still open", "Said later"]
    script.calls.clear()
    await flock.answer("output", "n", "Again")
    await flock.answer("plan")
    assert "In use." in repr(script.calls) and FORGOTTEN not in repr(script.calls)
    report = await flock.report(waiting.id)
    assert (report.title, report.items[0].output) == ("Feed the cat", "Done: Feed the cat")


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({}, 400),
        ({"id": "a", "before": "2020-01-01"}, 400),
        ({"before": "last week"}, 400),
        ({"before": "2020-01-01", "dry_run": True}, 400),
        ({"id": "nothing"}, 404),
        ({"id": "doc-999-0"}, 404),
        ({"id": "9" * 40}, 404),
    ],
)
async def test_bad_input_erases_nothing(flock, body, status):
    await flock.say(PASTED)
    assert (await flock.http("POST", "/api/forget", body))[0] == status
    assert await texts(flock) == [PASTED]


async def test_only_the_owner_may_and_twice_is_harmless(flock):
    pasted, token = await flock.say(PASTED), await flock.enrol("Ash")
    for path in ("/api/forget", "/api/forget/preview", "/api/forget/find"):
        assert (await flock.http("POST", path, {"id": pasted.id}, token=token))[0] == 403
    await forget(flock, pasted.id)
    again = await flock.owner.forget(Forget(pasted.id))
    assert (again.texts, again.erased, len(await flock.events("forgotten"))) == (0, True, 1)
