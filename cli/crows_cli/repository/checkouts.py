"""One command's use of a repository: a checkout for each attempt, and the change that it leaves."""

from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple, Self

from msgspec.structs import replace

from crows_cli.agents.secrets import hide, long_enough
from crows_cli.programs import cache
from crows_cli.repository import own_edits
from crows_cli.repository.diffs import describe
from crows_cli.repository.folders import Folder, Prepared
from crows_cli.repository.git import listed
from crows_cli.repository.landing import ListBranches, landed
from crows_cli.repository.origin import Origin
from crows_cli.repository.proof import Prover, in_thread, noted
from crows_cli.repository.scratch import Scratch
from crows_cli.repository.store import Store
from crows_cli.sandbox import Sandbox
from crows_shared.errors import Refusal
from crows_shared.protocol.agent_views import Landing
from crows_shared.protocol.coding import Change, Ran, Repository


class SetupFailed(Refusal):
    """On the list's branch, before the agent has done anything."""


class _Start(NamedTuple):
    tip: str  # of the list's branch
    commit: str  # that the checkout holds
    conflicts: Sequence[str] = ()


class Checkout(NamedTuple):
    folder: Path  # its top, which the sandbox must make writable
    workplace: Path  # where commands run: `folder`, or its counterpart of a `--repo` that is a subfolder
    readable: tuple[Path, ...]  # what git needs to work in it
    caches: Path  # of package managers, as the set-up left them
    note: str  # for the end of the agent's prompt, if there are conflicts or the set-up failed
    branch: str
    item_branch: str
    start: _Start
    files: Folder
    prepared: Prepared
    omissions: list[str]  # sentences on what `change` left out, which may be why it found no change


class Checkouts:
    def __init__(
        self,
        terms: Repository[str],
        store: Store,
        scratch: Scratch,
        sandbox: Sandbox,
        environment: dict[str, str],
        secrets: Collection[str],
    ) -> None:
        self.repository, self._store, self.origin = terms, store, store.origin
        self._secrets = long_enough(secrets)
        self._prover = Prover(terms, store, scratch.folder, sandbox, environment, secrets)
        self._branches = ListBranches(store, self._prover, scratch)
        self.imports, self.trees = self._prover.imports, self._prover.trees

    @classmethod
    @asynccontextmanager
    async def open(
        cls,
        repository: Repository[str],
        sandbox: Sandbox,
        environment: dict[str, str],
        secrets: Collection[str],
    ) -> AsyncIterator[Self]:
        """`environment` is that of the set-up and the checks. `secrets` are hidden in output and diffs."""
        origin, root = await in_thread(Origin, repository.path), cache() / "checkouts"
        if root.resolve().is_relative_to(origin.top or origin.common):
            raise Refusal(f"{root} is inside the repository. Set XDG_CACHE_HOME to a folder outside it.")
        scratch = await in_thread(Scratch, root)
        try:
            store = await in_thread(Store, origin, scratch.folder)
            yield await in_thread(cls, repository, store, scratch, sandbox, environment, secrets)
        finally:
            await in_thread(scratch.close)

    async def notices(self, branch: str) -> list[str]:
        """Sentences for the owner, before any work: uncommitted changes, submodules and the like."""
        return await in_thread(self.origin.notices, branch)

    async def baseline(self, branch: str = "") -> Ran[str]:
        """The check before any work, or the set-up if that fails. It makes no branch: HEAD stands in.

        A branch that the owner has merged catches up with HEAD, if that passes.
        """
        origin = self.origin
        await in_thread(origin.check_free, branch)
        tip, head = await in_thread(lambda: (origin.tip(branch), origin.head()))
        is_behind = bool(tip) and tip != head and await in_thread(self._store.contains, head, tip)
        ran = (await self._prover.check(head if is_behind else tip or head, [self.repository.check]))[0]
        if is_behind and ran.passed:
            await in_thread(self._catch_up, branch, tip, head)
        return ran

    @asynccontextmanager
    async def checkout(self, branch: str, item_branch: str, commit: str = "") -> AsyncIterator[Checkout]:
        """At the tip of `branch`, or at `commit` with that merged in. Raises `SetupFailed`."""
        start = await in_thread(self._start, branch, commit)
        async with self._prover.folder(start.commit, item_branch) as files:
            notes = (
                [f"Resolve the merge's conflicts in {listed(start.conflicts)}."] if start.conflicts else []
            )
            if failed := await self._prover.set_up(files):
                notes.append(f"The set-up command failed.\n$ {failed.command}\n{failed.output}")
                if start.commit == start.tip:  # otherwise the earlier try may be the cause, and can be mended
                    raise SetupFailed(notes[-1])
            prepared = await in_thread(files.prepared) if self.repository.setup else Prepared()
            places = files.path, files.path / self.origin.subfolder, self._prover.readable, files.caches
            yield Checkout(*places, "\n".join(notes), branch, item_branch, start, files, prepared, [])

    async def change(self, checkout: Checkout, message: str, own_check: str = "") -> Change[str] | None:
        """Commits and checks what the agent left. None if that is no different from the list's branch."""
        if not (change := await in_thread(self._commit, checkout, message)):
            return None
        commands = list(dict.fromkeys(filter(None, (self.repository.check, own_check))))
        checks, elsewhere = await self._prover.check(change.commit, commands), False
        failed = [each.command for each in checks if not each.passed]
        if failed and (note := await self._passes_elsewhere(checkout, change.commit, commands, failed)):
            checks, elsewhere = [each if each.passed else noted(each, note) for each in checks], True
        if marked := await in_thread(self._store.unresolved, checkout.start.tip, change.commit):
            checks.append(Ran("git diff --check", False, f"Conflict markers are left in {listed(marked)}."))
            elsewhere = elsewhere or not failed
        change = replace(change, checks=tuple(checks), passed_elsewhere=elsewhere)
        if not change.passed:
            return change
        needed = await own_edits.needed(self._store, self._prover, checkout.start.tip, change)
        return replace(change, own_edits=needed)

    async def land(self, landing: Landing) -> str:
        """The problem, for the agent, or nothing if it is on its branch. Raises `BranchInUse`."""
        return await self._branches.land(landing)

    async def undo(self, landing: Landing) -> str:
        """Takes back what this command's `land` did. The problem, if any, is for the owner."""
        return await self._branches.undo(landing)

    async def remove(self, landing: Landing) -> str:
        """The problem, for the owner, or nothing if it is off its branch. Raises `BranchInUse`."""
        if not await in_thread(self._store.has, landing.change.commit):
            return ""
        return await self._branches.remove(landing)

    def _catch_up(self, branch: str, tip: str, head: str) -> None:
        """`tip` stays among the first parents, where landed work is looked for."""
        store = self._store
        oldest = store.git("rev-list", "--first-parent", "--parents", head, f"^{tip}").splitlines()[-1]
        if oldest.split()[1:2] != [tip]:
            head = store.commit(store.tree(head), [tip, head], "Catch up with the current branch")
        self.origin.move(branch, head, tip)

    def _start(self, branch: str, commit: str) -> _Start:
        store, tip = self._store, self.origin.start(branch)
        if not (commit and store.has(commit)):
            return _Start(tip, tip)
        if (base := store.base(commit)) == tip:
            return _Start(tip, commit)
        if any(each.change == commit for each in landed(store, tip, commit)):
            tree, conflicts = store.tree(tip), list[str]()
        else:
            tree, conflicts = store.merge(base, commit, tip)
        return _Start(tip, store.commit(tree, [commit, tip], f"Merge {branch}"), conflicts)

    def _commit(self, checkout: Checkout, message: str) -> Change[str] | None:
        store, start = self._store, checkout.start
        tree, omissions = checkout.files.left(checkout.prepared)
        checkout.omissions[:] = omissions
        if tree == store.tree(start.tip):
            return None
        commit = store.commit_change(tree, start.commit, message, start.tip)
        summary, diff = describe(store, start.tip, commit, omissions)
        diff = hide(diff, self._secrets, in_addresses=False)
        terms = replace(self.repository, branch=checkout.branch)
        return Change(
            terms, commit, self._keep(commit, checkout.item_branch), summary, diff, (), base=start.tip
        )

    def _keep(self, commit: str, wanted: str) -> str:
        """A branch that the owner has checked out, or that holds other commits, is left for the next name."""
        for number in count(1):
            branch = wanted if number == 1 else f"{wanted}-{number}"
            old = self.origin.tip(branch)
            free = not old or (self._store.contains(commit, old) and not self.origin.checked_out(branch))
            if free and self.origin.move(branch, commit, old):
                break
        return branch

    async def _passes_elsewhere(
        self, checkout: Checkout, commit: str, commands: list[str], failed: list[str]
    ) -> str:
        if not await self._prover.failure(commit, commands):
            return "It passed when it was run again, so it is unreliable."
        for command in failed if failed[0] in commands else commands:
            if not (await self._prover.run(checkout.files, command)).passed:
                return ""
        return "It passes in the agent's own checkout, so it needs something that is not in the commit."
