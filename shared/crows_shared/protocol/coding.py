"""What the flock knows of an agent's work in a repository. The owner's command records it, not the agent."""

from typing import Generic

from crows_shared.protocol.text import T, Value


class Repository(Value, Generic[T], frozen=True):
    """The owner's terms for coding work."""

    path: T
    check: T
    setup: T = ""  # type: ignore[assignment]
    branch: T = ""  # type: ignore[assignment]  # on which accepted work lands. Empty: one for each nest
    sandbox: bool = True
    timeout: float = 1800  # seconds, for the set-up and for each check
    command: T = ""  # type: ignore[assignment]  # the owner's `crows run`, to show. Nothing runs it
    passed: tuple[T, ...] = ()  # the names of variables that are withheld from other commands


class Ran(Value, Generic[T], frozen=True):
    command: T
    passed: bool
    output: T


class Change(Value, Generic[T], frozen=True):
    """The commit that the flock made of what an agent left, and what the flock's own checks of it showed."""

    repository: Repository[T]  # with its `branch` filled in
    commit: str
    branch: T  # the item's own
    summary: T  # a line for each file, and a total
    diff: T  # large and binary parts are summarised
    checks: tuple[Ran[T], ...]  # in a clean checkout: the list's, then the item's own
    passed_elsewhere: bool = False  # a failed check passed on a rerun, or in the agent's own checkout
    own_edits: T = ""  # type: ignore[assignment]  # existing tests or configuration: it passes only as edited
    base: str = ""  # the commit that `diff` starts from

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)


class AgentRun(Value, Generic[T], frozen=True):
    """One run of an agent's command. Only `claude` and `codex` report what they ran and spent."""

    commands: tuple[Ran[T], ...] = ()
    denied: tuple[T, ...] = ()  # calls for which it lacked permission
    tokens: int = 0
    dollars: float = 0
    change: Change[T] | None = None  # None: it changed nothing, or had no repository
