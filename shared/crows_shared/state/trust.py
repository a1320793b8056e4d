"""Where everybody stands. `crows_boss/trust.py` decides how that changes."""

from msgspec import Struct

from crows_shared.protocol.names import FLOCK, Level

LEVELS: tuple[Level, ...] = ("stranger", "regular", "trusted")
STRANGER, REGULAR, TRUSTED = range(3)

WATCH = "triage/watch"


class Standing(Struct, frozen=True):
    level: int = STRANGER
    streak: int = 0
    approvals: int = 0
    rejections: int = 0


class Move(Struct, frozen=True):
    """Somebody rose or fell."""

    at: float
    who: str
    task_type: str
    was: int
    now: int
    mock: bool


class Ledger(Struct):
    """Records by crow and task type. The mock brain has a ledger of its own."""

    records: dict[str, dict[str, Standing]] = {}

    def get(self, who: str, task_type: str, start: int = STRANGER) -> Standing:
        return self.records.get(who, {}).get(task_type) or Standing(start)

    def level(self, who: str, task_type: str, start: int = STRANGER, inherits: bool = False) -> int:
        """Where `who` stands. One that `inherits` leans on the flock until its own first rejection."""
        own = self.get(who, task_type, start)
        if inherits and not own.rejections:
            return max(own.level, self.get(FLOCK, task_type).level)
        return own.level
