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


async def demo(crows, api, *story, **environ):
    """What it printed, having ignored the owner's settings and left nothing."""
    environ |= dict.fromkeys(("TMPDIR", "XDG_CACHE_HOME"), str(crows.folder))
    crows.write("CROWS_FLOCK_CAP=many\n", ".env")
    ended = await crows("demo", *story, CROWS_URL=api.url, CROWS_FLOCK_CAP="many", **api.environ, **environ)
    assert (ended.status, ended.err) == (0, "")
    assert "scripted" in ended.out
    assert not any(api.stats()["calls"].values())
    assert os.listdir(crows.folder) == [".env"]
    return ended.out


async def test_the_demo_quarantines_ash(crows, api):
    out = await demo(crows, api)
    assert out.count("403 Ash is quarantined pending the owner's decision.") == 2
    assert "Sentry|triage/watch" in out


async def test_the_receipts_demo_sends_a_quotation_back_and_then_shows_the_passages(crows, api):
    invented, honest = (await demo(crows, api, "receipts")).split("Bran answers again")
    assert "sent back" in invented and "is not in [1]" in invented
    assert "2 citations verified" in honest and "[2] minutes.md\n      │ We agreed to move out" in honest


async def test_the_backlog_demo_lands_one_change_and_catches_a_false_claim(crows, api, tmp_path):
    (config := tmp_path / "gitconfig").write_text("[commit]\ngpgsign = true\n[gpg]\nprogram = false\n")
    out = await demo(crows, api, "backlog", GIT_CONFIG_GLOBAL=str(config), CROWS_BWRAP=str(tmp_path / "none"))
    _, honest, false = out.split("Item: ")
    assert "Check passed" in honest and "landed on crows/backlog." in honest
    assert "Check FAILED" in false and "got 90" in false and "Ash is quarantined" in false
    assert "Commits on crows/backlog\n  │ Make the quantity optional\n\n" in false
