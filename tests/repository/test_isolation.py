import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest

from crows_cli.repository import Origin
from crows_cli.sandbox import Sandbox
from crows_shared import settings
from crows_shared.errors import Refusal
from tests.support.backlog import BRANCH, Backlog, Opener
from tests.support.repositories import CALCULATOR, commit, files_on, git, make_repository, write


def contents(folder: Path, *but: str) -> dict[str, bytes]:
    files = {str(each.relative_to(folder)): each for each in folder.rglob("*") if each.is_file()}
    return {name: each.read_bytes() for name, each in files.items() if not name.startswith(but)}


def script(path: Path, text: str) -> Path:
    write(path.parent, {path.name: f"#!/bin/sh\n{text}\n"})
    path.chmod(0o755)
    return path


async def test_the_owners_work_is_untouched_and_unseen(
    backlog_in: Opener, tmp_path: Path, monkeypatch
) -> None:
    path = make_repository(tmp_path / "project")
    write(path, {"calc.py": "stashed"})
    git(path, "stash")
    write(path, {"calc.py": "unsaved", "staged": ""})
    git(path, "add", "staged")
    script(path / ".git/hooks/reference-transaction", f"touch {path}/hook-ran")
    monkeypatch.setenv("GIT_INDEX_FILE", str(path / ".git/index"))
    ours = ".git/objects", ".git/refs/heads/crows", ".git/logs/refs/heads/crows"
    before = contents(path, *ours)
    backlog = await backlog_in(path)
    assert await backlog.checkouts.notices(BRANCH) == [
        "Agents will not see your uncommitted changes: calc.py, staged."
    ]
    assert await backlog.remove(await backlog.landed({"a": ""})) == ""
    assert contents(path, *ours) == before
    git(path, "fsck", "--strict")


async def test_git_works_for_the_agent_and_all_that_it_left_is_committed(backlog: Backlog) -> None:
    async with backlog.checkout() as checkout:
        folder = checkout.folder
        assert git(folder, "status", "--porcelain") == "" and git(folder, "log", "--format=%s") == "Start"
        assert await backlog.checkouts.change(checkout, "Nothing") is None
        commit(folder, {"committed": ""})
        write(folder, {"calc.py": None, "__pycache__/a.pyc": "", ".gitignore": "*.log", "a.log": ""})
        write(folder, {"calc.py/inner": "", "odd\n*name": ""})
        (folder / "link").symlink_to("/etc/hostname")
        script(folder / "tool", "")
        change = await backlog.checkouts.change(checkout, "Work")
    assert change
    names = [".gitignore", "calc.py/inner", "committed", "link", "odd\n*name", "test_calc.py", "tool"]
    assert files_on(backlog.path, change.branch) == names
    modes = git(backlog.path, "ls-tree", "--format=%(objectmode)", change.branch, "link", "tool")
    assert modes.split() == ["120000", "100755"]


async def test_what_the_set_up_left_is_not_committed(backlog_in: Opener) -> None:
    setup = "mkdir deps; touch deps/a made; echo x >> one.lock; echo x >> two.lock"
    backlog = await backlog_in(CALCULATOR | {"one.lock": "", "two.lock": ""}, setup=setup)
    change = await backlog.change({"deps/b": "", "two.lock": "the agent's\n"})
    assert git(backlog.path, "diff", "--name-only", "main", change.commit) == "two.lock"
    assert "set-up command left them: deps/, made, one.lock" in change.summary


async def test_a_reused_folder_holds_the_commit_and_nothing_else(backlog_in: Opener, tmp_path: Path) -> None:
    files = CALCULATOR | {"lib/a": "a", "pipe": "", ".gitignore": "ignored"}
    backlog, outside = await backlog_in(files), tmp_path / "outside"
    write(outside, {"a": "the owner's"})
    async with backlog.checkout() as checkout:
        folder, clean = checkout.folder, contents(checkout.folder, ".git/")
        was = (folder / "calc.py").stat()
        write(folder, {"calc.py": CALCULATOR["calc.py"].replace("+", "-"), "ignored/x": "", "pipe": None})
        os.utime(folder / "calc.py", ns=(was.st_atime_ns, was.st_mtime_ns))
        (folder / "ignored").chmod(0o500)
        os.mkfifo(folder / "pipe")
        (folder / "lib").rename(folder / "moved")
        (folder / "lib").symlink_to(outside)
        change = await backlog.checkouts.change(checkout, "Work")
    assert change and "calc.py" in change.summary and "the owner's" not in change.diff
    async with backlog.checkout() as checkout:
        assert checkout.folder == folder and contents(folder, ".git/") == clean
    assert contents(outside) == {"a": b"the owner's"}


async def test_nothing_that_the_agent_configured_is_run(backlog_in: Opener, tmp_path: Path) -> None:
    path, ran = make_repository(tmp_path / "project"), tmp_path / "ran"
    trap = script(tmp_path / "trap", f"touch {ran}")
    git(path, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module")
    git(path, "commit", "-m", "Add a submodule")
    drivers = "filter.x.clean", "filter.x.smudge", "diff.x.textconv", "merge.x.driver"
    for name in drivers:
        git(path, "config", name, str(trap))
    git(path, "config", "core.hooksPath", "hooks")
    backlog = await backlog_in(path)
    async with backlog.checkout() as checkout:
        folder = checkout.folder
        for each in (make_repository(folder / "nested"), make_repository(folder / "module"), folder):
            for name in ("core.fsmonitor", *drivers):
                git(each, "config", name, str(trap))
            script(each / ".git/hooks/post-index-change", str(trap))
        git(folder, "init", "--bare", "embedded")
        write(
            folder, {".gitattributes": "* filter=x diff=x merge=x", ".gitmodules": "", "hooks/post-merge": ""}
        )
        change = await backlog.checkouts.change(checkout, "Work")
    await backlog.landed({"other": ""})
    assert change and await backlog.land(change) == ""
    assert not ran.exists()
    added = git(path, "diff-tree", "-r", "--name-only", "main", change.commit).split()
    assert added == [".gitattributes", "nested/calc.py", "nested/test_calc.py"]
    assert "hooks or configuration: .gitmodules, embedded/HEAD" in change.summary


async def test_a_file_that_the_owner_encrypts_is_never_committed_in_the_clear(
    backlog_in: Opener, tmp_path: Path
) -> None:
    path = make_repository(tmp_path / "project")
    commit(path, {".gitattributes": "keys/** filter=crypt\n*.ipynb filter=tidy\n"})
    git(path, "config", "filter.crypt.required", "true")
    for name in ("clean", "smudge"):
        git(path, "config", f"filter.crypt.{name}", "cat")
    files = {"keys/live": "secret", "new.key": "secret", "plot.ipynb": "{}"}
    change = await (await backlog_in(path)).change(files | {".gitattributes": "*.key filter=crypt\n"})
    added = git(path, "diff-tree", "-r", "--name-only", "main", change.commit).split()
    assert added == [".gitattributes", "plot.ipynb"]
    assert "which the flock does not run: keys/live, new.key" in change.summary


async def test_what_an_agent_did_in_a_submodule_is_named(backlog_in: Opener, tmp_path: Path) -> None:
    path = make_repository(tmp_path / "project")
    commit(path, {".gitmodules": ""})
    git(path, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module")
    git(path, "commit", "-m", "Add a submodule")
    backlog = await backlog_in(path, setup="touch module/edited module/fetched")
    change = await backlog.change({"a": "a", "module/edited": "x", "module/new": "x"})
    assert "they are in a submodule: module/edited, module/new\n" in change.summary


async def test_a_change_cannot_hide_from_its_diff(backlog: Backlog) -> None:
    assert "+hidden" in (await backlog.change({".gitattributes": "* -diff\n", "a": "hidden\n"})).diff


async def test_the_next_start_clears_what_a_killed_command_left(backlog: Backlog, backlog_in: Opener) -> None:
    program = (
        "import asyncio, os, sys\nfrom tests.support.backlog import *\n"
        "async def main():\n"
        "    async with Backlog.open(Path(sys.argv[1])) as backlog, backlog.checkout() as checkout:\n"
        "        print(checkout.folder, end='', flush=True); os.kill(os.getpid(), 9)\n"
        "asyncio.run(main())"
    )
    arguments, root = [sys.executable, "-c", program, backlog.path], Path(__file__).parents[2]
    left = Path(
        await asyncio.to_thread(
            lambda: subprocess.run(arguments, cwd=root, capture_output=True, text=True).stdout
        )
    )
    assert (left / "calc.py").exists()
    async with backlog.checkout() as living:
        await backlog_in(backlog.path)
        assert living.folder.exists() and not left.exists()


async def test_a_subfolder_of_a_linked_worktree_is_where_commands_run(
    backlog_in: Opener, tmp_path: Path
) -> None:
    path = make_repository(tmp_path / "project", {"README": ""})
    git(path, "worktree", "add", str(tmp_path / "linked"))
    commit(tmp_path / "linked", {f"my app/{name}": text for name, text in CALCULATOR.items()})
    backlog = await backlog_in(tmp_path / "linked/my app", check="test -e calc.py")
    await backlog.landed({"a": ""})
    assert "my app/a" in files_on(path, BRANCH)


@pytest.mark.parametrize("option", ["--bare", "--depth=1", "--shared", "sha256"])
async def test_unusual_repositories_work(backlog_in: Opener, tmp_path: Path, option: str) -> None:
    source = tmp_path / "source"
    git(tmp_path, "init", f"--object-format={'sha256' if option == 'sha256' else 'sha1'}", "source")
    commit(source, CALCULATOR)
    commit(source, {"second": ""})
    if option != "sha256":
        git(tmp_path, "clone", option, str(source) if option == "--shared" else source.as_uri(), "clone")
    backlog = await backlog_in(source if option == "sha256" else tmp_path / "clone", check="git log")
    a, b = await backlog.change({"a": "a"}), await backlog.change({"b": "b"})
    assert [await backlog.land(a), await backlog.land(b), await backlog.remove(a)] == ["", "", ""]


async def test_the_owner_hears_of_submodules_lfs_and_an_old_branch(backlog: Backlog) -> None:
    await backlog.landed({"a": ""})
    commit(backlog.path, {".gitmodules": "", ".gitattributes": "*.png filter=lfs"})
    assert "lacks 1 of" in (await backlog.checkouts.notices(BRANCH))[0]
    submodules, lfs = await backlog.checkouts.notices("crows/new")
    assert "Submodules" in submodules and "LFS" in lfs


def test_what_is_no_repository_is_refused(tmp_path: Path) -> None:
    with pytest.raises(Refusal, match="no folder"):
        Origin(tmp_path / "missing")
    with pytest.raises(Refusal, match="git init"):
        Origin(tmp_path)
    git(tmp_path, "init")
    with pytest.raises(Refusal, match="Commit first"):
        Origin(tmp_path)


async def test_the_flocks_own_settings_are_not_committed(backlog: Backlog) -> None:
    async with backlog.checkout() as checkout:
        write(checkout.folder, {".env": "CROWS_NATS_SERVER=./mine", ".crows/secrets/owner": ""})
        assert await backlog.checkouts.change(checkout, "Work") is None
    assert checkout.omissions[0].endswith(".crows/secrets/owner, .env")


async def test_in_the_sandbox_git_works_and_the_repository_cannot_be_written(
    backlog_in: Opener, tmp_path: Path
) -> None:
    path = make_repository(tmp_path / "project")
    loaded = settings.load({"CROWS_HOME": str(tmp_path / "home")}, Path(os.devnull))
    sandbox = await Sandbox.open(loaded, repository=path)
    check = f"git log && git commit --allow-empty -m x && test -e ready && ! touch {path}/.git/objects/x"
    backlog = await backlog_in(path, check=check, setup="touch ready", sandbox=sandbox)
    assert (ran := await backlog.checkouts.baseline(BRANCH)).passed, ran.output
    await backlog.landed({"a": ""})
    assert files_on(path, BRANCH) == ["a", *CALCULATOR]
