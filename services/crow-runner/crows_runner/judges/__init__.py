"""The judges. To add one, write a module with a `connect`, and list it here."""

from importlib import import_module
from typing import Protocol

from crows_shared.protocol.calls import Case, Comparison, Outcome
from crows_shared.settings import JudgeName, Settings

JUDGES: dict[JudgeName, str] = {
    "brain": "crows_runner.judges.brain",
    "builtin": "crows_runner.judges.builtin.judge",
    "claude": "crows_runner.judges.claude",
    "jev": "crows_runner.judges.jev",
    "local": "crows_runner.judges.local.judge",
}
"""Only the chosen module is imported. Its `connect(settings)` refuses bad settings, and makes no call."""


class Judge(Protocol):
    model: str

    async def score(self, case: Case) -> Outcome: ...

    async def compare(self, comparison: Comparison) -> Outcome: ...

    async def close(self) -> None: ...


async def open_judge(settings: Settings) -> Judge:
    judge: Judge = await import_module(JUDGES[settings.chosen_judge]).connect(settings)
    return judge
