"""Boss on the bus."""

from crows_boss.rules import Boss
from crows_shared.calls import Minds
from crows_shared.pulse import GONE_AFTER, Pulse
from crows_shared.service import Desk
from crows_shared.settings import Settings


class HeardSky:
    """The runners, as their pulses show them."""

    def __init__(self, pulse: Pulse, private: bool) -> None:
        self._pulse = pulse
        self._private = private

    def runners(self) -> dict[str, Minds]:
        return {
            beat.instance: beat.minds for beat in self._pulse.alive("crow-runner", within=3) if beat.minds
        }

    def is_gone(self, runner: str) -> bool:
        # A private flock owns its store, so a runner that it does not hear belonged to a dead command.
        listened = self._private or self._pulse.ticks > GONE_AFTER
        return listened and all(beat.instance != runner for beat in self._pulse.alive("crow-runner"))


async def serve(desk: Desk, settings: Settings, since: int | None = None) -> None:
    await desk.serve(Boss(settings, HeardSky(desk.pulse, private=since is not None), since))
