"""How the Sentry starts."""

from crows_sentry.rules import Sentry
from crows_shared.hosting.host import HostedService, ServiceHost
from crows_shared.log.loop import ServiceContext


class SentryService(HostedService):
    name = "sentry"

    def start(self, host: ServiceHost, context: ServiceContext) -> None:
        host.spawn(context.serve(Sentry(host.settings)))
