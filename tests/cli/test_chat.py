"""`crows say`, `tail` and `demo`."""

import json
import os
import re
import shlex
import signal
from pathlib import Path

MANUAL = (Path(__file__).parents[2] / "docs/chat.md").read_text(encoding="utf-8")


async def test_the_manuals_first_example_works(crows, flock):
    crows.use(flock)
    example = re.search(r"```sh\n(.*?)```", MANUAL, re.DOTALL)[1]
    ended = [await crows(*shlex.split(line, comments=True)[1:]) for line in example.splitlines()]
    assert {each.status for each in ended} == {0}
    requests = await flock.messages("research", "request")
    assert [request.to for request in requests] == ["Ash", "Ash", None, "conspiracy"]
    assert "Ash is spun up" in ended[0].out
    assert "Elder · deliver · nothing found · mock" in ended[-1].out


async def test_a_request_flies_on_a_private_flock(crows):
    ended = await crows("say", "Write a haiku", "--to", "bran", "--json")
    assert (ended.json["message"]["kind"], ended.json["message"]["to"]) == ("request", "Bran")
    assert [reply["kind"] for reply in ended.json["replies"]] == ["deliver", "ask_owner"]
    assert "crows review" in ended.err


async def test_tail_misses_and_repeats_nothing_across_a_restart(crows, flock):
    crows.use(flock)
    for text in ("too old", "one"):
        await flock.say(text)
    tail = await crows.start("tail", "-n", "1", "--json")
    lines = [await tail.line()]
    await flock.say("two")
    lines.append(await tail.line())
    await flock.restart()
    await flock.say("three")
    lines.append(await tail.line())
    tail.process.send_signal(signal.SIGINT)
    assert (await tail.end())[:2] == (0, "")
    assert [json.loads(line)["text"] for line in lines] == ["one", "two", "three"]


async def test_tail_needs_a_running_flock(crows):
    ended = await crows("tail")
    assert ended.status == 2 and "crows up" in ended.err
    assert not os.listdir(crows.folder)


async def test_the_demo_ignores_the_environment_and_leaves_nothing(crows, api):
    ended = await crows(
        "demo", CROWS_URL=api.url, CROWS_FLOCK_CAP="many", TMPDIR=str(crows.folder), **api.environ
    )
    assert ended.status == 0, ended.err
    assert ended.out.count("403 Ash is quarantined pending the owner's decision.") == 2
    assert "Sentry|triage/watch" in ended.out
    assert not any(api.stats()["calls"].values())
    assert not os.listdir(crows.folder)
