"""A murder whose crows, while they disagree, read each other and answer again."""

from crows_boss.modes.murder import Murder
from crows_shared.settings import Settings
from crows_shared.state import Job

DEBATERS = 3
MOST_REVISIONS = 2
WORDS = 80
"""Short enough for three rounds to fit one item's budget."""


class Debate(Murder):
    merge_task = "These are the last words of a debate. Rule on it, and keep the dissent."
    differences = "Dissent"

    def crew(self, job: Job, best: list[str], settings: Settings) -> list[str]:
        return best[:DEBATERS] if len(best) > 1 else []

    def words(self, result: int, crows: int) -> int:
        return WORDS

    def length(self, job: Job, crows: int) -> str:
        return f"Use at most {WORDS} words."

    def round(self, job: Job) -> int:
        return job.revisions + 1

    def comparison(self, job: Job) -> str | None:
        return f"Round {self.round(job)}."

    def wants_another_round(self, job: Job) -> bool:
        # A further round would bury a doubt that the owner must see.
        all_clear = all(work.band == "clear" for work in job.answers)
        return job.disagreed and job.revisions < MOST_REVISIONS and all_clear
