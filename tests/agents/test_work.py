"""An outside crow's operations, over HTTP."""

import asyncio

from crows_cli.agents.remote import RemoteCrow
from crows_shared.protocol.views import Switch
from tests.support.outside import (
    BAKERY,
    FABRICATION,
    NAME,
    QUARANTINED,
    asked,
    awake,
    ended,
    give_list,
    offered,
    outside_crow,
    refusal,
)


async def test_work_waits_visibly_and_is_offered_only_once_approved_and_unpaused(flock):
    async with outside_crow(flock) as ash:
        id = await give_list(flock, BAKERY)
        await asked(flock, "plan")
        assert (await ash.wait_for_work(0)).work is None
        await flock.answer("plan")
        assert (await flock.report(id)).items[0].note == "It waits for Ash."
        work = await offered(ash)
        assert work.prompt.endswith(f"\n\n{BAKERY}\n") and "DECLINE:" in work.prompt

        await flock.owner.pause(Switch(True))
        assert (await ash.wait_for_work(0)).work is None
        assert (await refusal(ash.claim(work.id)))[0] == 409
        waiting = asyncio.create_task(offered(ash))
        await awake(flock, "Ash")
        await flock.owner.pause(Switch(False))
        assert await waiting == work


async def test_work_is_claimed_once_delivered_once_and_unmetered(flock):
    async with outside_crow(flock) as ash, outside_crow(flock, "Birch") as birch:
        id = await give_list(flock, BAKERY, yes=True)
        work = await offered(ash)
        assert (await refusal(birch.claim(work.id)))[0] == 409
        assert (await refusal(ash.renew(work.id)))[0] == 409
        claims = await asyncio.gather(ash.claim(work.id), ash.claim(work.id), return_exceptions=True)
        assert sorted(type(claim).__name__ for claim in claims) == ["Lease", "Refusal"]
        assert (await ash.wait_for_work(0)).work is None
        assert [held.request for held in (await ash.standing()).claimed] == [work.request]
        assert not flock.state.flying

        assert (await refusal(ash.deliver(work.id, " ")))[0] == 400
        first, again = await ash.deliver(work.id, NAME), await ash.deliver(work.id, NAME)
        assert first.id == again.id
        assert "already delivered" in (await refusal(ash.deliver(work.id, "Another name")))[1]
        assert (await refusal(birch.deliver(work.id, NAME)))[0] == 409
        assert [item.output for item in await ended(flock, id)] == [NAME]
        assert len(await flock.messages(id, "deliver")) == 1
        assert [row.tokens for row in (await flock.owner.budget()).crows if row.name == "Ash"] == [None]
        for unknown in ("nonsense", "a-b-c-d", work.request):
            assert (await refusal(ash.claim(unknown)))[0] == 404


async def test_a_delivery_for_an_earlier_try_is_not_taken_for_the_new_one(flock):
    async with outside_crow(flock) as ash:
        await flock.request(BAKERY, to="Ash")
        first = await offered(ash)
        await ash.claim(first.id)
        await ash.deliver(first.id, NAME)
        await flock.answer("output", "n", "no birds")
        second = await offered(ash)
        assert "no birds" in second.prompt
        assert (await refusal(ash.deliver(first.id, "Name the bakery Rook.")))[0] == 409
        assert (await refusal(ash.give_up(first.id, "late")))[0] == 409
        await ash.deliver(first.id, NAME)  # a repeat of the stored one
        assert await offered(ash) == second


async def test_a_renewed_claim_lasts_and_an_expired_one_frees_the_work(start):
    flock = await start(CROWS_LEASE=1.5)
    async with outside_crow(flock) as ash, outside_crow(flock, "Birch") as birch:
        id = await give_list(flock, BAKERY, ("Ash", "Birch"), yes=True)
        work = await offered(ash)
        first = lease = await ash.claim(work.id)
        while (lease.until - first.until).total_seconds() < 2.6:
            assert (await birch.wait_for_work(0.1)).work is None
            lease = await ash.renew(work.id)
        taken_over = await offered(birch)
        assert "no longer yours" in (await refusal(ash.deliver(work.id, "Too late")))[1]
        await birch.deliver(taken_over.id, NAME)
        assert [(item.crows, item.output) for item in await ended(flock, id)] == [(("Birch",), NAME)]


async def test_released_work_comes_back_and_work_given_up_fails_without_moving_trust(flock):
    async with outside_crow(flock) as ash:
        id = await give_list(flock, BAKERY, yes=True)
        work = await offered(ash)
        await ash.claim(work.id)
        await ash.release(work.id)
        again = await offered(ash)
        assert again.id != work.id and again.prompt == work.prompt
        await ash.give_up(again.id, "The oven\nis out." + " Truly." * 100)
        (item,) = await ended(flock, id)
        assert item.status == "failed" and item.note.startswith("Ash failed: The oven is out.")
        assert len(item.note) < 320 and not (await ash.standing()).trust


async def test_each_part_of_a_split_gets_its_own_delivery_in_any_order(start, api):
    flock = await start(ANTHROPIC_API_KEY="test", ANTHROPIC_BASE_URL=api.url, CROWS_JUDGE="builtin")
    async with outside_crow(flock) as ash:
        await give_list(flock, "Plan the bakery launch [split]", yes=True)
        first = await offered(ash)
        await ash.claim(first.id)
        second = await offered(ash)
        await ash.claim(second.id)
        await ash.deliver(second.id, f"My answer on {second.subject}")
        unanswered, answered = flock.state.jobs[first.request].attempts[:2]
        text, subtask = flock.state.texts.resolve((answered.work.text, answered.subtask))
        assert (unanswered.work, text) == (None, f"My answer on {subtask}")


async def test_an_open_request_goes_to_a_waiting_crow_but_not_to_one_that_hung_up(start, api):
    flock = await start(**api.environ)
    await flock.order("create nest attic")
    async with outside_crow(flock) as ash:
        await flock.order("add Ash, Bran to attic")
        waiting = asyncio.create_task(offered(ash))
        await awake(flock, "Ash")
        request = await flock.request(BAKERY, "attic")
        assert (await waiting).request == request.id
        await flock.owner.cancel(request.id)

        waiting = asyncio.create_task(ash.wait_for_work(50))
        await awake(flock, "Ash")
        waiting.cancel()
        await awake(flock)
        await flock.request(BAKERY, "attic")
        assert "Ash" not in (await flock.asks("output"))[0].crows


async def test_quarantine_ends_a_wait_refuses_everything_and_survives_a_new_token(flock):
    async with outside_crow(flock) as ash:
        await flock.request(BAKERY, to="Ash")
        await ash.deliver((await offered(ash)).id, FABRICATION)
        work = await offered(ash)
        assert work.sent_back
        await ash.claim(work.id)
        waiting = asyncio.create_task(refusal(ash.wait_for_work(50)))
        await awake(flock, "Ash")
        await ash.deliver(work.id, FABRICATION)
        assert await asyncio.wait_for(waiting, 20) == (403, QUARANTINED)
    async with RemoteCrow(flock.url, (await flock.owner.rotate("Ash")).token) as ash:
        by_id = [call(work.id) for call in (ash.claim, ash.renew, ash.release)]
        for call in (*by_id, ash.deliver(work.id, FABRICATION), ash.give_up(work.id, "no"), ash.standing()):
            assert await refusal(call) == (403, QUARANTINED)


async def test_rotating_revoking_and_retiring_each_end_a_token_even_in_mid_wait(flock):
    async def ends(token, change):
        async with RemoteCrow(flock.url, token) as ash:
            waiting = asyncio.create_task(refusal(ash.wait_for_work(50)))
            await awake(flock, "Ash")
            result = await change()
            assert (await asyncio.wait_for(waiting, 20))[0] == (await refusal(ash.standing()))[0] == 401
            return result

    first = await flock.enrol("Ash")
    for route in ("token", "revoke"):
        assert (await flock.http("POST", f"/api/crows/Ash/{route}", token=first))[0] == 403
        assert (await flock.http("POST", f"/api/crows/Bran/{route}"))[0] == 409
        assert (await flock.http("POST", f"/api/crows/Nobody/{route}"))[0] == 404
    _, second = await ends(first, lambda: flock.http("POST", "/api/crows/ash/token"))
    await ends(second["token"], lambda: flock.http("POST", "/api/crows/Ash/revoke"))
    third = (await flock.owner.rotate("Ash")).token
    await ends(third, lambda: flock.say("retire Ash"))
    assert (await flock.http("POST", "/api/crows/Ash/token"))[0] == 409
    assert (await flock.http("GET", "/api/work"))[0] == 403

    await flock.stop()
    stored = b"".join(path.read_bytes() for path in flock.home.path.rglob("*") if path.is_file())
    assert not any(token.encode() in stored for token in (first, second["token"], third))


async def test_a_rotation_or_a_claim_repeated_under_one_key_gives_the_same_reply(flock):
    await flock.enrol("Ash")
    key = {"Idempotency-Key": "k"}
    first, again = [await flock.http("POST", "/api/crows/Ash/token", headers=key) for _ in range(2)]
    assert first == again and (await flock.get("/api/standing", first[1]["token"]))["name"] == "Ash"
    await flock.request(BAKERY, to="Ash")
    token = first[1]["token"]
    claim = f"/api/work/{(await flock.get('/api/work?wait=20', token))['work']['id']}/claim"
    first, again = [await flock.http("POST", claim, token=token, headers=key) for _ in range(2)]
    assert first == again and first[0] == 200
    assert (await flock.http("GET", "/api/work?wait=nan", token=token))[0] == 400


async def test_the_rest_of_a_list_waits_out_a_quarantine(flock):
    async with outside_crow(flock) as ash:
        id = await give_list(flock, f"- {BAKERY}\n- {BAKERY} in town", yes=True)
        for _ in range(2):
            await ash.deliver((await offered(ash)).id, FABRICATION)
            await flock.quiet()
        assert {item.status for item in (await flock.report(id)).items} == {"waiting"}
        await flock.say("reinstate Ash")
        await ash.deliver((await offered(ash)).id, NAME)
        assert [item.status for item in (await flock.report(id)).items] == ["waiting", "accepted"]


async def test_a_flock_that_stops_answers_its_waiting_crows(flock):
    async with outside_crow(flock) as ash:
        waiting = asyncio.create_task(ash.wait_for_work(50))
        await awake(flock, "Ash")
        await flock.stop()
        assert (await waiting).work is None
