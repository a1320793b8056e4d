"""The owner's repository. The flock reads it, adds objects to it, and moves only its own branches."""

import os
import re
import shutil
from pathlib import Path

from crows_cli.repository.git import Git, GitFailed, listed
from crows_shared.errors import Refusal

OLDEST_GIT = (2, 38)  # for `merge-tree --write-tree`


class BranchInUse(Refusal):
    """It passes once the owner switches away, and is no fault of the agent's."""


class Origin:
    def __init__(self, path: Path | str) -> None:
        """`path` is any folder of a working tree, or a bare repository."""
        path = Path(path).expanduser().resolve()
        if not path.is_dir():
            raise Refusal(f"There is no folder {path}. Give --repo a git repository.")
        _check_git(path)
        self.git = git = Git(path)
        try:
            asked = "--git-common-dir", "--is-inside-work-tree", "--show-object-format", "--show-prefix"
            found = git.raw("rev-parse", "--path-format=absolute", *asked).split("\n")
        except GitFailed as error:
            if "not a git repository" not in error.message:
                raise
            raise Refusal(f"{path} is not in a git repository. Run `git init` there, and commit.") from None
        self.path, self.common = path, Path(found[0])
        self.object_format = found[2]
        self.subfolder = found[3]
        self.top = Path(git("rev-parse", "--show-toplevel")) if found[1] == "true" else None
        self.head()
        self.objects = (self.common / "objects").resolve()
        fields = git.fields("config", "--list", "--show-scope", "-z")
        owners = (each for scope, each in zip(fields[::2], fields[1::2], strict=True) if scope != "command")
        self._pairs = [each.partition("\n")[::2] for each in owners]
        self._settings = dict(self._pairs)

    def head(self) -> str:
        if commit := self.git("rev-parse", "-q", "--verify", "HEAD^{commit}", may_fail=True):
            return commit
        raise Refusal(f"The current branch of {self.path} has no commit to start from. Commit first.")

    def identity(self) -> tuple[str, str]:
        name, email = self._settings.get("user.name"), self._settings.get("user.email")
        return (name, email) if name and email else ("So Many Crows", "crows@localhost")

    def object_folders(self) -> list[Path]:
        """Its own, and those that it borrows from."""
        borrowed = self.git("-c", "core.quotePath=false", "count-objects", "-v")
        return [self.objects, *map(Path, re.findall(r"^alternate: (.*)$", borrowed, re.MULTILINE))]

    def trees(self) -> list[Path]:
        """Its working tree, and the main one if that is another. The outer comes first."""
        main = self.common.parent if self.common.name == ".git" else None
        return sorted({each.resolve() for each in (self.top, main) if each})

    def ignored(self) -> str:
        """The owner's patterns that are in no commit."""
        usual = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git/ignore")
        configured = os.path.expanduser(self._settings.get("core.excludesfile", usual))
        files = (self.top or self.path) / configured, self.common / "info/exclude"
        return "".join(f"{os.fsdecode(each.read_bytes())}\n" for each in files if each.is_file())

    def required_filters(self) -> set[str]:
        """Those without which the owner's git stores no file, such as git-crypt's and Git LFS's."""
        found = (re.fullmatch(r"filter\.(.+)\.required", name) for name in self._settings)
        off = "false", "no", "off", "0"
        return {each[1] for each in found if each and self._settings[each[0]].lower() not in off}

    def run_by_git(self) -> list[str]:
        """Paths in the working tree from which the owner's git takes hooks or configuration."""
        if not self.top:
            return []
        hooks = self.top / os.path.expanduser(self._settings.get("core.hookspath", self.common / "hooks"))
        paths = [hooks.parent if hooks.name == "_" else hooks, *hooks.glob("*")]  # husky's are one level up
        included = (each for name, each in self._pairs if re.fullmatch(r"include.*\.path", name))
        paths += (self.common / os.path.expanduser(each) for each in included)
        inside = (each for each in map(Path.resolve, paths) if self.top in each.parents)
        return [str(each.relative_to(self.top)) for each in inside if not each.is_relative_to(self.common)]

    def tip(self, branch: str) -> str:
        """Empty if there is no such branch."""
        return self.git("rev-parse", "-q", "--verify", f"refs/heads/{branch}^{{commit}}", may_fail=True)

    def start(self, branch: str) -> str:
        """The branch's tip. On first use it is made from HEAD."""
        if not (tip := self.tip(branch)):
            self.move(branch, self.head(), "")
        return tip or self.tip(branch)

    def move(self, branch: str, new: str, old: str) -> bool:
        """Compare and set. False if the branch is no longer at `old`, which is empty for a new branch."""
        self.check_free(branch)
        try:
            self.git("update-ref", "--no-deref", "-m", "crows", f"refs/heads/{branch}", new, old)
        except GitFailed:
            if self.tip(branch) == old:
                raise
            return False
        return True

    def check_free(self, branch: str) -> None:
        if place := self.checked_out(branch):
            raise BranchInUse(
                f"The branch {branch} is checked out in {place}, so the flock will not move it. "
                "Run `git switch --detach` there, or switch to another branch."
            )

    def checked_out(self, branch: str) -> str:
        """Where, if anywhere. A branch that is being rebased counts."""
        ref, place = f"refs/heads/{branch}", ""
        for line in self.git.fields("worktree", "list", "--porcelain", "-z"):
            if line.startswith("worktree "):
                place = line.removeprefix("worktree ")
            elif line == f"branch {ref}":
                return place
        rebases = *self.common.glob("rebase-*/head-name"), *self.common.glob("worktrees/*/rebase-*/head-name")
        return "a rebase" if any(each.read_bytes().strip() == os.fsencode(ref) for each in rebases) else ""

    def notices(self, branch: str) -> list[str]:
        """What the owner may expect the agents' checkouts to have, and they will not."""
        head, found = self.head(), []
        tip = self.tip(branch) or head
        if self.top and (paths := self._uncommitted()):
            found.append(f"Agents will not see your uncommitted changes: {listed(paths, 5)}.")
        ahead, behind = map(int, self.git("rev-list", "--count", "--left-right", f"{tip}...{head}").split())
        if behind and not ahead:
            found.append(f"Your current branch has all of {branch}, so work goes on from where you are.")
        elif behind:
            found.append(
                f"Work goes on from {branch}, which lacks {behind:,} of your current branch's commits. "
                "To go on from where you are, merge it into your branch first."
            )
        if self.git("ls-tree", "--full-tree", tip, ".gitmodules"):
            found.append("Submodules are empty in agents' checkouts, unless --setup fetches them.")
        lfs = "grep", "-l", "filter=lfs", tip, "--", ".gitattributes"
        if Git(self.top or self.path)(*lfs, may_fail=True):
            found.append("Git LFS files are pointers in agents' checkouts, unless --setup fetches them.")
        return found

    def _uncommitted(self) -> list[str]:
        lines = self.git.fields("status", "--porcelain", "-z", "--no-renames", "--ignore-submodules")
        return [line[3:] for line in lines if not line.endswith((".crows/", ".crows.md"))]


def _check_git(folder: Path) -> None:
    needed = "Coding work needs git {}.{} or later".format(*OLDEST_GIT)
    if not shutil.which("git"):
        raise Refusal(f"{needed}, and there is no git on PATH.")
    version = Git(folder)("version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
        raise Refusal(f"{needed}, and this is {version}.")
