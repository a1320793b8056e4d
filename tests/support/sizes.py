"""How many bytes some work adds to NATS, over all streams and with a fresh snapshot."""

import random
from string import ascii_lowercase

from crows_shared.log import snapshots
from crows_shared.protocol.calls import Source
from crows_shared.protocol.subjects import SNAPSHOTS, STREAM, TEXTS

ROOMY = {"CROWS_TOKENS_PER_ITEM": 10**7, "CROWS_TOKENS_PER_LIST": 10**9}
SHAPES = ("solo", "split", "murder")
TWENTY_ITEMS = "".join(f"- Write up topic {n} from the report [{SHAPES[n % 3]}]\n" for n in range(20))


def document(size, seed=0):
    """Of random words, so that no compression hides a copy."""
    dice = random.Random(seed)
    words = (
        "".join(dice.choices(ascii_lowercase, k=7)) + (" " if n % 12 else ".\n") for n in range(size // 8)
    )
    return Source(f"report{seed}.txt", "".join(words)[:size])


async def _stored(flock):
    await flock.quiet()
    bus = flock.gateway.service.bus
    await snapshots.publish(bus, flock.state.position, snapshots.freeze(flock.state))
    return {name: (await bus.stream_info(name))["state"]["bytes"] for name in (STREAM, TEXTS, SNAPSHOTS)}


async def added_by(flock, work):
    before = await _stored(flock)
    await work()
    return {name: size - before[name] for name, size in (await _stored(flock)).items()}


async def a_list_with_a_source(flock, **terms):
    """Twenty items with 100 KB attached, from their plans to the owner's yes for each output."""

    async def work():
        report = await flock.fly(TWENTY_ITEMS, sources=(document(100_000),), **terms)
        while asks := [ask.kind for ask in await flock.asks() if ask.kind != "review"]:
            await flock.answer(asks[0])
        assert [item.status for item in (await flock.report(report.id)).items] == ["accepted"] * 20

    return await added_by(flock, work)


async def a_short_delivery(flock, addressed=True):
    """Seventeen bytes to a request with 240 KB attached, with its check and all that follows."""
    name = "Ash" if addressed else "Elm"
    asked = name if addressed else "Oak"
    if not addressed:
        await flock.enrol(asked)
    token = await flock.enrol(name)
    sources = tuple(document(80_000, seed) for seed in (1, 2, 3))
    request = await flock.request("How long do crows live?", to=asked, sources=sources)

    async def work():
        post = {"kind": "deliver", "refers_to": request.id, "text": "About seven years"}
        status, message = await flock.http("POST", "/api/nests/lobby/messages", post, token)
        assert status == 201, message
        await flock.until(lambda: flock.gateway.archive.message(message["id"]).verdict)

    return await added_by(flock, work)
