"""Boss on the bus."""

from crows_boss.rules import Boss
from crows_shared.log.loop import ServiceContext
from crows_shared.log.pulse import GONE_AFTER, Pulse
from crows_shared.protocol.calls import Models
from crows_shared.settings import Settings


class HeardRunners:
    """The runners, as their pulses show them."""

    def __init__(self, pulse: Pulse, private: bool) -> None:
        self._pulse = pulse
        self._private = private

    def runners(self) -> dict[str, Models]:
        return {
            beat.instance: beat.models for beat in self._pulse.alive("crow-runner", within=3) if beat.models
        }

    def is_gone(self, runner: str) -> bool:
        # A private flock owns its store, so a runner that it does not hear belonged to a dead command.
        listened = self._private or self._pulse.ticks > GONE_AFTER
        return listened and all(beat.instance != runner for beat in self._pulse.alive("crow-runner"))


async def serve(context: ServiceContext, settings: Settings, since: int | None = None) -> None:
    await context.serve(Boss(settings, HeardRunners(context.pulse, private=since is not None), since))
