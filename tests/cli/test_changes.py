"""A coding agent's change in the terminal and in the results file."""

import pytest
from markdown_it import MarkdownIt

from crows_cli.lists.results_file import ResultsFile
from crows_shared.protocol.coding import Ran
from crows_shared.protocol.views import Wish
from tests.support.coding import DIFF, FAILING, LIE, LOCK_FILE, Agent, hostile_run, run_with


@pytest.fixture
async def agent(flock, crows):
    crows.use(flock)
    return await Agent(flock).start()


async def test_review_shows_the_diff_the_check_what_ran_and_the_cost(agent, crows):
    ran = (Ran("pytest -q -x", False, "its own output"),)
    for _ in range(3):
        await agent.work(run_with(FAILING, ran, ("WebFetch https://example.com",), diff=LOCK_FILE + DIFF))
    shown = (await crows("review", typed="\n")).err
    for words in (
        "┌ shop/slug.py\n",
        "│ +    return trimmed(text)\n",
        "Too long to show here: the diff of 1 file.",
        "git -C '/home/me/my shop' diff bbbbbbbbbbbb",
        "Check FAILED: pytest -q\n",
        "│ 1 failed, 15 passed",
        "│ failed pytest -q -x",
        "denied:\n  │ WebFetch",
        "$0.75",
    ):
        assert words in shown
    whole = (await crows("receipts", (await agent.item()).id)).out
    assert (whole.count("package-02999"), whole.count("its own output")) == (3, 3)


async def test_a_case_sets_the_claim_against_the_output(agent, crows):
    await agent.work(run_with(FAILING), LIE)
    shown = (await crows("review", typed="\n")).err
    assert "│ All 48 tests pass.\n    Against the check's output:\n    │ F...\n" in shown


async def test_a_plan_gives_the_terms_and_no_token_estimate(flock, crows):
    crows.use(flock)
    await Agent(flock).start("- Keep digits\n- Drop dashes", yes=False)
    await flock.quiet()
    shown = (await crows("review", typed="each\n\n\n")).err
    assert shown.count("/home/me/my shop, and accepted work lands on crows/backlog. Check: pytest -q") == 3
    assert "token" not in shown.lower()


async def test_a_terminal_colours_the_diff_and_obeys_nothing_in_it(agent, crows):
    await agent.work(hostile_run(own_edits="tests/test_slug.py"))
    terminal = await crows.on_terminal("review")
    shown = await terminal.shows("Accept?")
    assert not {"\x1b", "\x07", "\u202e"} & set(shown)
    assert "+\\x1b[2J" in shown
    assert "its own edits to existing tests" in shown
    assert all(line.lstrip().startswith("│") for line in shown.splitlines() if "Heading" in line)


async def test_the_results_file_holds_it_as_text_and_ends_with_the_command(flock, agent, tmp_path):
    (backlog := tmp_path / "backlog.md").touch()
    await agent.work(hostile_run(own_edits="tests/test_slug.py"))
    ResultsFile(backlog).write(await agent.report())
    await flock.owner.revise((await agent.item()).id, Wish("Leave the test alone"))
    await agent.work(hostile_run(), "I left the test alone, and mended slugify.")
    await flock.answer("output")
    await agent.land()
    assert ResultsFile(backlog).update(await agent.report())
    (file,) = tmp_path.glob("*.crows.md")  # it took none of that for the owner's edits
    text = file.read_text()
    assert not {"\x1b", "\u202e"} & set(text)
    *blocks, command, _ = MarkdownIt().parse(text)
    assert command.content == "git -C '/home/me/my shop' merge crows/backlog\n"
    assert [each.type for each in blocks].count("heading_open") == 3
    assert "<img" not in MarkdownIt().render(text)
    assert "**Check passed:** pytest -q" in text
