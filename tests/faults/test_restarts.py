"""`kill -9` of a runner and of the NATS server, in the middle of a list."""

import json
import sys

from tests.support.faults.parts import GROUND
from tests.support.faults.processes import Process, eventually
from tests.support.stand_in import StandIn

PARTS = ["Part A", "Part B", "Part C", "Part D"]


class Splitter(StandIn):
    """Triage gives four subtasks, of which the last two hang while `stuck`."""

    stuck = True

    def asked(self, words):
        return sum(words in body["messages"][0]["content"] for body in self.stats()["requests"]["messages"])

    async def _respond(self, api, request):
        body = await request.json()
        user = body["messages"][0]["content"] if api == "messages" else ""
        plan = {"mode": "split", "task_type": "writing", "subtasks": PARTS, "why": "Four parts."}
        hangs = self.stuck and any(f"{part}\n(This is one part" in user for part in PARTS[2:])
        self.control(text=json.dumps(plan) if user.startswith("<item>") else None, latency_ms=hangs * 10**7)
        return await super()._respond(api, request)


async def test_subtasks_that_landed_before_the_runner_was_killed_are_not_flown_again(parts, tmp_path):
    async with Splitter() as api:
        flock = await parts.seat(*GROUND, CROWS_TOKENS_PER_ITEM=40_000)
        command = [sys.executable, "-m", "crows_cli", "serve", "crow-runner"]
        runner = Process("runner", command, tmp_path, "Ready", lambda _: parts.environ | api.environ)
        runner.start()
        try:
            id = await flock.begin("- Write the report")
            (job,) = flock.state.jobs.values()
            await flock.until(lambda: [work.band for work in job.answers] == ["clear"] * 2)
            await eventually(lambda: api.stats()["active"]["messages"] == 2)
        finally:
            runner.kill()
        api.stuck = False
        await parts.seat("crow-runner", **api.environ)
        (item,) = await flock.results(id)
    assert item.status == "accepted"
    assert [api.asked(f"{part}\n(This is one part") for part in PARTS] == [1, 1, 2, 2]
    assert api.asked("<answer>") == 1  # one merge


async def test_a_list_finishes_over_a_broker_restart_with_no_service_restarted(parts, api):
    api.control(latency_ms=100)
    flock = await parts.seat(*GROUND, "crow-runner")
    id = await flock.begin("".join(f"- Write part {n}\n" for n in range(6)))
    await eventually(lambda: api.stats()["calls"]["systemone"])
    parts.broker.kill()
    await parts.broker.start()
    assert [item.status for item in await flock.results(id)] == ["accepted"] * 6
    assert api.stats()["calls"] == {"messages": 7, "systemone": 6}  # nothing was paid for twice


async def test_a_two_megabyte_post_is_refused_naming_the_limit_and_the_next_one_is_taken(flock):
    status, body = await flock.http("POST", "/api/nests/lobby/messages", {"text": "x" * 2_000_000})
    assert (status, body) == (413, {"message": "The post is too large: the limit is 768 KB."})
    assert (await flock.http("POST", "/api/nests/lobby/messages", {"text": "Short"}))[0] == 201
