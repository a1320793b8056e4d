"""Hands each call to the brain or the judge, and holds it to the timeout."""

import asyncio
import logging
from typing import Self

from crows_runner.failures import OUTAGE
from crows_runner.judges import Judge, open_judge
from crows_runner.judges.chat import ChatJudge
from crows_runner.progress import Progress
from crows_runner.providers import Brain, open_brain
from crows_shared.prices import price
from crows_shared.protocol.bounds import is_metered
from crows_shared.protocol.calls import Call, Case, Comparison, Models, Outcome, Price, Prompt
from crows_shared.settings import Settings

log = logging.getLogger(__name__)


class ModelCaller:
    """Makes each call once, within the deadline. Whether and when to try again is for Boss to say."""

    def __init__(self, models: Models, brain: Brain, judge: Judge, timeout: float) -> None:
        self.models = models
        self._brain = brain
        self._judge = judge
        self._timeout = timeout
        self._queue: set[Progress] = set()

    @classmethod
    async def open(cls, settings: Settings) -> Self:
        """Choose the brain and the judge, importing only what they need. Makes no call."""
        brain = await open_brain(settings)
        try:
            judge = await open_judge(settings)
        except BaseException:
            await brain.close()
            raise
        return cls(_describe(settings, brain, judge), brain, judge, settings.crow_timeout)

    async def fly(self, call: Call, progress: Progress | None = None) -> Outcome:
        """Only cancellation raises. A `progress` brings its own timeout."""
        progress = progress or Progress(self._timeout)
        provider = self.models.brain if isinstance(call, Prompt) else self.models.judge_provider
        try:
            async with progress.timed(self._queue if provider == "openai" else None):
                return await self._attempt(call)
        except TimeoutError:
            what = "The reply stopped for" if progress.started else "No reply within"
            error = f"{what} {progress.timeout:g} s (CROWS_CROW_TIMEOUT)."
            return Outcome(error=error, unmetered=True, setback=OUTAGE)
        except Exception as bug:
            log.exception("A flight failed unexpectedly")
            return Outcome(error=f"The flight failed unexpectedly ({type(bug).__name__}).", unmetered=True)

    async def close(self) -> None:
        await asyncio.gather(self._brain.close(), self._judge.close())

    async def _attempt(self, call: Call) -> Outcome:
        match call:
            case Prompt():
                return await self._brain.write(call)
            case Case():
                return await self._judge.score(call)
            case Comparison():
                return await self._judge.compare(call)


def _describe(settings: Settings, brain: Brain, judge: Judge) -> Models:
    return Models(
        settings.chosen_brain,
        brain.model,
        settings.chosen_judge,
        judge.model,
        thinking=brain.thinking,
        small_thinking=brain.small_thinking,
        judge_thinking=judge.thinking if isinstance(judge, ChatJudge) else 0,
        price=price(brain.model),
        small_price=price(brain.small_model),
        judge_price=price(judge.model) if is_metered(settings.chosen_judge) else Price(),
    )
