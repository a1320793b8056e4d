"""Stored documents over HTTP and in a whole flock: who may have them, and what changing them does."""

from hashlib import sha256

import aiohttp
import pytest

from crows_gateway.doors import uploads
from crows_gateway.forgetting.sweeper import last_bundle
from crows_gateway.operations import revisions
from crows_gateway.operations.documents import PIECE, pieces
from crows_shared.documents.reading import Readers
from crows_shared.errors import Refusal
from crows_shared.log import snapshots
from crows_shared.protocol.calls import Source
from crows_shared.protocol.text import refs_in
from crows_shared.protocol.views import File, ListOrder, Wish
from tests.support.documents import encrypted_pdf, pdf

TWO = "- Say when the rooks came\n- Say what Sam earns"
DIARY, PAYROLL = "The rooks came on Monday.", "Sam earns five crowns."
LONG = "".join(f"Line {number} says that the rooks are back.\n" for number in range(12_000))


def told(script, words):
    return "".join(
        repr(prompt) for prompt in script.prompts("crow") if f"request:\\n\\nSay {words}" in repr(prompt)
    )


def test_pieces_end_at_lines_and_lose_nothing():
    for text in (LONG, "x" * (2 * PIECE + 1), "short"):
        cut = list(pieces(text))
        assert "".join(cut) == text and all(0 < len(piece) <= PIECE for piece in cut)
    assert all(piece.endswith("\n") for piece in pieces(LONG))


async def test_a_file_is_stored_once_and_answered_from(flock, script):
    data, key = pdf(["Nothing here.", DIARY]), {"Idempotency-Key": "one"}
    status, stored = await flock.http("POST", "/api/documents?name=diary.pdf", data, headers=key)
    assert (status, stored["name"], stored["pages"]) == (201, "diary.pdf", 2)
    position = flock.state.position
    assert await flock.http("POST", "/api/documents?name=diary.pdf", data) == (201, stored)
    assert flock.state.position == position

    script.answers("On Monday [2].")
    body = {"text": "When did the rooks come?", "kind": "request", "documents": [stored["id"]]}
    _, message = await flock.http("POST", "/api/nests/lobby/messages", body)
    assert message["documents"] == [stored] and "sources" not in message
    ((receipt,),) = [ask.receipts for ask in await flock.asks("output")]
    assert (receipt.document, receipt.page, receipt.text.strip()) == ("diary.pdf", 2, DIARY)


async def test_the_same_bytes_are_not_read_again_under_any_name_or_after_a_rebuild(flock, monkeypatch):
    (first,) = await flock.store({"a.txt": LONG})
    await flock.stop()
    for archive in flock.home.folder("archive").glob("archive*"):
        archive.unlink()
    await flock.start()
    monkeypatch.delattr(Readers, "read")
    before = await last_bundle(flock.gateway)
    files = [
        {"name": name, "sha256": sha256(LONG.encode()).hexdigest()} for name in ("a.txt", "b.txt", "c.csv")
    ]
    _, known = await flock.http("POST", "/api/documents/known", {"files": files})
    same, renamed, other = known["files"]
    assert same["document"]["id"] == first != renamed["document"]["id"] and "document" not in other
    assert await flock.store({"b.txt": LONG}) == (renamed["document"]["id"],)
    assert await last_bundle(flock.gateway) == before + 1, "only its name is stored"


async def test_a_form_of_files_costs_a_few_writes_and_names_what_it_cannot_read(flock):
    form = aiohttp.FormData(quote_fields=False)
    form.add_field("file", encrypted_pdf(), filename="locked.pdf")
    for number in range(200):
        form.add_field("file", f"Note {number}.".encode(), filename=f"notes/é {number}.md")
    before = flock.state.position + await last_bundle(flock.gateway)
    headers = {"Authorization": f"Bearer {flock.token}"}
    async with flock.session.post("/api/documents/batch", data=form, headers=headers) as reply:
        locked, *notes = (await reply.json())["files"]
    assert "locked.pdf is encrypted" in locked["problem"]
    assert [each["document"]["name"] for each in notes] == [f"notes/é {n}.md" for n in range(200)]
    assert flock.state.position + await last_bundle(flock.gateway) - before <= 4


async def test_bad_uploads_and_orders_are_refused_with_their_cause(flock, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_FILE_BYTES", 5000)
    weighed = [{"title": "a", "text": "b", "weight": 1}]
    for path, body, status, cause in (
        ("/documents", b"Words.", 400, "name"),
        ("/documents?name=a%0Ab.txt", b"Words.", 400, "no name for a file"),
        ("/documents?name=a.txt", b"", 400, "a.txt is empty"),
        ("/documents?name=a.txt", b"a" * 5001, 413, "a.txt is too large"),
        ("/documents?name=a.pdf", encrypted_pdf(), 400, "a.pdf is encrypted"),
        ("/documents/batch", b"Words.", 400, "multipart/form-data"),
        ("/lists", {"text": "Read it", "documents": ["doc-1-0"]}, 404, "no stored document"),
        ("/lists", {"text": "Read it", "documents": list(map(str, range(10_001)))}, 413, "limit is 10,000"),
        ("/lists", {"text": "Read it", "item_documents": {"2": []}}, 400, "names item 2"),
        ("/lists", {"text": "Read it", "anew": ["abc"]}, 404, "no such item"),
        ("/lists", {"text": "Read it", "sources": weighed}, 400, "only `title` and `text`"),
        (
            "/nests/lobby/messages",
            {"text": "Read it", "kind": "request", "sources": weighed},
            400,
            "only `title`",
        ),
    ):
        found, reply = await flock.http("POST", f"/api{path}", body)
        assert found == status and cause in reply["message"], (path, reply)
    assert not flock.state.runs and not flock.state.jobs


async def test_a_crow_can_neither_store_nor_attach_nor_see_documents(flock):
    token, ids = await flock.enrol("Ash"), await flock.store({"payroll.txt": PAYROLL})
    for method, path, body in (
        ("POST", "/api/documents?name=a.txt", b"Words."),
        ("POST", "/api/documents/batch", b""),
        ("POST", "/api/documents/known", {"files": []}),
        ("GET", "/api/documents", None),
        ("POST", "/documents", b""),
        ("POST", "/api/nests/lobby/messages", {"text": "Read it", "kind": "request", "documents": ids}),
    ):
        assert (await flock.http(method, path, body, token))[0] == 403, path
    await flock.request("What does Sam earn?", to="Bran", documents=ids)
    await flock.quiet()
    request, answer, _ = (await flock.get("/api/nests/lobby/messages", token))["messages"][-3:]
    assert "documents" not in request and "payroll" not in repr(request)
    assert answer["withheld"] and "made from files" in answer["text"]


async def test_no_view_or_rerun_reads_a_stored_text(flock):
    ids = await flock.store({"long.txt": LONG})
    listed = await flock.fly(TWO, documents=ids, yes=True)
    request = await flock.request("When did the rooks come?", documents=ids)
    await flock.quiet()
    texts = flock.state.texts
    bundles = {ref.bundle for ref in refs_in(flock.gateway.archive.post(request.id).sources[0].text)}
    texts.drop_all()
    await flock.owner.resume(listed.id)
    await flock.fly(TWO, documents=ids, yes=True)
    revisions.revise(flock.gateway.context, listed.items[0].id, "Shorter")  # decided, but not flown
    await flock.messages(), await flock.asks(), await flock.owner.log(1000), await flock.owner.documents()
    assert len(bundles) > 1 and not any(map(texts.held, bundles))


async def test_an_item_alone_gets_its_own_documents_also_when_revised(flock, script):
    diary, payroll = await flock.store({"diary.txt": DIARY, "payroll.txt": PAYROLL})
    terms = {"documents": (diary,), "item_documents": {2: (payroll, diary)}}
    report = await flock.fly(TWO, **terms)
    assert [item.documents for item in report.items] == [(), ("payroll.txt",)]
    assert ["payroll.txt" in ask.plan.sends for ask in await flock.asks("plan")] == [False, True]
    await flock.answer("plan")
    await flock.answer("output")
    for _ in range(2):
        assert DIARY in told(script, "when") and PAYROLL not in told(script, "when")
        assert DIARY in told(script, "what") and PAYROLL in told(script, "what")
        script.calls.clear()
        for item in report.items:
            await flock.owner.revise(item.id, Wish("Shorter"))
        await flock.owner.resume(report.id)
        await flock.answer("output")

    await flock.fly(TWO, documents=(diary,))
    with pytest.raises(Refusal, match="earlier run"):
        await flock.owner.revise(report.items[1].id, Wish("Shorter"))


async def test_an_unfinished_item_starts_over_without_the_file_that_it_no_longer_has(flock, script):
    await flock.fly(TWO, item_documents={2: await flock.store({"payroll.txt": PAYROLL})})
    await flock.fly(TWO, yes=True)
    assert told(script, "what") and PAYROLL not in repr(script.calls)


async def test_changed_documents_fly_again_only_what_the_owner_names(flock, script):
    before = await flock.fly(TWO, documents=await flock.store({"diary.txt": DIARY}), yes=True)
    first, second = [item.id for item in before.items]
    order = {"text": TWO, "key": "todo", "yes": True, "documents": await flock.store({"diary.txt": PAYROLL})}
    script.calls.clear()
    _, preview = await flock.http("POST", "/api/lists/preview", order)
    assert [item["id"] for item in preview["items"] if item["why_outdated"]] == [first, second]
    _, sent = await flock.http("POST", "/api/lists", order)
    assert sent["outdated"] == [first, second] and "anew" in sent["message"]
    kept = await flock.report(before.id)
    assert [(item.status, item.outdated) for item in kept.items] == [
        ("accepted", True)
    ] * 2 and not script.calls

    for _ in range(2):  # the second is a stale click
        _, resumed = await flock.http("POST", f"/api/lists/{before.id}/resume", {"anew": [second]})
        after = await flock.report(before.id)
    assert resumed["outdated"] == [first] and [item.outdated for item in after.items] == [True, False]
    assert len(script.prompts("crow")) == 1 and PAYROLL in told(script, "what")


async def test_a_result_can_be_revised_with_a_document_that_was_added_since(flock, script):
    diary, payroll = await flock.store({"diary.txt": DIARY, "payroll.txt": PAYROLL})
    script.answers("On Monday [1].")
    (item,) = (await flock.fly("Say when the rooks came", documents=(diary,), yes=True)).items
    report = await flock.fly("Say when the rooks came", documents=(payroll, diary), yes=True)
    assert report.items[0].outdated
    script.answers("Monday [1].")
    await flock.owner.revise(item.id, Wish("Shorter"))
    await flock.answer("output")
    (revised,) = (await flock.fly("Say when the rooks came", documents=(payroll, diary), yes=True)).items
    assert (revised.output, revised.receipts, revised.outdated) == ("Monday [1].", item.receipts, False)
    assert item.receipts[0].document == "diary.txt"


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("notes.txt", "Zoë saw rooks.\r\nFive of them.\r\n", "utf-16"),
        ("notes.html", "<h1>Rooks</h1><p>Five of <b>them</b>.</p>", "utf-8"),
        ("notes.csv", "bird,count\nrook,5\n", "utf-8"),
    ],
)
async def test_a_file_that_came_inline_before_is_no_change(flock, name, text, encoding):
    await flock.fly(TWO, sources=(Source(name, text),), yes=True)
    (stored,) = (await flock.owner.store_files([File(name, text.encode(encoding))])).files
    order = ListOrder(text=TWO, key="todo", documents=(stored.document.id,))
    assert (await flock.owner.run_list(order)).outdated == ()


async def test_a_snapshot_holds_the_documents_of_a_list_once(flock):
    *ids, own = await flock.store({f"{number}.txt": f"Note {number}." for number in range(400)})
    sizes = []
    for text in (TWO, TWO + "".join(f"\n- Say thing {number}" for number in range(10))):
        await flock.fly(text, documents=tuple(ids), item_documents={1: (own,)})
        snapshot = snapshots.freeze(flock.state)
        assert snapshots.thaw(snapshot).jobs == flock.state.jobs
        sizes.append(len(snapshot))
    assert sizes[1] < 2 * sizes[0]


async def test_a_debate_after_a_murder_has_its_documents_and_its_receipts(flock, script):
    script.answers("On Monday [1].", "Early in the week [1].", "On Monday [1].")
    own = await flock.store({"diary.txt": DIARY})
    (item,) = (await flock.fly("Compare the days of the rooks", item_documents={1: own}, yes=True)).items
    debate = flock.gateway.archive.post((await flock.owner.debate(item.id)).id)
    assert [flock.state.read(each.text) for each in debate.receipts] == [DIARY]
    assert flock.state.read(debate.sources[0].title) == "diary.txt"
    await flock.fly("Compare the days of the rooks", yes=True)
    assert debate.id not in flock.state.jobs or flock.state.jobs[debate.id].detached
    await flock.owner.cancel(debate.id)
    await flock.until(lambda: debate.id not in flock.state.jobs)
    with pytest.raises(Refusal, match="earlier run"):
        await flock.owner.debate(item.id)


async def test_a_run_that_would_not_fit_its_record_is_refused_before_it_starts(flock):
    ids = await flock.store({f"{number}.txt": f"Note {number}." for number in range(60)})
    text = "".join(f"- Say thing {number}\n" for number in range(400))
    with pytest.raises(Refusal, match="too many for one run"):
        await flock.fly(text, item_documents=dict.fromkeys(range(1, 401), ids))
    assert not flock.state.sent_lists
