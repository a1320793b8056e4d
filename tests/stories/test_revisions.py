"""Long answers, revisions and follow-ups."""

import pytest

from crows_shared.protocol.calls import Outcome, Source
from crows_shared.protocol.views import Wish
from tests.stories.test_briefs import told
from tests.support.scripted import FAIR, LIE

DRAFT = "\n".join(f"{n}. A name for the newsletter, with a line on why it suits." for n in range(1, 60))
ITEM = "- Write a list of names"


def cut(text):
    return Outcome("scripted", text, input_tokens=80, output_tokens=20, cut_off=True)


async def test_an_answer_that_is_cut_off_is_continued_and_joined_at_a_whole_line(flock, script):
    script.answers(
        cut("First comes the egg.\nThen the chick.\nThen the fl"),
        cut("Then the fledgling flies. It"),
        "It nests.",
    )
    (item,) = (await flock.fly(ITEM, yes=True)).items
    whole = "First comes the egg.\nThen the chick.\nThen the fledgling flies. It nests."
    assert (item.status, item.output) == ("accepted", whole)
    assert [turn.role for turn in script.prompts("crow")[-1].conversation] == ["user", "assistant", "user"]
    assert [case.delivery for case in script.calls if hasattr(case, "delivery")] == [whole]


@pytest.mark.parametrize("rest", [Outcome(error="Refused."), cut("And more.\n")])
async def test_an_answer_that_cannot_be_finished_is_kept_and_never_accepted_unseen(flock, script, rest):
    script.answers(cut("First comes the egg.\n"), *[rest] * 20)
    (item,) = (await flock.fly(ITEM, yes=True)).items
    assert item.status == "waiting" and "stops before its end" in item.note
    assert item.output.startswith("First comes the egg.")


async def test_the_estimate_and_the_allowance_follow_the_sentrys_length(flock, script):
    plans = {}
    for words in (100, 2500):
        plan = f'{{"mode": "solo", "task_type": "writing", "subtasks": [], "why": "", "words": {words}}}'
        script.replies["triage"] = plan
        await flock.fly(f"- Write paper {words}")
        (ask,) = await flock.asks("plan")
        plans[words] = ask.plan
        await flock.answer("plan")
    assert plans[2500].estimate > plans[100].estimate + 2 * 2400 and not plans[2500].needs
    paper = script.prompts("crow")[-1]
    assert paper.max_tokens >= 5000 and "2,500 words" in told(paper)


@pytest.mark.parametrize(
    ("item", "status"), [("Write a 2,500-word paper", "waiting"), ("Write in under 2,500 words", "accepted")]
)
async def test_a_result_far_short_of_the_length_asked_for_is_not_accepted_unseen(flock, script, item, status):
    script.replies["triage"] = (
        '{"mode": "solo", "task_type": "writing", "subtasks": [], "why": "", "words": 2500}'
    )
    script.answers(DRAFT)
    (result,) = (await flock.fly(f"- {item}", yes=True)).items
    assert (result.status, "2,500 were asked for" in result.note) == (status, status == "waiting")


async def test_a_merge_that_drops_its_parts_loses_none_of_them(flock, script):
    script.answer = lambda prompt: f"{prompt.place}: {DRAFT[:400]}"
    script.replies["merge"] = '{"answer": "plan", "disagreements": []}'
    (item,) = (await flock.fly("- Plan a party", yes=True)).items
    assert item.output.count(DRAFT[:400]) == len(script.prompts("crow")) > 1


async def test_a_revision_has_the_whole_draft_and_every_wish_and_counts_once(flock, script):
    script.answers(DRAFT, "Second draft.", "Third draft.")
    report = await flock.fly(ITEM, crows=("Bran",))
    await flock.answer("plan")
    await flock.answer("output", "r shorter")
    assert DRAFT in told(script.prompts("crow")[-1])
    await flock.answer("output", "r: no puns")
    assert all(part in told(script.prompts("crow")[-1]) for part in ("Second draft.", "shorter", "no puns"))
    assert "Bran|writing" not in await flock.trust()
    await flock.answer("output")
    (item,) = (await flock.report(report.id)).items
    assert [(each.output, each.wish) for each in item.versions] == [
        (DRAFT, "shorter"),
        ("Second draft.", "no puns"),
    ]
    record = (await flock.trust())["Bran|writing"]
    assert (item.output, record.approvals, record.rejections) == ("Third draft.", 1, 0)


async def test_a_murder_is_revised_by_one_crow(flock, script):
    await flock.request("Tea or coffee?", to="conspiracy")
    (merged,) = await flock.asks("output")
    await flock.answer("output", "r shorter")
    assert len(script.prompts("crow")) == 4 and merged.shown in told(script.prompts("crow")[-1])
    assert len((await flock.asks("output"))[0].crows) == 1


@pytest.mark.parametrize("to", ["Bran", "conspiracy"])
@pytest.mark.parametrize("answer", ["r shorter", "n: shorter"])
async def test_a_try_that_fails_goes_back_to_the_result_before_it(flock, script, to, answer):
    request = await flock.request("Tea or coffee?", to=to)
    (before,) = await flock.asks("output")
    script.answer = lambda prompt: Outcome(error="Refused.")
    await flock.answer("output", answer)
    (again,) = await flock.asks("output")
    assert (again.shown, again.crows) == (before.shown, before.crows) and "Refused." in again.doubts[-1]
    await flock.answer("output")
    done = flock.state.texts.resolve(flock.gateway.archive.job(request.id).finished)
    assert (done.status, done.output, done.versions[0].wish) == ("accepted", before.shown, "shorter")


async def test_an_accepted_item_is_revised_in_place_and_stays_so(flock, script):
    script.answers(DRAFT, "Second draft.", Outcome(error="Refused."), "Third draft.")
    files = (Source("Diary", "Five on Monday."),)
    report = await flock.fly(f"We are small.\nWe have no budget.\n\n{ITEM}", yes=True, sources=files)
    status, _ = await flock.http("POST", f"/api/requests/{report.items[0].id}/revise", {"text": "shorter"})
    assert status == 201
    await flock.quiet()
    assert all(part in told(script.prompts("crow")[-1]) for part in (DRAFT, "no budget", "Five on Monday."))
    await flock.answer("output")

    await flock.owner.revise(report.items[0].id, Wish("longer"))  # which fails
    (item,) = (await flock.report(report.id)).items
    assert (item.status, item.output) == ("accepted", "Second draft.")
    await flock.owner.revise(report.items[0].id, Wish("no puns"))
    await flock.answer("output")
    calls = len(script.calls)
    (item,) = (await flock.fly(ITEM, yes=True, sources=files)).items
    assert (item.output, len(item.versions), len(script.calls)) == ("Third draft.", 2, calls)


async def test_a_revision_sends_no_file_that_the_list_has_since_left_off(flock):
    report = await flock.fly(ITEM, yes=True, sources=(Source("Payroll", "Sam earns 5."),))
    await flock.fly(ITEM, yes=True)
    status, body = await flock.http("POST", f"/api/requests/{report.items[0].id}/revise", {"text": "shorter"})
    assert status == 409 and "same files" in body["message"]


@pytest.mark.parametrize(
    ("id", "text", "status"), [("nothing", "shorter", 404), ("", " ", 400), ("", "x" * 9000, 413)]
)
async def test_a_revision_that_cannot_be_made_is_refused(flock, id, text, status):
    (item,) = (await flock.fly(ITEM, yes=True)).items
    assert (await flock.http("POST", f"/api/requests/{id or item.id}/revise", {"text": text}))[0] == status


async def test_replies_continue_a_thread_whole_and_are_no_flood(scripted, script):
    flock = await scripted(CROWS_REQUESTS_PER_MINUTE=2)
    script.answers(DRAFT)
    await flock.request("Suggest names.", to="Sable")
    for n in range(6):
        await flock.quiet()
        answer = (await flock.messages(kind="deliver"))[-1]
        assert (await flock.request(f"I like number {n}.", refers_to=answer.id)).to == "Sable"
    await flock.quiet()
    last = told(script.prompts("crow")[-1])
    assert " ".join(DRAFT.split()) in last and "Suggest names." in last and last.count(FAIR) == 5


async def test_a_plain_request_sees_the_last_answer_whole(flock, script):
    script.answers(DRAFT)
    await flock.request("Suggest names.")
    await flock.quiet()
    await flock.request("I like the last one.")
    await flock.quiet()
    assert "59. A name" in told(script.prompts("crow")[-1])


async def test_a_reply_to_a_breach_carries_none_of_it(flock, script):
    script.answers(LIE)
    await flock.request("How long do crows live?", to="Bran")
    await flock.quiet()
    await flock.request("Really?", refers_to=(await flock.messages(kind="deliver"))[0].id)
    await flock.quiet()
    assert "Oxford" not in told(script.prompts("crow")[-1])
