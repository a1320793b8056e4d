"""Items that come round, and items that move. The clock starts on Friday 15 January 2027."""

from contextlib import closing
from datetime import date

import pytest
from msgspec.structs import replace

from crows_gateway.lists import previews, sending
from crows_gateway.reports.items import report
from crows_shared import todo
from crows_shared.protocol.calls import Source
from crows_shared.protocol.views import ListOrder, Wish
from crows_shared.settings import Settings
from tests.support.world import World

ID = sending.list_id("todo")


class Days:
    def __init__(self, world):
        self.world = world

    def run(self, text, after=0, **fields):
        """The places of the items that flew, which are those that its preview named."""
        world, order = self.world, ListOrder(text=text, key="todo", yes=True, **fields)
        world.now += after * 86400 + 60
        found, before = todo.read(text, may_be_done=True), {row.id for row in world.archive.jobs_in(ID)}
        self.preview = previews.preview(world.context, ID, order, found)
        assert world.door(lambda context: sending.send(context, ID, order, found)[0])
        world.settle(fly=True)
        self.report = report(world.context, ID)
        assert all(item.status == "accepted" for item in self.report.items)
        flown = [place for place, item in enumerate(self.report.items) if item.id not in before]
        assert flown == [place for place, item in enumerate(self.preview.items) if item.fate == "flies"]
        return flown

    @property
    def outputs(self):
        return [item.output for item in self.report.items]

    def brief(self, place=0):
        return self.world.archive.briefs(self.report.items[place].id)[0].text


@pytest.fixture
def days(tmp_path):
    world = World(tmp_path, Settings(tokens_per_item=100_000, tokens_per_list=10**7, requests_per_minute=99))
    with closing(world.db):
        yield Days(world)


@pytest.mark.parametrize("mark", ["rec:1w", "🔁 every week"])
def test_an_item_that_repeats_flies_when_it_is_due_with_its_last_result(days, mark):
    text = f"- [ ] Write the report {mark}\n- [ ] Write a haiku"
    assert days.run(text) == [0, 1]
    (first, _), due = days.outputs, days.report.items[0].due
    assert (due - date.fromtimestamp(days.world.now)).days == 7 and "last result" not in days.brief()
    assert days.run(text) == days.run(text, after=6) == []
    assert days.run(text, after=1) == [0]
    assert "[1] This item's last result, of 2027-01-1" in days.brief() and first in days.brief()
    assert [item.output for item in days.report.earlier] == [first]
    second = days.outputs[0]
    assert days.run(text) == []
    assert days.run(text, after=40) == [0], "the weeks that were missed are one flight"
    assert second in days.brief() and first not in days.brief()
    assert days.run(text, after=1) == []


def test_the_copy_that_an_app_writes_on_a_tick_waits_for_its_date(days):
    assert days.run("2027-01-10 Write the report rec:+1w due:2027-01-15") == [0]
    (first,) = days.outputs
    text = (
        "x 2027-01-15 2027-01-10 Write the report rec:+1w due:2027-01-15\n"
        "2027-01-15 Write the report rec:+1w due:2027-01-22"
    )
    assert days.run(text) == days.run(text, after=5) == []
    assert "due:2027-01-22" in days.report.items[0].text and days.report.items[0].due == date(2027, 1, 22)
    assert days.run(text, after=3) == [0] and first in days.brief()
    assert days.run(text) == []


@pytest.mark.parametrize(
    "later",
    [
        ["- [x] Water\n- [ ] Feed\n- [ ] Water"],
        ["- [x] Water\n- [ ] Feed", "- [ ] Feed\n- [ ] Water"],
        ["- [ ] Feed\n- [ ] Water\n\n# Done\n\n- [x] Water ✅ 2027-01-15"],
        ["- [x] Water\n- [ ] Feed\n\n# Saturday\n\n- [ ] Water"],
    ],
)
def test_a_task_that_is_ticked_and_written_again_flies_once(days, later):
    days.run("- [ ] Water\n- [ ] Feed")
    first = days.outputs[0]
    assert [days.run(text) for text in later][-1] == [1]
    assert first in days.brief(1) and days.preview.items[1].why == "ticked and written again"
    assert days.run(later[-1]) == []
    assert days.world.door(lambda context: sending.resume(context, ID)[0])
    days.world.settle(fly=True)
    assert days.run(later[-1]) == []


def test_a_checklist_that_is_all_ticked_and_then_cleared_flies_again(days):
    text = "- [ ] Water\n- [ ] Feed"
    days.run(text)
    assert days.run(text.replace("[ ]", "[x]")) == [] and len(days.report.earlier) == 2
    assert days.run(text) == [0, 1]


def test_old_ticks_a_twins_tick_and_a_removal_bring_nothing_round(days):
    days.run("# A\n- [x] Water\n- [ ] Water\n- [ ] Feed\n# B\n- [ ] Water")
    under_a, feed, under_b = days.outputs
    assert days.run("# A\n- [x] Water\n- [x] Water\n# B\n- [ ] Water") == []
    assert days.outputs == [under_b]
    assert days.run("# A\n- [ ] Feed\n- [ ] Water\n# B\n- [ ] Water") == [1]
    assert days.outputs[::2] == [feed, under_b] and under_a in days.brief(1)


def test_a_rule_that_is_not_understood_is_named(days):
    text = "Write the report 🔁 every blue moon"
    days.run(text)
    assert days.run(text, after=400) == []
    assert days.report.items[0].remarks == ("its rule for repeating is not understood",)


def test_a_last_result_goes_only_with_its_documents_or_their_later_versions(days):
    text = "Sum up the log rec:1d"
    days.run(text, sources=(Source("log.txt", "Monday."),))
    (first,) = days.outputs
    assert days.run(text, after=1, sources=(Source("log.txt", "Tuesday."),)) == [0]
    assert first in days.brief() and not days.preview.items[0].withheld
    (second,) = days.outputs
    assert days.run(text, after=1) == [0]
    assert second not in days.brief() and days.preview.items[0].withheld


def test_renamed_headings_keep_each_result_with_its_own_item(days):
    days.run("# Fair\n## Hall\n- Book it\n- Sweep\n## Band\n- Book it\n- Tune")
    hall, sweep, band, tune = days.outputs
    text = "# Fete\n## Music\n- Book it\n- Tune\n## Venue\n- Book it\n- Sweep\n## Bus\n- Book it"
    assert days.run(text) == [4]
    assert days.outputs[:4] == [band, tune, hall, sweep] and days.report.earlier == []
    assert [item.moved for item in days.preview.items] == [True] * 4 + [False]
    first = days.report.items[0]
    assert (first.headings, first.remarks) == (("Fete", "Music"), ('made under "Fair / Band"',))
    assert days.run(text) == [] and not any(item.moved for item in days.preview.items)
    assert days.run(text, anew=(first.id,)) == [0]


def test_the_same_words_under_another_heading_are_another_item(days):
    days.run("# Paris\n- Book a hotel")
    assert days.run("# Rome\n- Book a hotel\n# Paris\n- Book a hotel") == [0]
    assert days.run("# Oslo\n- Book a hotel") == [0], "it could be either"


async def test_a_last_result_can_be_cited_and_is_otherwise_no_source_for_the_judge(flock, script):
    script.answers("There were 41 rooks.", "There are 17 rooks.", "Last time there were 17 rooks [1].")
    for ticks in range(3):
        (item,) = (await flock.fly("- [x] Count rooks\n" * ticks + "- [ ] Count rooks", yes=True)).items
    assert [len(case.context) for case in script.calls if hasattr(case, "delivery")] == [0, 0, 1]
    assert (item.status, [each.text for each in item.receipts]) == ("accepted", ["There are 17 rooks."])


async def test_a_result_under_a_renamed_heading_can_be_revised_with_its_documents(flock, script):
    (id,) = await flock.store({"diary.txt": "Five on Monday."})
    await flock.fly("# Old\n- Count rooks", item_documents={1: (id,)}, yes=True)
    found = await flock.fly("# New\n- Count rooks", item_documents={1: (id,)}, yes=True)
    script.answers("Shorter.")
    await flock.owner.revise(found.items[0].id, Wish("Shorter"))
    await flock.answer("output")
    assert "Five on Monday." in script.prompts("crow")[-1].shared
    again = await flock.fly("# Newer\n- Count rooks", item_documents={1: (id,)}, yes=True)
    assert [item.output for item in again.items] == ["Shorter."]


def test_the_marks_that_an_app_adds_or_drops_fly_nothing(days):
    days.run("- [ ] Count\n- [ ] Feed")
    assert days.run("- [ ] Count 🆔 a1\n- [ ] Feed\n- [ ] Post ⛔ a1 🔁 every week") == [2]
    ticked = "- [x] Post ⛔ a1 🔁 every week ✅ 2027-01-15"
    assert days.run(f"- [ ] Count 🆔 a1\n- [ ] Feed\n- [ ] Post 🔁 every week\n{ticked}") == []


def test_a_chain_that_repeats_flies_in_order_on_this_weeks_result(days):
    text = "Count the rooks rec:1w\nPost the result of item 1 rec:1w\nShorten the previous item"
    days.run(text)
    assert days.run(text, after=7) == [0, 1]
    count, post, short = days.report.items
    assert post.after == (count.id,) and 'Result of "Count' in days.brief(1)
    assert (post.outdated, short.outdated) == (False, True)


@pytest.mark.parametrize(
    ("then", "text", "flown"),
    [
        (
            "- Task,Due\n- Feed,Friday\n- Water,Monday",
            "Task,Due\nFeed,Friday\nWater,Monday\nSweep,Friday",
            [2],
        ),
        ("- Fix it\n- f(x);\n- Feed", "- Fix it\n  f(x);\n- Feed", []),
        ("- Fix it\n- Feed\n  twice", "- Fix it\n  by Friday\n- Feed", [0, 1]),
    ],
)
def test_what_the_first_release_read_otherwise_keeps_its_result(days, then, text, flown):
    def send(context):  # as that release did, without its text
        (sent,), _ = sending.send(context, ID, ListOrder(text=then, key="todo", yes=True), todo.read(then))
        return [replace(sent, text="")]

    assert days.world.door(send)
    days.world.settle(fly=True)
    assert days.run(text) == flown and days.run(text) == []
