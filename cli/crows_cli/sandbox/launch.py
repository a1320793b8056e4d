"""Starting and signalling one process, plainly or under bubblewrap."""

import json
import os
import select
import signal
from collections.abc import Callable
from contextlib import suppress
from typing import IO


class Launch:
    """A plain process, which leads a process group."""

    descriptors: tuple[int, ...] = ()
    before: Callable[[], None] | None = None  # runs in the new process

    def __init__(self, arguments: list[str], environment: dict[str, str]) -> None:
        self.arguments, self.environment = arguments, environment

    def send(self, process: int, number: signal.Signals) -> None:
        with suppress(ProcessLookupError, PermissionError):  # macOS says the latter of a group of zombies
            os.killpg(process, number)

    def wait_for_the_rest(self, seconds: float) -> None:
        """Block until whatever the process started has gone too, where that can be known."""

    def status(self, returned: int) -> int | None:
        """The command's exit status, negative for a signal. None if it never started."""
        return returned


class SandboxedLaunch(Launch):
    """On `reports`, bubblewrap gives the sandbox's first process, and the status of a command that ran."""

    def __init__(
        self,
        arguments: list[str],
        environment: dict[str, str],
        reports: IO[bytes],
        before: Callable[[], None] | None,
        held: int | None = None,
    ) -> None:
        """The descriptor `held` stays open for as long as the sandbox lives."""
        program, *rest = arguments
        self.descriptors, self.before = (reports.fileno(),), before
        if held is not None:
            rest, self.descriptors = ["--sync-fd", str(held), *rest], (*self.descriptors, held)
        super().__init__([program, "--json-status-fd", str(reports.fileno()), *rest], environment)

    def send(self, process: int, number: signal.Signals) -> None:
        # bubblewrap itself would end at SIGTERM, and take the command with it before it could tidy up.
        first = self._reported("child-pid")
        if first and self._reported("exit-code") is None:
            super().send(first, number)
        if number == signal.SIGKILL or not first:
            super().send(process, number)

    def wait_for_the_rest(self, seconds: float) -> None:
        if first := self._reported("child-pid"):
            with suppress(OSError), open(os.pidfd_open(first), "rb", buffering=0) as ended:
                waiting = select.poll()
                waiting.register(ended, select.POLLIN)
                waiting.poll(seconds * 1000)  # the kernel ends it last

    def status(self, returned: int) -> int | None:
        if returned > 0 and self._reported("exit-code") is None:
            return None
        return 128 - returned if 128 < returned <= 128 + signal.SIGRTMAX else returned

    def _reported(self, name: str) -> int | None:
        lines = os.pread(self.descriptors[0], 65536, 0).split(b"\n")[:-1]
        return next((report[name] for report in map(json.loads, lines) if name in report), None)
