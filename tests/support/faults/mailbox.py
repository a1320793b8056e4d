"""The tool server of a fault run. It keeps its own record of each action."""

import asyncio
from contextlib import suppress

from tests.support.faults.processes import eventually
from tests.support.tool_server import TOOLS, ToolServer, declarations, write_tools

SEND = "office__send_slowly"


class Mailbox(ToolServer):
    def __init__(self, folder):
        super().__init__(folder)
        self.offer(declarations({"send_slowly": TOOLS["send_slowly"]}))
        self.environ = {"CROWS_TOOLS": write_tools(folder, office=self.entry())}
        self._answered = 0

    async def answer_slowly(self):
        """So that faults of every kind come between an action's start and its end."""
        while True:
            await asyncio.sleep(4)
            self._answered = len(self.calls())
            self.release()
            await asyncio.sleep(0.1)
            (self.folder / "go").unlink()

    async def await_action(self):
        with suppress(TimeoutError):
            await eventually(lambda: len(self.calls()) > self._answered, 8)
