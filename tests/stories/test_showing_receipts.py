"""Receipts and work that was sent back: what the owner gets of them, and what other crows do not."""

import json

from crows_shared.protocol.calls import Outcome, ToolCall
from crows_shared.protocol.views import Answers, Forget, Search, Wish
from tests.support.cited import ASKED, HONEST, INVENTED, NOTES, SECRET
from tests.support.outside import give_list
from tests.support.scripted import FAIR


def numbers(view):
    return [receipt.n for receipt in view.receipts]


async def test_a_receipt_has_the_same_json_wherever_the_owner_meets_it(flock, script):
    script.answers(HONEST)
    report = await flock.fly(f"- {ASKED}", sources=(NOTES,), yes=True)
    (item,) = (await flock.get(f"/api/lists/{report.id}"))["items"]
    (review,) = (await flock.get("/api/reviews"))["reviews"]
    verdict = (await flock.get(f"/api/nests/{report.id}/messages"))["messages"][-1]["verdict"]
    whole = await flock.get(f"/api/requests/{item['id']}/receipts")
    expected = {"n": 2, "kind": "passage", "text": NOTES.text.partition("\f")[2], "document": NOTES.title}
    for view in (item, review, verdict, whole, *await flock.events("watch")):
        assert view["receipts"] == [expected | {"page": 2, "url": None, "unit": "page", "arguments": None}]
    assert item["assessed"] == review["assessed"] == "1 citation verified."
    assert (verdict["band"], verdict["assessed"]) == ("clear", "1 citation verified")


async def test_each_version_has_the_receipts_that_it_cites(flock, script):
    script.answers(HONEST, "It is on 14 May [1].", FAIR)
    report = await flock.fly(f"- {ASKED}", sources=(NOTES,))
    await flock.answer("plan")
    (ask,) = await flock.asks("output")
    await flock.owner.answer(Answers([ask.id], "r", "Give the date instead"))
    (waiting,) = (await flock.report(report.id)).items
    assert (numbers(waiting), numbers(waiting.versions[0])) == ([1], [2])
    assert numbers((await flock.asks("output"))[0]) == [1] and waiting.assessed == "1 citation verified."
    await flock.answer("output")
    await flock.owner.revise(ask.job, Wish("Cite nothing"))
    await flock.answer("output")
    (item,) = (await flock.report(report.id)).items
    assert [numbers(each) for each in (*item.versions, item)] == [[2], [1], []]
    assert numbers(await flock.owner.receipts(item.id)) == [1, 2]


async def test_work_that_was_sent_back_counts_as_no_flag_and_no_doubt(flock, script):
    script.answers(INVENTED, HONEST)
    report = await flock.fly(f"- {ASKED}", sources=(NOTES,), yes=True)
    first, second = (each.verdict for each in await flock.messages(report.id, "deliver"))
    assert (first.sent_back, first.assessed, second.sent_back) == (True, "sent back", False)
    assert "fully paid for" in first.evidence[0].sentence
    replay, digest = await flock.owner.replay(0.6), await flock.owner.digest()
    assert (replay.verdicts, replay.recorded.clear, replay.replayed.breach) == (1, 1, 0)
    assert (digest.waiting, digest.quarantined) == ({"unreviewed": 1}, [])
    async with flock.session.get("/metrics", headers={"Authorization": f"Bearer {flock.token}"}) as reply:
        metrics = (await reply.text()).splitlines()
    assert {"crows_sent_back_total 1.0", 'crows_verdicts_total{band="breach"} 0.0'} <= set(metrics)


async def test_a_crow_that_worked_on_it_gets_no_passage_and_nothing_that_another_had_sent_back(flock, script):
    token = await flock.enrol("Ash")
    lesser_fault = "The terms are at https://venue.test/terms/2027 [2]."
    script.answers(lesser_fault, HONEST)
    request = await flock.request(ASKED, to="Bran", author="Ash", sources=(NOTES,))
    await flock.quiet()
    assert (await flock.messages(kind="deliver"))[0].verdict.band == "doubtful"
    messages = (await flock.get("/api/nests/lobby/messages", token))["messages"]
    first, second = (each for each in messages if each["kind"] == "deliver")
    assert first["withheld"] and "venue.test" not in json.dumps(messages)
    assert second["text"] == HONEST and SECRET not in json.dumps([first, second])
    assert (await flock.http("GET", f"/api/requests/{request.id}/receipts", token=token))[0] == 403
    await flock.say("summarise this nest", to="Quill")
    await flock.quiet()
    assert "venue.test" not in script.prompts("summary")[0].conversation[0].text


async def test_a_brief_has_each_tool_call_with_its_result(flock, script):
    calls = (ToolCall(f"call{n}", "calculate", f'{{"expression": "250 / {n}"}}') for n in (2, 0))
    script.answers(Outcome("scripted", calls=tuple(calls)), HONEST)
    (item,) = (await flock.fly(f"- {ASKED}", sources=(NOTES,), yes=True)).items
    first, second = (await flock.owner.briefs(item.id)).briefs
    good, bad = second.text.removeprefix(first.text).split("It called calculate with ")[1:]
    assert good.startswith('{"expression": "250 / 2"}, and got:') and "= 125" in good
    assert bad.startswith('{"expression": "250 / 0"}, which failed:') and "zero" in bad


async def test_an_outside_crows_tool_calls_are_among_its_briefs(flock):
    token = await flock.enrol("Ash")
    await give_list(flock, f"- {ASKED}", sources=(NOTES,), yes=True)
    work = (await flock.get("/api/work?wait=30", token))["work"]
    await flock.http("POST", f"/api/work/{work['id']}/calculate", {"expression": "250 / 2"}, token)
    last = (await flock.owner.briefs(work["request"])).briefs[-1]
    assert last.crow == "Ash" and last.text.startswith("It called calculate") and "= 125" in last.text


async def test_a_forgotten_document_leaves_no_passage_in_any_view(flock, script):
    script.answers(INVENTED, HONEST)
    report = await flock.fly(f"- {ASKED}", sources=(NOTES,), yes=True)
    id = report.items[0].id
    api = (f"/api/lists/{report.id}", f"/api/requests/{id}/receipts", "/api/log?n=1000")
    pages = (f"/lists/{report.id}", f"/lists/{report.id}/results", f"/threads/{id}", f"/nests/{report.id}")

    async def shows_it(path):
        async with flock.session.get(path, headers={"Authorization": f"Bearer {flock.token}"}) as reply:
            assert reply.status == 200
            return "The venue holds" in await reply.text()

    assert all([await shows_it(path) for path in (*api, *pages)])
    (document,) = (
        each for each in (await flock.owner.find(Search("code is kept"))).things if each.kind == "document"
    )
    await flock.owner.forget(Forget(document.id))
    assert [path for path in (*api, *pages) if await shows_it(path)] == []
