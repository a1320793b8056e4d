"""A list has an identity of its own, and editing it costs only the edit."""

from crows_shared.protocol.calls import Outcome, Source
from crows_shared.protocol.views import Answers, Forget, ListEdit, Switch
from tests.stories.todo import numbered, statuses
from tests.support.disk import SECRET, holders
from tests.support.scripted import FAIR
from tests.web.test_views import fetch, words


async def post(flock, path, body=None, status=200, **options):
    found, reply = await flock.http("POST", path, body, **options)
    assert found == status, reply
    await flock.quiet()
    return reply


async def paste(flock, text, **form):
    go = (await post(flock, "/lists", {"text": text, "yes": True} | form))["go"]
    return go, await flock.report(go.removeprefix("/lists/").removesuffix("?known=1"))


async def reject(flock, item):
    await flock.owner.answer(Answers([f"review-{item.id}"], "n"))


async def test_fixing_one_typo_pays_for_one_item(flock, script):
    text = f"{numbered(24)}\n- Wirte a toast".replace("\n\n", "\n")
    first = await flock.fly(text, key="", yes=True, all=True)
    await reject(flock, first.items[0])
    path, calls = f"/api/lists/{first.id}", len(script.calls)
    found = await flock.get(f"{path}/text")
    assert found["text"] == text
    edit = {"text": text.replace("Wirte", "Write"), "version": found["version"]}
    preview = await post(flock, f"{path}/preview", edit)
    assert preview["message"] == "1 item flies, 24 stay as they are, 1 has left the list."
    assert len(script.calls) == calls

    for _ in range(2):
        assert await post(flock, f"{path}/edit", edit, headers={"Idempotency-Key": "1"}) == {"id": first.id}
    after = await flock.report(first.id)
    assert [prompt.subject for prompt in script.prompts("crow")[25:]] == ["Write a toast"]
    assert statuses(after) == ["rejected"] + ["accepted"] * 24
    assert after.earlier == first.items[-1:]
    assert "has changed since" in (await post(flock, f"{path}/edit", edit, 409))["message"]


async def test_an_edit_leaves_what_failed_or_is_left_over_unless_asked(scripted, script):
    flock = await scripted(CROWS_MAX_ITEMS=2)
    script.answer = lambda prompt: Outcome(error="Broken.") if prompt.subject == "One" else FAIR
    first = await flock.fly("One\nTow\nThree", yes=True)
    script.answers()
    await flock.owner.edit(first.id, ListEdit(text="One\nTwo\nThree"))
    assert statuses(await flock.report(first.id)) == ["failed", "accepted", "waiting"]
    await flock.owner.edit(first.id, ListEdit(rest=True))
    assert statuses(await flock.report(first.id)) == ["accepted"] * 3


async def test_a_list_is_added_to_and_its_documents_are_changed(flock, script):
    old, new, own = await flock.store({"old.txt": "Five.", "new.txt": "Six.", "own.txt": "Seven."})
    first = await flock.fly(
        "- [ ] Raed own.txt",
        documents=(old,),
        sources=(Source("Tone", "Warm."),),
        item_documents={1: (own,)},
        yes=True,
    )
    await flock.owner.edit(first.id, ListEdit(text="- [ ] Read own.txt", add=("Count rooks",)))
    added = await flock.report(first.id)
    assert [(item.text, item.documents) for item in added.items] == [
        ("Read own.txt", ("own.txt",)),
        ("Count rooks", ()),
    ]
    tone, _ = (await flock.owner.list_text(first.id)).documents
    edit = ListEdit(documents=(tone.id, new))
    assert [
        (each.fate, each.outdated) for each in (await flock.owner.preview_edit(first.id, edit)).items
    ] == [("kept", True)] * 2
    script.calls.clear()
    edit.anew = (added.items[1].id,)
    assert (await flock.owner.edit(first.id, edit)).outdated == (added.items[0].id,)
    await flock.quiet()
    (prompt,) = script.prompts("crow")
    assert [each in prompt.shared for each in ("Warm.", "Six.", "Five.", "Seven.")] == [
        True,
        True,
        False,
        False,
    ]


async def test_a_new_item_gets_only_the_documents_whose_whole_names_it_has(flock):
    names = ("pay.txt", "back-pay.txt", "2024/pay.txt")
    ids = await flock.store({name: f"This is {name}." for name in names})
    first = await flock.fly("- [ ] Read them all", item_documents={1: ids}, yes=True)
    edit = ListEdit(add=tuple(f"Sum up {name}." for name in names))
    added = (await flock.owner.preview_edit(first.id, edit)).items[1:]
    assert [each.documents for each in added] == [(name,) for name in names]


async def test_bad_edits_are_refused_and_change_nothing(flock):
    first = await flock.fly("- Count rooks", yes=True)
    for body, status, cause in (
        ({"text": ""}, 400, "no open items"),
        ({"txt": "- a"}, 400, "unknown field"),
        ({"add": [""]}, 400, "would not be read as open items"),
        ({"documents": ["doc-99-9"]}, 404, "no stored document"),
    ):
        assert cause in (await post(flock, f"/api/lists/{first.id}/edit", body, status))["message"]
    await post(flock, "/api/lists/list-none/edit", {}, 404)
    await post(flock, f"/api/lists/{first.id}/edit", {}, 403, token=await flock.enrol("Ash"))
    assert await flock.report(first.id) == first


async def test_the_same_text_with_other_documents_or_none_is_another_list(flock, script):
    script.answers("From one.", "From two.", "From none.")
    documents = [[id] for id in await flock.store({"one.txt": "Five.", "two.txt": "Six."})] + [[]]
    sent = [await paste(flock, "Count rooks", documents=each) for each in documents]
    assert [(await flock.report(each.id)).items[0].output for _, each in sent] == [
        "From one.",
        "From two.",
        "From none.",
    ]
    go, again = await paste(flock, "Count rooks\n", documents=documents[0])
    assert again == sent[0][1] and "sent this list before" in await words(flock, go)

    await flock.owner.edit(again.id, ListEdit(add=("Count jays",)))
    assert (await paste(flock, "Count rooks", documents=documents[0], edits=""))[1].id != again.id
    assert len((await flock.report(again.id)).items) == 2


async def test_a_result_says_that_its_documents_are_no_longer_attached(flock):
    await flock.fly("Count rooks", sources=(Source("Diary", "Five."),), yes=True)
    (item,) = (await flock.fly("Count rooks", yes=True)).items
    assert item.remarks == ("made from documents that are no longer attached",)


async def test_a_list_takes_a_new_key_and_its_old_one_is_free(flock):
    first = await flock.fly("Count rooks", key="a", yes=True)
    assert (await flock.fly("Count rooks", key="b", id=first.id)).items == first.items
    assert (await flock.fly("Count rooks", key="b")).items == first.items
    other = await flock.fly("Count rooks", key="a", yes=True)
    assert other.id != first.id and other.items[0].id != first.items[0].id
    assert (await flock.fly("Count rooks", key="a")).items == other.items
    await post(flock, "/api/lists", {"text": "Count rooks", "key": "a", "id": first.id}, 409)


async def test_forgetting_an_item_takes_every_text_of_its_list_and_leaves_it_editable(flock, script):
    await flock.fly("Feed the cat", yes=True)
    await flock.fly(f"Feed the cat\nCall {SECRET} rec:1w due:2020-01-01", yes=True)
    first = await flock.fly(f"Feed the cat\nCall {SECRET} rec:1w due:2020-01-08", yes=True)
    await flock.owner.forget(Forget(first.items[1].id))
    assert holders(flock.home.path) == []
    found = await flock.owner.list_text(first.id)
    assert (found.text, found.rebuilt) == ("- [ ] Feed the cat\n", True)
    await flock.owner.edit(first.id, ListEdit(add=("Feed the dog",)))
    assert (await flock.report(first.id)).items[0] == first.items[0]


async def test_forgetting_a_list_takes_what_only_its_text_held(flock):
    first = await flock.fly(f"- [x] Call {SECRET}\n- [ ] Feed the cat", yes=True)
    assert holders(flock.home.path)
    await flock.owner.forget(Forget(first.id))
    assert holders(flock.home.path) == []
    await post(flock, f"/api/lists/{first.id}/edit", {}, 409)


async def test_fly_the_rest_says_what_came_of_it_and_leaves_rejected_items(scripted, script):
    flock = await scripted(CROWS_MAX_ITEMS=1)
    first = await flock.fly(numbered(2), yes=True)
    path = f"/lists/{first.id}"
    await reject(flock, first.items[0])
    await flock.owner.pause(Switch(True))
    assert "paused" in (await flock.http("POST", f"{path}/resume"))[1]["message"]
    await flock.owner.pause(Switch(False))
    assert statuses(await flock.report(first.id)) == ["rejected", "accepted"]
    assert "Fly the rest" not in await words(flock, path)
    assert (await post(flock, f"{path}/resume"))["message"] == "Nothing flies: no item is left to fly."

    script.held = lambda call: True
    said = (await flock.http("POST", f"{path}/resume", {"anew": [first.items[0].id]}))[1]
    assert said["message"] == "Under way, on a fresh budget: 1 item."
    script.let_go()
    assert statuses(await flock.report(first.id)) == ["accepted"] * 2


async def test_fly_the_rest_says_why_a_list_is_stalled(start):
    flock = await start()
    await flock.enrol("Ash")  # so the list waits for a real brain
    first = await flock.fly("Count rooks", yes=True)
    said = (await post(flock, f"/lists/{first.id}/resume"))["message"]
    assert said == f"1 item cannot fly. {first.items[0].note}"


async def test_lists_that_failed_stopped_or_were_cancelled_do_not_look_finished(scripted, script):
    flock = await scripted(CROWS_MAX_ITEMS=2)
    script.answers(Outcome(error="Broken."))
    await flock.fly("Count rooks", key="failed", yes=True)
    await flock.fly(numbered(3), key="stopped", yes=True)
    cancelled = await flock.fly("Count jays", key="cancelled")
    await flock.owner.cancel(cancelled.id)
    (item,) = (await flock.report(cancelled.id)).items
    assert [each["standing"] for each in (await flock.get("/api/lists"))["lists"]] == [
        {"cancelled": 1},
        {"accepted": 2, "waiting": 1},
        {"failed": 1},
    ]
    shown = await words(flock, "/lists")
    assert all(
        part in shown for part in ("1 cancelled 0 of 1", "1 waiting 2 of 3 accepted", "1 failed 0 of 1")
    )
    for path in (f"/lists/{cancelled.id}", f"/threads/{item.id}"):
        assert (
            'class="tag cancelled"' in (page := (await fetch(flock, path))[1]) and "tag waiting" not in page
        )
    assert "**Cancelled**" in (await fetch(flock, f"/lists/{cancelled.id}/results"))[1]
