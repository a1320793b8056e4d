"""What every deployment must be able to do, told from outside through the gateway's two doors."""

import asyncio
import json
import re
from contextlib import asynccontextmanager
from pathlib import Path

import nats
import pytest

from crows_cli.remote import RemoteOwner
from crows_shared.errors import Refusal
from crows_shared.protocol.views import ListOrder, Post
from tests.support.hosting import PATIENCE, eventually

ROOT = Path(__file__).parents[2]
FABRICATION = {"contains": "A 2019 study", "question": "states_fact_without_source", "p": 0.97}


async def fly_a_list(owner, items=6, name="haiku"):
    text = "\n".join(f"Write {name} number {n} about crows" for n in range(items))
    listed = await owner.run_list(ListOrder(text=text, yes=True))
    return await flown(owner, listed.id, items)


async def flown(owner, id, items):
    async with asyncio.timeout(PATIENCE):
        while not (await owner.progress(id, wait=10)).settled:
            pass
    report = await owner.report(id)
    assert [item.status for item in report.items] == ["accepted"] * items
    return report


async def runners_up(owner, count):
    async def all_up():
        services = (await owner.status()).services
        return all(services.values()) and services["crow-runner"] == count

    await eventually(all_up)


@asynccontextmanager
async def nats_cli(env):
    """Connected as the nats CLI connects, given the variables that `crows env` exports."""
    client = await nats.connect(env["NATS_URL"], user=env["NATS_USER"], password=env["NATS_PASSWORD"])
    try:
        yield client
    finally:
        await client.close()


async def follow_the_recipes(env):
    """Send what the nats CLI sends for each line of the recipes in the docs. Ash ends up quarantined."""
    lines = re.findall(
        r"^nats (sub|pub|request) '?([^\s']+)'?(?: '(.*)')?", (ROOT / "docs/deploy.md").read_text(), re.M
    )
    heard, request = {}, ""
    async with nats_cli(env) as client, RemoteOwner(env["CROWS_URL"], env["CROWS_TOKEN"]) as owner:
        for verb, subject, body in lines:
            data = body.replace("REQUEST_ID", request).encode()
            if verb == "sub":
                heard[subject] = await client.subscribe(subject)
            elif verb == "pub":
                await client.publish(subject, data)
            else:
                reply = json.loads((await client.request(subject, data, timeout=PATIENCE)).data)
                assert reply["status"] == 201, reply
                request = reply["id"] if reply["kind"] == "request" else request
                if reply["to"] == "Boss":  # a person reads Boss's answer before typing the next line
                    await eventually(lambda: _answered(owner, reply["id"]))  # noqa: B023
            await client.flush()
        flag = json.loads((await heard["crows.nest.*.flag"].next_msg(PATIENCE)).data)
        assert (flag["author"], flag["to"], flag["nest"]) == ("Sentry", "owner", "research")
        while (await heard["crows.flock.>"].next_msg(PATIENCE)).subject != "crows.flock.quarantined":
            pass
    return request


async def _answered(owner, id):
    return any(message.refers_to == id for message in (await owner.thread(id, wait=5)).messages)


async def ash_is_quarantined(owner, request):
    with pytest.raises(Refusal) as refusal:
        await owner.post("research", Post(kind="claim", author="Ash", refers_to=request))
    assert refusal.value.status == 403
    assert refusal.value.message == "Ash is quarantined pending the owner's decision."
    assert ["reinstate Ash" in ask.text for ask in (await owner.asks()).asks if ask.kind == "case"] == [True]


async def reinstate_ash(owner):
    async def lifted():
        return not (await owner.status()).quarantined

    await owner.post("research", Post(text="reinstate Ash"))
    await eventually(lifted)
    assert ("Sentry", "triage/watch") in [(row.crow, row.task_type) for row in (await owner.trust()).trust]
