"""A log written by a release must open, whole, in every later one. Never regenerate these files."""

from contextlib import closing
from pathlib import Path

from crows_gateway import lists, standing
from crows_gateway.archive import Archive
from crows_gateway.archive.store import open_store
from crows_gateway.archive.writer import Writer
from crows_gateway.gateway import Scene
from crows_shared.settings import Settings
from tests.properties.world import absorb


def test_a_log_in_format_1_opens_whole(tmp_path):
    db, flock = open_store(tmp_path, "a-log", 0)
    with closing(db):
        writer, scene = Writer(db, flock), Scene(flock, Archive(db), Settings(), 0)
        for line in (Path(__file__).parent / "log-1.txt").read_bytes().splitlines():
            service, _, body = line.partition(b" ")
            entries, _ = absorb(flock, service.decode(), body)
            assert entries and not any(entry.void for entry in entries)
            writer.write(entries)

        items = lists.report(scene, next(iter(flock.runs))).items
        assert [(item.mode, item.status) for item in items] == [
            ("solo", "accepted"),
            ("split", "rejected"),
            ("murder", "waiting"),
            ("solo", "waiting"),
        ]
        assert "Write a haiku" in items[0].output
        trust = {f"{row.crow}|{row.task_type}": row for row in standing.trust(scene, mock=True).trust}
        assert (trust["flock|writing"].approvals, trust["flock|planning"].rejections) == (1, 1)
        assert trust["Ash|general"].level == "regular"
        assert flock.crow("Birch").quarantined and list(flock.token_holders.values()) == ["Birch"]
        assert [ask.asked.kind for ask in flock.asks.values()] == ["output", "case", "draft"]
        assert scene.archive.count_unreviewed() == 1
