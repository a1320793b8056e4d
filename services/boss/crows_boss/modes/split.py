"""An item's parts are flown side by side, and joined."""

from crows_boss.modes.solo import Solo
from crows_shared.settings import Settings
from crows_shared.state import Job


class Split(Solo):
    needs_every_part = True
    merge_length = 2
    merge_task = "Join these parts into one finished piece. Keep every part's substance."

    def crew(self, job: Job, best: list[str], settings: Settings) -> list[str]:
        return [best[place % len(best)] for place in range(len(job.subtasks))] if best else []
