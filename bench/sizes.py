"""What work with large sources adds to NATS."""

import tempfile
from pathlib import Path

import uvloop

from bench.rig import table
from tests.support import sizes
from tests.support.flock import open_flock
from tests.support.stand_in import StandIn


async def main():
    with tempfile.TemporaryDirectory() as folder:
        async with (
            StandIn(modes=True, keep_requests=False) as api,
            open_flock(Path(folder) / "home", sizes.ROOMY | api.environ) as flock,
        ):
            added = {
                "A 100 KB source over 20 items": await sizes.a_list_with_a_source(flock),
                "The same list again, with nothing to fly": await sizes.a_list_with_a_source(flock),
                "The same with `--again`": await sizes.a_list_with_a_source(flock, again=True),
                "17 bytes to a request with 240 KB attached": await sizes.a_short_delivery(flock),
                "The same from a crow that was not asked": await sizes.a_short_delivery(
                    flock, addressed=False
                ),
            }
    rows = ([name, *(n / 1000 for n in (*each.values(), sum(each.values())))] for name, each in added.items())
    table(["KB added", "Log", "Texts", "Snapshot", "In all"], *rows)


if __name__ == "__main__":
    uvloop.run(main())
