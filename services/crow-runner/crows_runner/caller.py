"""What a brain and a judge must do, and the one place that chooses them."""

import asyncio
import logging
from typing import Protocol, Self

from crows_runner.failures import OUTAGE
from crows_shared.errors import Refusal
from crows_shared.protocol.calls import Call, Case, Comparison, Models, Outcome, Prompt
from crows_shared.settings import Settings

LAST_LOOK = 0.01
"""The share of the timeout that is waited out apart. A process that was frozen past the rest of it then
reads the reply that has arrived meanwhile, instead of throwing it away."""

log = logging.getLogger(__name__)


class Brain(Protocol):
    model: str

    async def write(self, prompt: Prompt) -> Outcome: ...

    async def close(self) -> None: ...


class Judge(Protocol):
    model: str

    async def score(self, case: Case) -> Outcome: ...

    async def compare(self, comparison: Comparison) -> Outcome: ...

    async def close(self) -> None: ...


class ModelCaller:
    """Makes each call once, within the deadline. Whether and when to try again is for Boss to say."""

    def __init__(self, models: Models, brain: Brain, judge: Judge, timeout: float) -> None:
        self.models = models
        self._brain = brain
        self._judge = judge
        self._timeout = timeout

    @classmethod
    async def open(cls, settings: Settings) -> Self:
        """Choose the brain and the judge, importing only what they need. Makes no call."""
        _check_keys(settings)
        judge = await _open_judge(settings)
        try:
            brain = _open_brain(settings)
        except Refusal:
            await judge.close()
            raise
        models = Models(settings.brain, brain.model, settings.chosen_judge, judge.model)
        return cls(models, brain, judge, settings.crow_timeout)

    async def fly(self, call: Call) -> Outcome:
        """Land within the deadline. Only cancellation raises."""
        loop = asyncio.get_running_loop()
        try:
            async with asyncio.timeout(None) as deadline:
                timer = loop.call_later(
                    self._timeout * (1 - LAST_LOOK),
                    lambda: deadline.reschedule(loop.time() + self._timeout * LAST_LOOK),
                )
                try:
                    return await self._attempt(call)
                finally:
                    timer.cancel()
        except TimeoutError:
            error = f"No reply within {self._timeout:g} s (CROWS_CROW_TIMEOUT)."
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


def _check_keys(settings: Settings) -> None:
    if settings.chosen_judge == "claude" and not settings.anthropic_api_key:
        raise Refusal("CROWS_JUDGE=claude needs ANTHROPIC_API_KEY.")
    if settings.chosen_judge == "jev" and not (settings.typesafe_api_key or settings.typesafe_base_url):
        raise Refusal("CROWS_JUDGE=jev needs TYPESAFE_API_KEY, or TYPESAFE_BASE_URL for a local server.")
    keys = {
        "ANTHROPIC_API_KEY": settings.anthropic_api_key,
        "ANTHROPIC_WORKSPACE_ID": settings.anthropic_workspace_id,
        "TYPESAFE_API_KEY": settings.typesafe_api_key,
    }
    for name, key in keys.items():
        if not (key.isascii() and key.isprintable()) or " " in key:
            raise Refusal(f"{name} holds a space, a line break or a non-ASCII character. Paste it again.")


def _open_brain(settings: Settings) -> Brain:
    if settings.brain == "claude":
        from crows_runner.claude import ClaudeBrain

        return ClaudeBrain(settings)
    from crows_runner.mock import MockBrain

    return MockBrain()


async def _open_judge(settings: Settings) -> Judge:
    match settings.chosen_judge:
        case "jev":
            from crows_runner.jev import JevJudge

            return JevJudge(settings)
        case "claude":
            from crows_runner.claude import ClaudeJudge

            return ClaudeJudge(settings)
        case "local":
            from crows_runner.local import LocalJudge

            judge = LocalJudge()
            await judge.load()
            return judge
        case "builtin":
            from crows_runner.builtin import BuiltinJudge

            return BuiltinJudge()
