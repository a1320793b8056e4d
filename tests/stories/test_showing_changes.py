"""Where a coding agent's diffs, outputs and spend show, and where they do not."""

import json
import subprocess

import msgspec
import pytest

from crows_shared.display import diffs, results, runs
from crows_shared.protocol.coding import Ran
from crows_shared.protocol.views import Answers
from tests.support.coding import DIFF, FAILING, LOCK_FILE, SUMMARY, Agent, run_with
from tests.support.disk import SECRET


@pytest.fixture
async def agent(flock):
    return await Agent(flock).start()


async def test_polled_views_are_short_and_say_so_and_the_receipts_are_whole(flock, agent):
    output = "".join(f"line {n}\n" for n in range(5000))
    commands = tuple(Ran(f"step {n}", True, "x" * 1000) for n in range(100))
    await agent.work(run_with(Ran("pytest", True, output), commands, diff=LOCK_FILE + DIFF, own_edits="a.py"))
    for path in ("/api/asks", f"/api/lists/{agent.list}", f"/api/lists/{agent.list}/progress"):
        assert len(json.dumps(await flock.get(path))) < 20_000
    (ask,) = await flock.asks()
    change = ask.run.change
    assert (change.diff, change.files_left_out, ask.run.earlier_commands) == (DIFF, 1, 85)
    assert change.command == f"git -C '/home/me/my shop' diff bbbbbbbbbbbb {change.commit[:12]}"
    assert "characters left out]" in change.checks[0].output
    assert change.checks[0].output.endswith("line 4999\n")
    (whole,) = (await flock.owner.receipts(ask.job)).runs
    assert (whole.change.diff, whole.change.checks[0].output) == (LOCK_FILE + DIFF, output)
    assert whole.commands == commands


async def test_diffs_and_outputs_stay_out_of_the_log_and_of_other_crows_views(flock, agent):
    other = await flock.enrol("Eve")
    ran = (Ran(f"echo {SECRET}", True, SECRET),)
    await agent.work(run_with(Ran("pytest", False, SECRET), ran, diff=SECRET))
    await agent.work(run_with(Ran("pytest", True, SECRET), ran, diff=SECRET))
    await agent.land(f"The check failed on the merged tree.\n{SECRET}")
    await agent.work(run_with(Ran("pytest", True, SECRET), ran, diff=SECRET, own_edits="a.py"))
    await flock.answer("output")
    await agent.land()
    id = (await agent.item()).id
    assert SECRET in json.dumps(await flock.get(f"/api/requests/{id}/receipts"))
    assert SECRET not in msgspec.json.encode(await flock.owner.log(10_000)).decode()
    for token in (other, agent.token):
        for path in (f"requests/{id}/receipts", f"nests/{agent.list}/messages", f"lists/{agent.list}"):
            assert SECRET not in json.dumps(await flock.http("GET", f"/api/{path}", token=token))


async def test_reported_dollars_are_in_the_budget_the_digest_and_the_metrics(flock, agent):
    await agent.work(run_with(FAILING, dollars=1))
    await agent.work(run_with(dollars=0.5))
    await agent.land()
    await flock.restart()
    budget, digest = await flock.owner.budget(), await flock.owner.digest(24)
    (ash,) = [each for each in budget.crows if each.name == "Ash"]
    assert (ash.cost, ash.tokens, budget.total.agent_dollars, budget.today) == (1.5, 24_000, 1.5, 1.5)
    assert "Coding agents reported $1.50." in digest.text
    async with flock.session.get("/metrics", headers={"Authorization": f"Bearer {flock.token}"}) as reply:
        assert "crows_agent_dollars_total 1.5" in (await reply.text()).splitlines()


async def test_rejected_work_says_that_it_is_on_the_branch_until_it_is_not(flock):
    agent = await Agent(flock).start("- Make slugify keep digits\n- Make slugify drop dashes")
    for said in ("It keeps digits now.", "It drops dashes now."):
        await agent.work(said=said)
        await agent.land()
    review, _ = (await flock.owner.reviews()).reviews
    assert (review.run.change.summary, review.dollars) == (SUMMARY, 0.25)
    await flock.owner.answer(Answers([review.id], "n"))
    await agent.land("Later work builds on it.")
    document = results.render(await agent.report())
    assert "taking it out failed: Later work builds on it." in document
    assert f"Rejected work is still on the branch: {review.job}." in document
    assert "[still on the branch]" in (await flock.owner.digest(24)).text
    assert SUMMARY not in json.dumps(await flock.events("reviewed"))
    await agent.land()
    assert "still on" not in results.render(await agent.report())


@pytest.mark.parametrize("path", ["/a b/it's", "/$HOME/`id`;x", "/a\nb\\c'", "/caf\xe9/\u202eb"])
def test_a_git_command_survives_a_shell(path):
    command = runs.git(path, "merge", "crows/a$b")
    assert command.isprintable()
    words = subprocess.check_output(["bash", "-c", f"printf '%s\\0' {command}"]).decode().split("\0")
    assert words == ["git", "-C", path, "merge", "crows/a$b", ""]


def test_a_diff_keeps_lines_that_look_like_headers_and_changes_of_mode():
    text = "diff --git a/a b.sh b/a b.sh\nold mode 100644\nnew mode 100755\n--- a/a b.sh\n+++ b/a b.sh\n"
    (file,) = diffs.files(f"{text}@@ -1 +1 @@\n--- gone\n+++ b/new\n+diff --git a/x b/x\n")
    assert file.name == "a b.sh"
    assert [kind for kind, _ in file.lines] == ["note", "note", "hunk", "removed", "added", "added"]
