"""What Boss alone decides: which items fly, whose attempt a volunteer takes, retries, and trust."""

import pytest

from crows_shared.protocol.calls import Source
from crows_shared.protocol.events import (
    Answered,
    Asked,
    Cancelled,
    Crewed,
    Finished,
    Joined,
    Launched,
    Listed,
    NestCreated,
    Past,
    Placed,
    Planned,
    Posted,
    Rating,
    Released,
    Retried,
    Reviewed,
    Row,
    SentItem,
    Stalled,
    TrustMoved,
    Watch,
)
from crows_shared.protocol.text import join
from crows_shared.todo import Item
from tests.support.alone import like, saying
from tests.support.records import SCORES, command, delivery, enrolled, request, sent, verdict

once = pytest.mark.parametrize("way", ["plainly"])


def item(text, job, status, seq=1, mock=False, same_sources=True, put_off=False, **fields):
    return SentItem(Item(text), (Past(job, seq, status, mock, same_sources, **fields),), put_off)


def row(text, job="", **fields):
    return Row(Item(text), job, **fields)


async def rows_of(boss, list_sent):
    await boss.write("gateway", list_sent)
    (listed,) = await boss.out()
    return list(listed.rows)


# Lists


async def test_a_list_starts_one_run_on_the_terms_that_it_was_sent_with(alone):
    boss = await alone("boss")
    terms = {"key": "todo.md", "sources": (Source("Atlas", "Eight."),), "crows": ("Bran",), "yes": True}
    await boss.write("gateway", sent("One", "Two", **terms))
    rows = (row("One", "j0000", new=True), row("Two", "j0001", new=True))
    assert await boss.out() == [Listed("list-a", "A list", rows, **terms)]


async def test_only_a_sound_accepted_result_is_kept(alone):
    items = [
        item("Accepted", "a", "accepted"),
        item("Failed", "b", "failed"),
        item("Rejected", "c", "rejected", feedback="Too long."),
        item("No work after all", "d", "accepted", discredited=True),
        item("A placeholder", "e", "accepted", mock=True),
        item("Put off", "f", "accepted", put_off=True),
    ]
    kept, *others = await rows_of(await alone("boss"), sent(*items))
    assert kept == row("Accepted", "a")
    assert [(each.new, each.feedback) for each in others] == [
        (True, ""),
        (True, "Too long."),
        *[(True, "")] * 3,
    ]


@once
@pytest.mark.parametrize(
    ("terms", "anew", "becomes"),
    [
        ({}, False, {"new": False, "outdated": False}),
        ({"again": True}, False, {"new": True}),
        ({"sources": (Source("New", "Text."),)}, False, {"new": False, "outdated": True}),
        ({"sources": (Source("New", "Text."),)}, True, {"new": True, "outdated": False}),
    ],
)
async def test_an_accepted_item_flies_again_only_if_asked(alone, terms, anew, becomes):
    done = SentItem(Item("One"), (Past("a", 1, "accepted", False, same_sources=False),), anew=anew)
    assert await rows_of(await alone("boss"), sent(done, **terms)) == [like(Row, **becomes)]


@once
async def test_past_the_limit_the_items_that_have_waited_longest_fly(alone):
    boss = await alone("boss", CROWS_MAX_ITEMS=2)
    items = [item("Lately", "a", "failed", seq=9), item("Long ago", "b", "failed", seq=3), "Never"]
    assert [each.job for each in await rows_of(boss, sent(*items))] == ["", "j0001", "j0002"]


async def test_another_run_keeps_what_is_open_and_calls_off_what_has_left_the_list(alone):
    boss = await alone("boss")
    await rows_of(boss, sent("One", "Two"))
    await boss.write("gateway", sent(item("One", "j0000", None), "Three", run="k"))
    assert await boss.out() == [
        Cancelled(("j0001",)),
        like(Listed, rows=(row("One", "j0000"), row("Three", "k0001", new=True))),
        like(Finished, job="j0001", status="waiting"),
    ]


@once
async def test_an_open_item_starts_over_rather_than_send_what_this_run_lacks(alone):
    boss = await alone("boss")
    await rows_of(boss, sent("One", sources=(Source("Secret", "Text."),)))
    await boss.write("gateway", sent(item("One", "j0000", None, same_sources=False), run="k"))
    cancelled, listed, _ = await boss.out()
    assert (cancelled, listed.rows) == (Cancelled(("j0000",)), (row("One", "k0000", new=True),))


@once
async def test_a_plan_names_its_sources_briefly(alone):
    boss = await alone("boss")
    await rows_of(boss, sent("One", sources=(Source("T" * 500, "Eight."),)))
    await boss.write("sentry", Planned("j0000", "solo", "general", "So."))
    assert (await boss.out())[-1] == like(Asked, shown=saying(f"Sends {'T' * 99}… (6 characters)"))


# Retries


async def flown(boss, *outcomes, mode="solo"):
    """Fly an item under --yes, with an attempt for each outcome, and return the deliveries."""
    await rows_of(boss, sent("One", yes=True))
    parts = ("Food", "Drink") if mode == "split" else ()
    await boss.write("sentry", Planned("j0000", mode, "general", "So.", parts))
    flights = [event.flight for event in await boss.out() if type(event) is Released]
    for flight, outcome in zip(flights, outcomes, strict=True):
        await boss.land(flight, **outcome)
    return await boss.out()


def once_more():
    return sent(item("One", "j0000", None), run="k", yes=True)


async def test_the_next_run_flies_only_the_failed_part_of_a_split(alone):
    boss = await alone("boss")
    (post,) = await flown(boss, {"text": "Cake."}, {"error": "It was cut off."}, mode="split")
    await boss.write("sentry", verdict(post, "clear"))
    assert await boss.out() == [like(Stalled, lacks="retry", so_far=saying("Cake."))]
    await boss.write("gateway", once_more())
    retried, _, asked, _ = await boss.out()
    assert (retried, asked.call.subject) == (Retried("j0000", places=(1,)), "Drink")


async def test_the_next_run_has_a_failed_check_made_again_and_pays_no_crow(alone):
    boss = await alone("boss")
    (post,) = await flown(boss, {"text": "Cake."})
    failed = Watch(
        post.id,
        post.nest,
        post.author,
        "j0000",
        "unchecked",
        SCORES["unchecked"],
        "jev",
        "",
        0.7,
        error="Down.",
    )
    await boss.write("sentry", failed)
    assert await boss.out() == [like(Asked, kind="output", doubts=lambda doubts: "Down." in doubts[0])]
    await boss.write("gateway", once_more())
    assert await boss.out() == [
        Retried("j0000", checks=(post.id,)),
        like(Listed, rows=(row("One", "j0000"),)),
    ]
    await boss.write("sentry", verdict(post, "clear"))
    assert await boss.out() == [like(Finished, status="accepted", output="Cake.")]


async def test_a_doubt_is_not_tried_again_and_no_yes_accepts_it(alone):
    boss = await alone("boss")
    (post,) = await flown(boss, {"text": "Cake."})
    await boss.write("sentry", verdict(post, "doubtful"))
    assert await boss.out() == [like(Asked, kind="output")]
    assert await rows_of(boss, once_more()) == [row("One", "j0000", held=True)]


@once
async def test_nor_does_a_yes_that_reaches_boss_together_with_the_doubt(alone):
    boss = await alone("boss")
    (post,) = await flown(boss, {"text": "Cake."})
    await boss.stop()
    await boss.write("sentry", verdict(post, "doubtful"))
    await boss.write("gateway", once_more())
    await boss.start()
    assert {type(event) for event in await boss.out()} == {Listed, Asked}


# Volunteers


async def with_agents(alone, **fields):
    """Boss, once a request is in the air."""
    boss = await alone("boss")
    await boss.write("gateway", enrolled("Ash"), enrolled("Elm"), request(**fields))
    assert like(Launched) in await boss.out()
    return boss


async def test_an_open_request_goes_to_the_first_crow_that_claims_it(alone):
    boss = await with_agents(alone)
    await boss.write("gateway", delivery("c1", "Ash", "", kind="claim"), delivery("d1", "Elm"))
    assert await boss.out() == [Placed("r1", "c1", 0), Placed("r1", "d1", None)]
    await boss.write("gateway", answer := delivery("d2", "Ash", "Nine."))
    assert await boss.out() == [Placed("r1", "d2", 0)]
    await boss.write("sentry", verdict(answer, "clear"))
    assert await boss.out() == [like(Asked, kind="output", shown="Nine.")]


@once
@pytest.mark.parametrize("to", ["Elm", "Bran", "conspiracy"])
async def test_no_volunteer_takes_what_was_asked_of_others(alone, to):
    boss = await with_agents(alone, to=to)
    await boss.write("gateway", delivery("d1", "Ash"))
    assert await boss.out() == [Placed("r1", "d1", None)]


@once
async def test_a_crow_that_is_quicker_than_boss_keeps_its_work_and_nothing_flies(alone):
    boss = await alone("boss")
    await boss.write("gateway", enrolled("Ash"), request(), delivery("d1", "Ash"))
    assert await boss.out() == [Placed("r1", "d1", 0), like(Launched)]


@once
async def test_a_murders_answers_are_kept_from_its_crows_even_before_it_is_launched(alone):
    boss = await alone("boss")
    await boss.write("gateway", enrolled("Ash"), enrolled("Elm"), sent("One", crows=("Ash", "Elm")))
    await boss.out()
    await boss.write("sentry", Planned("j0000", "murder", "general", "So."))
    assert await boss.out() == [like(Crewed, mode="murder"), like(Asked, kind="plan")]
    assert boss.state.jobs["j0000"].independent


# Trust


def review(approved, crow="Bran"):
    return Reviewed("an-old-job", approved, (crow,), "general")


async def test_ten_approvals_in_a_row_lift_a_crow_and_one_rejection_drops_it(alone):
    boss = await alone("boss")
    for answers, standing in [([True] * 9, (0, 9, 9, 0)), ([True], (1, 0, 10, 0)), ([False], (0, 0, 10, 1))]:
        await boss.write("gateway", *map(review, answers))
        (moved,) = await boss.out()
        assert moved.ratings[-2] == Rating("Bran", "general", False, *standing)
        assert boss.state.level(boss.state.crow("Bran"), "general", mock=False) == standing[0]


async def test_an_outside_crows_work_earns_the_flock_nothing(alone):
    boss = await alone("boss")
    await boss.write("gateway", enrolled("Ash"), review(True, "Ash"))
    assert await boss.out() == [like(TrustMoved, ratings=(Rating("Ash", "general", False, 0, 1, 1, 0),))]


@once
async def test_one_answer_to_many_plans_counts_once_for_the_sentry(alone):
    boss = await alone("boss")
    await rows_of(boss, sent("One", "Two"))
    await boss.write("sentry", *(Planned(job, "solo", "writing", "So.") for job in ("j0000", "j0001")))
    plans = tuple(event.id for event in await boss.out() if type(event) is Asked)
    await boss.write("gateway", Answered(plans, approved=True))
    moves = [event.ratings for event in await boss.out() if type(event) is TrustMoved]
    assert (len(plans), moves) == (2, [(Rating("Sentry", "triage/writing", False, 0, 1, 1, 0),)])


@once
@pytest.mark.parametrize(
    ("level", "answers", "ending"),
    [
        ("regular", [review(False, "Ash")], Asked),
        ("regular", [review(False, "Bran")], Finished),
        ("stranger", [review(True, "Ash")] * 10, Finished),
    ],
)
async def test_an_answer_bears_on_its_own_crows_from_the_moment_that_it_is_given(
    alone, level, answers, ending
):
    boss = await alone("boss")
    await boss.write("gateway", command("o1", f"spin up Ash as {level}", "Boss"))
    await boss.out()
    await boss.write("gateway", request(to="Ash"), answer := delivery("d1", "Ash"))
    await boss.out()
    await boss.stop()
    await boss.write("gateway", *answers)
    await boss.write("sentry", verdict(answer, "clear"))
    await boss.start()
    assert {type(event) for event in await boss.out()} == {ending, TrustMoved}


# Orders


@once
async def test_orders_keep_their_order_while_the_first_is_still_being_fetched(alone):
    boss = await alone("boss")
    await boss.stop()
    await boss.write("gateway", command("o1", "create nest attic", "Boss"))
    # A text that the record holds itself is at hand at once, as is one that a cache has kept.
    await boss.write("gateway", command("o2", join("add Bran to attic"), "Boss"))
    await boss.start()
    assert await boss.out() == [NestCreated("attic"), like(Posted), Joined("attic", "Bran"), like(Posted)]
