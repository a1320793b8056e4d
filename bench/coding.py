"""What the flock adds to a coding agent's time, through the real `crows run` with its default sandbox.

The repository has 5,000 files. The agent is a shell script that adds a file and prints when it started.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import median

from bench.rig import environment, table

FILES, ITEMS, SLOTS = 5000, 12, 4
AGENT_SECONDS, CHECK_SECONDS = 20, 0.5
TARGET_SECONDS, TARGET_RATIO = 1, 1.15


def make_repository(folder):
    for number in range(FILES):
        path = folder / f"package{number % 100}" / f"module{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"def f{number}_{line}(x):\n    return x + {line}\n\n" for line in range(60)))
    identity = "-c", "user.name=Bench", "-c", "user.email=bench@localhost"
    for command in (("init",), ("add", "."), ("commit", "-m", "Start")):
        subprocess.run(["git", *identity, *command], cwd=folder, check=True, capture_output=True)


def run(folder, name, agent_seconds, check_seconds, slots):
    """The command's wall and CPU seconds, and when each run of the agent started."""
    (folder / name).write_text("".join(f"- [ ] Add feature {number}\n" for number in range(ITEMS)))
    script = f'at=$(date +%s.%N); sleep {agent_seconds}; echo "$at" > "feature-$at"; echo "Added at $at"'
    options = "--repo", "repository", "--agent", f"sh -c '{script}'", "--check", f"sleep {check_seconds}"
    settings = {"CROWS_HOME": str(folder / f"{name}.home"), "XDG_CACHE_HOME": str(folder / "cache")}
    began, cpu = time.perf_counter(), cpu_seconds()
    done = subprocess.run(
        [sys.executable, "-m", "crows_cli", "run", name, *options, "--slots", str(slots), "--yes", "--json"],
        cwd=folder,
        env=environment(settings),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    starts = sorted(float(item["output"].split()[-1]) for item in json.loads(done.stdout)["items"])
    return time.perf_counter() - began, cpu_seconds() - cpu, starts


def cpu_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main():
    with tempfile.TemporaryDirectory() as name:
        make_repository((folder := Path(name)) / "repository")
        wall, cpu, starts = run(folder, "instant.md", 0, 0, 1)
        together = run(folder, "slots.md", AGENT_SECONDS, CHECK_SECONDS, SLOTS)[0]
    each = median(later - earlier for earlier, later in pairwise(starts))
    ideal = ITEMS / SLOTS * (AGENT_SECONDS + CHECK_SECONDS)

    def against(value, target):
        return f"{value:.2f}", f"{target}: {'met' if value <= target else 'missed'}"

    table(
        ("Measure", "Result", "Target"),
        ("Seconds from one item's agent to the next's, median", *against(each, TARGET_SECONDS)),
        (f"Seconds an item, whole command over {ITEMS} items", *against(wall / ITEMS, TARGET_SECONDS)),
        ("CPU seconds an item, whole command", f"{cpu / ITEMS:.2f}", ""),
        (
            f"{ITEMS} items in {SLOTS} slots, over the ideal {ideal:g} s",
            *against(together / ideal, TARGET_RATIO),
        ),
    )


if __name__ == "__main__":
    main()
