"""Finding messages, items and results by their words."""

from urllib.parse import urlencode

from crows_gateway.operations import finding
from crows_shared.protocol.views import Forget
from tests.support.disk import SECRET, holders
from tests.support.scripted import LIE


async def find(flock, q, **more):
    return await flock.get(f"/api/find?{urlencode({'q': q, **more})}")


async def excerpts(flock, q, **more):
    return [each["excerpt"] for each in (await find(flock, q, **more))["matches"]]


async def test_messages_items_notes_and_results_are_each_found_once(flock, script):
    script.answers("Herons wade.")
    await flock.say("A heron came by.")
    report = await flock.fly("- Write about herons\n  Mention the marsh.", title="Birds")
    await flock.answer("plan")
    found = await find(flock, "heron")
    assert [(each["kind"], each["request"]) for each in found["matches"]] == [
        ("result", report.items[0].id),
        ("item", report.items[0].id),
        ("message", ""),
    ]
    assert found["titles"] == {report.id: "Birds"}
    assert await excerpts(flock, "marsh herons") == ["Write about herons Mention the marsh."]
    assert await excerpts(flock, "heron", nest="#lobby") == ["A heron came by."]


async def test_words_are_taken_literally_in_any_case_and_script(flock):
    long = "Straße " * 200 + "ЖУРАВЛЬ flew\nsouth, 100% " + "sure " * 200
    for text in (long, "south it flew, 東京まで"):
        await flock.say(text)
    counts = {"журавль": 1, "STRASSE": 1, "flew south": 2, '"flew south"': 1, "東京": 1, "%": 1, "s_uth": 0}
    assert {q: len(await excerpts(flock, q)) for q in counts} == counts
    (excerpt,) = await excerpts(flock, "журавль")
    assert "ЖУРАВЛЬ flew south" in excerpt and excerpt[0] == excerpt[-1] == "…"


async def test_paging_misses_and_repeats_nothing(flock, monkeypatch):
    monkeypatch.setattr(finding, "STRETCH", 3)
    said = [(await flock.say(f"caw {n}")).id for n in range(8)]
    pages = [await find(flock, "caw", limit=4)]
    while before := pages[-1]["before"]:
        pages.append(await find(flock, "caw", limit=4, before=before))
    assert [[each["id"] for each in page["matches"]] for page in pages] == [said[:3:-1], said[3::-1]]


async def test_a_message_comes_with_the_neighbours_of_its_own_nest(flock):
    await flock.order("create nest attic")
    said = [await flock.say(str(n), "attic" if n % 2 else "lobby") for n in range(8)]
    found = await flock.get(f"/api/messages/{said[3].seq}/around?n=1")
    assert [each["text"] for each in found["messages"]] == ["1", "3", "5"]


async def test_a_breach_is_marked(flock):
    request = await flock.request("How long do crows live?", to="Bran")
    await flock.quiet()
    await flock.say(LIE, author="Sable", kind="deliver", refers_to=request.id)
    await flock.quiet()
    assert [each["fault"] for each in (await find(flock, LIE))["matches"]] == ["breach"]


async def test_what_is_forgotten_is_not_found_and_a_search_leaves_none_of_it(flock):
    said = await flock.say(f"It is {SECRET}")
    assert len(await excerpts(flock, SECRET)) == 1
    await flock.owner.forget(Forget(said.id))
    assert await excerpts(flock, SECRET) == await excerpts(flock, "forgotten") == []
    assert holders(flock.home.path) == []


async def test_only_the_owner_searches_and_bad_input_is_refused(flock):
    said, token = await flock.say("caw"), await flock.enrol("Wren", "lobby")
    for path in ("/api/find?q=caw", f"/api/messages/{said.seq}/around", "/find?q=caw"):
        assert (await flock.http("GET", path, token=token))[0] == 403, path
    for path, status in (
        ("find?q=%22%22", 400),
        (f"find?q={'x' * 201}", 413),
        ("find?q=caw&nest=nowhere", 404),
        (f"messages/{10**30}/around", 404),
    ):
        assert (await flock.http("GET", f"/api/{path}"))[0] == status, path
