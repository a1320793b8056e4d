"""Each benchmark in a process of its own, one after another."""

import subprocess
import sys

for name in sys.argv[1:] or (
    "compare",
    "watch",
    "agents",
    "attaching",
    "coding",
    "page",
    "finding",
    "forget",
    "growth",
    "lists",
    "money",
    "reading",
    "sizes",
    "startup",
    "text_store",
    "tools",
    "trust",
):
    print(f"## {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"bench.{name}"], check=True)
