"""What the Sentry finds in a claim or delivery by itself. It is read once, and kept while the judge works."""

from typing import NamedTuple

from crows_sentry import cases, changes
from crows_sentry.screening import excuse_in
from crows_sentry.verification import Verification
from crows_shared.prose.excuses import Excuse
from crows_shared.protocol.calls import Case
from crows_shared.protocol.events import Receipt
from crows_shared.protocol.names import QUILL
from crows_shared.protocol.text import Text
from crows_shared.state import Flight, Flock, Unjudged


class Inspection(NamedTuple):
    case: Case[Text]  # what the judge reads
    excuse: Excuse | None = None
    of_words: Verification = Verification()  # against its receipts
    cited: tuple[Receipt, ...] = ()
    of_change: Verification = Verification()  # against a coding agent's commit and its checks
    check_passed: bool | None = None  # None: it brings no change


class Inspections:
    """Only a cache: after a restart, or once anything has been forgotten, a delivery is read again."""

    def __init__(self) -> None:
        self._kept: dict[str, Inspection] = {}
        self._generation = 0

    def tidy(self, flock: Flock) -> None:
        if self._generation != flock.texts.generation:
            self._generation, self._kept = flock.texts.generation, {}
        for id in self._kept.keys() - flock.unjudged.keys():
            del self._kept[id]

    def of(self, flock: Flock, judged: Unjudged, check: Flight | None, now: float) -> Inspection | None:
        """None if there is nothing left to hold it against."""
        id = judged.post.id
        found = (check and self._kept.get(id)) or _inspect(flock, judged, check, now)
        if found:
            self._kept[id] = found
        return found


def _inspect(flock: Flock, judged: Unjudged, check: Flight | None, now: float) -> Inspection | None:
    post, inputs = judged.post, cases.inputs_for(flock, judged)
    case = check.asked.call if check else inputs and inputs.for_judge(flock)
    if not isinstance(case, Case) or (check and flock.texts.is_forgotten((case.request, case.delivery))):
        return None
    found = Inspection(case, excuse_in(flock, post, case, now))
    if inputs and post.kind == "deliver" and not post.declines and post.author != QUILL:
        found = found._replace(of_words=inputs.verify(flock), cited=inputs.cited(flock))
    attempt = cases.attempt_of(flock.jobs.get(post.refers_to or ""), post)
    if attempt and attempt.work and (change := cases.change_of(attempt)):
        examined = changes.examine(*flock.texts.resolve((attempt.work.run, attempt.work.text)))
        found = found._replace(of_change=examined, check_passed=change.passed)
    return found
