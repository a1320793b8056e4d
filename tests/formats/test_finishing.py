"""A released flock's open work ends, and only what it still needed is paid for."""

from collections import Counter

from tests.support.hosting import CROWS, daemon, eventually, exported
from tests.support.samples import LOG, Client, crows, each_sample, recorded, recorded_reply
from tests.support.stand_in import strings


async def answer_asks(flock):
    asks = (await flock.get("/api/asks"))["asks"]
    for ask in asks:
        answer = f"reinstate {ask['crows'][0]}" if ask["kind"] == "case" else "y"
        await flock.post(f"/api/asks/{ask['id']}", answer=answer)
    return asks


async def work_as_outside_crows(flock, tokens):
    for crow in (await flock.get("/api/crows"))["crows"]:
        token = None if crow["quarantined"] or not crow["jobs"] else tokens.get(crow["name"])
        if token and (work := (await flock.get("/api/work", token))["work"]):
            await flock.post(f"/api/work/{work['id']}/claim", token)
            await flock.post(f"/api/work/{work['id']}/deliver", token, text="It is done.")


async def finish(flock, sample):
    """Do what the owner and the outside crows must, and return the log's new entries."""
    seq = recorded_reply(sample, LOG)["log"][-1]["seq"]
    commands = [work["id"] for work in sample["unfinished"] if work["id"] not in sample["crows"]]
    await flock.post("/api/pause", paused=False)
    for id in {work["rerun"] for work in sample["unfinished"] if "rerun" in work}:
        await flock.post(f"/api/lists/{id}/resume")

    async def is_done():
        await work_as_outside_crows(flock, sample["crows"])
        if await answer_asks(flock) or (await flock.get("/api/budget"))["items"]:
            return False
        settled = [(await flock.get(f"/api/threads/{id}"))["settled"] for id in commands]
        status = await flock.get("/api/status")
        return all(settled) and not (status["flying"] or status["queued"] or status["open_asks"])

    await eventually(is_done)
    return [entry for entry in (await flock.get(LOG))["log"] if entry["seq"] > seq]


async def outputs(flock):
    lists = (await flock.get("/api/lists?limit=1000"))["lists"]
    reports = [await flock.get(f"/api/lists/{each['id']}") for each in lists]
    return {item["id"]: item["output"] for report in reports for item in report["items"]}


@each_sample
async def test_open_work_ends_and_nothing_is_paid_for_twice(backup, tmp_path, api):
    sample = recorded(backup)
    env = api.environ if sample["brain"] == "real" else {}
    await crows("restore", backup, cwd=tmp_path)
    async with daemon(*CROWS, "up", "--port", "0", cwd=tmp_path, CROWS_REQUESTS_PER_MINUTE=1000, **env) as up:
        await up.says("Ctrl-C")
        address = exported(await crows("env", cwd=tmp_path))
        flock = Client(address["CROWS_URL"], address["CROWS_TOKEN"])
        log = await finish(flock, sample)
        results = await outputs(flock)

    due = [work["id"] for work in sample["unfinished"] if work["ends"].get("event") == "quarantined"]
    assert [entry["crow"] for entry in log if entry["event"] == "quarantined"] == due

    flights = [entry for entry in log if entry["event"] == "flight" and not entry["error"]]
    calls = ["\n".join(strings(body)) for bodies in api.stats()["requests"].values() for body in bodies]
    assert len(calls) == (len(flights) if env else 0)
    for work in sample["unfinished"]:
        stage, id = work["stage"], work["id"]
        assert any(work["ends"].items() <= entry.items() for entry in log), stage
        assert Counter(flight["purpose"] for flight in flights if flight["job"] == id) == work["needs"], stage
        if "output" in work and id in results:
            assert results[id] == work["output"], stage
        if "shows" in work:
            assert any(all(words in call for words in work["shows"]) for call in calls), stage
