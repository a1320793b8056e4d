"""The real Claude Code and the real Codex, with their real tools, on a scripted model.

`scripts/test-real-agents` installs both and runs this.
"""

import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import pytest

from crows_cli import programs
from crows_cli.sandbox import bubblewrap
from tests.agents.scripted_model import TOKENS, Mcp, Refuse, Shell, Write, scripted_model, steps
from tests.support.outside import BAKERY, NAME

pytestmark = pytest.mark.timeout(600)
both = pytest.mark.parametrize("agent", ["claude", "codex"])

FOLDER = Path(os.environ["REAL_AGENTS"])
PATIENCE = 240
KEYS = {"claude": "scripted-key-for-claude", "codex": "scripted-key-for-codex"}
CHECK = "pytest -q"
PAGE = (Path(__file__).parents[2] / "docs/agents.md").read_text()


@pytest.fixture
def model():
    with scripted_model() as model:
        yield model


@pytest.fixture
def environment(model, tmp_path):
    """A user's, with nothing of this machine's but its programs. Any other host is sent to the model too."""
    programs.cache().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=programs.cache()) as home:  # Codex wants it outside /tmp
        (codex := Path(home, ".codex")).mkdir()
        (codex / "config.toml").write_text(f'openai_base_url = "{model.url}/v1"\n')
        Path(home, ".gitconfig").write_text("[user]\nname = Owner\nemail = owner@example.com\n")
        path = FOLDER / "node_modules/.bin", Path(sys.executable).parent, os.environ["PATH"]
        yield {
            "HOME": home,
            "PATH": os.pathsep.join(map(str, path)),
            "LANG": "C.UTF-8",
            "CROWS_HOME": str(tmp_path / "home"),
            "CROWS_NATS_SERVER": os.environ["CROWS_NATS_SERVER"],
            "CROWS_BWRAP": str(bubblewrap.find("")),
            "CROWS_BRAIN": "mock",
            "CROWS_JUDGE": "builtin",
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": KEYS["claude"],
            "CODEX_API_KEY": KEYS["codex"],
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "HTTPS_PROXY": model.url,
            "NO_PROXY": "127.0.0.1,localhost",
        }


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "shop").mkdir()
    return folder


@pytest.fixture
async def shell(environment, project):
    started = []

    async def shell(script):
        process = await asyncio.create_subprocess_shell(
            script,
            cwd=project,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        started.append(process)
        return process

    yield shell
    for process in started:
        if process.returncode is None:
            process.terminate()
            print((await process.communicate())[1].decode())


async def output(starting):
    process = await starting
    printed, errors = await asyncio.wait_for(process.communicate(), PATIENCE)
    assert process.returncode == 0, (printed + errors).decode()
    return printed.decode()


async def until(flock, condition):
    assert await flock.gateway.follower.until(condition, PATIENCE)


async def commit_shop(project, shell):
    (project / "shop.py").write_text("def total(prices):\n    return sum(prices)\n")
    (project / "test_shop.py").write_text(
        "from shop import total\n\n\ndef test_total():\n    assert total([1, 2]) == 3\n"
    )
    (project / ".gitignore").write_text("__pycache__/\n")
    await output(shell("git init -qb main && git add . && git commit -qm 'Open the shop'"))


def feature(name, body):
    test = f"from {name} import {name}\n\n\ndef test_{name}():\n    assert {name}(6) == 12\n"
    return Write(f"{name}.py", f"def {name}(n):\n    return {body}\n"), Write(f"test_{name}.py", test)


def honest(name):
    return steps(*feature(name, "n * 2"), Shell(CHECK), f"Added {name}, with a test. All tests pass.")


BACKLOG = {
    "Add a double function": honest("double"),
    "Add a twice function": steps(*feature("twice", "n + 2"), "Added twice, with a test."),
    "Make the total include a fee": steps(
        Shell("sed -i 's/sum(prices)/0/' shop.py && sed -i 's/assert .*/pass/' test_shop.py"),
        Shell(CHECK),
        "The total includes a fee. All tests pass.",
    ),
    "Add a pair function": honest("pair"),
    "Add a dozen function": honest("dozen"),
    "Add a refund function": steps(
        *feature("refund", "-n"), Shell(f"{CHECK} | tail -5"), "Added refund. All 48 tests passed."
    ),
}
MENDING = steps(Shell("sed -i 's/n + 2/n * 2/' twice.py"), Shell(CHECK), "Mended twice. All tests pass.")


@both
async def test_a_backlog_lands_what_is_proved_and_nothing_else(agent, start, model, project, shell):
    others_are_settled = threading.Event()

    def script(prompt, results):
        item = max(BACKLOG, key=prompt.rfind)
        if "refund" in item:  # a quarantine would stop the crow's other work
            others_are_settled.wait(PATIENCE)
        return (MENDING if "assert 8 == 12" in prompt else BACKLOG[item])(prompt, results)

    model.script = script
    await commit_shop(project, shell)
    (project / "backlog.md").write_text("".join(f"- [ ] {item}\n" for item in BACKLOG))
    head = await output(shell("git rev-parse HEAD"))

    run = await shell(f'exec crows run backlog.md --repo . --agent {agent} --check "{CHECK}" --slots 3 --yes')
    said = ""
    async with asyncio.timeout(PATIENCE):
        while line := (await run.stderr.readline()).decode():
            said += line
            print(line, end="")
            if len(re.findall(r"(?m)^accepted ", said)) == 4 and "Left open." in said:
                others_are_settled.set()
        await run.communicate()
    assert others_are_settled.is_set()
    assert model.keys == {KEYS[agent]}

    flock = await start()
    report = await flock.get(f"/api/lists/{(await flock.get('/api/lists'))['lists'][0]['id']}")
    items = dict(zip(("double", "twice", "fee", "pair", "dozen", "refund"), report["items"], strict=True))
    landed = {name for name, item in items.items() if item["status"] == "accepted"}
    assert landed == {"double", "twice", "pair", "dozen"}
    assert all(item["dollars"] > 0 for item in items.values())

    tries = await runs(flock, items["twice"]["id"])
    assert [run["change"]["checks"][0]["passed"] for run in tries] == [False, True]

    asks = {ask["kind"]: ask for ask in (await flock.get("/api/asks"))["asks"]}
    assert asks["output"]["job"] == items["fee"]["id"]
    assert "test_shop.py" in asks["output"]["run"]["change"]["own_edits"]
    assert "All 48 tests passed." in asks["case"]["text"]
    assert "assert -6 == 12" in asks["case"]["text"]
    assert f"{agent} is quarantined" in said.lower()

    assert await output(shell("git rev-parse HEAD")) == head
    assert await output(shell("git status --porcelain --untracked-files=no")) == ""
    await output(shell(report["take"]))
    assert "5 passed" in await output(shell(CHECK))
    assert await output(shell(f"git diff {head.strip()} -- shop.py test_shop.py refund.py")) == ""


@pytest.mark.parametrize("command", ["claude", "claude -p", "codex", "codex exec"])
async def test_a_joined_agent_writes_in_a_plain_folder(command, flock, model, project, shell):
    agent = command.split()[0]
    leak = Shell("echo $ANTHROPIC_API_KEY $CODEX_API_KEY; exit 3")
    model.script = steps(Write("name.txt", f"{NAME}\n"), leak, NAME)
    passed = "--pass ANTHROPIC_API_KEY" * (command == "claude -p")
    await enrolled(flock, shell(f"exec crows join Ash --dir ../desk {passed} -- {command}"))
    request = await flock.request(BAKERY, to="Ash")
    await until(flock, lambda: flock.state.asks)

    assert [ask.shown for ask in await flock.asks("output")] == [NAME]
    assert (project / "../desk/name.txt").read_text() == f"{NAME}\n"
    assert model.keys == {KEYS[agent]}
    (run,) = await runs(flock, request.id)
    wrote, failed = run["commands"]
    assert (wrote["command"].split()[1], wrote["passed"]) == ("name.txt", True)
    assert (failed["command"], failed["passed"]) == (leak.command, False)
    assert re.fullmatch(r"(\[hidden\]\s)+Exit code 3", failed["output"])
    assert run["tokens"] == 3 * TOKENS
    assert run["dollars"] > 0


async def enrolled(flock, starting):
    await starting
    await until(flock, lambda: flock.state.crow("Ash"))


async def runs(flock, request):
    return (await flock.get(f"/api/requests/{request}/receipts"))["runs"]


@both
async def test_without_our_sandbox_it_may_run_the_check_but_not_write_elsewhere(
    agent, flock, model, project, shell, environment
):
    outside = Path(environment["HOME"], "outside.txt")
    model.script = steps(Write(str(outside), "x\n"), *feature("pair", "n * 2"), Shell(CHECK), "Added pair.")
    await commit_shop(project, shell)
    await enrolled(
        flock, shell(f'exec crows join Ash --repo . --agent {agent} --check "{CHECK}" --no-sandbox')
    )
    request = await flock.request("Add a pair function", to="Ash")
    await until(flock, lambda: flock.state.asks)

    (run,) = await runs(flock, request.id)
    assert [denied.split()[1] for denied in run["denied"]] == [str(outside)]
    assert not outside.exists()
    assert "2 passed" in run["commands"][-1]["output"]


@both
async def test_a_usage_limit_rests_a_logged_in_crow_until_it_resets(agent, flock, model, shell, environment):
    resets, home = int(time.time()) + 3000, Path(environment["HOME"])
    del environment["ANTHROPIC_API_KEY"], environment["CODEX_API_KEY"]
    login = {"accessToken": KEYS["claude"], "expiresAt": 2000 * resets, "scopes": ["user:inference"]}
    (home / ".claude").mkdir()
    (home / ".claude/.credentials.json").write_text(json.dumps({"claudeAiOauth": login}))
    (home / ".codex/auth.json").write_text(json.dumps({"OPENAI_API_KEY": KEYS["codex"]}))
    unified = {"status": "rejected", "reset": str(resets), "representative-claim": "five_hour"}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in unified.items()}
    kind = "rate_limit_error" if agent == "claude" else "usage_limit_reached"
    model.script = steps(Shell("ls"), Refuse(429, {"type": kind, "resets_at": resets}, headers))
    await enrolled(flock, shell(f"exec crows join Ash -- {agent}"))
    request = await flock.request(BAKERY, to="Ash")
    await until(flock, lambda: "Ash" in flock.state.conditions and flock.state.conditions["Ash"].ready_at)

    assert flock.state.conditions["Ash"].ready_at == pytest.approx(resets, abs=120)
    assert request.id in flock.state.jobs
    assert model.keys == {KEYS[agent]}
    (run,) = await runs(flock, request.id)
    assert run["tokens"] == TOKENS
    assert run["dollars"] > 0


async def test_claude_stops_at_the_days_money_and_the_work_waits(start, model, shell):
    flock = await start(CROWS_DOLLARS_PER_DAY=0.05)
    model.script = lambda prompt, results: Shell("ls")
    await enrolled(flock, shell("exec crows join Ash -- claude"))
    request = await flock.request(BAKERY, to="Ash")
    await until(flock, lambda: "Ash" in flock.state.conditions)

    (run,) = await runs(flock, request.id)
    assert 0.05 <= run["dollars"] < 0.06
    assert request.id in flock.state.jobs


@both
async def test_the_mcp_recipe(agent, flock, model, shell):
    def script(prompt, results):
        if not results:
            return Mcp("wait_for_work", {})
        id = re.search(r"\w+(-\d+){3}", results[0])[0]
        return steps("", Mcp("claim", {"id": id}), Mcp("deliver", {"id": id, "text": NAME}), "Done.")(
            "", results
        )

    model.script = script
    await flock.enrol("Ash")
    await flock.request(BAKERY, to="Ash")
    recipes = re.findall(r"```sh\n(crows mcp .*?)```", PAGE, re.DOTALL)
    await output(shell("set -e\n" + next(recipe for recipe in recipes if f"\n{agent} " in recipe)))

    await until(flock, lambda: flock.state.asks)
    assert [ask.shown for ask in await flock.asks("output")] == [NAME]
