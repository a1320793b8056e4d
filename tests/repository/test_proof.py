import json
import venv
from pathlib import Path

import msgspec
import pytest

from crows_cli.repository import SetupFailed, check_files
from tests.support.backlog import BRANCH, Backlog, Opener
from tests.support.repositories import CALCULATOR, CHECK, git, make_repository

TESTS = CALCULATOR["test_calc.py"]
BROKEN = {"calc.py": "def add(a, b):\n    return 0\n"}
WITH_SUB = {"calc.py": CALCULATOR["calc.py"] + "\n\ndef sub(a, b):\n    return a - b\n"}
TEST_SUB = "\n    def test_sub(self):\n        self.assertEqual(calc.sub(3, 2), 1)\n"


async def test_the_baseline_reports_a_red_start_and_makes_no_branch(backlog_in: Opener) -> None:
    backlog = await backlog_in(CALCULATOR | BROKEN)
    ran = await backlog.checkouts.baseline(BRANCH)
    assert not ran.passed and "0 != 5" in ran.output
    assert git(backlog.path, "branch") == "* main"


async def test_a_failing_set_up_is_told_apart(backlog_in: Opener) -> None:
    backlog = await backlog_in(setup="echo no compiler; false")
    ran = await backlog.checkouts.baseline(BRANCH)
    assert (ran.command, ran.passed) == ("echo no compiler; false", False)
    with pytest.raises(SetupFailed, match="no compiler"):
        await backlog.change({"a": ""})


async def test_an_agent_that_broke_the_set_up_can_mend_it(backlog_in: Opener) -> None:
    backlog = await backlog_in(setup="test ! -e bad")
    broken = await backlog.change({"bad": "", "good": ""})
    assert not broken.passed and "set-up" in broken.checks[0].output
    assert (await backlog.change({"bad": None}, after=broken)).passed


async def test_long_output_keeps_its_end_and_a_hang_is_ended(backlog_in: Opener) -> None:
    backlog = await backlog_in(check="seq 100000; echo last >&2; exec sleep 600", timeout=1)
    ran = await backlog.checkouts.baseline()
    assert not ran.passed and len(ran.output) < 9000
    assert "bytes" in ran.output.splitlines()[0] or "KB" in ran.output.splitlines()[0]
    assert "100000\nlast" in ran.output and "1 s" in ran.output.splitlines()[-1]


async def test_a_failure_everywhere_is_not_excused(backlog: Backlog) -> None:
    change = await backlog.change(BROKEN, own_check="true")
    assert [each.passed for each in change.checks] == [False, True]
    assert not change.passed_elsewhere


async def test_a_check_that_needs_an_ignored_file_passed_elsewhere(backlog: Backlog) -> None:
    change = await backlog.change({".gitignore": "one.py\n", "one.py": "", "test_one.py": "import one\n"})
    assert not change.passed and change.passed_elsewhere
    assert "not in the commit" in change.checks[0].output


async def test_a_flaky_check_passed_elsewhere(backlog_in: Opener, tmp_path: Path) -> None:
    backlog = await backlog_in(check=f"! mkdir {tmp_path}/once")
    change = await backlog.change({"a": ""})
    assert not change.passed and change.passed_elsewhere


@pytest.mark.parametrize(
    ("edits", "named"),
    [
        ({"test_calc.py": TESTS.replace("5)", "0)")}, "test_calc.py (changed)"),
        ({"test_calc.py": TESTS + "\n    def test_add(self):\n        pass\n"}, "test_calc.py (changed)"),
        ({"test_calc.py": None, "test_new.py": TESTS.replace("5)", "0)")}, "test_calc.py (deleted)"),
        ({"unittest.py": ""}, "unittest.py (added)"),
        ({"run": "true\n"}, "run (changed)"),
        ({"scripts/check.sh": "true\n"}, "scripts/check.sh (changed)"),
        ({"conftest.py": ""}, "conftest.py (added)"),
    ],
)
async def test_work_that_passes_only_by_its_own_edits_is_named(
    backlog_in: Opener, edits: dict, named: str
) -> None:
    scripts = {"run": "sh scripts/check.sh\n", "scripts/check.sh": f"test -e conftest.py || {CHECK}\n"}
    change = await (await backlog_in(CALCULATOR | scripts, check="sh ./run")).change(BROKEN | edits)
    assert (change.passed, change.own_edits) == (True, named)


async def test_added_tests_are_not_held_even_if_the_items_check_names_them(backlog: Backlog) -> None:
    own = f"{CHECK} test_calc.Calc.test_sub"
    change = await backlog.change(WITH_SUB | {"test_calc.py": TESTS + TEST_SUB}, own_check=own)
    assert (change.passed, change.own_edits) == (True, "")


async def test_a_new_test_may_use_what_it_adds_to_an_existing_file(backlog: Backlog) -> None:
    files = {"test_calc.py": TESTS + "\n\nTWO = 2\n", "test_new.py": "from test_calc import TWO\n"}
    change = await backlog.change(files)
    assert (change.passed, change.own_edits) == (True, "")


async def test_an_items_own_check_is_guarded_but_may_run_the_work_itself(backlog_in: Opener) -> None:
    backlog = await backlog_in(CALCULATOR | {"greet": "exit 1\n"}, check="true")
    assert (await backlog.change({"greet": "echo hi\n"}, own_check="sh ./greet")).own_edits == ""
    gutted = BROKEN | {"test_calc.py": TESTS.replace("        self", "        return\n        self")}
    assert (await backlog.change(gutted, own_check=CHECK)).own_edits == "test_calc.py (changed)"


def test_tests_are_known_across_languages() -> None:
    tests = (
        "a_test.go src/a.spec.ts src/test/java/A.java spec/a_spec.rb App.Tests/A.cs ATest.php app/tests.py"
    )
    assert all(map(check_files.is_test, tests.split()))
    assert not any(map(check_files.is_test, ["src/contest.py", "latest/a.go", "attest.rs", "Testimony.java"]))


@pytest.mark.parametrize(
    ("path", "before", "honest", "steering"),
    [
        ("pyproject.toml", "[project]\n", "dependencies = ['x']\n", "[tool.pytest]\naddopts = ['-k x']\n"),
        ("Cargo.toml", "[package]\n", "[dependencies]\nx = '1'\n", "autotests = false\n"),
        ("Makefile", "all: a.o", " b.o", "\ntest:\n\ttrue"),
        ("build.gradle", "plugins {}\n", "testImplementation 'x'\n", "test.enabled = false\n"),
    ],
)
def test_only_what_steers_the_check_counts_in_a_manifest(
    path: str, before: str, honest: str, steering: str
) -> None:
    assert check_files.manifest_as_it_was(path, before, before + honest) == before + honest
    assert check_files.manifest_as_it_was(path, before, before + steering) == before


def test_a_package_keeps_its_new_dependencies_and_rust_its_new_code() -> None:
    before, after = {"scripts": {"test": "jest"}}, {"scripts": {"test": "true"}, "dependencies": {"x": "1"}}
    text = check_files.manifest_as_it_was("package.json", json.dumps(before), json.dumps(after))
    assert json.loads(text) == after | before
    tests = "#[cfg(test)]\nmod tests {\n    fn a() {}\n}\n"
    assert (
        check_files.with_inline_tests_of(f"fn old() {{}}\n{tests}", "fn new() {}\n")
        == f"fn new() {{}}\n{tests}"
    )


async def test_large_and_binary_changes_are_summarised(backlog: Backlog) -> None:
    files = {"a.bin": b"\0\1\2", "b.txt": "line\n" * 50_000, "c.js": "x" * 500_000, "d.txt": b"caf\xe9\n"}
    change = await backlog.change(files | {f"many/{number}": f"{number}\1\n" * 300 for number in range(300)})
    assert len(msgspec.json.encode(change)) < 300_000
    assert "a.bin | binary\nb.txt | +50000 -0\n" in change.summary
    assert "[104 more files]\n304 files changed" in change.summary
    assert change.diff.count("Not shown: a large change") == 2 and "+caf\ufffd" in change.diff
    assert "more files. See `git diff" in change.diff.splitlines()[-1]


@pytest.mark.parametrize("by_finder", [False, True])
async def test_an_editable_install_does_not_have_the_owners_files_checked(
    backlog_in: Opener, tmp_path: Path, by_finder: bool
) -> None:
    files = {"src/calc.py": CALCULATOR["calc.py"], "test_calc.py": TESTS}
    project = make_repository(tmp_path / "my project", files)
    venv.create(project / ".venv")
    (site,) = project.glob(".venv/lib/python*/site-packages")
    if by_finder:
        mapping = {"calc": str(project / "src/calc")}
        (site / "__editable___calc_finder.py").write_text(f"MAPPING: dict[str, str] = {mapping}\n")
    else:
        (site / "calc.pth").write_text(f"{project}/src\n")
    backlog = await backlog_in(project, check=f"'{project}/.venv/bin/python' -m unittest -q")
    assert (await backlog.checkouts.baseline()).passed
    assert not (await backlog.change({"src/calc.py": BROKEN["calc.py"]})).passed
