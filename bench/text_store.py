"""Three ways to keep a turn's texts on NATS, every write synced: why the flock stores one bundle a record."""

import asyncio
import tempfile
from itertools import count
from pathlib import Path
from statistics import median

import nats
import uvloop

from bench.rig import nats_server, table, timed
from crows_shared.protocol import bundles
from tests.support.faults.processes import LOOPBACK, Process, eventually, spare_port
from tests.support.sizes import document

ROUNDS = 100
TURNS = {
    "A post: 1 text of 200 bytes": [200],
    "A plan: 4 of 100 bytes": [100] * 4,
    "Landings under load: 20 of 1 KB": [1000] * 20,
    "A list: 20 of 50 bytes, and 100 KB": [50] * 20 + [100_000],
}


class Bundled:
    name, stream = "Bundle", "BUNDLES"

    async def open(self, js):
        self._js = js
        await js.add_stream(name=self.stream, subjects=["bundles"])

    async def write(self, texts):
        bundle = [bundles.Stored("a-job", text) for text in texts]
        return (await self._js.publish("bundles", bundles.encode(bundle))).seq

    async def read(self, number):
        return [text.body for text in bundles.decode((await self._js.get_msg(self.stream, number)).data)]


class Keyed:
    """A turn's texts are all written at once, and read at once."""

    name, stream = "KV", "KV_texts"
    _keys = map(str, count())

    async def open(self, js):
        self._bucket = await js.create_key_value(bucket="texts")

    async def write(self, texts):
        keyed = {next(self._keys): text.encode() for text in texts}
        await asyncio.gather(*(self._bucket.put(key, text) for key, text in keyed.items()))
        return list(keyed)

    async def read(self, keys):
        return [self._value(found).decode() for found in await asyncio.gather(*map(self._bucket.get, keys))]

    def _value(self, entry):
        return entry.value


class Objects(Keyed):
    name, stream = "Objects", "OBJ_texts"

    async def open(self, js):
        self._bucket = await js.create_object_store("texts")

    def _value(self, result):
        return result.data


async def one_turn(js, store, texts):
    """Milliseconds to write and to read, and the synced writes made."""
    before, where = (await js.stream_info(store.stream)).state.last_seq, []

    async def write():
        where.append(await store.write(texts))

    async def read():
        assert await store.read(where[0]) == texts

    took = await timed(write, 1) + await timed(read, 1)
    return *took, (await js.stream_info(store.stream)).state.last_seq - before


async def measure(js):
    stores = (Bundled(), Keyed(), Objects())
    for store in stores:
        await store.open(js)
    for name, lengths in TURNS.items():
        texts = [document(length + 8, seed).text[:length] for seed, length in enumerate(lengths)]
        rounds = [[await one_turn(js, store, texts) for store in stores] for _ in range(ROUNDS)]
        for store, each in zip(stores, zip(*rounds, strict=True), strict=True):
            write, read, syncs = map(median, zip(*each, strict=True))
            yield [name if store is stores[0] else "", store.name, round(syncs), write, read]


async def main():
    with tempfile.TemporaryDirectory() as folder:
        port, path = spare_port(), Path(folder) / "nats.conf"
        path.write_text(
            f'listen: "{LOOPBACK}:{port}"\njetstream {{ store_dir: "{folder}", sync_interval: always }}'
        )
        server = Process("nats", [nats_server(), "-c", path], Path(folder), "Server is ready")
        server.start()
        try:
            await eventually(server.is_ready)
            async with await nats.connect(f"nats://{LOOPBACK}:{port}") as client:
                rows = [row async for row in measure(client.jetstream())]
        finally:
            server.kill()
    table(["A turn's texts", "Kept as", "Synced writes", "Write, ms", "Read, ms"], *rows)


if __name__ == "__main__":
    uvloop.run(main())
