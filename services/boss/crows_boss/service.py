"""How Boss starts."""

from crows_boss.rules import Boss
from crows_boss.streams import prepare_streams
from crows_shared.hosting.host import HostedService, ServiceHost
from crows_shared.log.bus import Bus, patiently
from crows_shared.log.loop import ServiceContext
from crows_shared.log.pulse import GONE_AFTER, Pulse
from crows_shared.protocol.calls import Models


class BossService(HostedService):
    name = "boss"

    async def prepare_log(self, host: ServiceHost, bus: Bus) -> None:
        await patiently(lambda: prepare_streams(bus, host.settings))

    def start(self, host: ServiceHost, context: ServiceContext) -> None:
        since = (host.since or context.flock.seq) if host.private else None
        host.spawn(context.serve(Boss(host.settings, HeardRunners(context.pulse, host.private), since)))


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
