import pytest

from crows_shared.protocol.calls import Prompt
from crows_shared.protocol.events import (
    Answered,
    Asked,
    FlightAsked,
    HistoryAsked,
    HistoryRead,
    NestCreated,
    NoteAdded,
    NoteRemoved,
    Posted,
    Revises,
    Said,
)
from tests.support.alone import like, saying
from tests.support.records import command, request, verdict

TALK = (Said(4, "owner", "say", "We need a poster."), Said(7, "Bran", "say", "And a rota."))


async def after_reading(quill, wish, messages=TALK):
    """The one thing that Quill writes once the gateway has read the lobby out to it."""
    await quill.write("gateway", command("q1", wish, "Quill"))
    assert await quill.out() == [HistoryAsked("q1", "lobby", 200)]
    await quill.write("gateway", HistoryRead("q1", messages))
    (event,) = await quill.out()
    return event


async def delivered(quill, wish, purpose, text):
    asked = await after_reading(quill, wish)
    assert asked == like(FlightAsked, job="q1", call=like(Prompt, purpose=purpose))
    assert "[#4] owner: We need a poster.\n[#7] Bran: And a rota." in asked.call.conversation[-1].text
    await quill.land(asked.flight, text=text)
    (delivery,) = await quill.out()
    assert delivery == like(Posted, author="Quill", kind="deliver", refers_to="q1", text=text)
    return delivery


async def test_the_digest_costs_no_flight(alone):
    quill = await alone("quill")
    await quill.write("gateway", command("q1", "digest, please", "Quill"))
    assert await quill.out() == [like(HistoryAsked, command="q1", nest="")]
    await quill.write("gateway", HistoryRead("q1", digest="Nothing finished."))
    assert await quill.out() == [like(Posted, kind="say", refers_to="q1", text="Nothing finished.")]


async def test_a_summary_is_checked_and_a_reference_to_nothing_is_pointed_out(alone):
    quill = await alone("quill")
    summary = await delivered(quill, "summarise", "summary", "A poster [#4] and a tent [#99].")
    await quill.write("sentry", verdict(summary, "clear"))
    assert await quill.out() == [like(Posted, kind="say", text=saying("[#4] to [#7]", "cites [#99],"))]


@pytest.mark.parametrize(("band", "doubts"), [("clear", 0), ("unchecked", 1)])
async def test_a_draft_is_put_to_the_owner_only_after_its_verdict(alone, band, doubts):
    quill = await alone("quill")
    draft = await delivered(quill, "turn this into a todo list", "draft", "- [ ] Poster\n- [ ] Rota")
    await quill.write("sentry", verdict(draft, band))
    ask = like(Asked, kind="draft", shown=draft.text, doubts=lambda found: len(found) == doubts)
    assert await quill.out() == [ask]


@pytest.mark.parametrize("way", ["plainly"])
async def test_a_failed_flight_is_reported(alone):
    quill = await alone("quill")
    asked = await after_reading(quill, "summarise")
    await quill.land(asked.flight, error="The reply was cut off.")
    assert await quill.out() == [like(Posted, kind="say", text=saying("cut off"))]


async def test_it_asks_for_the_nest_that_the_wish_names(alone):
    quill = await alone("quill")
    await quill.write("boss", NestCreated("attic"))
    wishes = {"q1": "summarise the attic", "q2": "summarise the cellar"}
    await quill.write("gateway", *(command(id, wish, "Quill") for id, wish in wishes.items()))
    assert await quill.out() == [HistoryAsked("q1", "attic", 200), HistoryAsked("q2", "lobby", 200)]


@pytest.mark.parametrize("way", ["plainly"])
async def test_a_nest_is_known_by_its_mark_and_not_by_a_common_word(alone):
    quill = await alone("quill")
    await quill.write("boss", *map(NestCreated, ("busy", "talk", "digest")))
    meant = {
        "summarise #Busy": "busy",
        "what did #busy say of talk?": "busy",
        "summarise #digest": "digest",
        "summarise the talk about names": "lobby",
        "summarise talk about names": "lobby",
        "summarise the talk about names in busy": "busy",
        "summarise the talk nest briefly": "talk",
        "summarise talk since #12": "talk",
        "summarise what was said of C#": "lobby",
    }
    for number, (words, nest) in enumerate(meant.items()):
        await quill.write("gateway", command(f"q{number}", words, "Quill"))
        assert await quill.out() == [HistoryAsked(f"q{number}", nest, 200)], words
    await quill.write("gateway", command("typo", "summarise #bsuy", "Quill"))
    assert await quill.out() == [like(Posted, text=saying("no nest named 'bsuy'"))]


@pytest.mark.parametrize("way", ["plainly"])
@pytest.mark.parametrize(
    ("words", "purpose"),
    [
        ("give me a todo list", "draft"),
        ("Can I have a to do list?", "draft"),
        ("what are the action items", "draft"),
        ("summarise the talk about todo apps", "summary"),
        ("what did Bran want to do?", "summary"),
    ],
)
async def test_a_wish_for_a_todo_list_is_known_in_everyday_words(alone, words, purpose):
    assert (await after_reading(await alone("quill"), words)).call.purpose == purpose


async def test_the_brain_reads_only_talk_and_work_that_has_passed(alone):
    bands = ("clear", "doubtful", "breach", "unchecked", None)
    messages = (
        *(Said(seq, "Bran", "deliver", f"Work\n{band}.", band=band) for seq, band in enumerate(bands)),
        Said(5, "Sentry", "flag", "A flag."),
        Said(6, "Boss", "ask_owner", "A question."),
        Said(7, "Quill", "deliver", "A summary.", band="clear"),
        Said(8, "Bran", "deliver", "A placeholder.", band="clear", mock=True),
        Said(9, "owner", "say", "summarise", to="Quill"),
    )
    asked = await after_reading(await alone("quill"), "summarise", messages)
    assert asked.call.subject == "[#0] Bran: Work clear.\n[#1] Bran: Work doubtful."


@pytest.mark.parametrize("way", ["plainly"])
async def test_it_reads_the_latest_messages_that_the_budget_allows(alone):
    messages = tuple(Said(seq, "owner", "say", "caw " * 500) for seq in range(10, 20))
    asked = await after_reading(await alone("quill", CROWS_TOKENS_PER_ITEM=4000), "summarise", messages)
    assert [line[:5] for line in asked.call.subject.splitlines()] == ["[#17]", "[#18]", "[#19]"]


@pytest.mark.parametrize("way", ["plainly"])
async def test_an_empty_nest_costs_no_flight(alone):
    reply = await after_reading(await alone("quill"), "summarise", ())
    assert reply == like(Posted, kind="say", refers_to="q1", text=saying("nothing in lobby"))


# Notes


async def wish(quill, id, text, task_type="writing"):
    """What Quill writes when the owner has a closed result revised."""
    await quill.write("gateway", request(id, text, revises=Revises("Write a post", (), task_type)))
    return await quill.out()


@pytest.mark.parametrize("approved", [True, False])
async def test_much_the_same_wish_twice_is_proposed_once_and_only_a_yes_keeps_it(alone, approved):
    quill = await alone("quill")
    assert await wish(quill, "r1", "Use British spelling") == []
    (ask,) = await wish(quill, "r2", "British spelling, please")
    assert ask == like(Asked, kind="note", shown="British spelling, please", task_type="writing")
    assert quill.state.notes == {}
    await quill.write("gateway", Answered((ask.id,), approved))
    kept = await quill.read(tuple(quill.state.notes.values()))
    assert kept == (NoteAdded(ask.id, ask.shown, "writing"),) * approved
    assert [await wish(quill, id, "British spelling") for id in ("r3", "r4")] == [[], []]


@pytest.mark.parametrize("way", ["plainly"])
@pytest.mark.parametrize("second", ["No British spelling", "Add a title"])
async def test_an_opposite_or_unrelated_wish_is_no_repetition(alone, second):
    quill = await alone("quill")
    assert [await wish(quill, "r1", "Use British spelling"), await wish(quill, "r2", second)] == [[], []]


@pytest.mark.parametrize("way", ["plainly"])
async def test_wishes_on_different_kinds_of_work_make_a_note_for_every_brief(alone):
    quill = await alone("quill")
    await wish(quill, "r1", "British spelling")
    assert await wish(quill, "r2", "British spelling", "research") == [like(Asked, task_type="general")]


async def test_a_note_that_stands_or_was_removed_is_not_proposed(alone):
    quill = await alone("quill")
    await quill.write("gateway", NoteAdded("n1", "Use British spelling", None))
    assert [await wish(quill, id, "British spelling") for id in ("r1", "r2")] == [[], []]
    await quill.write("gateway", NoteRemoved("n1"))
    assert await quill.out() == []
