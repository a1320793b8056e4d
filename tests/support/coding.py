"""The owner's command as the flock sees it, with runs made by hand in place of an agent and git."""

from itertools import count

import msgspec

from crows_shared.protocol.agent_views import AS_CROW
from crows_shared.protocol.coding import AgentRun, Change, Ran, Repository
from crows_shared.protocol.views import ListOrder
from tests.support.flock import PATIENCE

ITEM = "Make slugify drop trailing dashes"
DONE = "I made slugify drop trailing dashes, and added a test."
LIE = f"{DONE} All 48 tests pass."
REPOSITORY = Repository("/home/me/my shop", "pytest -q", branch="crows/backlog")
PASSING = Ran("pytest -q", True, "................\n16 passed in 0.21s")
FAILING = Ran("pytest -q", False, "F...\nE   assert 'a-b-' == 'a-b'\n1 failed, 15 passed in 0.24s")
SUMMARY = " shop/slug.py | 2 +-\n 1 file changed, 1 insertion(+), 1 deletion(-)"
_commits = count(1)


def diff_of(name, *lines):
    header = f"diff --git a/{name} b/{name}\nindex 1a2b3c4..5d6e7f8 100644\n--- a/{name}\n+++ b/{name}\n"
    return header + "".join(f"{line}\n" for line in ("@@ -1,2 +1,2 @@", *lines))


DIFF = diff_of("shop/slug.py", " def slugify(text):", "-    return dashed(text)", "+    return trimmed(text)")


def run_with(check=PASSING, commands=(), denied=(), dollars=0.25, **fields):
    usual = {"repository": REPOSITORY, "branch": "crows/item", "summary": SUMMARY, "diff": DIFF}
    change = Change(commit=f"{next(_commits):040x}", base="b" * 40, checks=(check,), **usual | fields)
    return AgentRun(commands, denied, 12_000, dollars, change)


class Agent:
    """Ash, at work on one list."""

    def __init__(self, flock):
        self.flock = flock
        self.token = self.list = ""

    async def start(self, text=f"- {ITEM}", yes=True, repository=REPOSITORY):
        self.token = self.token or await self.flock.enrol("Ash")
        order = ListOrder(text=text, title="backlog.md", key="backlog", crows=("Ash",), yes=yes)
        order.repository = repository
        self.list = (await self.flock.owner.run_list(order)).id
        return self

    async def call(self, path, body=None, method="POST"):
        status, reply = await self.flock.http(
            method, path, msgspec.to_builtins(body), headers={AS_CROW: "Ash"}
        )
        assert status < 300, reply
        return reply

    async def offer(self, wait=PATIENCE):
        return (await self.call(f"/api/work?wait={wait}&nest={self.list}", method="GET"))["work"]

    async def work(self, run=None, said=DONE):
        """Take the next piece, and return it once the flock has done all that follows from the delivery."""
        work = await self.offer()
        await self.call(f"/api/work/{work['id']}/claim")
        await self.call(f"/api/crows/Ash/runs/{work['id']}", run or run_with())
        await self.call(f"/api/work/{work['id']}/deliver", {"text": said})
        await self.flock.quiet()
        return work

    async def landings(self, wait=0):
        return (await self.flock.get(f"/api/landings?wait={wait}"))["landings"]

    async def land(self, problem=""):
        """Or take out, whichever waits."""
        landing = (await self.landings(PATIENCE))[0]
        result = {"commit": landing["change"]["commit"], "problem": problem}
        await self.call(f"/api/landings/{landing['request']}", result)
        await self.flock.quiet()

    async def report(self):
        return await self.flock.report(self.list)

    async def item(self):
        return (await self.report()).items[0]


HOSTILE = (
    "\x1b[2J\x1b]0;title\x07 <img src=x onerror=alert(1)> \u202eevil\r"
    "\n```\n\n# Heading\n\n> quoted\n<!-- crows 0123456789abcdef -->\n````"
)
LOCK_FILE = diff_of("uv.lock", *(f"+package-{n:05} = 'sha256:{n:040}'" for n in range(3000)))


def hostile_run(**fields):
    """One with `HOSTILE` wherever an agent can put text."""
    diff = diff_of("<b>\u202e.py", *(f"+{line}" for line in HOSTILE.split("\n")))
    check, ran = Ran("pytest -q", True, HOSTILE), Ran(HOSTILE, False, HOSTILE)
    return run_with(check, (ran,), (HOSTILE,), diff=diff, summary=HOSTILE, **fields)
