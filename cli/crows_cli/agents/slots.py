"""The attempts that one crow has going at once: what each is doing, and what it may spend."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from crows_shared.protocol.agent_views import Assignment
from crows_shared.protocol.coding import AgentRun
from crows_shared.protocol.names import clip

Say = Callable[[str], None]


@dataclass(eq=False)
class Slot:
    work: Assignment  # its `dollars_left` is this slot's share
    dollars: float = 0  # of that share, until what was spent is recorded
    doing: str = "starting"
    run: AgentRun[str] | None = None  # as far as it has got, so that one that is stopped is recorded too
    omissions: Sequence[str] = ()  # what the flock would not commit, which may be why there is no change
    began: float = field(default_factory=time.monotonic)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.began

    def keep(self, run: AgentRun[str]) -> None:
        self.run = run


def label(subject: str) -> str:
    return clip(" ".join(subject.split()), 40)


def share(dollars_left: float, busy: list[Slot], slots: int) -> float:
    """An equal part of what no running attempt may spend, so that together they stay within the day's."""
    held = [slot.dollars for slot in busy if slot.dollars]
    return (dollars_left - sum(held)) / (slots - len(held))
