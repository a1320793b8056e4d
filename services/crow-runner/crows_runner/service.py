"""How the crow-runner starts and stops."""

import asyncio
import logging

from crows_runner.caller import ModelCaller
from crows_runner.runner import Runner
from crows_shared.display.model_names import describe_models
from crows_shared.hosting.host import HostedService, ServiceHost
from crows_shared.log.loop import ServiceContext

log = logging.getLogger(__name__)


class RunnerService(HostedService):
    name = "crow-runner"
    _caller: ModelCaller

    def __init__(self, caller: ModelCaller | None = None) -> None:
        """A `caller` takes the place of the one that the settings choose. Whoever gives it closes it."""
        self._given = caller

    async def prepare(self, host: ServiceHost) -> None:
        self._caller = self._given or await ModelCaller.open(host.settings)
        if not self._given:
            host.stack.push_async_callback(self._caller.close)

    def start(self, host: ServiceHost, context: ServiceContext) -> None:
        runner = Runner(context, self._caller, host.settings)
        host.spawn(runner.serve())
        host.stack.push_async_callback(_land, runner, not host.private)

    async def until_ready(self, host: ServiceHost, context: ServiceContext) -> None:
        models = self._caller.models
        log.info("%s", describe_models(models))
        if "boss" in host.services:
            await context.follower.until(lambda: context.flock.models == models, timeout=10)


async def _land(runner: Runner, wait: bool) -> None:
    """Neither a private flock nor a second Ctrl-C waits for a model."""
    task = asyncio.current_task()
    try:
        await runner.wind_down(wait and not (task and task.cancelling() > 1))
    except asyncio.CancelledError:
        await runner.wind_down(wait=False)
        raise
