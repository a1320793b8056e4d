"""A released flock opens whole. Only commands and routes are used, so the internals are free to change."""

import gzip
import json
import re

import pytest

from crows_shared.protocol.events import FORMAT, WRITES
from tests.conftest import BINARY
from tests.support.hosting import CROWS, daemon, eventually, free_ports
from tests.support.samples import BACKUPS, LOG, Client, crows, each_sample, name_of, recorded, recorded_reply
from tests.support.tool_server import ToolServer, write_tools

FORMAT_1_EVENTS = """
    answered asked cancelled cleared compared contested crewed enrolled equipped finished flight_asked
    gathered gave_up grounded hit joined landed launched left listed merged nest_created noted paused planned
    posted quarantined released renewed resumed retired reverted reviewed ruled seated spun stalled struck
    token_changed watch
"""

NOT_STORED = {
    "/api/budget": {"hours", "cost", "slots", "limit", "today", "today_limit", "today_tokens"},
    "/api/crows": {"presence"},
    "/api/status": {"services", "down", "limits", "threshold"},
    "/api/trust": {"text"},
    "/api/asks": {"text", "fits"},
    "/api/reviews": {"text"},
    "/api/standing": {"prompt", "lease", "max_bytes"},
}
"""Fields that come from today's clock, prices, settings or wording."""

UNSET = {"sources": [], "sent_by": None, "mock": False, "verdict": None, "withheld": False}
"""What a message means by leaving a field out."""

SHOWN_A_PRIVATE_ANSWER = "c03b6eefbc0b-1-0-0"
"""A delivery in the sample `history`, whose crow was shown a debate about a file as its nest's history."""


def stored_part(value, skipped, open_jobs):
    if isinstance(value, list):
        return [stored_part(each, skipped, open_jobs) for each in value]
    if not isinstance(value, dict):
        return value
    if "author" in value and "seq" in value and "event" not in value:
        value = UNSET | value
    worded = set()
    if value.get("withheld"):
        worded = {"text"}
    elif value.get("kind") == "review":
        worded = {"question", "doubts"}
    elif "status" in value and value.get("id") in ("", *open_jobs):
        worded = {"note"}
    return {k: stored_part(v, skipped, open_jobs) for k, v in value.items() if k not in skipped | worded}


def differences(was, now, where):
    """A reply may gain fields, and an ask may gain warnings. Nothing else may change."""
    if isinstance(was, dict) and isinstance(now, dict):
        if now.get("withheld") and (now["author"], now["to"]) in (("Boss", "owner"), ("owner", "Quill")):
            was = {key: was[key] for key in was.keys() - {"text", "withheld"}}  # crows no longer read these
        if now.get("withheld") and now["id"] == SHOWN_A_PRIVATE_ANSWER:
            was = {key: was[key] for key in was.keys() - {"text", "withheld", "verdict"}}
        if [source.get("title") for source in now.get("sources", ())] == ["Withheld"]:
            was = {key: was[key] for key in was.keys() - {"sources"}}  # nor files for another crow's work
        for key in was:
            yield from differences(was[key], now.get(key, "<missing>"), f"{where}.{key}")
    elif isinstance(was, list) and isinstance(now, list):
        if where.endswith(".doubts"):
            now = [doubt for doubt in now if doubt in was]
        if where.endswith(".messages"):  # nor the answers that were made from such files
            closed = {each["id"] for each in now if "Withheld" in [s["title"] for s in each["sources"]]}
            was, now = (
                [each for each in side if not (each["kind"] == "deliver" and each["refers_to"] in closed)]
                for side in (was, now)
            )
        if len(was) != len(now):
            yield f"{where} had {len(was)} entries, and has {len(now)}"
        for index, pair in enumerate(zip(was, now, strict=False)):
            yield from differences(*pair, f"{where}[{index}]")
    elif was != now:
        yield f"{where} was {was!r}, and is {now!r}"


def assert_same(sample, path, was, now):
    open_jobs = [each["id"] for each in sample["unfinished"]]
    skipped = NOT_STORED.get(path.partition("?")[0], set())
    found = list(differences(*(stored_part(reply, skipped, open_jobs) for reply in (was, now)), path))
    assert not found, "\n".join(found[:20])


@pytest.fixture
async def gateway(backup, tmp_path):
    """The restored flock with no other service, so that nothing moves."""
    nats_port, port = map(str, free_ports(2))
    env = {"CROWS_NATS_URL": f"nats://127.0.0.1:{nats_port}", "CROWS_TOKEN": recorded(backup)["owner"]}
    env |= recorded(backup).get("environ", {})
    async with daemon(
        BINARY, "-js", "-sd", "store", "-a", "127.0.0.1", "-p", nats_port, cwd=tmp_path
    ) as nats:
        await nats.says("Server is ready")
        await crows("restore", backup, cwd=tmp_path, **env)
        async with daemon(*CROWS, "serve", "gateway", "--port", port, cwd=tmp_path, **env) as served:
            await served.says("Serving")
            client = Client(f"http://127.0.0.1:{port}", env["CROWS_TOKEN"])
            client.start_boss = lambda: daemon(*CROWS, "serve", "boss", cwd=tmp_path, **env)
            yield client


@each_sample
async def test_the_gateway_answers_as_the_release_did(backup, gateway):
    sample = recorded(backup)
    for answer in sample["answers"]:
        status, reply = await gateway.call("GET", answer["path"], token=answer["token"])
        assert status == answer["status"], (answer["token"], answer["path"], reply)
        if status == 200:
            assert_same(sample, answer["path"], answer["reply"], reply)


@each_sample
async def test_a_private_flock_shows_both_ledgers(backup, tmp_path, api):
    sample = recorded(backup)
    await crows("restore", backup, cwd=tmp_path)
    for brain, env in (("mock", {}), ("real", api.environ)):
        shown = json.loads(await crows("trust", "--json", cwd=tmp_path, **env))
        assert_same(sample, "/api/trust", sample["ledgers"][brain], shown)


@pytest.mark.parametrize("backup", [path for path in BACKUPS if "permissions" in recorded(path)], ids=name_of)
async def test_standing_permissions_stand(backup, tmp_path):
    tools = write_tools(tmp_path, office=ToolServer(tmp_path).entry())
    await crows("restore", backup, cwd=tmp_path)
    shown = json.loads(await crows("tools", "--json", cwd=tmp_path, CROWS_TOOLS=tools))
    sample = recorded(backup)
    assert sample["permissions"]
    assert_same(sample, "/api/tools", sample["permissions"], shown["permissions"])


@pytest.mark.parametrize("backup", [path for path in BACKUPS if path.stem == "history"], ids=["history"])
async def test_what_is_sent_again_is_recognised(backup, gateway):
    sample = recorded(backup)
    assert sample["repeats"] and sample["accepted_lists"]
    for sent in sample["repeats"]:
        path, body, key = sent["path"], sent["body"], {"Idempotency-Key": sent["key"]}
        status, reply = await gateway.call("POST", path, body.encode(), sent["token"], **key)
        assert status == sent["status"], (path, reply)
        assert_same(sample, path, {k: v for k, v in sent["reply"].items() if k != "message"}, reply)
    assert_same(sample, LOG, recorded_reply(sample, LOG), await gateway.get(LOG))

    async def runs_of(id):
        return sum(
            entry["event"] == "listed" and entry["id"] == id for entry in (await gateway.get(LOG))["log"]
        )

    async def run_again(id, order):
        before = await runs_of(id)

        async def has_started():
            return await runs_of(id) > before

        assert (await gateway.post("/api/lists", **order))["id"] == id
        await eventually(has_started)

    async with gateway.start_boss() as boss:  # it decides which items fly
        await boss.says("Ready")
        for accepted in sample["accepted_lists"]:
            await run_again(accepted["id"], accepted["order"])
            path = f"/api/lists/{accepted['id']}"
            assert_same(sample, path, recorded_reply(sample, path), await gateway.get(path))


@pytest.mark.parametrize("backup", [path for path in BACKUPS if path.stem == "history"], ids=["history"])
async def test_a_list_that_stored_no_text_can_be_edited_and_keeps_its_results(backup, gateway):
    for accepted in recorded(backup)["accepted_lists"]:
        path = f"/api/lists/{accepted['id']}"
        assert (await gateway.get(f"{path}/text"))["rebuilt"]
        *kept, added = (await gateway.post(f"{path}/preview", add=["Write a new verse"]))["items"]
        assert ({item["fate"] for item in kept}, added["fate"]) == ({"kept"}, "flies")
        assert [item["id"] for item in kept] == [item["id"] for item in (await gateway.get(path))["items"]]


def events_in(format):
    paths = (path for path in BACKUPS if path.parent.name == f"format-{format}")
    logs = b"".join(gzip.decompress(path.read_bytes()) for path in paths)
    return {name.decode() for name in re.findall(rb'\{"event":"(\w+)"', logs)}


def test_the_samples_hold_every_event_of_format_1():
    assert sorted(events_in(1)) == FORMAT_1_EVENTS.split()
    assert len(events_in(1)) == 40


def test_the_samples_hold_every_event_of_today_and_each_is_still_known():
    known = {kind.__struct_config__.tag for kinds in WRITES.values() for kind in kinds}
    assert events_in(FORMAT) == known, "a new event needs a further sample: see make_sample.py"


@each_sample
def test_a_sample_names_no_path_of_the_machine_that_made_it(backup):
    whole = gzip.decompress(backup.read_bytes()) + backup.with_suffix(".json").read_bytes()
    assert not re.findall(
        rb"/(?:home|Users|root|tmp|var|usr|opt|work)/[\w.-]*", whole.replace(b"/api/work/", b"")
    )
