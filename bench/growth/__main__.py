"""python -m bench.growth [--cpu] [--keep FOLDER] [--days N] [PART ...]"""

import argparse
import shutil
import tempfile
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import uvloop

from bench.growth import actions, filling
from bench.growth.timing import Row, compare, compare_each, show, summarise
from bench.rig import ROOMY, crows_up, megabytes
from crows_shared.protocol.views import Enrolment, Post

LIST_LENGTHS = (100, 1000)
DOCUMENTS_AN_ITEM = 2
ROSTERS = (10, 1000)


@asynccontextmanager
async def running(folders, start, key="day0"):
    async with AsyncExitStack() as stack:
        owners = [await stack.enter_async_context(start(folder)) for folder in folders]
        yield [await stack.enter_async_context(actions.doors(owner, key)) for owner in owners]


def keyless(folder):
    """A model's client would hide what start-up and memory owe to the flock's size."""
    return crows_up(filling.tool_settings(folder), folder)


async def start_up(folders, cpu):
    async def turn(folder, watch, _):
        async with AsyncExitStack() as stack:
            await watch("`crows up` until it answers", stack.enter_async_context(keyless(folder)))

    yield "Start-up, ms", await compare(turn, folders, 5, cpu=False)


async def commands(folders, cpu):
    subjects = []
    for folder in folders:
        async with keyless(folder) as owner:
            subjects.append(found := await actions.subject(owner, "day0"))
        found.folder, found.settings = folder, ROOMY | filling.tool_settings(folder)
        (folder / "todo.md").write_text("- Sum up the notes\n- Write to Ann\n")
        (folder / "notes").mkdir()
        (folder / "notes/lease.md").write_text(filling.CLAUSE)
    rows = await compare_each(actions.commands(actions.COMMANDS), subjects, 3, cpu)
    async with keyless(folders[0]), keyless(folders[1]):
        rows += await compare_each(actions.commands(actions.WHILE_UP), subjects, 3, cpu)
    yield "Commands, whole process, ms", rows


async def reads(folders, cpu):
    async with running(folders, keyless) as flocks:
        started = memory("Once it has started", flocks)
        yield "GET routes, ms", await compare_each(actions.gets(actions.api_paths()), flocks, 40, cpu)
        yield "Page views, ms", await compare_each(actions.gets(actions.page_paths()), flocks, 15, cpu)
        yield "Memory with NATS, at its peak, MB", [started, memory("After those routes and views", flocks)]


def memory(name, flocks):
    small, large = (megabytes(flock.pid) for flock in flocks)
    return Row(name, small, large, large / small)


async def writes(folders, cpu):
    async with running(folders, filling.working) as flocks:
        yield "Writes, ms", await compare(actions.writes, flocks, 25, cpu)
        async with actions.over_mcp(flocks[0]), actions.over_mcp(flocks[1]):
            yield "MCP tools, ms", await compare(actions.tools, flocks, 25, cpu)


async def list_length(folders, cpu):
    """What is asked of a whole list may grow with it, so each figure is for one item."""
    paths = [path for path in (*actions.api_paths(), *actions.page_paths()) if "/lists/{id}" in path]

    async def flying(owner, watch, number):
        length = LIST_LENGTHS[owners.index(owner)] if number else 30
        documents = await filling.attach(owner, "long", DOCUMENTS_AN_ITEM * length)
        order = filling.order(f"long{number}", documents, length)
        await watch("Fly it", filling.fly(owner, order))

    async with filling.working(folders[0]) as short, filling.working(folders[1]) as long:
        owners = [short, long]
        for owner in owners:
            await owner.post("lobby", Post(text="Good morning"))
        rows = await compare(flying, owners, 1, cpu)
        async with actions.doors(short, "long1") as one, actions.doors(long, "long1") as other:
            rows += await compare_each([*actions.gets(paths), actions.list_writes], [one, other], 5, cpu)
    few, many = LIST_LENGTHS
    each = [Row(row.name, row.small / few, row.large / many, row.ratio * few / many) for row in rows]
    yield f"A list of {few:,} and of {many:,}, ms an item", each


async def roster(folders, cpu):
    async def turn(owner, watch, _):
        await watch("A crow's post", owner.post("n7", Post(text="caw", author="Crow7")))

    async with crows_up({}, folders[0]) as few, crows_up({}, folders[1]) as many:
        for owner, count in zip((few, many), ROSTERS, strict=True):
            for n in range(count):
                await owner.post("lobby", Post(text=f"create nest n{n}", to="Boss"))
                await owner.enrol(Enrolment(f"Crow{n}", (f"n{n}",)))
        yield (
            "With {:,} and {:,} crows and nests, ms".format(*ROSTERS),
            await compare(turn, [few, many], 500, cpu),
        )


FROM_FILLED = (start_up, commands, reads, writes)
PARTS = {part.__name__: part for part in (*FROM_FILLED, list_length, roster)}


async def filled(kept, days):
    if not (folder := kept / f"{days}-days").exists():
        kept.mkdir(parents=True, exist_ok=True)
        unfinished = Path(tempfile.mkdtemp(dir=kept))
        await filling.fill(unfinished, days)
        unfinished.rename(folder)
    return folder


async def main(parts, cpu, keep, days):
    groups = {}
    with tempfile.TemporaryDirectory() as scratch:
        for part in map(PARTS.get, parts or PARTS):
            folders = [Path(scratch, part.__name__, size) for size in ("small", "large")]
            for folder, length in zip(folders, (days, 10 * days), strict=True):
                folder.mkdir(parents=True)
                if part in FROM_FILLED:
                    shutil.copytree(await filled(keep or Path(scratch), length), folder, dirs_exist_ok=True)
            async for title, rows in part(folders, cpu):
                show(title, groups.setdefault(title, rows))
    summarise(groups)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"only these, of: {', '.join(PARTS)}")
    parser.add_argument("--cpu", action="store_true", help="count processor time, for a busy machine")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the filled flocks here, for reuse")
    parser.add_argument("--days", type=int, default=25, metavar="N", help="of use, in the small flock")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    uvloop.run(main(**vars(options)))
