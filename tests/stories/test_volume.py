from crows_gateway.access import cooldown


async def test_a_crow_in_a_loop_is_slowed_and_the_owner_is_not(flock, monkeypatch):
    monkeypatch.setattr(cooldown, "POSTS_PER_MINUTE", 30)
    token, long = await flock.enrol("Ash"), {"text": "caw " * 15_000}
    # Six posts hold three in one minute, wherever the minute turns.
    replies = [await flock.http("POST", "/api/nests/lobby/messages", long, token) for _ in range(6)]
    assert {status for status, _ in replies} == {201, 429}
    assert "posts a minute" in next(body["message"] for status, body in replies if status == 429)
    assert (await flock.http("POST", "/api/nests/lobby/messages", long))[0] == 201
