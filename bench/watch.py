"""How soon a fabrication is stopped, and how long a check waits behind other work."""

import asyncio
import time
from statistics import median

import msgspec
import uvloop

from bench.rig import crows_up, p99, stand_in, table, timed
from crows_cli.remote import Remote
from crows_shared.errors import Refusal
from crows_shared.protocol.views import Enrolment, Message, Post

INVENTED = [{"contains": "invented", "question": "states_fact_without_source", "p": 0.99}]


async def post(crow, **fields):
    return await crow.send("/nests/lobby/messages", Post(**fields), Message)


async def to_quarantine(api, tries=300):
    """From sending the delivery, through the judge's call, to a claim refused with 403."""
    await api.reset(noul_rules=INVENTED)
    took = []
    async with (
        crows_up(api.settings) as owner,
        Remote(owner.url, (await owner.enrol(Enrolment("Ash"))).token) as ash,
    ):
        events = owner.events(after=0)
        for _ in range(tries):
            request = await owner.post(
                "lobby", Post(kind="request", to="Ash", text="How long do crows live?")
            )
            started = time.perf_counter()
            await post(ash, kind="deliver", refers_to=request.id, text="An invented study says 90 years.")
            while (await anext(events))[1] != "quarantined":
                pass
            try:
                await post(ash, kind="claim", refers_to=request.id)
                raise AssertionError("the claim was let through")
            except Refusal as refusal:
                assert refusal.status == 403
            took.append((time.perf_counter() - started) * 1000)
            await owner.cancel(request.id)
            await owner.post("lobby", Post(text="reinstate Ash"))
        await events.aclose()
        return took, await timed(lambda: post(ash, text="caw"), tries)


async def behind_a_backlog(api):
    """How many crow flights took off after a delivery and before its check, with 100 queued at cap 1."""
    await api.reset(latency_ms=50)
    settings = api.settings | {"CROWS_FLOCK_CAP": 1}
    async with (
        crows_up(settings) as owner,
        Remote(owner.url, (await owner.enrol(Enrolment("Ash"))).token) as ash,
    ):
        request = await owner.post("lobby", Post(kind="request", to="Ash", text="Name a bird."))
        while (await owner.status()).queued < 100:
            await asyncio.gather(
                *(owner.post("lobby", Post(kind="request", to="Bran", text="Hum.")) for _ in range(10))
            )
        delivery, waited_for = await post(ash, kind="deliver", refers_to=request.id, text="A rook."), 0
        async for _, name, body in owner.events(after=delivery.seq):
            if name == "flight" and (flight := msgspec.json.decode(body))["job"] == request.id:
                return waited_for
            waited_for += name == "flight" and flight["purpose"] == "crow"
    raise AssertionError("the stream ended")


async def main():
    async with stand_in() as api:
        stopped, posted = await to_quarantine(api)
        table(
            ["Milliseconds", "Median", "p99"],
            ["Delivery to enforced quarantine", median(stopped), p99(stopped)],
            ["A plain post, for scale", median(posted), p99(posted)],
        )
        print(f"Behind 100 queued crow flights, a check waited for {await behind_a_backlog(api)} of them.\n")


if __name__ == "__main__":
    uvloop.run(main())
