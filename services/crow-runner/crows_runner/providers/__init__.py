"""The providers of a brain. To add one, write a module with a `connect`, and list it here."""

from importlib import import_module
from typing import Protocol

from crows_shared.protocol.calls import Outcome, Prompt
from crows_shared.settings import BrainName, Settings

PROVIDERS: dict[BrainName, str] = {
    "claude": "crows_runner.providers.claude",
    "openai": "crows_runner.providers.openai",
    "mock": "crows_runner.providers.mock",
}
"""Only the chosen module is imported. Its `connect(settings)` refuses bad settings, and makes no call."""


class Brain(Protocol):
    model: str
    small_model: str
    thinking: int  # as in `Models`
    small_thinking: int

    async def write(self, prompt: Prompt) -> Outcome: ...

    async def close(self) -> None: ...


async def open_brain(settings: Settings) -> Brain:
    brain: Brain = await import_module(PROVIDERS[settings.chosen_brain]).connect(settings)
    return brain
