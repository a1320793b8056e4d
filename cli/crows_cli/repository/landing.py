"""Putting a change on a list's branch, and taking it off. The branch's own history says what is on it."""

import asyncio
import re
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

from crows_cli.repository.git import legible, listed
from crows_cli.repository.proof import Prover, in_thread
from crows_cli.repository.scratch import Scratch
from crows_cli.repository.store import Store
from crows_shared.protocol.agent_views import Landing
from crows_shared.protocol.coding import Ran
from crows_shared.protocol.names import clip

LANDED = "Crows-Change"
REVERTS = "This reverts commit"  # as `git revert` words it, so the owner's own reverts count
HISTORY_READ = 2000


class Landed(NamedTuple):
    commit: str  # on the list's branch
    change: str


class _Step(NamedTuple):
    """A commit to move the branch to, a problem, or neither if there is nothing to do."""

    commit: str = ""
    problem: str = ""
    checks: tuple[str, ...] = ()  # that it has yet to pass


def landed(store: Store, tip: str, change: str) -> list[Landed]:
    """The landings of `change`, and of the item's earlier versions, that still stand. Newest first."""
    own = {change, *store.git("rev-list", change, f"^{tip}").split()}
    form = f"--format=%x00%H%x00%(trailers:key={LANDED},valueonly,separator=%x20)%x00%b"
    fields = store.git("log", f"-{HISTORY_READ}", "--first-parent", form, tip).split("\0")
    reverted, standing = set[str](), []
    for commit, source, body in zip(fields[1::3], fields[2::3], fields[3::3], strict=True):
        if commit not in reverted:
            reverted.update(re.findall(rf"^{REVERTS} (\w+)", body, re.MULTILINE))
            standing += [Landed(commit, source)] if source in own else []
    return standing


class ListBranches:
    def __init__(self, store: Store, prover: Prover, scratch: Scratch) -> None:
        self._store, self._origin, self._prover, self._scratch = store, store.origin, prover, scratch
        self._queues: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._made: dict[str, str] = {}  # by change, the landings that this command made

    async def land(self, landing: Landing) -> str:
        branch = landing.change.repository.branch
        async with self._turn(branch):
            while True:
                tip = await in_thread(self._origin.start, branch)
                step = await in_thread(self._merged, landing, tip)
                if not step.commit:
                    return step.problem
                if failed := await self._failure(step):
                    where = f"merged with {branch}" if landing.change.passed else "as it stands"
                    return f"With this change {where}, the check fails.\n{_shown(failed)}"
                if await in_thread(self._origin.move, branch, step.commit, tip):
                    self._made[landing.change.commit] = step.commit
                    return ""

    async def undo(self, landing: Landing) -> str:
        branch = landing.change.repository.branch
        if not (made := self._made.get(landing.change.commit)):
            return ""  # another command landed it, and was heard first
        async with self._turn(branch):
            moved = await in_thread(self._origin.move, branch, f"{made}^", made)
        problem = "" if moved else await self.remove(landing, only=made)
        self._made.pop(landing.change.commit, None)
        return problem

    async def remove(self, landing: Landing, only: str = "") -> str:
        branch = landing.change.repository.branch
        async with self._turn(branch):
            while tip := await in_thread(self._origin.tip, branch):
                commits = [each for each in await in_thread(self._on, tip, landing) if only in ("", each)]
                if not commits:
                    break
                step = await in_thread(self._reverted, landing, tip, commits)
                advice = (
                    "Reject the work that depends on it too, or take it out yourself with "
                    f"`git revert {' '.join(each[:12] for each in commits)}` on that branch."
                )
                if step.problem:
                    return f"It is still on {branch}: {step.problem}. {advice}"
                if failed := await self._failure(step):
                    return f"It is still on {branch}: the check fails without it. {advice}\n{_shown(failed)}"
                if await in_thread(self._origin.move, branch, step.commit, tip):
                    break
        return ""

    @asynccontextmanager
    async def _turn(self, branch: str) -> AsyncIterator[None]:
        async with self._queues[branch], self._scratch.turn(f"{self._origin.common}\0{branch}"):
            yield

    async def _failure(self, step: _Step) -> Ran[str] | None:
        """A failure counts only if it comes twice."""
        if step.checks and await self._prover.failure(step.commit, step.checks):
            return await self._prover.failure(step.commit, step.checks)
        return None

    def _on(self, tip: str, landing: Landing) -> list[str]:
        return [each.commit for each in landed(self._store, tip, landing.change.commit)]

    def _merged(self, landing: Landing, tip: str) -> _Step:
        store, change = self._store, landing.change
        branch = change.repository.branch
        if not store.has(change.commit):
            return _Step(problem="Its commit is no longer in the repository, so the work must be done again.")
        if any(each.change == change.commit for each in landed(store, tip, change.commit)):
            return _Step()
        self._origin.check_free(branch)
        tree, conflicts = store.merge(store.base(change.commit), change.commit, tip)
        if conflicts:
            return _Step(problem=f"It conflicts with work that is now on {branch}, in {listed(conflicts)}.")
        if tree == store.tree(tip):
            return _Step()
        if marked := store.unresolved(tip, tree):
            return _Step(problem=f"Conflict markers are left in {listed(marked)}.")
        message = f"{subject(landing.subject)}\n\n{LANDED}: {change.commit}"
        commit = store.commit(tree, [tip], message, landing.crow)
        if change.checks[0].passed and tree == store.tree(change.commit):
            return _Step(commit)
        # An item's own check that the owner saw fail, and accepted, is not held against it again.
        own = (each.command for each in change.checks[1:] if each.passed)
        return _Step(commit, checks=(change.repository.check, *own))

    def _reverted(self, landing: Landing, tip: str, commits: list[str]) -> _Step:
        store = self._store
        self._origin.check_free(landing.change.repository.branch)
        tree = store.tree(tip)
        for commit in commits:
            tree, conflicts = store.merge(commit, tree, f"{commit}^")
            if conflicts:
                later = store.git("log", "-5", "--format=%h %s", f"{commit}..{tip}", "--", *conflicts[:100])
                by = "; ".join(clip(each, 100) for each in legible(later).splitlines())
                return _Step(problem=f"later work changed the same lines of {listed(conflicts)} ({by})")
        trailers = "\n".join(f"{REVERTS} {each}." for each in commits)
        commit = store.commit(tree, [tip], f"Take out: {subject(landing.subject)}\n\n{trailers}")
        as_before = tree == store.tree(f"{commits[-1]}^")
        return _Step(commit, checks=() if as_before else (landing.change.repository.check,))


def subject(text: str) -> str:
    return clip(" ".join(text.split()), 200) or "Change"


def _shown(ran: Ran[str]) -> str:
    return f"$ {ran.command}\n{ran.output}"
