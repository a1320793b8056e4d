"""Forgetting in a flock that was converted from format 1, and over a backup."""

from crows_gateway.forgetting.catalogue import Catalogue
from crows_shared.protocol.text import FORGOTTEN
from crows_shared.protocol.views import Forget, Search
from tests.support.disk import SECRET, holders
from tests.support.flock import open_flock
from tests.support.samples import BACKUPS

[HISTORY] = (path for path in BACKUPS if path.stem == "history" and path.parent.name == "format-1")


async def restored(crows, backup=HISTORY):
    assert (await crows("restore", backup)).status == 0
    return open_flock(crows.folder / ".crows")


async def test_a_converted_flock_forgets_each_document_and_list(crows):
    async with await restored(crows) as flock:
        trust = await flock.owner.trust()
        things = (await flock.owner.find(Search())).things
        documents = [thing.id for thing in things if thing.kind == "document"]
        lists = [each.id for each in (await flock.owner.lists()).lists]
        words = [flock.state.read(source.text) for source in documents_of(flock)]
        words += [item.text for id in lists for item in (await flock.owner.report(id)).items]
        lines = {max(each.splitlines(), key=len) for each in words}
        assert documents and all(holders(flock.home.path, line) for line in lines)
        for id in (*documents, *lists):
            assert (await flock.owner.forget(Forget(id))).erased
        assert [line for line in lines if holders(flock.home.path, line)] == []
        assert (await flock.owner.trust()).trust == trust.trust


def documents_of(flock):
    return Catalogue(flock.state, flock.gateway.archive).every_document


async def test_a_date_inside_a_converted_log_spares_what_came_after(crows):
    async with await restored(crows) as flock:
        before = await flock.messages()
        middle = before[len(before) // 2].at
        await flock.owner.forget(Forget(before=middle.isoformat()))
        after = await flock.messages()
        assert FORGOTTEN in [message.text for message in after]
        later = [(was.text, now.text) for was, now in zip(before, after, strict=False) if was.at >= middle]
        assert later and all(was == now for was, now in later)


async def test_it_stays_forgotten_over_a_backup_and_collection_spares_the_rest(crows, flock, tmp_path):
    pasted = await flock.request(f"Is {SECRET} strong?")
    await flock.say("Kept")
    await flock.quiet()
    await flock.owner.forget(Forget(pasted.id))
    was = await flock.messages()
    assert (await crows("backup", tmp_path / "backup", CROWS_HOME=str(flock.home.path))).status == 0
    async with await restored(crows, tmp_path / "backup") as again:
        assert await again.messages() == was
        assert holders(again.home.path) == []
        await again.owner.forget(Forget((await again.say(SECRET)).id))
        assert holders(again.home.path) == []
        assert (await again.messages())[:-1] == was
