"""A 20-item list through a bad night, on default settings: `python -m bench.overnight`. About six minutes.

`crows run --yes` follows a `crows up` whose brain and judge are the stand-in, through the real SDKs. It
meets an outage, a rate limit, a freeze and a restart of NATS. The exit status is 1 unless all is accepted.
"""

import argparse
import asyncio
import json
import os
import signal
import sys
import tempfile
import time
from asyncio.subprocess import DEVNULL, PIPE
from pathlib import Path

from crows_shared.settings import Settings
from tests.support.faults.processes import eventually
from tests.support.stand_in import APIS, StandIn

TASKS = (
    "Write a welcome note for",
    "Draft a thank-you letter to",
    "List ten questions for",
    "Outline a talk for",
)
READERS = ("new customers", "our suppliers", "the board", "summer interns", "the town council")
SHAPES = {3: " [split]", 11: " [murder]"}


async def night(folder, words, judge):
    items = [f"{task} {reader}" for task in TASKS for reader in READERS]
    (folder / "todo.txt").write_text("".join(f"{item}{SHAPES.get(n, '')}\n" for n, item in enumerate(items)))
    async with StandIn(modes=True, words=words, latency_ms=1500, keep_requests=False) as api:
        environ = {name: value for name, value in os.environ.items() if name in ("PATH", "HOME")}

        def crows(*arguments, **streams):
            settings = environ | api.environ | {"CROWS_JUDGE": judge}
            command = (sys.executable, "-m", "crows_cli", *arguments)
            return asyncio.create_subprocess_exec(
                *command, cwd=folder, env=settings, stdin=DEVNULL, **streams
            )

        async def after(billed, what):
            await eventually(
                lambda: api.stats()["tokens"]["combined"] > billed and api.stats()["active"]["combined"]
            )
            print(f"{time.monotonic() - began:4.0f} s  {what}", file=sys.stderr)

        def nats():
            return int((folder / ".crows/nats/server.pid").read_text())

        up = await crows("up", "--port", "0", stdout=PIPE)
        try:
            await up.stdout.readline()
            began, run = time.monotonic(), await crows("run", "todo.txt", "--yes", "--json", stdout=PIPE)
            await after(3_000, "529s for two minutes")
            api.control(status=dict.fromkeys(APIS, 529))
            calls = sum(api.stats()["calls"].values())
            await asyncio.sleep(120)
            probes = sum(api.stats()["calls"].values()) - calls
            api.control(status={})
            await after(api.stats()["tokens"]["combined"] + 5_000, "frozen for 65 s")
            for number, seconds in ((signal.SIGSTOP, 65), (signal.SIGCONT, 0)):
                for pid in (up.pid, nats(), run.pid):
                    os.kill(pid, number)
                await asyncio.sleep(seconds)
            await after(api.stats()["tokens"]["combined"] + 5_000, "NATS is killed")
            os.kill(nats(), signal.SIGKILL)
            await after(api.stats()["tokens"]["combined"] + 5_000, "one call a second, to the end")
            api.control(per_second=1)
            report = json.loads((await run.communicate())[0])
        finally:
            up.terminate()
            await up.wait()
    spent = [item["tokens"] for item in report["items"]]
    accepted = sum(item["status"] == "accepted" for item in report["items"])
    limits = Settings()
    print(f"| Accepted | {accepted} of {len(items)} |")
    print(f"| Seconds | {time.monotonic() - began:.0f} |")
    print(f"| Calls during the outage, and in all | {probes}; {sum(api.stats()['calls'].values())} |")
    print(f"| Most charged to an item, of {limits.tokens_per_item:,} | {max(spent):,} |")
    print(f"| Charged to the list, of {limits.tokens_per_list:,} | {sum(spent):,} |")
    print(f"| Billed by the stand-in | {api.stats()['tokens']['combined']:,} |")
    return (
        accepted == len(items)
        and max(spent) <= limits.tokens_per_item
        and sum(spent) <= limits.tokens_per_list
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--words", type=int, default=1000, help="the length of each answer")
    parser.add_argument("--judge", default="jev", choices=("jev", "claude"))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="crows-night-") as folder:
        return not asyncio.run(night(Path(folder), args.words, args.judge))


if __name__ == "__main__":
    sys.exit(main())
