"""The options that `crows run` and `crows join` share, which say how an agent is run."""

from pathlib import Path
from typing import NamedTuple

from crows_shared.errors import Refusal

TIMEOUT = 1800.0
MOST_SLOTS = 32


class AgentOptions(NamedTuple):
    agent: str | None = None
    repo: Path | None = None
    check: str | None = None
    setup: str | None = None
    slots: int = 1
    no_sandbox: bool = False
    passed: tuple[str, ...] = ()
    timeout: float = TIMEOUT

    def validate(self) -> None:
        if not 0 < self.timeout <= 10**8:
            raise Refusal("--timeout must be a number of seconds above 0.")
        if not 0 < self.slots <= MOST_SLOTS:
            raise Refusal(f"--slots must be from 1 to {MOST_SLOTS}.")
        if any("=" in name for name in self.passed):
            raise Refusal("--pass takes a variable's name, without its value. Export the value first.")
        if self.repo and not (self.check or "").strip():
            raise Refusal('--repo needs --check, the command that says whether the code works: "pytest -q".')
        if not self.repo and (self.check, self.setup) != (None, None):
            option = "--setup" if self.check is None else "--check"
            raise Refusal(f"{option} needs --repo, the git repository to work in. For this folder: --repo .")

    def validate_for_list(self, crows: list[str]) -> None:
        if self.repo and self.agent is None:
            raise Refusal("--repo needs --agent: claude, codex, or a command that reads its brief on stdin.")
        if not self.repo and self != AgentOptions():
            raise Refusal(
                "A coding agent's options need --repo, --agent and --check together. "
                "For an agent with no repository, use `crows join`."
            )
        if self.repo and len(crows) > 1:
            raise Refusal("With --repo, --crow names the agent's one crow. For several tries, use --slots.")
        self.validate()
