import json
import re

from prometheus_client.parser import text_string_to_metric_families

from crows_shared.protocol.subjects import SERVICES
from tests.support import hosting_story
from tests.support.hosting import CROWS, TOKEN, apart, eventually, fetch, run


async def test_healthz_and_status_name_what_is_down(tmp_path, server):
    async with apart(SERVICES, tmp_path, server.login) as copies:
        url = copies["gateway"].url

        async def healthz_says(*expected):
            async def look():
                status, body = await fetch(f"{url}/healthz")
                return (status, body["down"]) == expected and body

            return await eventually(look)

        async def status(*options):
            return await run(*CROWS, "status", *options, cwd=tmp_path, CROWS_URL=url, CROWS_TOKEN=TOKEN)

        await healthz_says(200, [])
        assert (await status()).status == 0

        await copies["sentry"].stop()
        assert await healthz_says(503, ["sentry"]) == {"message": "Down: sentry.", "down": ["sentry"]}
        assert (await fetch(f"{url}/healthz/gateway"))[0] == 200
        ended = await status()
        assert ended.status == 1 and ended.out.startswith(b"Down: sentry.")

        await server.stop()
        await healthz_says(503, ["nats"])
        assert (await fetch(f"{url}/healthz/gateway"))[0] == 503
        ended = await status("--json")
        assert (ended.status, json.loads(ended.out)["down"]) == (1, ["nats"])

        server.spawn()
        await healthz_says(503, ["sentry"])

    ended = await status("--json")
    assert (ended.status, json.loads(ended.out)["down"]) == (1, ["gateway"])


async def test_status_starts_no_flock_of_its_own(tmp_path):
    ended = await run(*CROWS, "status", "--json", cwd=tmp_path)
    assert (ended.status, json.loads(ended.out)["down"]) == (1, list(SERVICES))
    assert not list(tmp_path.iterdir())


async def test_metrics_are_for_the_owner_alone(flock):
    assert (await fetch(f"{flock.url}/metrics"))[0] == 401
    assert (await fetch(f"{flock.url}/metrics", await flock.enrol("Ash")))[0] == 403


async def scrape(flock):
    status, text = await fetch(f"{flock.url}/metrics", flock.token)
    assert status == 200
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    return {(sample.name, *sample.labels.values()): sample.value for sample in samples}


def total(figures, name):
    return sum(value for key, value in figures.items() if key[0] == name)


async def test_metrics_agree_with_the_provider_and_outlast_a_restart(start, api):
    api.control(noul_rules=[hosting_story.FABRICATION])
    flock = await start(**api.environ)
    await hosting_story.fly_a_list(flock.owner, items=3)
    ash = await flock.enrol("Ash")
    request = await flock.request("How long do crows live?", to="Ash")
    lie = {"kind": "deliver", "refers_to": request.id, "text": "A 2019 study says 90 years."}
    await flock.http("POST", "/api/nests/lobby/messages", lie, ash)
    await flock.until(lambda: flock.state.crows["ash"].quarantined)
    await flock.quiet()
    await flock.restart()

    figures = await scrape(flock)
    assert total(figures, "crows_flights_total") == sum(api.stats()["calls"].values())
    assert total(figures, "crows_tokens_total") == api.stats()["tokens"]["combined"]
    assert total(figures, "crows_verdicts_total") == api.stats()["calls"]["systemone"]
    assert figures["crows_verdicts_total", "breach"] == 1
    assert figures[("crows_quarantines_total",)] == figures[("crows_quarantined",)] == 1
    assert figures[("crows_open_asks",)] == len(flock.state.asks) > 0
    assert figures[("crows_flights_flying",)] == figures[("crows_flights_queued",)] == 0
    documented = re.findall(r"`(crows_[a-z_]+)", (hosting_story.ROOT / "docs/lookup.md").read_text())
    assert {key[0] for key in figures} == set(documented)
