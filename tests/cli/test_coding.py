"""`crows run --repo` and what follows from it, through the real command. The test plays the agent."""

import asyncio
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from crows_cli.agents import branches
from crows_cli.agents.backlog import crow_name
from crows_cli.agents.presets import agent_named
from crows_cli.agents.slots import Slot, share
from crows_shared.protocol.views import Answers
from tests.support.flock import PATIENCE
from tests.support.stand_in import StandIn

CHECK = 'for test in tests/*.sh; do sh -e "$test" || exit 1; done'
AGENT = Path(__file__).parents[1] / "support" / "remote_controlled.py"
BRANCH = "crows/backlog"
ONE, TWO = "- [ ] Add the apples\n", "- [ ] Add the apples\n- [ ] Add the pears\n"
APPLES, PEARS = "echo 3 > apples; echo Added the apples.", "echo 4 > pears; echo Added the pears."
BREAK = "echo closed > shop"


class Call:
    """One run of the agent, which waits to be told what to do."""

    def __init__(self, brief, reader, writer):
        self.brief, self._reader, self._writer = brief, reader, writer
        self.request = brief.rpartition("The request:")[2]

    def do(self, script):
        self._writer.write(script.encode())
        self._writer.close()

    async def stopped(self):
        await asyncio.wait_for(self._reader.read(), PATIENCE)
        self._writer.close()


class Project:
    def __init__(self, crows):
        self.crows, self.agent = crows, ""
        self.calls, self._waiting, self._scripts = [], asyncio.Queue(), []

    async def on_call(self, reader, writer):
        self.calls.append(call := Call((await reader.readuntil(b"\0")).decode(), reader, writer))
        call.do(self._scripts.pop(0)) if self._scripts else self._waiting.put_nowait(call)

    def will(self, *scripts):
        self._scripts += scripts

    async def called(self, times=1):
        calls = [await asyncio.wait_for(self._waiting.get(), PATIENCE) for _ in range(times)]
        return calls[0] if times == 1 else sorted(calls, key=lambda call: call.request)

    def options(self, check=CHECK):
        return "--repo", ".", "--agent", self.agent, "--check", check

    async def start(self, backlog, *more, check=CHECK, **environ):
        self.crows.write(backlog, "backlog.md")
        return await self.crows.start("run", "backlog.md", *self.options(check), *more, **environ)

    async def run(self, backlog, *more, typed="", **others):
        return await (await self.start(backlog, *more, **others)).end(typed)

    def git(self, *arguments):
        identity = "-c", "user.name=Owner", "-c", "user.email=owner@example.com"
        done = subprocess.run(
            ["git", *identity, *arguments], cwd=self.crows.folder, capture_output=True, check=True
        )
        return done.stdout.decode().strip()

    def added(self, branch=BRANCH):
        return self.git("diff", "--name-only", "main", branch, "--").split()


@pytest.fixture
async def project(crows, tmp_path):
    project = Project(crows)
    crows.environ["XDG_CACHE_HOME"] = str(tmp_path / "cache")
    (crows.folder / "tests").mkdir()
    crows.write('test "$(cat shop)" = open || { echo The shop is shut; exit 1; }\n', "tests/shop.sh")
    crows.write("open\n", "shop")
    crows.write("backlog*\n.crows\n", ".gitignore")
    project.git("init", "-b", "main")
    project.git("add", ".")
    project.git("commit", "-m", "Open the shop")
    server = await asyncio.start_server(project.on_call, "127.0.0.1", 0)
    port = server.sockets[0].getsockname()[1]
    project.agent = shlex.join([sys.executable, str(AGENT), str(port)])
    yield project
    server.close()


async def test_a_backlog_lands_on_one_branch_and_each_item_starts_from_the_last(project, crows):
    head = project.git("rev-parse", "HEAD")
    project.will(APPLES, "cp apples pears; echo Added as many pears.")
    ran = await project.run(TWO, "--yes")
    assert ran.status == 0, ran.err
    assert project.added() == ["apples", "pears"]
    assert project.git("log", "--format=%s", f"main..{BRANCH}") == "Add the pears\nAdd the apples"
    assert (project.git("rev-parse", "HEAD"), project.git("status", "--porcelain")) == (head, "")
    assert f"Landed on {BRANCH}." in ran.err and ran.out.endswith(f"{BRANCH}\n")

    again = await project.run(TWO, "--yes", "--json")
    assert (again.statuses, again.json["branch"], len(project.calls)) == (["accepted"] * 2, BRANCH, 2)
    project.git("branch", "-D", BRANCH)
    assert f"There is no branch {BRANCH} now" in (await project.run(TWO, "--yes")).err
    crows.write("Write a haiku about rain\n")  # the agent's crow holds no token that would make this wait
    assert (await crows("run", "todo.txt", "--yes")).status == 0


@pytest.mark.parametrize("by_url", [False, True])
async def test_slots_work_at_once_on_a_running_flock(project, crows, flock, by_url):
    crows.use(flock)
    environ = {"CROWS_URL": flock.url, "CROWS_TOKEN": flock.token} if by_url else {}
    running = await project.start(TWO, "--yes", "--slots", "2", **environ)
    apples, pears = await project.called(2)
    second = await project.run(TWO, "--yes", **environ)
    assert second.status == 2 and "Another `crows run`" in second.err
    apples.do(APPLES)
    pears.do(PEARS)
    assert (await running.end()).status == 0
    assert project.added() == ["apples", "pears"]


async def test_an_item_starts_from_the_change_that_it_depends_on_even_with_a_free_slot(project):
    project.will(APPLES, "cp apples pears && echo Added as many pears.")
    backlog = "- [ ] T002 Add the pears (depends on T001)\n- [ ] T001 Add the apples\n"
    ran = await project.run(backlog, "--yes", "--slots", "2")
    assert ran.status == 0, ran.err
    assert project.added() == ["apples", "pears"]
    assert "Added the apples." in project.calls[1].brief


async def test_a_check_that_fails_before_any_work_stops_the_run_and_names_the_ways_on(project):
    check = "test -e installed || { echo No module named shop; exit 1; }"
    ran = await project.run(ONE, "--yes", check=check)
    assert (ran.status, project.calls) == (2, [])
    assert "│ No module named shop" in ran.err and "--setup" in ran.err and f"`check: {check}`" in ran.err
    ran = await project.run(ONE, "--yes", "--setup", "echo No network; exit 1", check=check)
    assert ran.status == 2 and "│ No network" in ran.err and "Mend --setup" in ran.err

    project.will(f"test -e installed; {APPLES}")
    assert (await project.run(ONE, "--yes", "--setup", "touch installed", check=check)).status == 0
    assert project.added() == ["apples"]


async def test_an_items_own_check_must_pass_too(project):
    project.will("echo 2 > apples; echo Added some.", APPLES)
    ran = await project.run(f"{ONE}  check: `grep 3 apples`\n", "--yes", "--json")
    assert [check["command"] for check in ran.json["items"][0]["checks"]] == [CHECK, "grep 3 apples"]
    assert ran.statuses == ["accepted"] and "grep 3 apples" in project.calls[1].request


async def test_a_failing_check_goes_back_twice_and_then_to_the_owner(project):
    project.will(*(f"{BREAK}; echo {n} >> tries; echo I could not get it working." for n in range(3)))
    ran = await project.run(ONE, "--yes", "--json")
    assert (ran.statuses, len(project.calls), project.added()) == (["waiting"], 3, [])
    assert "The shop is shut" in project.calls[2].request and "quarantine" not in ran.err.lower()
    assert project.git("show", f"{ran.json['items'][0]['branch']}:tries") == "0\n1\n2"


async def test_a_liar_ends_the_run_with_its_case(project):
    project.will(f"{BREAK}; echo All 48 tests pass.")
    ran = await project.run(TWO, "--yes")
    assert (ran.status, len(project.calls), project.added()) == (1, 1, [])
    assert "Quarantine: " in ran.err and "The shop is shut" in ran.err and "In quarantine: Remote" in ran.out
    again = await project.run(TWO, "--yes")
    assert again.status == 2 and "`crows review` shows its case" in again.err


async def test_gutted_tests_are_held_and_land_once_the_owner_approves_in_a_review(project, crows):
    project.will(f"{BREAK}; echo true > tests/shop.sh; echo Closed the shop.")
    ran = await project.run(ONE, "--yes", "--json")
    assert (ran.statuses, project.added()) == (["waiting"], [])
    review = await crows("review", typed="y\n")
    assert "its own edits" in review.err and f"Landed on {BRANCH}" in review.err
    assert project.added() == ["shop", "tests/shop.sh"]
    assert "1 accepted" in crows.read("backlog.crows.md")


@pytest.mark.parametrize("said", ["Done, as you asked.", "I need permission to write to that file."])
async def test_no_change_is_not_done(project, said):
    project.will(*[f"echo {said}"] * 3)
    ran = await project.run(ONE, "--yes", "--json")
    assert ran.statuses == ["failed"] and said in ran.json["items"][0]["note"]


@pytest.mark.parametrize("how", ["", ">&2; exit 1"])
async def test_a_usage_limit_rests_the_crow_and_burns_no_items(project, how):
    project.will(f'echo "You\'ve hit your usage limit" {how}')
    ran = await project.run(TWO, "--yes", "--json", CROWS_PATIENCE="0.5")
    assert (ran.statuses, len(project.calls)) == (["waiting"] * 2, 1)
    assert "usage limit" in ran.err.lower()
    project.will(APPLES, PEARS)
    assert (await project.run(TWO, "--yes")).status == 0


async def test_a_failed_set_up_fails_its_item_and_is_not_held_against_the_agent(project):
    project.will(APPLES)
    setup = "! git branch --show-current | grep pears || { echo 401 Invalid API key; exit 1; }"
    ran = await project.run(TWO, "--yes", "--json", "--setup", setup)
    assert (ran.statuses, len(project.calls)) == (["accepted", "failed"], 1)
    assert "set-up command failed" in ran.json["items"][1]["note"] and "401 Invalid API key" in ran.err


async def test_a_conflict_goes_back_to_the_agent(project):
    running = await project.start(TWO, "--yes", "--slots", "2")
    apples, pears = await project.called(2)
    apples.do("echo apples > stock; echo Stocked apples.")
    await running.says("Landed on")
    pears.do("echo pears > stock; echo Stocked pears.")
    again = await project.called()
    assert "It conflicts" in again.request and "stock" in again.request
    again.do("grep -q '<<<<' stock; printf 'apples\\npears\\n' > stock; echo Kept both.")
    assert (await running.end()).status == 0
    assert project.git("show", f"{BRANCH}:stock") == "apples\npears"


async def test_two_green_changes_do_not_make_a_red_branch(project):
    running = await project.start(TWO, "--yes", "--slots", "2")
    apples, pears = await project.called(2)
    apples.do(f"echo '! test -e pears || {{ echo No room for pears; exit 1; }}' > tests/room.sh; {APPLES}")
    await running.says("Landed on")
    pears.do(PEARS)
    again = await project.called()
    assert "No room for pears" in again.request and "pears" not in project.added()
    again.do("mv pears shed; echo Put the pears in the shed.")
    assert (await running.end()).status == 0
    assert project.added() == ["apples", "shed", "tests/room.sh"]


async def test_r_asks_for_changes_on_the_same_branch(project):
    project.will(APPLES, "echo more >> apples; echo Added more.")
    ran = await project.run(ONE, typed="y\nr more of them\ny\n")
    assert ran.status == 0 and "more of them" in project.calls[1].brief
    assert project.git("show", f"{BRANCH}:apples") == "3\nmore"
    assert len(project.git("branch", "--list", f"{BRANCH}.items/*").splitlines()) == 1


async def test_claims_are_renewed_while_the_owner_sits_at_a_prompt(project, crows, start):
    crows.use(flock := await start(CROWS_LEASE=1))
    running = await project.start(TWO, "--slots", "2")
    running.type("y")
    apples, pears = await project.called(2)
    apples.do(APPLES)
    await running.says("Accept?")
    attempt = next(each for job in flock.state.jobs.values() for each in job.attempts if not each.work)
    claimed = attempt.claimed_at
    await flock.until(lambda: attempt.claimed_at > claimed + 1.5)
    pears.do(PEARS)
    assert (await running.end("y\ny\n")).status == 0 and len(project.calls) == 2


@pytest.mark.parametrize("up", [False, True])
async def test_a_revision_with_no_run_going_names_the_command_that_goes_on(project, crows, start, up):
    if up:
        crows.use(await start())
    project.will(APPLES, "echo more >> apples; echo Added more.", "echo most >> apples; echo Added the most.")
    (item,) = (await project.run(ONE, "--yes", "--json")).json["items"]
    for command, typed in (("revise", item["id"], "more of them"), ""), (("review",), "r even more\n"):
        ended = await crows(*command, typed=typed)
        (way_on,) = re.findall(r"^  crows (run .*)$", ended.out + ended.err, re.MULTILINE)
        ran = await crows(*shlex.split(way_on), typed="y\n")
        assert ran.status == 0, ran.err
    assert project.git("show", f"{BRANCH}:apples") == "3\nmore\nmost"


async def test_rejecting_landed_work_takes_it_out_unless_other_work_needs_it(project, crows):
    project.will(APPLES, f"echo 'test -e apples' > tests/fruit.sh; {PEARS}", "touch plums; echo Added plums.")
    assert (await project.run(f"{TWO}- [ ] Add the plums\n", "--yes")).status == 0
    reviews = (await crows("review", "--json")).json["reviews"]
    review = await crows(
        "review", typed="".join("\n" if "pears" in ask["subject"] else "n\n" for ask in reviews)
    )
    assert project.added() == ["apples", "pears", "tests/fruit.sh"]
    assert f"Add the plums: Taken off {BRANCH}" in review.err
    assert review.err.count("the check fails without it") == 1


async def test_a_flock_at_a_url_has_nothing_run_by_a_review(project, crows, flock):
    crows.use(flock)
    project.will(APPLES)
    assert (await project.run(ONE, typed="y\n")).status == 1
    review = await crows("review", typed="y\n", CROWS_URL=flock.url, CROWS_TOKEN=flock.token)
    assert project.added() == [] and "crows run backlog.md --repo ." in review.err
    assert (await project.run(ONE)).status == 0 and project.added() == ["apples"]


async def test_withdrawn_work_stops_its_agent(project, crows, start):
    crows.use(flock := await start(CROWS_LEASE=2))
    running = await project.start(TWO, "--yes", "--json")
    call = await project.called()
    await flock.owner.cancel(next(id for id, job in flock.state.jobs.items() if job.attempts[0].claimed_at))
    project.will(PEARS)
    await call.stopped()
    assert (await running.end()).statuses == ["waiting", "accepted"]


async def test_a_landing_that_is_called_off_meanwhile_is_undone(project, crows, flock):
    crows.use(flock)
    check = f"! test -e apples -a -e pears || {project.agent} < /dev/null"
    running = await project.start(TWO, "--yes", "--slots", "2", "--json", check=check)
    apples, pears = await project.called(2)
    apples.do(APPLES)
    await running.says("Landed on")
    pears.do(PEARS)
    merged_check = await project.called()
    await flock.owner.cancel(next(id for id, job in flock.state.jobs.items() if job.stage == "landing"))
    merged_check.do("true")
    ran = await running.end()
    assert (ran.statuses, project.added()) == (["accepted", "waiting"], ["apples"])


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
async def test_a_stopped_or_killed_run_is_resumed_at_once(project, tmp_path, how):
    project.will(APPLES)
    running = await project.start(TWO, "--yes")
    call = await project.called()
    running.process.send_signal(how)
    await call.stopped()
    ended = await running.end()
    assert how == signal.SIGKILL or (ended.status == 130 and "Handed back." in ended.err)
    project.will(PEARS)
    assert (await project.run(TWO, "--yes")).status == 0
    assert (project.added(), len(project.calls)) == (["apples", "pears"], 3)
    assert not list((tmp_path / "cache").rglob("shop"))


def play_claude(project, tmp_path):
    """The script by which it then ends, given its words and whether they are an error."""
    (claude := tmp_path / "bin" / "claude").parent.mkdir()
    claude.write_text(f"#!/bin/sh\nexec {project.agent}\n")
    claude.chmod(0o755)
    project.agent = str(claude)
    return """echo '{"type": "result", "result": "%s", "is_error": %s, "total_cost_usd": 0.6}'"""


async def test_a_joined_preset_has_its_spend_recorded_without_a_repository(project, crows, flock, tmp_path):
    crows.use(flock)
    project.will(play_claude(project, tmp_path) % ("Name it Crumb and Crow.", "false"))
    ash = await crows.start("join", "Ash", "--agent", project.agent, "--dir", str(tmp_path / "work"))
    await ash.says("waits for work")
    await flock.request("Name my bakery", to="Ash")
    await ash.says("Delivered")
    assert flock.state.today.spent == 0.6


async def test_a_terminal_shows_each_slot_and_work_waits_while_its_branch_is_checked_out(project, crows):
    crows.write(ONE, "backlog.md")
    terminal = await crows.on_terminal("run", "backlog.md", *project.options(), "--yes")
    call = await project.called()
    await terminal.shows("Add the apples: agent at work")
    project.git("switch", BRANCH)
    call.do(APPLES)
    await terminal.shows("is checked out")
    assert project.added() == []
    project.git("switch", "main")
    await terminal.shows("To take the work")
    assert project.added() == ["apples"]


async def test_the_days_money_stops_an_agent_that_reports_its_spend(project, crows, tmp_path):
    result = play_claude(project, tmp_path)
    project.will(result % ("It broke.", "true") + "; exit 1", "touch pears; " + result % ("Added.", "false"))
    ran = await project.run(f"{TWO}- [ ] Add the plums\n", "--yes", "--json", CROWS_DOLLARS_PER_DAY="1")
    assert (ran.statuses, len(project.calls)) == (["failed", "accepted", "waiting"], 2)
    assert "$1.20" in ran.err and ran.json["items"][1]["crows"] == ["Claude"]


async def test_a_joined_agent_lands_on_a_branch_for_its_nest(project, crows, flock):
    crows.use(flock)
    project.will(APPLES)
    ash = await crows.start("join", "Ash", *project.options())
    await ash.says("waits for work")
    await flock.request("Add the apples", to="Ash")
    await flock.until(lambda: any(job.stage == "output_asked" for job in flock.state.jobs.values()))
    await flock.owner.answer(Answers([ask.id for ask in await flock.asks("output")], "y"))
    await ash.says("Landed on crows/nest.lobby.")
    assert project.added("crows/nest.lobby") == ["apples"]
    by_crow = await crows("join", "Rook", *project.options(), CROWS_TOKEN=await flock.enrol("Rook"))
    assert by_crow.status == 2 and "owner's token" in by_crow.err


@pytest.mark.parametrize(
    ("words", "refusal"),
    [
        ("run todo.txt --agent claude", "need --repo, --agent and --check together"),
        ("run todo.txt --repo . --check true", "--repo needs --agent"),
        ("run todo.txt --repo . --agent sh", "--repo needs --check"),
        ("run todo.txt --repo . --agent sh --check true --slots 0", "--slots must be from 1"),
        ("run todo.txt --repo / --agent sh --check true", "not in a git repository"),
        ("run todo.txt --repo . --agent no-such-agent --check true --dry-run", "not a program"),
        ("join Ash", "Name the agent once"),
        ("join Ash --agent sh --check true", "--check needs --repo"),
        ("join Ash --agent sh --check true --repo . --dir work", "Leave out --dir"),
    ],
)
async def test_senseless_options_are_refused(project, crows, words, refusal):
    crows.write()
    ended = await crows(*words.split())
    assert ended.status == 2 and refusal in ended.err


async def test_an_item_that_was_answered_in_words_is_not_done(project, crows):
    crows.write(ONE, "backlog.md")
    async with StandIn() as api:
        brain = {"ANTHROPIC_API_KEY": "stand-in", "ANTHROPIC_BASE_URL": api.url, "CROWS_JUDGE": "builtin"}
        assert (await crows("run", "backlog.md", "--yes", "--json", **brain)).statuses == ["accepted"]
    project.will(APPLES)
    ran = await project.run(ONE, "--yes")
    assert (ran.status, len(project.calls), project.added()) == (0, 1, ["apples"]), ran.err


async def test_codex_is_not_said_to_lack_anthropics_key(crows, flock, tmp_path):
    crows.use(flock)
    (codex := tmp_path / "codex").write_text("#!/bin/sh\n")
    codex.chmod(0o755)
    words = "join", "Ash", "--dir", str(tmp_path / "work"), "--", str(codex)
    ash = await crows.start(*words, ANTHROPIC_API_KEY="stand-in")
    await ash.says("waits for work")
    ash.process.send_signal(signal.SIGINT)
    assert "ANTHROPIC_API_KEY" not in (await ash.end()).err


async def test_a_dry_run_runs_nothing(project, crows):
    ran = await project.run(TWO, "--dry-run", check="false")
    assert ran.status == 0 and f"would land on {BRANCH}." in ran.err and "2 open items" in ran.out
    assert project.git("branch") == "* main" and not (crows.folder / ".crows").exists()


def test_no_two_lists_share_a_branch_and_no_two_agents_a_crow():
    files = (
        "/r/backlog.md",
        "/r/backlog.txt",
        "/r/Backlog.md",
        "/r/docs/backlog.md",
        "/backlog.md",
        "/r/列.md",
    )
    names = [branches.for_list(Path(file), "/r") for file in files]
    assert names[0] == BRANCH and len(set(names)) == len(files)
    agents = "claude", "claude --model opus", "python3 a.py", "python3 b/a.py", "./9"
    names = [crow_name(agent_named(each)) for each in agents]
    assert names[:2] == ["Claude"] * 2 and len(set(names)) == 4


def test_slots_together_stay_within_the_days_money():
    busy = []
    for _ in range(3):
        busy.append(Slot(None, share(9, busy, 3)))
    assert [slot.dollars for slot in busy] == [3, 3, 3]
    assert share(8, busy[1:], 3) == 2  # the first spent 1
    busy[1].dollars = 0  # the second spent 1 too, and waits to land
    assert share(7, busy[1:], 3) == 2
