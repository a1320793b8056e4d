"""Two copies of every service on one log."""

import asyncio
from collections import Counter

import pytest

from crows_shared.protocol.subjects import SERVICES
from crows_shared.protocol.views import ListOrder
from tests.support import hosting_story
from tests.support.hosting import TOKEN, apart

CAP = 3


@pytest.fixture
async def twins(tmp_path, server, api):
    def env_of(service):
        return server.login(service) | api.environ | {"CROWS_FLOCK_CAP": CAP}

    async with apart(SERVICES, tmp_path, env_of) as first, apart(SERVICES, tmp_path, env_of) as second:
        await hosting_story.runners_up(first["gateway"].owner, 2)
        yield first, second


async def test_copies_do_each_piece_of_work_once_and_within_one_cap(twins, api):
    api.control(latency_ms=100)
    owners = [copies["gateway"].owner for copies in twins]
    assert (await owners[1].status()).services == dict.fromkeys(SERVICES, 2)
    reports = await asyncio.gather(
        hosting_story.fly_a_list(owners[0], 5), hosting_story.fly_a_list(owners[1], 5, "limerick")
    )
    assert api.stats()["calls"] == {"messages": 12, "systemone": 10}  # a triage for each list
    assert api.stats()["peak"]["combined"] == CAP
    assert await owners[1].report(reports[0].id) == reports[0]


async def test_copies_flag_once_and_both_gateways_refuse(twins, api, server):
    api.control(noul_rules=[hosting_story.FABRICATION])
    owners = [copies["gateway"].owner for copies in twins]
    env = {"CROWS_URL": owners[0].url, "CROWS_TOKEN": TOKEN, "NATS_URL": await server.ready()}
    env |= {"NATS_USER": "owner", "NATS_PASSWORD": server.home.secret("owner")}
    async with hosting_story.nats_cli(env) as client:
        flags = await client.subscribe("crows.nest.*.flag")
        await client.flush()
        request = await hosting_story.follow_the_recipes(env)
        for owner in owners:
            await hosting_story.ash_is_quarantined(owner, request)
        await hosting_story.reinstate_ash(owners[1])
        await client.flush()
        assert flags.pending_msgs == 1
    posts = Counter((m.author, m.kind) for m in (await owners[0].messages("research")).messages)
    assert posts["owner", "request"] == posts["Sentry", "flag"] == 1


async def test_the_second_copies_finish_what_the_first_began(twins, api):
    api.control(latency_ms=100)
    first, second = twins
    text = "\n".join(f"Write haiku {n}" for n in range(6))
    listed = await first["gateway"].owner.run_list(ListOrder(text=text, yes=True))
    follower = first["boss"].context.follower
    await follower.until(lambda: follower.flock.flying)
    await asyncio.gather(*(copy.stop() for copy in first.values()))
    await hosting_story.flown(second["gateway"].owner, listed.id, items=6)
    assert api.stats()["calls"] == {"messages": 7, "systemone": 6}
