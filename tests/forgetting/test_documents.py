"""A stored document goes from the raw files whole: its pieces, its names and its digest."""

from datetime import UTC, datetime
from hashlib import sha256

import pytest

from crows_gateway.forgetting import selection
from crows_gateway.history.keys import content_key
from crows_shared.protocol.text import FORGOTTEN
from crows_shared.protocol.views import Forget
from tests.forgetting.test_things import asked, forget, ids, texts
from tests.support.disk import SECRET, holders

LINES = [f"Entry {number} of the ledger records quite ordinary business.\n" for number in range(6000)]
LEDGER = "".join([*LINES, f"The vault opens with {SECRET} on weekdays.\n"])
TRACES = ("ordinary business", "ledger.txt", sha256(LEDGER.encode()).hexdigest(), content_key([LEDGER]))


def is_gone(flock, *more):
    return not any(holders(flock.home.path, trace) for trace in (SECRET, *TRACES, *more))


async def test_it_goes_under_every_name_with_the_work_made_from_it(flock, script):
    ledger, other = await flock.store({"ledger.txt": LEDGER, "other.txt": "Cats eat fish."})
    await flock.store({"renamed.txt": LEDGER, "spaced.md": LEDGER + "\n"})
    script.answer = lambda prompt: "On workdays." if SECRET in repr(prompt) else "With fish."
    terms = {"documents": (other,), "item_documents": {1: (ledger,)}, "yes": True}
    report = await flock.fly("- When does the vault open?\n- Feed the cat", **terms)
    await flock.restart()
    assert all(holders(flock.home.path, trace) for trace in (*TRACES, "workdays"))

    await forget(flock, ledger)
    assert is_gone(flock, "workdays", "renamed.txt", "spaced.md")
    assert [item.output for item in (await flock.report(report.id)).items] == [FORGOTTEN, "With fish."]
    assert [each.id for each in (await flock.owner.documents()).documents] == [other]
    assert (await flock.http("POST", "/api/lists", {"text": "Read it", "documents": [ledger]}))[0] == 404
    await flock.owner.resume(report.id)
    assert [item.output for item in (await flock.report(report.id)).items] == ["With fish."] * 2
    assert await flock.store({"ledger.txt": LEDGER}) != (ledger,)


async def test_one_that_nothing_uses_can_be_found_and_forgotten(flock):
    ledger, shared, own = await flock.store({"ledger.txt": LEDGER, "shared.txt": "Cats.", "own.txt": "Dogs."})
    await flock.fly("Feed the cat", yes=True)
    await flock.fly("Feed the cat", documents=(shared,), item_documents={1: (own,)})
    assert [each["id"] for each in (await flock.get("/api/documents?unused=true"))["documents"]] == [ledger]
    assert await ids(flock, "document") == await ids(flock, "document", "ledger.txt") == [ledger]
    assert (await flock.owner.preview_forget(Forget(ledger))).counts == {"document": 1}
    await forget(flock, ledger)
    assert is_gone(flock)


async def test_it_goes_with_the_last_request_that_has_it_under_any_name(flock):
    first = await asked(flock, "Read this", documents=await flock.store({"ledger.txt": LEDGER}))
    second = await asked(flock, "And again", documents=await flock.store({"renamed.txt": LEDGER}))
    await forget(flock, first.id, gone="Read this")
    assert flock.state.read(flock.gateway.archive.post(second.id).sources[0].text) == LEDGER
    await forget(flock, second.id)
    assert is_gone(flock, "renamed.txt")


@pytest.mark.parametrize("in_full", [10**6, 0])
async def test_a_later_quotation_goes_too(flock, monkeypatch, in_full):
    monkeypatch.setattr(selection, "LONG", in_full)
    stored = await flock.store({"ledger.txt": LEDGER})
    await asked(flock, "Read this", documents=stored)
    for text in (f"It says: {LINES[700]}{LINES[701]}", f"Try {SECRET}", "Good night"):
        await flock.say(text)
    await forget(flock, stored[0])
    assert (await texts(flock))[-3:] == [FORGOTTEN, FORGOTTEN, "Good night"]


async def test_by_date_it_goes_whole_or_stays_whole(flock):
    _, used, _ = await flock.store({"ledger.txt": LEDGER, "used.txt": "Cats.", "old.txt": "Dogs."})
    await asked(flock, "Still open", documents=(used,))
    date = datetime.now(UTC).isoformat()
    (renamed,) = await flock.store({"new.txt": "Dogs."})
    await flock.owner.forget(Forget(before=date))
    assert is_gone(flock, "old.txt")
    assert await flock.store({"used.txt": "Cats.", "new.txt": "Dogs."}) == (used, renamed)
    assert flock.state.read(flock.gateway.archive.documents.stored([renamed])[renamed].text) == "Dogs."
