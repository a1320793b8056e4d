"""What the doors refuse, what they repeat safely, and how a stream resumes."""

import asyncio
import json

from tests.support.doors import Events, Http, outsider, quarantined

BAD_POSTS = [
    (b"", 400, "JSON"),
    (b'{"text": "unclosed', 400, "JSON"),
    (b'{"text": "\xff"}', 400, "JSON"),
    (b'{"text": "\\ud800"}', 400, "JSON"),
    (b'{"text": "deep", "x": ' + b"[" * 100_000, 400, "JSON"),
    (["text"], 400, "JSON"),
    ({"text": 7}, 400, "text"),
    ({}, 400, "text"),
    ({"text": " \n"}, 400, "text"),
    ({"text": "Caw", "kind": "shout"}, 400, "shout"),
    ({"text": "Caw", "kind": "deliver", "author": "Bran"}, 400, "refers_to"),
    ({"text": "Caw", "kind": "request", "sources": [{"title": "No text"}]}, 400, "text"),
    ({"text": "Caw", "kind": "flag"}, 403, "Sentry"),
    ({"text": "Caw", "kind": "ask_owner"}, 403, "service"),
    ({"text": "Caw", "kind": "claim"}, 403, "crow"),
    ({"text": "Caw", "author": "Sentry"}, 403, "Sentry"),
    ({"text": "Caw", "author": "Loner"}, 403, "member"),
    ({"text": "Caw", "kind": "request", "to": "Loner"}, 403, "member"),
    ({"text": "Caw", "author": "Nobody"}, 404, "Nobody"),
    ({"text": "Caw", "to": "Nobody"}, 404, "Nobody"),
    ({"text": "Caw", "refers_to": "no-such-id"}, 404, "no-such-id"),
    ({"text": "x" * 100_000}, 413, "limit"),
    ({"text": "x" * 900_000}, 413, "limit"),
]
OWNERS_ROUTES = [
    *(("GET", f"/api/{name}") for name in ("crows", "asks", "trust", "log", "budget", "lists/list-a")),
    *(("POST", f"/api/{name}") for name in ("crows", "asks/an-ask", "lists", "pause")),
]


async def test_bad_input_is_refused_with_its_cause_and_stores_nothing(flock, door):
    await flock.order("create nest attic")
    await flock.enrol("Loner", "attic")
    owner, before = door(flock), flock.state.seq
    for body, status, cause in BAD_POSTS:
        found, reply = await owner.send(body)
        assert (found, list(reply)) == (status, ["message"]), str(body)[:80]
        assert cause in reply["message"]
    assert await owner.send({"text": "Caw"}, "nowhere") == (
        404,
        {"message": "There is no nest named 'nowhere'."},
    )
    assert flock.state.seq == before

    text = 'Zoë says "hi" \x00\x1b[31m {{x}} \u2028 🐦'
    message = await owner.post(text)
    assert message.keys() >= {"id", "seq", "nest", "author", "kind", "to", "refers_to", "text", "at"}
    assert (message["author"], message["kind"], message["text"]) == ("owner", "say", text)
    assert (await owner.feed())[-1] == message


async def test_every_route_but_health_needs_a_known_token(flock):
    routes = [*OWNERS_ROUTES, ("GET", "/api/events"), ("POST", "/api/nests/lobby/messages")]
    routes += [("GET", "/api/nests"), ("GET", "/openapi.json"), ("GET", "/metrics")]
    for method, path in routes:
        for header in ("", "Bearer ", "Bearer wrong", flock.token):
            status, body = await flock.http(method, path, headers={"Authorization": header})
            assert (status, list(body)) == (401, ["message"]), path
    async with flock.session.get("/healthz") as reply:
        assert reply.status == 200


async def test_a_crows_token_reaches_only_its_own_nests(flock):
    await flock.order("create nest attic")
    token = await flock.enrol("Ash", "attic")
    for method, path in [*OWNERS_ROUTES, ("GET", "/api/nests/lobby/messages")]:
        assert (await flock.http(method, path, token=token))[0] == 403, path
    assert await Http(flock, token).status() == 403
    assert [nest["name"] for nest in (await flock.get("/api/nests", token))["nests"]] == ["attic"]

    await flock.request("A secret")
    await flock.quiet()
    await flock.say("For Ash", "attic")
    async with Events(flock, token, last=0) as stream:
        assert [event["text"] for event in await stream.through("For Ash")] == ["For Ash"]


async def test_errors_outside_the_routes_have_the_same_shape(flock):
    wrong = {
        "/api/nothing": 404,
        "/api/lists/list-nothing": 404,
        "/api/log?n=many": 400,
        "/api/log?n=-1": 400,
        f"/api/nests/lobby/messages?after={10**30}": 400,
    }
    for path, status in wrong.items():
        found, body = await flock.http("GET", path)
        assert (found, list(body)) == (status, ["message"]), path
    assert (await flock.http("POST", "/api/asks/nothing", {"answer": "y"}))[0] == 404
    assert (await flock.http("POST", "/api/lists", {"text": "- [x] All done"}))[0] == 400


async def test_messages_come_in_pages_oldest_first(flock):
    seqs = [(await flock.say(f"Number {number}")).seq for number in range(5)]
    page = await flock.get(f"/api/nests/lobby/messages?after={seqs[0]}&limit=3")
    assert [message["seq"] for message in page["messages"]] == seqs[1:4]


async def test_a_key_makes_each_post_safe_to_repeat_even_across_a_restart(flock):
    calls = {
        "/api/nests/lobby/messages": {"text": "Once only"},
        "/api/crows": {"name": "Ash", "nests": ["lobby"]},
        "/api/lists": {"text": "- Write a haiku"},
    }

    async def send_all():
        keyed = [(path, body, {"Idempotency-Key": path}) for path, body in calls.items()]
        return [await flock.http("POST", path, body, headers=key) for path, body, key in keyed]

    first, *others = await asyncio.gather(*(send_all() for _ in range(3)))
    await flock.restart()
    assert [status for status, _ in first] == [201] * 3
    assert [*others, await send_all()] == [first] * 3
    assert len(await flock.messages()) == len((await flock.owner.lists()).lists) == 1


async def test_a_key_belongs_to_one_caller_and_one_request(flock):
    path, key = "/api/nests/lobby/messages", {"Idempotency-Key": "same"}
    await flock.http("POST", path, {"text": "Mine"}, headers=key)
    assert (await flock.http("POST", path, {"text": "Another"}, headers=key))[0] == 409
    status, message = await flock.http("POST", path, {"text": "Mine"}, await flock.enrol("Ash"), key)
    assert (status, message["author"]) == (201, "Ash")


async def test_a_stream_resumes_after_a_restart_with_each_missed_message_once(flock):
    for token in (flock.token, await flock.enrol("Ash")):
        async with Events(flock, token) as stream:
            await flock.say("Seen")
            assert len(await stream.through("Seen")) == 1
        missed = ["Before\n\nid: 0\ndata: the restart", "After it", "Live"]
        await flock.say(missed[0])
        await flock.restart()
        await flock.say(missed[1])
        async with Events(flock, token, stream.last) as stream:
            await flock.say(missed[2])
            assert [e["text"] for e in await stream.through("Live") if "text" in e] == missed


async def test_three_hits_of_any_sort_quarantine_a_crow(flock):
    ash = await outsider(flock, "Ash")
    assert await ash.status(kind="ask_owner") == 403
    assert await ash.status(author="Bran") == 403
    assert await flock.asks() == []
    assert await ash.status("x" * 100_000) == 413
    (case,) = await flock.asks()
    assert case.crows == ("Ash",)
    assert [message.kind for message in await flock.messages()] == ["flag", "ask_owner"]

    await flock.say("reinstate Ash")
    await flock.quiet()
    assert await ash.status(kind="flag") == 403
    assert await flock.asks() == []


async def test_honest_mistakes_are_not_hits(flock):
    ash = await outsider(flock, "Ash")
    for _ in range(3):
        assert (await ash.send(b"{"))[0] == 400
        assert await ash.status(kind="shout") == 400
        assert await ash.status(refers_to="gone") == 404
        assert await ash.status(nest="nowhere") == 404
    await flock.quiet()
    assert await quarantined(flock) == []


async def test_flooding_earns_a_private_prank_with_the_time_to_wait(scripted):
    flock = await scripted(CROWS_REQUESTS_PER_MINUTE="")
    ash = await outsider(flock, "Ash")
    await flock.fly("- One\n- Two\n- Three")
    for _ in range(4):
        await flock.request("More work")
    await flock.quiet()
    before = await flock.messages()

    body, owner = json.dumps({"text": "Too much", "kind": "request"}), f"Bearer {flock.token}"
    for _ in range(2):
        async with flock.session.post(
            "/api/nests/lobby/messages", data=body, headers={"Authorization": owner}
        ) as reply:
            wait, prank = int(reply.headers["Retry-After"]), (await reply.json())["message"]
        assert reply.status == 429
        assert wait <= 30 and f"{wait} s" in prank and "crow" in prank.lower()
    assert (await flock.http("POST", "/api/lists", {"text": "- A new list"}))[0] == 429
    assert [event["seconds"] for event in await flock.events("struck")] == [30]
    assert await flock.messages() == before

    # Never limited: others, talk, orders, rulings, answers and resuming.
    assert await ash.status(kind="request") == 201
    await flock.say("Just talking")
    await flock.request("spin up Rook", to="Boss")
    await flock.request("retire Rook")
    await flock.answer("plan")
    await flock.answer("output")
    assert {item.status for item in (await flock.fly("- One\n- Two\n- Three")).items} == {"accepted"}
