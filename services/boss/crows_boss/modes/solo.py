"""One crow answers. The other modes say how they differ from this."""

from crows_shared.protocol.calls import words_for
from crows_shared.settings import Settings
from crows_shared.state import Job


class Solo:
    independent = False  # its crows must not read each other's answers
    needs_every_part = False
    merge_length = 0  # as a multiple of one answer's. 0: nothing is merged
    merge_task = ""
    differences = "Where the crows disagree"

    def crew(self, job: Job, best: list[str], settings: Settings) -> list[str]:
        """A crow for each attempt, from those who may fly. None if they are too few for this mode."""
        return best[:1]

    def words(self, job: Job) -> int:
        return words_for(job.max_tokens)

    def round(self, job: Job) -> int:
        return job.round

    def comparison(self, job: Job) -> str | None:
        """If the judge is to compare the answers before any merge, the words that introduce its finding."""
        return None

    def wants_another_round(self, job: Job) -> bool:
        return False
