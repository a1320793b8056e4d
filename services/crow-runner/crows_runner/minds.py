"""What a brain and a judge must do, and the one place that chooses them."""

from typing import Protocol

from crows_shared.calls import Case, Comparison, Outcome, Prompt


class Brain(Protocol):
    model: str

    async def write(self, prompt: Prompt) -> Outcome: ...

    async def close(self) -> None: ...


class Judge(Protocol):
    model: str

    async def score(self, case: Case) -> Outcome: ...

    async def compare(self, comparison: Comparison) -> Outcome: ...

    async def close(self) -> None: ...
