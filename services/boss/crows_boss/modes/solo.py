"""One crow answers. The other modes say how they differ from this."""

from crows_shared.settings import Settings
from crows_shared.state import Job


class Solo:
    independent = False  # its crows must not read each other's answers
    needs_every_part = False
    merges = False
    merge_task = ""
    differences = "Where the crows disagree"

    def crew(self, job: Job, best: list[str], settings: Settings) -> list[str]:
        """A crow for each attempt, from those who may fly. None if they are too few for this mode."""
        return best[:1]

    def words(self, result: int, crows: int) -> int:
        """In one crow's answer, if the `result` is to have so many."""
        return result

    def length(self, job: Job, crows: int) -> str:
        """What a crow is told of that."""
        if job.versions or not job.words:
            return "Write as much as the work needs, and no more."
        return f"About {self.words(job.words, crows):,} words should do, unless the request sets a length."

    def merged_length(self, answers: int) -> int:
        """As a multiple of one answer's."""
        return 1

    def round(self, job: Job) -> int:
        return job.round

    def comparison(self, job: Job) -> str | None:
        """If the judge is to compare the answers before any merge, the words that introduce its finding."""
        return None

    def wants_another_round(self, job: Job) -> bool:
        return False
