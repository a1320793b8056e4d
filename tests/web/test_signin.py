import asyncio
import time

import pytest

from crows_shared import signin

HTML = {"Accept": "text/html"}
VIEWS = ["/", "/unreviewed", "/digest", "/lists", "/nests", "/flock", "/replay", "/budgets", "/live"]


def ticket(flock):
    return signin.link(flock.url, flock.token).partition("#")[2]


async def redeem(client, flock, ticket, **headers):
    return await client.post(f"{flock.url}/signin", json={"ticket": ticket}, headers=headers)


async def sign_in(client, flock):
    """The headers that a signed-in browser sends."""
    reply = await redeem(client, flock, ticket(flock))
    return {"X-Crows-Key": (await reply.json())["key"]}


async def pause(client, flock, headers):
    return (await client.post(f"{flock.url}/pause", json={"paused": True}, headers=headers)).status


def test_a_ticket_is_good_for_one_purpose_one_token_and_a_while():
    made = signin.issue("link", "token", 1000)
    expiry, rest = made.split(".", 1)
    assert signin.is_valid(made, "link", "token", 1000 + 14 * 60)
    assert not signin.is_valid(made, "link", "token", 1000 + 15 * 60)
    assert not signin.is_valid(made, "key", "token", 1000)
    assert not signin.is_valid(made, "link", "another", 1000)
    assert not signin.is_valid(f"{int(expiry) + 1}.{rest}", "link", "token", 1000)
    assert not signin.is_valid(signin.issue("link", "", 1000), "link", "", 1000)


@pytest.mark.parametrize("junk", ["", ".", "a.b.c", "é.é.é", "\ud800.", "9" * 5000 + ".a.b"], ids=range(6))
def test_junk_is_no_ticket(junk):
    assert not signin.is_valid(junk, "link", "token", 0)


async def test_a_link_works_once_across_races_previews_and_restarts(flock, client):
    link = signin.link(flock.url, flock.token)
    preview = await client.get(link)
    assert flock.token not in link and preview.status == 200

    replies = await asyncio.gather(*(redeem(client, flock, link.partition("#")[2]) for _ in range(5)))
    assert sorted(reply.status for reply in replies) == [200, 401, 401, 401, 401]
    (key,) = [(await reply.json())["key"] for reply in replies if reply.ok]
    assert flock.token not in key

    await flock.stop()
    for file in flock.home.folder("archive").iterdir():  # as on a gateway that has only the log
        file.unlink()
    await flock.start()
    again = await redeem(client, flock, link.partition("#")[2])
    assert (again.status, await again.json()) == (401, {"message": "This link has been used."})
    assert (await client.get(flock.url, headers={"X-Crows-Key": key})).status == 200


async def test_nothing_is_shown_or_done_without_a_live_session(flock, client):
    opening = await (await client.get(flock.url, headers=HTML)).text()
    assert "open.js" in opening and "Inbox" not in opening
    for path in VIEWS:
        assert await (await client.get(flock.url + path, headers=HTML)).text() == opening
        assert (await client.get(flock.url + path)).status == 401
        reply = await client.get(flock.url + path, headers=HTML | {"X-Crows-Key": "none"})
        assert reply.status == 401 and "crows link" in await reply.text()
    headers, long_ago = await sign_in(client, flock), time.time() - 15 * 24 * 3600
    old_cookie = f"{int(time.time()) + 60}.0"  # release 0.1.0 showed these to every port
    old_cookie += "." + signin.sign(f"session {old_cookie}", flock.token)
    for value in (signin.issue("key", flock.token, long_ago), ticket(flock), flock.token, old_cookie):
        assert (await client.get(flock.url, headers={"X-Crows-Key": value})).status == 401
    assert (await redeem(client, flock, signin.issue("link", flock.token, long_ago))).status == 401

    assert await pause(client, flock, {}) == 401
    assert not flock.state.paused
    assert await pause(client, flock, headers) == 200 and flock.state.paused


async def test_signing_out_ends_that_session_and_its_stream(flock, client):
    mine, other = await sign_in(client, flock), await sign_in(client, flock)
    stream = await client.get(f"{flock.url}/live", headers=mine)
    await client.post(f"{flock.url}/signout", headers=mine)
    await flock.say("caw")
    assert b"caw" not in await stream.read()
    assert (await client.get(flock.url, headers=mine)).status == 401
    assert (await client.get(flock.url, headers=other)).status == 200


async def test_the_owners_token_opens_the_page_and_a_crows_does_not(flock, client):
    for token, status in ((flock.token, 200), (await flock.enrol("Wren"), 403), ("guess", 401)):
        assert (await client.get(flock.url, headers={"Authorization": f"Bearer {token}"})).status == status


async def test_other_hosts_and_origins_are_refused(start, client):
    flock = await start(CROWS_ALLOWED_HOSTS="crows.example, other.example")
    signed, port = await sign_in(client, flock), int(flock.url.rpartition(":")[2])
    for headers in (
        {"Host": "evil.example"},
        {"Host": f"localhost.evil.example:{port}"},
        {"Origin": "http://evil.example"},
        {"Origin": f"http://127.0.0.1:{port + 1}"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "image"},
    ):
        assert (await client.get(flock.url, headers=signed | headers)).status == 403, headers
        assert await pause(client, flock, signed | headers) == 403, headers
        assert (await redeem(client, flock, ticket(flock), **headers)).status == 403, headers
    assert not flock.state.paused

    followed_link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    for headers in (
        {"Host": f"localhost:{port}"},
        {"Host": "[::1]"},
        {"Host": "other.example"},
        followed_link,
    ):
        assert (await client.get(flock.url, headers=signed | headers)).status == 200, headers
    proxied = await redeem(client, flock, ticket(flock), Host="crows.example", Origin="https://crows.example")
    assert proxied.status == 200
