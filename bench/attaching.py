"""What many documents, and one long one, cost to attach, to attach again and to forget.

Everything runs in this process, so processor time covers every service but nats-server.
"""

import io
import random
import sys
import tempfile
import time
from pathlib import Path

import uvloop

from bench.forget import measured
from bench.rig import table
from crows_cli.remote import RemoteOwner
from crows_cli.terminal.documents import Choice, hand_in
from crows_cli.terminal.screen import Screen
from crows_gateway.forgetting.sweeper import last_bundle
from crows_shared.log import snapshots
from crows_shared.protocol.views import Forget, ListOrder
from tests.support.disk import SECRET, holders
from tests.support.flock import open_flock

TODO = "\n".join(f"- Say what the notes hold about topic {number}" for number in range(20))


def prose(words, lines):
    return "".join(f"{' '.join(random.choices(words, k=12))}.\n" for _ in range(lines))


async def main(files=10_000, megabytes=30):
    words = ["".join(random.choices("abcdefghijklmnop", k=random.randint(2, 9))) for _ in range(20_000)]
    words += [f"{random.randint(1000, 999_999):,}" for _ in range(2000)]
    with tempfile.TemporaryDirectory() as name:
        (many := Path(name, "many")).mkdir()
        for number in range(files):
            (many / f"note-{number}.md").write_text(prose(words, 12))
        (long := Path(name, "long.txt")).write_text(prose(words, megabytes * 12_500) + SECRET)
        async with (
            open_flock(Path(name, "home")) as flock,
            RemoteOwner(flock.url, flock.token) as owner,
        ):
            rows, made = [], {}

            async def step(label, work):
                async def keep():
                    made[label] = await work

                before = flock.state.position + await last_bundle(flock.gateway)
                row = await measured(label, keep())
                rows.append([*row, flock.state.position + await last_bundle(flock.gateway) - before])
                return made[label]

            async def attach(path):
                return (await hand_in(owner, Choice([path], name + "/home"), Screen(io.StringIO()))).ids

            async def plan(ids):
                listed = await owner.run_list(ListOrder(text=TODO, key="todo", documents=ids))
                await flock.quiet()
                return listed.id

            ids = await step(f"Attaching {files:,} files", attach(many))
            await step("The same, unchanged", attach(many))
            id = await step("Planning 20 items with them", plan(ids))
            await step("Running that list again", plan(ids))
            started = time.process_time()
            snapshot = snapshots.freeze(flock.state)
            snapshots.thaw(snapshot)
            spent = time.process_time() - started
            await step("Forgetting that list, with them", owner.forget(Forget(id)))
            (id,) = await step(f"Attaching {megabytes} MB of text", attach(long))
            said = await flock.say("The gate opens with the third key on the left.")
            await step("Forgetting a message beside it", owner.forget(Forget(said.id)))
            await step("Forgetting it", owner.forget(Forget(id)))
            assert not holders(flock.home.path)
    table(["", "CPU s", "Elapsed s", "Longest pause ms", "Synced writes"], *rows)
    print(f"A snapshot of the 20 jobs: {len(snapshot) // 1000:,} KB, made and read in {spent * 1000:.0f} ms.")


if __name__ == "__main__":
    uvloop.run(main(*map(int, sys.argv[1:])))
