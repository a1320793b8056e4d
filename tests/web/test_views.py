"""What each view shows and each form does, without a browser."""

import html
import re

from crows_shared.protocol.calls import Source
from crows_shared.protocol.events import Posted
from crows_shared.protocol.views import Answers
from tests.web.test_stories import INVENTED


async def fetch(flock, path):
    headers = {"Authorization": f"Bearer {flock.token}", "Accept": "text/html"}
    async with flock.session.get(path, headers=headers) as reply:
        assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
        return reply.status, await reply.text()


async def words(flock, path):
    status, page = await fetch(flock, path)
    assert status == 200, page
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


async def upload(flock, name, data):
    return (await flock.http("POST", f"/lists/file?name={name}", data))[1]


async def test_a_long_history_pages_back_without_gaps_or_repeats(flock):
    posts = [Posted(f"m{n}", "lobby", "owner", "say", f"note {n}") for n in range(100)]
    await flock.gateway.service.record([posts])
    seen, path = [], "/nests/lobby"
    while path:
        _, page = await fetch(flock, path)
        seen[:0] = map(int, re.findall(r"note (\d+)", page))
        path = next(iter(re.findall(r'href="([^"]+)">Earlier', page)), None)
    assert seen == list(range(100))


async def test_an_uploaded_list_is_flown_in_runs_and_can_be_cancelled(start):
    flock = await start(CROWS_MAX_ITEMS=1)
    form = {"file": [await upload(flock, "café.txt", "- Write to Zoë\n- Write to Åke".encode("cp1252"))]}
    _, reply = await flock.http("POST", "/lists", form)
    again = (await flock.http("POST", "/lists", form))[1]
    assert again["go"] == f"{reply['go']}?known=1", "the same list is not flown twice"
    await flock.answer("plan")
    await flock.answer("output")
    shown = await words(flock, reply["go"])
    assert all(part in shown for part in ("café.txt", "Write to Zoë", "1 of 2 accepted", "Fly the rest"))
    await flock.http("POST", f"{reply['go']}/resume")
    assert [ask.subject for ask in await flock.asks()] == ["Write to Åke"]
    await flock.http("POST", f"{reply['go']}/cancel")
    assert not await flock.asks()


async def test_bad_input_gets_a_line_that_names_the_cause(flock):
    for form, status, cause in (
        ({}, 400, "Paste a list or choose a file."),
        ({"text": "- a", "file": [await upload(flock, "a.txt", b"- b")]}, 400, "not both"),
        ({"text": "- a", "documents": ["doc-9-9"]}, 404, "no stored document 'doc-9-9'"),
        ({"text": 3}, 400, "$.text"),
    ):
        found, reply = await flock.http("POST", "/lists", form)
        assert found == status and cause in reply["message"]
    assert "a.png is not a plain" in (await upload(flock, "a.png", b"\x89PNG\0\0\0\x01\xff"))["message"]
    assert "big.txt is too large" in (await upload(flock, "big.txt", b"a" * 262_145))["message"]
    assert not flock.state.runs
    for path in (
        "/lists/x",
        "/nests/x",
        "/threads/x",
        f"/messages/{10**30}",
        "/static/x.js",
        "/static/..%2Fx",
    ):
        assert (await flock.http("GET", path))[0] == 404, path
    for path in ("/replay?threshold=0.2", "/replay?threshold=x", "/nests?before=-1", "/digest?hours=0"):
        assert (await flock.http("GET", path))[0] == 400, path


async def test_a_bad_address_gets_a_page_with_a_way_on(flock):
    for path, expected, cause in (
        ("/digest?hours=x", 400, "hours"),
        ("/nests?before=-1", 400, "before"),
        ("/no/such/view", 404, "Not Found"),
        (f"/find?q={'x' * 201}", 413, "200 characters"),
    ):
        status, page = await fetch(flock, path)
        assert status == expected and cause in page and "Back to the inbox" in page, path
    assert "message" in (await flock.http("GET", "/api/log?n=x", headers={"Accept": "text/html"}))[1]


async def test_spot_checks_are_in_the_inbox_and_feed_the_autonomy_line(start):
    flock = await start(CROWS_SPOT_CHECKS=1)
    await flock.order("spin up Ash as regular")
    request = await flock.request("Name a bird", to="Ash")
    await flock.quiet()
    assert "This is a spot check" in await words(flock, "/")
    assert "Name a bird" in await words(flock, "/unreviewed")
    await flock.http("POST", "/answers", {"asks": [f"review-{request.id}"], "answer": "n"})
    assert "Nothing waits for you" in await words(flock, "/")
    assert "You rejected 1 of 1 random spot checks" in await words(flock, "/flock")
    assert "Ash in general: regular → stranger" in await words(flock, "/digest")


async def test_the_grid_and_the_budgets_give_the_apis_figures(flock):
    await flock.fly("- Write a note\n- Write another", crows=("Bran",))
    await flock.answer("plan")
    await flock.owner.answer(Answers([(await flock.asks("output"))[0].id], "y"))
    await flock.quiet()
    assert re.search(r"Bran .*? Stranger 9 to rise", await words(flock, "/flock"))
    budget, shown = await flock.get("/api/budget"), await words(flock, "/budgets")
    assert f"{budget['total']['tokens']:,} tokens in all" in shown
    for line in (*budget["lists"], *budget["items"]):
        assert f"{line['spent']:,} spent {line['reserved']:,} reserved limit {line['limit']:,}" in shown
    for spend in budget["crows"]:
        assert f"{spend['name']} {spend['flights']} {spend['tokens']:,}" in shown


async def test_evidence_is_quoted_beside_what_it_conflicts_with(flock):
    prices = Source("prices", "Sync costs $3 a month.")
    request = await flock.request("What does sync cost?", to="Bran", sources=(prices,))
    await flock.answer("output")
    await flock.say("Sync costs $12 a month.", author="Sable", kind="deliver", refers_to=request.id)
    await flock.quiet()
    for path in ("/", "/nests", f"/threads/{request.id}"):
        assert re.search(
            r'\$12 a month\. .*Against( \[1\] prices)?: "?Sync costs \$3 a month\.', await words(flock, path)
        ), path


async def test_a_retained_crow_can_be_reinstated_and_the_flag_replayed(flock):
    request = await flock.request("How long do crows live?", to="Bran")
    await flock.answer("output")
    await flock.say(INVENTED, author="Sable", kind="deliver", refers_to=request.id)
    await flock.answer("case", "retain Sable")
    assert "Reinstate Sable" in await words(flock, "/flock")
    replayed = await words(flock, "/replay?threshold=1")
    assert "breach → doubtful Sable" in replayed and "you found it bad" in replayed
    await flock.http("POST", "/nests/lobby", {"text": "reinstate Sable"})
    await flock.until(lambda: not flock.state.crow("Sable").quarantined)


async def test_a_proposed_retirement_is_put_to_the_owner(start):
    flock = await start(CROWS_MAX_SPUN_CROWS=1)
    await flock.order("spin up Ash")
    await flock.until(lambda: flock.state.asks)
    assert re.search("Idle crow .* Ash has had no work .* Retire Ctrl.Y Keep", await words(flock, "/"))


async def test_what_quill_cites_leads_to_the_message(flock):
    said = await flock.say("We still need a poster.")
    await flock.say("summarise this", to="Quill")
    await flock.quiet()
    assert f'poster. <a href="/messages/{said.seq}">[#{said.seq}]</a>' in (await fetch(flock, "/nests"))[1]
    assert "We still need a poster." in await words(flock, f"/nests/{said.nest}?at={said.seq}")


async def test_an_item_that_ran_out_of_budget_shows_in_the_inbox(start):
    flock = await start(CROWS_TOKENS_PER_LIST=10)
    await flock.fly("- Write a note", title="Tight", yes=True)
    await flock.answer("budget", "n")
    assert "Not done 1 stalled" in await words(flock, "/")


async def test_a_list_is_called_by_its_title_however_many_came_after_it(flock):
    old = await flock.fly("- Write a note", key="old", title="Spring clean")
    for n in range(51):
        await flock.fly("- Write a line", key=f"later {n}", yes=True)
    item = old.items[0].id
    for path in ("/", f"/?nest={old.id}", f"/nests/{old.id}", f"/threads/{item}", f"/forget/{item}"):
        shown = await words(flock, path)
        assert "Spring clean" in shown and "#list-" not in shown
