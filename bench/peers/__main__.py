"""`python -m bench.peers NAME JOB.json` flies a list in one peer, and prints its seconds and CPU seconds.

Start-up is in neither.
"""

import gc
import importlib
import json
import sys
import tempfile
import time
from pathlib import Path

import uvloop

from bench.peers.model import Model

GC_THRESHOLD = 50_000


async def main(name, path):
    peer, job = importlib.import_module(f"bench.peers.{name}"), json.loads(Path(path).read_text())
    model = getattr(peer, "Model", Model)(job["bodies"], job["cap"])
    gc.set_threshold(GC_THRESHOLD)  # as `crows` does
    with tempfile.TemporaryDirectory() as folder:
        if job["warm_up"]:
            await peer.fly(job["warm_up"], model, tempfile.mkdtemp(dir=folder))
        started, cpu = time.perf_counter(), time.process_time()
        results = await peer.fly(job["items"], model, folder)
        print(time.perf_counter() - started, time.process_time() - cpu)
    assert len(results) == len(job["items"]) and all(results)
    await model.close()


uvloop.run(main(*sys.argv[1:]))
