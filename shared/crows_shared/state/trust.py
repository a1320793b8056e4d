"""The trust ladder."""

from msgspec import Struct

from crows_shared.protocol.names import FLOCK, Level

LEVELS: tuple[Level, ...] = ("stranger", "regular", "trusted")
STRANGER, REGULAR, TRUSTED = range(3)

WATCH = "triage/watch"


class Standing(Struct):
    level: int = STRANGER
    streak: int = 0
    approvals: int = 0
    rejections: int = 0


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

    def move(
        self, who: str, task_type: str, approved: bool, start: int = STRANGER, inherits: bool = False
    ) -> None:
        stood = self.level(who, task_type, start, inherits)
        own = self.records.setdefault(who, {}).setdefault(task_type, Standing(start))
        if not approved:
            own.level, own.streak = max(STRANGER, stood - 1), 0
            own.rejections += 1
            return
        own.approvals += 1
        own.streak += 1
        if own.level < TRUSTED and own.streak >= streak_to_rise(who):
            own.level, own.streak = own.level + 1, 0

    def withdraw_approval(self, who: str, task_type: str, rejections: int) -> None:
        """Undo an approval given at that many `rejections`. A rejection since has ended its streak."""
        own = self.records[who][task_type]
        own.approvals -= 1
        if own.rejections == rejections:
            own.level, own.streak = (
                (own.level, own.streak - 1) if own.streak else (own.level - 1, streak_to_rise(who) - 1)
            )

    def to_promotion(
        self, who: str, task_type: str, start: int = STRANGER, inherits: bool = False
    ) -> int | None:
        """How many more approvals in a row lift `who` above where it stands. None at the top."""
        goal = self.level(who, task_type, start, inherits) + 1
        if goal > TRUSTED:
            return None
        own = self.get(who, task_type, start)
        ways = [(who, own)]
        if inherits and not own.rejections:
            ways.append((FLOCK, self.get(FLOCK, task_type)))
        return min((goal - record.level) * streak_to_rise(name) - record.streak for name, record in ways)


def streak_to_rise(who: str) -> int:
    return 20 if who == FLOCK else 10
