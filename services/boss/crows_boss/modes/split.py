"""An item's parts are flown side by side, and joined."""

from crows_boss.modes.solo import Solo
from crows_shared.settings import Settings
from crows_shared.state import Job


class Split(Solo):
    needs_every_part = True
    merges = True
    merge_task = "Join these parts into one finished piece. Keep every part's substance."

    def crew(self, job: Job, best: list[str], settings: Settings) -> list[str]:
        return [best[place % len(best)] for place in range(len(job.subtasks))] if best else []

    def words(self, result: int, crows: int) -> int:
        return result // crows

    def length(self, job: Job, crows: int) -> str:
        words = f", in about {self.words(job.words, crows):,} words" if job.words else ""
        return f"Other crows write the other parts, so write yours alone{words}."

    def merged_length(self, answers: int) -> int:
        return answers
