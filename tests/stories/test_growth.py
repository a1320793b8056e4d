"""What must not cost more as a flock or a list grows. Work is counted, never timed."""

from contextlib import contextmanager

import pytest

from crows_gateway.history.documents import DocumentIndex
from crows_shared.protocol.views import Forget, ListOrder
from crows_tools.search import library
from tests.stories.test_prerequisites import CHAIN, COUNT, COUNTED, POST, asked_of
from tests.support.scripted import FAIR, call

TREES = "\n\n".join(
    f"Tree {n} is an elm by the lane, and some rooks have been seen in it." for n in range(900)
)


@contextmanager
def archive_steps(flock):
    """A list that gains an entry for each instruction that SQLite runs."""
    steps, db = [], flock.gateway.archive.db
    db.set_progress_handler(lambda: steps.append(None), 1)
    try:
        yield steps
    finally:
        db.set_progress_handler(None, 1)


@pytest.fixture
def count_calls(monkeypatch):
    def count_calls(owner, name):
        calls, real = [], getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or real(*given))
        return calls

    return count_calls


async def unused(flock):
    found = await flock.owner.documents(unused=True)
    assert found.total == len(found.documents)
    return [each.name for each in found.documents]


async def test_the_unused_documents_are_found_without_reading_the_lists(flock):
    await flock.store({"spare.txt": "Nobody has asked about this."})
    counts = []
    for key in "abc":
        documents = await flock.store({f"{key}{n}.txt": f"Rook {n} of {key}." for n in range(5)})
        await flock.fly("Count the rooks", key=key, documents=documents, yes=True)
        with archive_steps(flock) as steps:
            assert await unused(flock) == ["spare.txt"]
        counts.append(len(steps))
    assert counts[2] - counts[1] < 5  # not a step for each new row. Ids decide whether a range ends its index
    latest = await flock.owner.documents(limit=2)
    assert ([each.name for each in latest.documents], latest.total) == (["c4.txt", "c3.txt"], 16)
    assert len((await flock.get(f"/api/documents?limit={10**30}"))["documents"]) == 16


async def test_a_document_that_no_item_flew_with_is_used_while_any_list_has_it(flock):
    given, spare, doomed = await flock.store(
        {"given.txt": "Cats.", "spare.txt": "Dogs.", "doomed.txt": "Eels."}
    )
    for key in "ab":
        await flock.fly("Feed the cat", key=key, documents=(given,), yes=True)
        await flock.fly("Feed the cat", key=key, documents=(spare,))
    await flock.owner.forget(Forget(doomed))
    await flock.fly("Feed the cat", key="a")
    assert await unused(flock) == []
    await flock.fly("Feed the cat", key="b")
    assert await unused(flock) == ["spare.txt"]


async def test_what_one_list_left_undone_is_found_without_reading_the_others(flock, script):
    script.answer = lambda prompt: ""
    await flock.fly("Feed the cat", key="cat", yes=True)
    counts = []
    for key in "ab":
        await flock.fly("".join(f"- Count rook {n}\n" for n in range(5)), key=key, yes=True)
        cat = await flock.fly("Feed the cat", key="cat", yes=True, only_changes=True)
        with archive_steps(flock) as steps:
            assert (await flock.owner.undone(nest=cat.id)).total == 1
        counts.append(len(steps))
    assert counts[1] - counts[0] < 5
    latest = await flock.owner.undone(limit=2)
    assert (len(latest.undone), latest.total) == (2, 11)


async def test_items_that_build_on_others_share_the_index_of_their_documents(scripted, script, count_calls):
    flock, built = await scripted(CROWS_TOKENS_PER_LIST=500_000), count_calls(library, "Index")
    replies = {COUNT: iter([COUNTED]), POST: iter([call("read", document="Result of")])}
    script.answer = lambda prompt: next(replies.get(asked_of(prompt), iter(())), FAIR)
    report = await flock.fly(CHAIN, documents=await flock.store({"trees.txt": TREES}), yes=True)
    assert [item.status for item in report.items] == ["accepted"] * 4
    assert [[name for name, _ in texts] for (texts,) in built] == [["trees.txt"]]
    last = [each for each in script.prompts("crow") if asked_of(each) == POST][-1]
    assert COUNTED in repr(last) and "You already have [" in repr(last.conversation[-1])


async def test_a_list_goes_over_its_documents_once_however_many_results_are_built_on(flock, count_calls):
    text = "".join(f"- Count rook {n}\n- Shorten the previous item, {n}\n" for n in range(4))
    documents = await flock.store({"trees.txt": "There are elms."})
    report = await flock.fly(text, documents=documents, yes=True)
    anew, read = tuple(item.id for item in report.items if item.after), count_calls(DocumentIndex, "given_to")
    preview = await flock.owner.preview(ListOrder(text=text, key="todo", documents=documents, anew=anew))
    assert [each.fate for each in preview.items] == ["kept", "flies"] * 4
    assert len(read) == 1
