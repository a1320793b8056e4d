"""How the Elder starts."""

from crows_elder.rules import Elder
from crows_shared.hosting.host import HostedService, ServiceHost
from crows_shared.log.loop import ServiceContext


class ElderService(HostedService):
    name = "elder"

    def start(self, host: ServiceHost, context: ServiceContext) -> None:
        host.spawn(context.serve(Elder()))
