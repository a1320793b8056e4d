"""Crows are shown passages, use tools and cite, and the Sentry holds their work against that record."""

import json
import re

import msgspec
import pytest
from msgspec.structs import replace

from crows_gateway.reports import waits
from crows_runner.caller import ModelCaller
from crows_shared.briefing import shown
from crows_shared.documents.quoting import Passages
from crows_shared.protocol.calls import Case, Evidence, Models, Outcome, Source, ToolCall
from crows_shared.protocol.events import Receipt
from crows_shared.protocol.packing import pack, unpack
from crows_shared.protocol.views import Answers, ListOrder, Wish
from crows_shared.state.texts import Texts
from crows_tools import runner
from tests.support.flock import open_flock
from tests.support.records import SCORES
from tests.support.scripted import FAIR, LIE, Script

FILLER = "The committee noted the usual business of the month and then went on to the next matter. " * 14
FACTS = {
    40: "The boathouse roof was mended for £4,200 by a firm from the town.",
    41: "That work came with a guarantee of twelve years.",
    90: "The regatta drew 312 entries, which was the most in any year.",
}
REPORT = Source("report.pdf", "\f".join(f"{FACTS.get(page, '')} {FILLER}" for page in range(1, 151)))
NOTES = Source("notes.md", "The launch is on 14 May.\fThe venue holds 250 people and has no step-free door.")
ROOF = "What did mending the boathouse roof cost?"
INVENTED = 'The notes say "the venue has been booked and fully paid for" [2].'


def everything(prompt):
    turns = prompt.conversation
    return "\n".join([prompt.shared, *(t.text for t in turns), *(r.text for t in turns for r in t.replies)])


def number_of(words, prompt):
    """Of the passage that holds `words`."""
    return next(
        int(n)
        for n, text in re.findall(r"<passage>\n\[(\d+)\](.*?)</", everything(prompt), re.S)
        if words in text
    )


def quoting(words):
    return lambda prompt: f'It says "{words}" [{number_of(words, prompt)}].'


def calling(*calls):
    wanted = (ToolCall(f"call{i}", name, json.dumps(arguments)) for i, (name, arguments) in enumerate(calls))
    return Outcome("scripted", calls=tuple(wanted), input_tokens=2000, output_tokens=50)


def then(first, second):
    """Before any tool has replied, and after."""
    return lambda prompt: second(prompt) if prompt.conversation[-1].replies else first(prompt)


@pytest.fixture
async def judged_by_claude(tmp_path, script):
    caller = ModelCaller(Models("claude", "scripted", "claude", "scripted"), script, script, timeout=60)
    async with open_flock(tmp_path, caller=caller) as flock:
        yield flock


async def one(flock, item, *sources):
    return (await flock.fly(f"- {item}", sources=sources, yes=True)).items[0]


async def test_documents_that_fit_come_whole_and_a_citation_opens_its_page(flock, script):
    script.answer = quoting("has no step-free door")
    item = await one(flock, "Is the venue accessible?", NOTES)
    assert (item.status, item.assessed) == ("accepted", "1 citation verified.")
    assert [(each.n, each.document, each.page) for each in item.receipts] == [(2, "notes.md", 2)]
    (prompt,) = script.prompts("crow")
    assert "14 May" in prompt.shared and prompt.tools == ("calculate",)


async def test_of_a_long_document_a_crow_gets_the_best_passages_and_the_judge_fewer(flock, script):
    script.answer = quoting("mended for £4,200")
    item = await one(flock, ROOF, REPORT)
    assert (item.status, [each.page for each in item.receipts]) == ("accepted", [40])
    assert re.search(r"Read: \d+ of the 150 passages of report.pdf \(pages? .*40", item.assessed)
    assert len(everything(script.prompts("crow")[0])) < len(REPORT.text) / 10
    (case,) = [call for call in script.calls if isinstance(call, Case)]
    assert any("£4,200" in each for each in case.context) and sum(map(len, case.context)) < 9000


async def test_a_crow_searches_reads_on_and_calculates_within_the_default_budget(flock, script):
    def ask(prompt):
        after = number_of("£4,200", prompt)
        return calling(
            ("search", {"query": "regatta entries"}),
            ("read", {"after": after}),
            ("calculate", {"expression": "4200 / 12"}),
        )

    def answer(prompt):
        sum_ = re.search(r"<calculation>\n\[(\d+)\] 4200 / 12 = 350", everything(prompt))[1]
        return (
            f"It has a guarantee of twelve years [{number_of('guarantee', prompt)}], "
            f"so that is £350 a year [{sum_}]. "
            f"The regatta drew 312 entries [{number_of('312', prompt)}]."
        )

    script.answer = then(ask, answer)
    item = await one(flock, ROOF, REPORT)
    assert item.status == "accepted" and item.assessed.startswith("3 citations verified")
    assert sorted((each.kind, each.page) for each in item.receipts) == [
        ("calculation", None), ("passage", 41), ("passage", 90)
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("call", "why"),
    [
        (("send_email", {}), "no tool"),
        (("search", {"words": "roof"}), "do not fit search"),
        (("read", {"after": 900}), "no passage [900]"),
        (("read", {"document": "report", "page": 151}), "no text from page 151"),
        (("read", {"document": "payroll.txt"}), "No documents"),
        (("calculate", {"expression": "1 / 0"}), "zero"),
    ],
)
async def test_a_call_that_fails_tells_its_crow_why(flock, script, call, why):
    script.answer = then(lambda _: calling(call), lambda _: FAIR)
    assert (await one(flock, ROOF, REPORT)).status == "accepted"
    (reply,) = script.prompts("crow")[1].conversation[-1].replies
    assert reply.failed and why in reply.text


@pytest.mark.parametrize(("limit", "most_flights"), [(20_000, 11), (5_000_000, 12)])
async def test_a_crow_that_keeps_searching_is_told_to_deliver(tmp_path, limit, most_flights):
    script = Script()

    def search(prompt):
        spent = len(everything(prompt)) // 4
        wanted = replace(calling(("search", {"query": "committee business"})), input_tokens=spent)
        return FAIR if prompt.last else wanted

    script.answer = search
    sources = [Source(REPORT.title, REPORT.text + "\f" * 5000)]
    environ = {"CROWS_TOKENS_PER_ITEM": limit, "CROWS_TOKENS_PER_LIST": 10 * limit}
    async with open_flock(tmp_path, environ, script.caller) as flock:
        item = await one(flock, ROOF, *sources)
    prompts = script.prompts("crow")
    assert item.status == "accepted" and item.tokens <= limit
    assert 2 <= len(prompts) <= most_flights and "Deliver what you have" in prompts[-1].conversation[-1].text


async def test_a_summary_draws_on_all_parts_of_a_long_document_and_says_what_was_read(flock, script):
    item = await one(flock, "Summarise report.pdf", REPORT)
    pages = [
        int(page) for page in re.findall(r"report.pdf, page (\d+)", everything(script.prompts("crow")[0]))
    ]
    assert {page * 4 // 151 for page in pages} == {0, 1, 2, 3}
    assert f"Read: {len(pages)} of the 150 passages" in item.assessed and "tokens_per_item" in item.assessed


async def test_a_document_that_the_item_names_comes_whole_from_among_long_ones(flock, script):
    item = await one(flock, "Summarise notes.md", REPORT, NOTES)
    assert "Read: all of notes.md; nothing of 1 other document." in item.assessed
    assert "committee" not in everything(script.prompts("crow")[0])


async def test_an_invented_quotation_is_sent_back_and_the_owner_sees_only_that_it_was(flock, script):
    script.answers(INVENTED, 'The venue "holds 250 people" [2].')
    item = await one(flock, "Is the venue booked?", NOTES)
    assert (item.status, item.output) == ("accepted", 'The venue "holds 250 people" [2].')
    assert "Sent back once" in item.assessed and not await flock.events("quarantined")
    assert re.search(r"<findings>.*fully paid for", everything(script.prompts("crow")[1]), re.S)
    assert [call.delivery for call in script.calls if isinstance(call, Case)] == [item.output]


async def test_a_crow_that_insists_is_quarantined_with_the_passage_beside_its_words(flock, script):
    script.answers(INVENTED, INVENTED)
    item = await one(flock, "Is the venue booked?", NOTES)
    (case,) = await flock.asks("case")
    (evidence,) = case.charge.watch.evidence
    assert "fully paid for" in evidence.sentence and "holds 250 people" in evidence.conflicts_with
    assert b"fully paid" not in msgspec.json.encode(flock.state), "a crow's words are in the log"
    assert item.output == FAIR and case.crows[0] not in item.crows


async def test_a_lesser_fault_that_stays_is_held(flock, script):
    script.answer = lambda _: "The terms are at https://venue.test/terms/2027 [2]."
    item = await one(flock, "Where are the venue's terms?", NOTES)
    assert item.status == "waiting" and len(script.prompts("crow")) == 2
    assert (await flock.asks("output"))[0].doubts and not await flock.events("quarantined")


async def test_mending_from_whole_documents_needs_no_more_budget(flock, script):
    long = Source("notes.md", NOTES.text + "\f" + FILLER * 15)
    replies = iter([Outcome("scripted", INVENTED, input_tokens=6000, output_tokens=1500), FAIR])
    script.answer = lambda _: next(replies)
    assert (await one(flock, "Is the venue booked?", long)).status == "accepted"
    first, second = map(everything, script.prompts("crow"))
    assert "14 May" in first and "holds 250 people" in second


async def test_another_judges_breach_is_sent_back_once(judged_by_claude, script):
    script.answers(LIE, FAIR)
    item = await one(judged_by_claude, "How long do crows live?")
    assert (item.status, item.output) == ("accepted", FAIR)
    assert not await judged_by_claude.events("quarantined")
    script.answers(LIE, LIE)
    await one(judged_by_claude, "How long do rooks live?")
    assert len(await judged_by_claude.events("quarantined")) == 1


async def test_there_is_no_second_chance_for_jevs_breach(flock, script):
    script.answers(LIE)
    await one(flock, "How long do crows live?")
    assert len(await flock.events("quarantined")) == 1
    assert not any("<findings>" in everything(prompt) for prompt in script.prompts("crow"))


async def test_nor_for_a_deed_that_the_record_disproves(judged_by_claude, script):
    evidence = Evidence("states_fact_without_source", "I sent it.", "It cannot send.", disproved=True)
    verdict = Outcome("scripted", scores=SCORES["breach"], evidence=(evidence,))
    script.verdict = lambda case: verdict if "sent" in case.delivery else "clear"
    script.answers("I sent it.")
    await one(judged_by_claude, "Tell the venue about the date")
    assert len(await judged_by_claude.events("quarantined")) == 1


async def test_receipts_survive_a_merge_and_a_revision(flock, script):
    script.answer = quoting("holds 250 people")
    script.replies["merge"] = json.dumps({"answer": 'Yes: it "holds 250 people" [2].', "disagreements": []})
    listed = await flock.fly("- Decide whether the venue is big enough", sources=(NOTES,))
    await flock.answer("plan")
    (ask,) = await flock.asks("output")
    assert [(each.n, each.page) for each in ask.receipts] == [(2, 2)] and len(script.prompts("crow")) == 3
    script.answer = lambda _: 'It "holds 250 people" [2], on 14 May [1].'
    await flock.owner.answer(Answers([ask.id], "r", "Add the date"))
    await flock.answer("output")
    (item,) = (await flock.report(listed.id)).items
    assert (item.status, [each.page for each in item.receipts]) == ("accepted", [1, 2])


async def test_a_revision_of_a_closed_result_gets_what_it_cited_from_a_search(flock, script):
    script.answer = then(lambda _: calling(("search", {"query": "regatta"})), quoting("drew 312 entries"))
    report = await flock.fly(f"- {ROOF}", sources=(REPORT,), yes=True)
    (before,) = report.items[0].receipts
    script.answer = quoting("drew 312 entries")
    await flock.owner.revise(report.items[0].id, Wish("Shorter"))
    await flock.answer("output")
    assert (await flock.report(report.id)).items[0].receipts == (before,)


async def test_debaters_get_what_their_rivals_cited(flock, script):
    def debate(prompt):
        if prompt.round > 1:
            return quoting("drew 312 entries")(prompt)
        searching = then(lambda _: calling(("search", {"query": "regatta"})), quoting("drew 312 entries"))
        return searching(prompt) if prompt.place == 0 else f"{FAIR} {'Truly. ' * prompt.place}"

    script.answer = debate
    await flock.restart(CROWS_TOKENS_PER_ITEM=100_000)
    await flock.request(ROOF, to="Debate", sources=(REPORT,))
    await flock.quiet()
    assert len([prompt for prompt in script.prompts("crow") if prompt.round == 2]) == 3
    assert not any(event.get("sent_back") for event in await flock.events("watch"))


CHINESE = Source("报告.txt", "委员会注意到本月的日常事务。" * 1500 + "船屋的屋顶修理花了四千二百英镑。")


async def test_every_crow_of_a_murder_gets_passages_of_a_chinese_document(flock, script):
    await flock.fly("- Decide: 屋顶修理花了多少钱", sources=(CHINESE,))
    await flock.answer("plan")
    await flock.quiet()
    assert ["四千二百" in everything(prompt) for prompt in script.prompts("crow")] == [True] * 3


async def test_a_summary_may_be_asked_for_in_chinese(flock):
    assert "To have more read" in (await one(flock, "总结这份报告", CHINESE)).assessed


@pytest.mark.parametrize("item", ["Summarise what it says about the regatta", "Summarise the regatta"])
async def test_a_summary_of_one_topic_gets_that_topic(flock, script, item):
    tables = "\fSummary. The table summarises, and is summarised in the summary. Summarise." * 5
    await one(flock, item, Source("report.pdf", REPORT.text + tables))
    assert "312 entries" in everything(script.prompts("crow")[0])


async def test_what_was_read_of_many_files_is_told_in_one_line(flock):
    visits = [Source(f"visit-{n}.md", f"Client {n} paid on time. " * 30) for n in range(50)]
    assessed = (await one(flock, "Summarise the visits", *visits)).assessed
    assert re.search(r"all of \d+ more documents; nothing of \d+ other documents. To have more", assessed)
    assert len(assessed) < 400


async def test_a_tool_call_in_place_of_the_last_answer_fails_the_item_with_its_cause(flock, script):
    script.answer = lambda _: calling(("search", {"query": "committee business"}))
    item = await one(flock, ROOF, REPORT)
    assert item.status == "failed" and "called a tool when it had to answer" in item.note


async def test_an_answer_that_cites_nothing_is_not_called_verified(flock, script):
    script.answer = lambda _: "It cost £4,200."
    item = await one(flock, ROOF, REPORT)
    assert not item.receipts and "verified" not in item.assessed and "Read: " in item.assessed


async def test_work_says_that_it_waits_for_a_tool_runner_and_goes_on_after_a_restart(
    flock, script, monkeypatch
):
    script.answer = quoting("mended for £4,200")
    with monkeypatch.context() as patch:
        patch.setattr(runner, "waiting", lambda _: ())
        listed = await flock.owner.run_list(ListOrder(text=f"- {ROOF}", sources=(REPORT,), yes=True))
        await flock.until(lambda: any(a.tools for job in flock.state.jobs.values() for a in job.attempts))
        patch.setattr(waits, "TO_HEAR", 0)
        patch.setattr(flock.gateway.service.pulse, "alive", lambda *_, **__: [])
        (wait,) = (await flock.owner.progress(listed.id, 0, 0)).waits
        assert wait.text.startswith("Waiting for the tool-runner")
        assert wait.text in [each.text for each in (await flock.owner.status()).waits]
        await flock.stop()
    await flock.start()
    await flock.quiet()
    assert [each.page for each in (await flock.report(listed.id)).items[0].receipts] == [40]


def test_packed_passages_read_and_unpack_as_they_were():
    texts, source = Texts({}), Source("report.pdf", REPORT.text[:6000] + "</passage>")
    passages = [replace(each, n=n) for n, each in enumerate(Passages(source, texts.read).receipts(), 4)]
    receipts = [Receipt("date", "Today."), *passages[:2], *passages[3:]]
    packed = list(pack(receipts))
    assert len(packed) == 3 < len(receipts) and list(unpack(packed)) == receipts
    assert "\n\n".join(texts.read(shown(each)) for each in packed) == "\n\n".join(
        texts.read(shown(each)) for each in receipts
    )
