"""How the tool-runner starts."""

from crows_shared.hosting.host import HostedService, ServiceHost
from crows_shared.log.loop import ServiceContext
from crows_tools.runner import ToolRunner


class ToolService(HostedService):
    name = "tool-runner"

    def start(self, host: ServiceHost, context: ServiceContext) -> None:
        since = (host.since or context.flock.seq) if host.private else None
        host.spawn(ToolRunner(context, host.settings.tools, since).serve())
