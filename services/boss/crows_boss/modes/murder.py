"""Several crows answer the same request independently, and the Elder makes one answer of theirs."""

from crows_boss.modes.solo import Solo
from crows_shared.settings import Settings
from crows_shared.state import Job


class Murder(Solo):
    independent = True
    merges = True
    merge_task = "These answers were written independently. Give the best single answer."

    def crew(self, job: Job, best: list[str], settings: Settings) -> list[str]:
        return best[: settings.murder_size] if len(best) > 1 else []

    def comparison(self, job: Job) -> str | None:
        """In a nest it is a conspiracy, and is told how far its crows diverge."""
        return None if job.listed else ""
