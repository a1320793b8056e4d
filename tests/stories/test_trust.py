"""The trust ladder, climbed and fallen down through real lists."""

from itertools import count

import pytest

from crows_shared.protocol.calls import Outcome
from crows_shared.protocol.views import Answers
from tests.support.doors import Http, outsider
from tests.support.scripted import FAIR

_numbers = count()


def items(how_many=1, verb="Count"):
    """A list of items that were never flown. "Count" is general work, and "Write" is writing."""
    return "\n".join(f"- {verb} flock {next(_numbers)}" for _ in range(how_many))


async def work(flock, crows, how_many=1, word="y", verb="Count"):
    """Approve the plans of some new items, then answer for each result, asked about or not."""
    await flock.fly(items(how_many, verb), crows=tuple(crows.split()))
    if await flock.asks("plan"):
        await flock.answer("plan")
    results = [*await flock.asks("output"), *(await flock.owner.reviews()).reviews]
    assert len(results) == how_many
    for ask in results:
        await flock.owner.answer(Answers([ask.id], word))
    await flock.quiet()


async def standing(flock, key):
    row = (await flock.trust())[key]
    return row.level, row.streak, row.approvals, row.rejections


async def levels(flock, *names):
    trust = await flock.trust()
    return [trust[f"{name}|general"].level for name in names]


async def test_ten_in_a_row_promote_and_each_level_asks_less(flock):
    await work(flock, "Bran", 9)
    assert await standing(flock, "Bran|general") == ("stranger", 9, 9, 0)
    assert (await flock.trust())["Bran|general"].to_promotion == 1
    await work(flock, "Bran")
    assert await levels(flock, "Bran", "flock") == ["regular", "stranger"]

    report = await flock.fly(items(), crows=("Bran",))
    await flock.answer("plan")
    (item,) = (await flock.report(report.id)).items
    assert (item.status, item.reviewed) == ("accepted", False)
    assert await standing(flock, "Bran|general") == ("regular", 0, 10, 0)

    (review,) = (await flock.owner.reviews()).reviews
    await flock.owner.answer(Answers([review.id], "y"))
    assert (await flock.report(report.id)).items[0].reviewed
    await work(flock, "Bran", 8)
    assert await levels(flock, "Bran", "flock") == ["regular", "stranger"]
    await work(flock, "Bran")
    assert await levels(flock, "Bran", "flock") == ["trusted", "regular"]


async def test_one_rejection_drops_a_level_and_ends_the_streak(flock):
    await flock.order("spin up Ash as trusted")
    await work(flock, "Ash", 3)
    await work(flock, "Ash", word="n")
    assert await standing(flock, "Ash|general") == ("regular", 0, 3, 1)
    await work(flock, "Ash", word="n")
    await work(flock, "Ash", word="n")
    assert await standing(flock, "Ash|general") == ("stranger", 0, 3, 3)


async def test_trust_is_kept_by_task_type(flock):
    await work(flock, "Bran", 10, verb="Write")
    await flock.fly(items(), crows=("Bran",))
    await flock.answer("plan")
    assert len(await flock.asks("output")) == 1
    assert (await flock.trust())["Bran|writing"].level == "regular"


async def test_a_job_counts_once_for_the_flock(flock):
    await work(flock, "Bran Corvin Sable", verb="Compare")
    await work(flock, "Bran", verb="Plan")
    for key in ("Bran|analysis", "Sable|analysis", "flock|analysis", "Bran|planning", "flock|planning"):
        assert await standing(flock, key) == ("stranger", 1, 1, 0), key

    await flock.request("Count the crows", to="Bran")
    for word in ("n: again", "n: and again", "y"):
        await flock.answer("output", word)
    assert sum((await standing(flock, "flock|general"))[2:]) == 1


async def test_a_new_crow_leans_on_the_flock_until_its_first_rejection(flock):
    ash = await outsider(flock, "Ash")
    for _ in range(2):
        await work(flock, "Bran", 20)
    await flock.order("spin up Rook")
    assert await levels(flock, "flock", "Rook", "Sable") == ["trusted"] * 3
    await work(flock, "Rook")
    assert await levels(flock, "Rook") == ["trusted"], "an approval never lowers a level"

    await ash.deliver(FAIR, await flock.request("Count the crows", to="Ash"))
    assert [ask.crows for ask in await flock.asks()] == [("Ash",)], "outside crows inherit nothing"
    await flock.answer("output", "n")

    await work(flock, "Rook", word="n")
    assert await levels(flock, "flock", "Rook", "Bran", "Sable") == [
        "regular",
        "regular",
        "trusted",
        "regular",
    ]
    await work(flock, "Bran", 20)
    assert await levels(flock, "flock", "Rook", "Sable") == ["trusted", "regular", "trusted"]


async def test_a_batch_of_plans_counts_once_for_each_task_type(flock):
    await flock.fly(f"{items(3)}\n{items(2, 'Write')}")
    await flock.answer("plan")
    assert {key: row.approvals for key, row in (await flock.trust()).items()} == {
        "Sentry|triage/general": 1,
        "Sentry|triage/writing": 1,
    }
    await flock.fly(items())
    await flock.answer("plan", "n")
    assert await standing(flock, "Sentry|triage/general") == ("stranger", 0, 1, 1)


async def test_a_plan_flies_unasked_only_when_the_sentry_and_every_crow_are_trusted(flock):
    await flock.order("spin up Ash as trusted\nspin up Elm as regular")
    await flock.fly(items(20), crows=("Ash",))
    *plans, last = await flock.asks("plan")
    for plan in plans:
        await flock.owner.answer(Answers([plan.id], "y"))
    await flock.fly(items(), key="early", crows=("Ash",))
    assert len(await flock.asks("plan")) == 2
    await flock.owner.answer(Answers([last.id], "y"))

    async def status(crow, verb="Count"):
        return (await flock.fly(items(verb=verb), crows=(crow,))).items[0].status

    assert await status("Ash") == "accepted"
    assert await status("Elm") == "waiting"
    assert await status("Ash", "Write") == "waiting"


@pytest.mark.parametrize(("third", "status"), [("Oak", "accepted"), ("Bran", "waiting")])
async def test_the_least_trusted_crow_sets_the_bar(flock, third, status):
    await flock.order("spin up Ash as trusted\nspin up Elm as trusted\nspin up Oak as regular")
    report = await flock.fly(items(verb="Compare"), crows=("Ash", "Elm", third))
    await flock.answer("plan")
    assert (await flock.report(report.id)).items[0].status == status


async def test_yes_silence_and_provider_failures_move_nothing(flock, script):
    script.answers(Outcome(error="Overloaded."))
    report = await flock.fly(items(12), yes=True)
    assert sorted(item.status for item in report.items) == ["accepted"] * 11 + ["failed"]
    assert not any(item.reviewed for item in report.items)
    await flock.fly(items(), key="unanswered")
    assert await flock.trust() == {}


async def test_only_y_approves_and_only_n_rejects(flock):
    await flock.request("Count the crows", to="Bran")
    (ask,) = await flock.asks()
    for words in ("", " ", "not ok", "ok", "yes, but no", "y n", "maybe", "nope", "solo", "reinstate Bran"):
        assert (await flock.http("POST", f"/api/asks/{ask.id}", {"answer": words}))[0] == 400, words
        await Http(flock).send({"text": words, "refers_to": ask.id})
    assert (await flock.asks(), await flock.trust()) == ([ask], {})

    statuses = [(await flock.http("POST", f"/api/asks/{ask.id}", {"answer": word}))[0] for word in "yyn"]
    assert statuses == [200, 409, 409]
    assert await standing(flock, "Bran|general") == ("stranger", 1, 1, 0)


async def test_nothing_earned_or_finished_on_the_mock_counts_for_a_real_brain(start, api):
    flock = await start()
    await work(flock, "Bran", 10)
    assert await levels(flock, "Bran") == ["regular"]
    (mock,) = (await flock.fly("- Count the crows", yes=True)).items
    assert (mock.status, mock.mock) == ("accepted", True) and "mock" in mock.output

    await flock.restart(**api.environ)
    (review,) = (await flock.owner.reviews()).reviews
    await flock.owner.answer(Answers([review.id], "y"))
    assert await flock.trust() == {}
    report = await flock.fly("- Count the crows", crows=("Bran",))
    await flock.answer("plan")
    await flock.answer("output")
    (real,) = (await flock.report(report.id)).items
    assert (real.status, real.mock, real.output) == ("accepted", False, "Caw. Here is the answer.")

    await flock.restart(**dict.fromkeys(api.environ, ""))
    assert (await flock.fly("- Count the crows")).items == [real]
