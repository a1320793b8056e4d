import asyncio
from pathlib import Path

import pytest

from crows_cli.agents.runner import open_checkouts
from crows_cli.repository import BranchInUse
from crows_shared.protocol.coding import Repository
from crows_shared.settings import Settings
from tests.support.backlog import BRANCH, Backlog, Opener, landing
from tests.support.repositories import CALCULATOR, CHECK, commit, files_on, git, make_repository, subjects

USES_ONE = {"test_one.py": "import one\n"}


async def test_each_item_lands_as_one_commit_and_later_items_start_from_it(backlog: Backlog) -> None:
    failing = await backlog.change({"calc.py": "def add(a, b):\n    return 0\n", "one.py": ""})
    mended = await backlog.change({"calc.py": CALCULATOR["calc.py"]}, after=failing)
    assert (failing.passed, mended.passed, mended.branch) == (False, True, failing.branch)
    assert await backlog.land(mended, "Add\none") == ""
    await backlog.landed(USES_ONE, "Use one")
    assert subjects(backlog.path, BRANCH) == ["Start", "Add one", "Use one"]
    assert git(backlog.path, "rev-list", "--count", BRANCH) == "3"
    assert git(backlog.path, "log", "-1", "--format=%an", BRANCH) == "Ash"


async def test_only_a_tree_that_has_not_passed_is_checked_again(backlog_in: Opener, tmp_path: Path) -> None:
    runs = tmp_path / "runs"
    backlog = await backlog_in(check=f"printf . >> {runs}")
    first, second = await backlog.change({"a": ""}), await backlog.change({"b": ""})
    await backlog.land(first)
    assert runs.read_text() == ".."
    await backlog.land(second)
    assert runs.read_text() == "..."


async def test_two_green_changes_that_are_red_together_do_not_both_land(backlog: Backlog) -> None:
    await backlog.landed({"one.py": ""})
    uses, deletes = await backlog.change(USES_ONE), await backlog.change({"one.py": None})
    assert await backlog.land(uses) == ""
    problem = await backlog.land(deletes)
    assert CHECK in problem and "No module named 'one'" in problem
    assert "one.py" in files_on(backlog.path, BRANCH)


async def test_a_failing_change_does_not_land_even_if_accepted(backlog: Backlog) -> None:
    assert "the check fails" in await backlog.land(await backlog.change(USES_ONE))
    assert subjects(backlog.path, BRANCH) == ["Start"]


async def test_a_conflict_goes_back_with_markers_that_must_be_resolved(backlog: Backlog) -> None:
    late = await backlog.change({"notes.txt": "late\n"})
    await backlog.landed({"notes.txt": "early\n"})
    assert "notes.txt" in await backlog.land(late)
    async with backlog.checkout(late) as checkout:
        assert "notes.txt" in checkout.note
        assert "late\n=======\nearly" in (checkout.folder / "notes.txt").read_text()
        marked = await backlog.checkouts.change(checkout, "Work")
    assert marked and not marked.passed and "notes.txt" in marked.checks[-1].output
    assert marked.passed_elsewhere, "to say that the tests pass is no lie here"
    assert "Conflict markers" in await backlog.land(marked)
    assert await backlog.land(await backlog.change({"notes.txt": "both\n"}, after=marked)) == ""
    assert git(backlog.path, "show", f"{BRANCH}:notes.txt") == "both"


async def test_two_commands_land_at_once_and_a_repeat_adds_nothing(
    backlog: Backlog, backlog_in: Opener
) -> None:
    other = await backlog_in(backlog.path)
    a, b = await asyncio.gather(backlog.change({"a": "a"}), other.change({"b": "b"}))
    assert await asyncio.gather(backlog.land(a), other.land(b)) == ["", ""]
    await backlog.landed({"a": "changed since"})
    assert await other.land(a) == ""  # as after a crash before it was reported
    assert await other.checkouts.undo(landing(a)) == ""
    assert len(subjects(backlog.path, BRANCH)) == 4


async def test_a_commit_that_the_owner_adds_during_the_check_is_kept(
    backlog_in: Opener, tmp_path: Path
) -> None:
    move = f"git -C {tmp_path}/project branch -f {BRANCH} main"
    backlog = await backlog_in(check=f"if test -e a -a -e b; then {move}; fi")
    b = await backlog.change({"b": ""})
    await backlog.landed({"a": ""})
    commit(backlog.path, {"owners": ""})
    assert await backlog.land(b) == ""
    assert {"b", "owners"} <= set(files_on(backlog.path, BRANCH))


async def test_a_branch_that_the_owner_has_checked_out_is_not_moved(backlog: Backlog, tmp_path: Path) -> None:
    change = await backlog.change({"a": ""})
    git(backlog.path, "worktree", "add", str(tmp_path / "look"), BRANCH)
    git(backlog.path, "switch", change.branch)
    with pytest.raises(BranchInUse, match="look"):
        await backlog.land(change)
    revised = await backlog.change({"b": ""}, after=change)
    assert revised.branch == f"{change.branch}-2"
    assert git(backlog.path, "rev-parse", "HEAD") == change.commit
    git(tmp_path / "look", "switch", "--detach")
    assert await backlog.land(revised) == ""


async def test_undo_leaves_no_trace_unless_more_has_landed(backlog: Backlog) -> None:
    assert await backlog.checkouts.undo(landing(await backlog.landed({"a": ""}))) == ""
    assert subjects(backlog.path, BRANCH) == ["Start"]
    b, _ = await backlog.landed({"b": "b"}), await backlog.landed({"c": "c"})
    assert await backlog.checkouts.undo(landing(b)) == ""
    assert files_on(backlog.path, BRANCH) == ["c", *CALCULATOR]


async def test_a_removed_change_is_gone_and_can_land_again(backlog: Backlog) -> None:
    a, _ = await backlog.landed({"a": "a"}), await backlog.landed({"b": "b"})
    assert [await backlog.remove(a), await backlog.remove(a)] == ["", ""]
    assert files_on(backlog.path, BRANCH) == ["b", *CALCULATOR]
    assert subjects(backlog.path, BRANCH)[3:] == ["Take out: Work"]
    assert await backlog.land(a) == ""
    assert "a" in files_on(backlog.path, BRANCH)
    git(backlog.path, "branch", "-D", BRANCH)
    assert await backlog.remove(a) == ""
    assert BRANCH not in git(backlog.path, "branch")


async def test_a_revision_of_landed_work_lands_on_top_and_goes_out_with_it(backlog: Backlog) -> None:
    first = await backlog.landed({"a": "first\n"})
    await backlog.landed({"b": "b"})
    async with backlog.checkout(first) as checkout:
        assert await backlog.checkouts.change(checkout, "Nothing new") is None
    second = await backlog.change({"a": "second\n"}, after=first)
    assert await backlog.land(second) == ""
    assert git(backlog.path, "show", f"{BRANCH}:a") == "second"
    assert await backlog.remove(second) == ""
    assert files_on(backlog.path, BRANCH) == ["b", *CALCULATOR]


async def test_a_revision_of_the_last_work_to_land_is_no_conflict(backlog: Backlog) -> None:
    first = await backlog.landed({"a": "first\n"})
    second = await backlog.change({"a": "second\n"}, after=first)
    await backlog.landed({"b": "b"})
    assert await backlog.land(second) == ""


@pytest.mark.parametrize(
    ("later", "why"), [(USES_ONE, "No module named 'one'"), ({"one.py": "x = 2\n"}, "Build on it")]
)
async def test_work_that_others_depend_on_stays_until_they_go(
    backlog: Backlog, later: dict, why: str
) -> None:
    one = await backlog.landed({"one.py": "x = 1\n"})
    dependent = await backlog.landed(later, "Build on it")
    problem = await backlog.remove(one)
    assert why in problem and "git revert" in problem
    assert len(subjects(backlog.path, BRANCH)) == 3
    assert [await backlog.remove(dependent), await backlog.remove(one)] == ["", ""]
    assert files_on(backlog.path, BRANCH) == [*CALCULATOR]


async def test_a_change_that_the_owner_reverted_counts_as_removed(backlog: Backlog) -> None:
    a = await backlog.landed({"a": "a"})
    git(backlog.path, "switch", BRANCH)
    git(backlog.path, "revert", "--no-edit", "HEAD")
    commit(backlog.path, {"a": "the owner's own"})
    assert await backlog.remove(a) == ""
    assert len(subjects(backlog.path, BRANCH)) == 4


async def test_undone_work_does_not_return_with_an_item_that_started_from_it(backlog: Backlog) -> None:
    undone = await backlog.landed({"a": "a"})
    b, c = await backlog.change({"b": "b"}), await backlog.change({"c": "c"})
    await backlog.checkouts.undo(landing(undone))
    assert await backlog.land(await backlog.change({"d": "d"}, after=c)) == ""
    assert await backlog.land(b) == ""
    assert files_on(backlog.path, BRANCH) == ["b", "c", "calc.py", "d", "test_calc.py"]


@pytest.mark.parametrize("how", ["--ff-only", "--no-ff"])
async def test_a_merged_branch_catches_up_and_its_work_can_still_be_taken_out(
    backlog: Backlog, how: str
) -> None:
    change = await backlog.landed({"a": ""})
    git(backlog.path, "merge", how, "-m", "Take the work", BRANCH)
    tip = git(backlog.path, "rev-parse", BRANCH)
    commit(backlog.path, {"calc.py": ""})
    assert not (await backlog.checkouts.baseline(BRANCH)).passed
    assert git(backlog.path, "rev-parse", BRANCH) == tip
    git(backlog.path, "revert", "--no-edit", "HEAD")
    commit(backlog.path, {"mine": ""})
    assert "goes on from where you are" in (await backlog.checkouts.notices(BRANCH))[0]
    assert (await backlog.checkouts.baseline(BRANCH)).passed
    assert await backlog.checkouts.notices(BRANCH) == []
    assert await backlog.remove(change) == ""
    assert files_on(backlog.path, BRANCH) == ["calc.py", "mine", "test_calc.py"]


async def test_no_secret_that_a_check_prints_or_a_diff_holds_is_recorded(tmp_path: Path, monkeypatch) -> None:
    monkeypatch.setenv("DATABASE", "open-sesame")
    monkeypatch.setenv("SHOP_KEYS", "a-long-secret")
    path, check = make_repository(tmp_path / "project"), "echo using $DATABASE and $SHOP_KEYS; false"
    terms = Repository(str(path), check, sandbox=False, passed=("DATABASE",))
    async with open_checkouts(Settings(home=str(tmp_path / "home")), terms) as checkouts:
        backlog = Backlog(path, checkouts)
        change = await backlog.change({"new": "key = a-long-secret\nsee ssh://git@example.com\n"})
        assert "+key = [hidden]\n+see ssh://git@example.com" in change.diff
        assert "using [hidden] and [hidden]" in change.checks[0].output
        assert "using [hidden] and [hidden]" in await backlog.land(change)
