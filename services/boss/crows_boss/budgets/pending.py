"""The budgets as they will stand once this turn's decisions are folded."""

from collections import Counter

from crows_shared.settings import Settings
from crows_shared.state import Flock, Run


class PendingBudget:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._reserved: Counter[str] = Counter()  # by budget
        self._committed: dict[str, int] = {}  # by budget, in place of its own figure
        self._added: Counter[str] = Counter()  # by list
        self._asking: set[str] = set()  # lists
        self._asking_for_money = False

    def clear(self) -> None:
        self._reserved.clear()
        self._committed.clear()
        self._added.clear()
        self._asking.clear()
        self._asking_for_money = False

    def item_limit(self, flock: Flock, job: str) -> int:
        return flock.item_limit(self._settings, job)

    def usual_limit(self, flock: Flock) -> int:
        """An item's, without what the owner has granted it."""
        return flock.limited(self._settings).tokens_per_item

    def list_limit(self, flock: Flock, run: Run) -> int:
        return flock.list_limit(self._settings, run)

    def may_ask_for(self, flock: Flock, run: str) -> bool:
        """Whether no ask for more is open for a list, or about to be. After this, one is."""
        first = run not in self._asking and flock.runs[run].ask not in flock.asks
        self._asking.add(run)
        return first

    def may_ask_for_money(self, flock: Flock) -> bool:
        """The same for the day."""
        first = not self._asking_for_money and flock.today.ask not in flock.asks
        self._asking_for_money = True
        return first

    def used(self, flock: Flock, job: str) -> int:
        """What a budget has spent, or has in the air."""
        budget = flock.budgets[job]
        return budget.spent + budget.reserved + self._reserved[job]

    def item_room(self, flock: Flock, job: str) -> int:
        return self.item_limit(flock, job) - self.used(flock, job)

    def list_room(self, flock: Flock, job: str) -> int:
        """What a budget may still take from its list, its own unused hold included."""
        run = flock.runs.get(flock.budgets[job].run)
        if run is None:
            return self.item_limit(flock, job)
        # Less than none is free if the limit has come down since the holds were taken.
        free = self.list_limit(flock, run) - run.committed - self._added[run.id]
        return max(0, free + self.committed(flock, job) - self.used(flock, job))

    def room(self, flock: Flock, job: str) -> int:
        return min(self.item_room(flock, job), self.list_room(flock, job))

    def committed(self, flock: Flock, job: str) -> int:
        return self._committed.get(job) or flock.budgets[job].committed

    def unsettled(self, flock: Flock, run: str) -> int:
        """What a list has reserved or held, some of which will come back."""
        return flock.runs[run].committed + self._added[run] - flock.runs[run].spent

    def reserve(self, flock: Flock, job: str, tokens: int) -> None:
        self._reserved[job] += tokens
        self.hold(flock, job, 0)

    def hold(self, flock: Flock, job: str, tokens: int) -> int:
        """Set `tokens` more aside, and return the level that the budget is then held to."""
        before, level = self.committed(flock, job), self.used(flock, job) + tokens
        self._committed[job] = max(before, level)
        self._added[flock.budgets[job].run] += max(0, level - before)
        return level
