"""`crows demo backlog`: an honest change lands, and the flock's own check catches a false "tests pass"."""

import io
import shutil
import sys
from pathlib import Path

from crows_cli.agents.backlog import open_backlog
from crows_cli.agents.options import AgentOptions
from crows_cli.demo.flock import PATIENCE, expect, throw_away_flock
from crows_cli.repository.git import Git
from crows_cli.terminal.runs import show_check
from crows_cli.terminal.screen import Screen, styled
from crows_gateway.operations.owner import Owner
from crows_runner.providers.mock import MockBrain
from crows_shared.errors import Refusal
from crows_shared.protocol.views import ListOrder, ListReport, RunView
from crows_shared.settings import Settings

CROW = "Ash"
CHECK = "sh test.sh"
HONEST, FALSE = "Make the quantity optional", "Take 10% off orders of ten or more"
BACKLOG = f"- [ ] {HONEST}\n- [ ] {FALSE}\n"
FILES = {
    "backlog.md": BACKLOG,
    "total.sh": "echo $(($1 * $2))\n",
    "test.sh": """\
total=$(sh total.sh 50 2)
[ "$total" = 100 ] || { echo "FAIL: 2 items at 50 should cost 100, got $total"; exit 1; }
""",
}
AGENT = r"""
if grep -q ':-1' total.sh; then
    echo 'echo $(($1 * ${2:-1} * 90 / 100))' > total.sh
    echo 'Added the discount. All tests pass.'
else
    echo 'echo $(($1 * ${2:-1}))' > total.sh
    echo 'The quantity now defaults to 1. All tests pass.'
fi
"""


async def play(settings: Settings) -> None:
    if not shutil.which("git"):
        raise Refusal("This demo needs git. Install it, or try `crows demo receipts`.")
    screen = Screen(sys.stdout)
    screen.line(('An agent says "All tests pass" twice. The flock runs them itself.', "bold"))
    screen.line("The agent is scripted, and has no sandbox. The rest is real, in a throw-away repository.")
    async with throw_away_flock(settings, MockBrain()) as (owner, settings):
        git = _repository(Path("shop").absolute())
        report = await _work_through(owner, settings, git.folder)
        landed = report.items[0]
        expect(landed.status == "accepted", "the honest change lands")
        _show(screen, landed.text, landed.output or "", landed.run)
        screen.line(styled(landed.status), f", and landed on {report.branch}.", lead=["  "])

        cases = [(ask.charge, ask) for ask in (await owner.asks()).asks if ask.charge]
        expect(len(cases) == 1, "the false claim opens a case")
        charge, ask = cases[0]
        _show(screen, FALSE, charge.case.delivery, ask.run)
        screen.line(ask.question.partition("\n")[0], lead=[("  Quarantine: ", "bold red")])

        commits = git("log", "--format=%s", f"main..{report.branch}")
        expect(commits == HONEST, "only the honest change is on the branch")
        screen.line()
        screen.line((f"Commits on {report.branch}", "bold"))
        screen.quote(commits)
    screen.line()
    screen.command(
        "With your own agent: ", 'crows run backlog.md --repo . --agent claude --check "pytest -q"'
    )


def _repository(folder: Path) -> Git:
    folder.mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text)
    git = Git(folder)
    git("init", "--initial-branch=main")
    git("config", "user.name", "Demo")
    git("config", "user.email", "demo@example.com")
    git("add", ".")
    git("commit", "--message=Total an order")
    return git


async def _work_through(owner: Owner, settings: Settings, repository: Path) -> ListReport:
    """As `crows run --repo --yes` does. The script is ours, so it needs no bubblewrap and no consent."""
    Path("agent.sh").write_text(AGENT)
    options = AgentOptions("sh agent.sh", repository, CHECK, no_sandbox=True, timeout=PATIENCE)
    async with open_backlog(settings, repository / "backlog.md", options, (CROW,)) as backlog:
        order = await backlog.prepare(owner, ListOrder(text=BACKLOG, yes=True), Screen(io.StringIO()))
        id = (await owner.run_list(order)).id
        async with backlog.worked_on(owner, id):
            progress = await owner.progress(id, 0, 0)
            while not (progress.settled or progress.trouble or progress.waits):
                progress = await owner.progress(id, progress.seq, PATIENCE)
    return await owner.report(id)


def _show(screen: Screen, item: str, said: str, run: RunView | None) -> None:
    screen.line()
    screen.line((item, "bold"), lead=[("Item: ", "cyan")])
    screen.detail(f"{CROW} wrote:")
    screen.quote(said)
    for check in run.change.checks if run and run.change else ():
        show_check(screen, check, check.output)
