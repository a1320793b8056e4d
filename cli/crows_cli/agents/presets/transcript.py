"""An agent's stream of JSON lines, read as it comes and kept within bounds however long it runs."""

import json
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Collection
from typing import Any

import msgspec

from crows_cli.agents.command import Result
from crows_cli.agents.secrets import hide, long_enough
from crows_cli.text import note
from crows_shared.prices import rates
from crows_shared.protocol.coding import AgentRun, Ran
from crows_shared.protocol.names import clip

LONGEST_LINE = 32 * 1024 * 1024
LONGEST_COMMAND = 1000
LONGEST_OUTPUT = 1500
MOST_BYTES = 170_000
"""Of the calls, as JSON. Past it the earliest lose their output, and then are left out."""
MOST_DENIED = 20
LEFT_OUT = "[left out]"


class Transcript(ABC):
    def __init__(self, secrets: Collection[str]) -> None:
        self._secrets = long_enough(secrets)
        self._line = bytearray()
        self._brief: deque[Ran[str]] = deque()  # earlier calls, without their output
        self._whole: deque[Ran[str]] = deque()
        self._bytes = 0
        self._dropped = 0
        self._denied: dict[str, None] = {}
        self._unfinished: dict[str, str] = {}  # calls by their id
        self._trouble = ""  # the last error that it reported and did not get past
        self._resets_at = 0.0  # when its usage limit lifts
        self._said_last = ""
        self.folder = ""  # which is left off the paths that it names

    @abstractmethod
    def _read(self, event: dict[str, Any]) -> str:
        """Take in one event. Returns the agent's last message, if the event ends its run well."""

    @abstractmethod
    def _settle(self) -> tuple[int, float | None]:
        """Once it has ended: its tokens, and its dollars if its model's price is known."""

    def sift(self, chunk: bytes) -> bytes:
        """What it would have printed without JSON: its last message, and lines that are no events."""
        *ends, rest = chunk.split(b"\n") if chunk else (b"", b"")
        printed = []
        for end in ends:
            printed.append(self._sift_line(bytes(self._line + end)))
            self._line.clear()
        self._line += rest[: LONGEST_LINE - len(self._line)]
        return b"".join(printed)

    def _sift_line(self, line: bytes) -> bytes:
        try:  # not msgspec, which refuses the half of a surrogate pair that cutting an output can leave
            event = json.loads(line.decode(errors="replace"))
        except (ValueError, RecursionError):
            if line.startswith(b'{"'):
                self._ran("[An event that is cut short, or too long to read]", False, "")
                return b""
            event = None
        if isinstance(event, dict) and "type" in event:
            said = self._read(event).encode(errors="replace")
            self._said_last = said.decode().strip() or self._said_last
            return said
        return line + b"\n"

    def conclude(self, result: Result) -> Result:
        """An error that it reported fails the run, whatever its exit status."""
        if self._trouble:
            failure = result.failure or "It reported an error."
            wait = self._resets_at - time.time()
            trouble = f"Usage limit reached. Try again in {wait:.0f} s." if wait > 0 else self._trouble
            return Result("", failure, result.diagnostics, trouble)
        return result._replace(
            text=result.text and hide(self._said_last or result.text, self._secrets, in_addresses=False)
        )

    def record(self) -> AgentRun[str]:
        tokens, dollars = self._settle()
        if dollars is None:
            note(f"  The agent's model has no known price, so its {tokens:,} tokens sum_of as free.")
        dropped = [Ran(f"[{self._dropped:,} earlier calls are left out]", False, "")] * bool(self._dropped)
        unfinished = [
            Ran(self._named(call), False, "It had not ended.") for call in self._unfinished.values()
        ]
        commands = (*dropped, *self._brief, *self._whole, *unfinished[-MOST_DENIED:])
        denied = list(self._denied)
        if len(denied) > MOST_DENIED:
            denied[MOST_DENIED:] = [f"[and {len(denied) - MOST_DENIED:,} more]"]
        return AgentRun(commands, tuple(denied), tokens, dollars or 0)

    def _ran(self, call: str, passed: bool, output: str) -> None:
        output = self._clean(output).strip()
        end = output if len(output) <= LONGEST_OUTPUT else f"…{output[-LONGEST_OUTPUT:]}"
        self._whole.append(Ran(self._named(call), passed, end))
        self._bytes += _size(self._whole[-1])
        while self._bytes > MOST_BYTES:
            if len(self._whole) > len(self._brief) // 10 + 1:
                first = self._whole.popleft()
                self._brief.append(Ran(first.command, first.passed, first.output and LEFT_OUT))
                self._bytes += _size(self._brief[-1]) - _size(first)
            else:
                self._bytes -= _size(self._brief.popleft())
                self._dropped += 1

    def _tool(self, name: str, *subjects: object) -> str:
        """On one line that starts with a capital, by which the Sentry tells it from a shell's command."""
        named = ", ".join(str(each).removeprefix(f"{self.folder}/") for each in subjects)
        return " ".join(f"{name} {named}".split())

    def _deny(self, call: str) -> None:
        self._denied[clip(self._named(call), 200)] = None

    def _named(self, call: str) -> str:
        """A long command keeps its end, where a script that writes files goes on to run the tests."""
        call, half = self._clean(call), LONGEST_COMMAND // 2
        return call if len(call) <= LONGEST_COMMAND else f"{call[:half]}…{call[-half:]}"

    def _clean(self, text: str) -> str:
        return hide(text, self._secrets).encode(errors="replace").decode()


def sum_of(usage: object, *names: str) -> int:
    """The sum of those of the fields that hold a count."""
    values = (usage.get(name) for name in names) if isinstance(usage, dict) else ()
    return sum(value for value in values if isinstance(value, int) and 0 < value < 10**12)


def list_price(model: str, plain: int, output: int, cached: int, stored: int) -> float | None:
    """`plain` is the input that was neither read from the cache nor written to it."""
    if not (plain or output or cached or stored):
        return 0
    known = rates(model)
    return None if known is None else known.of(plain + cached + stored, output, cached, stored)


def _size(ran: Ran[str]) -> int:
    return len(msgspec.json.encode(ran))
