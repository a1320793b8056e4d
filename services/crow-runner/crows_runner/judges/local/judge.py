"""The local judge: the models live on one thread of their own, away from the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import TypeVar

from crows_runner.judges import Judge
from crows_runner.judges.builtin.findings import load_risk_models, verdict
from crows_runner.judges.builtin.parsed_case import ParsedCase
from crows_runner.judges.local import conflicts, readings
from crows_runner.judges.local.models import LocalModels, TorchModels
from crows_shared.protocol.calls import Case, Comparison, Outcome
from crows_shared.settings import Settings

_Result = TypeVar("_Result")


class _Abandoned(Exception):
    """Nobody is waiting for this result any more."""


class LocalJudge:
    model = "rules-1+deberta-v3-large"
    _models: LocalModels

    def __init__(self, load: Callable[[Callable[[], None]], LocalModels] = TorchModels) -> None:
        self._load = load
        self._risk_models = load_risk_models(__file__)
        self._thread = ThreadPoolExecutor(1, "local-judge")
        self._abandoned = Event()

    async def load(self) -> None:
        """Load the models, downloading them the first time. Must come before any other call."""
        self._models = await self._run(lambda: self._load(self._checkpoint))

    async def score(self, case: Case) -> Outcome:
        return await self._run(
            lambda: verdict(self.model, readings.read(ParsedCase(case), self._models), self._risk_models)
        )

    async def compare(self, comparison: Comparison) -> Outcome:
        divergence = await self._run(lambda: conflicts.divergence(comparison, self._models))
        return Outcome(self.model, divergence=divergence)

    async def close(self) -> None:
        self._abandoned.set()
        self._thread.shutdown(wait=False, cancel_futures=True)

    async def _run(self, work: Callable[[], _Result]) -> _Result:
        """A call that times out stops at its next batch, so that it does not delay later calls."""
        abandoned = Event()

        def begin() -> _Result:
            self._abandoned = abandoned
            return work()

        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, begin)
        finally:
            abandoned.set()

    def _checkpoint(self) -> None:
        if self._abandoned.is_set():
            raise _Abandoned


async def connect(settings: Settings) -> Judge:
    judge = LocalJudge()
    await judge.load()
    return judge
