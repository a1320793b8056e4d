"""Which stored texts an event of format 1 may have copied, whole or clipped."""

from collections import defaultdict
from collections.abc import Iterator

from crows_boss.format_1.calls import case_for
from crows_shared.protocol.events import (
    AnyEvent,
    Asked,
    Finished,
    Merged,
    Posted,
    Quarantined,
    Stalled,
    Watch,
)
from crows_shared.protocol.text import Text, clipped, refs_in
from crows_shared.state import Flock, Job
from crows_shared.state.jobs import check_id


class Quotes:
    """For one record. A verdict or an ending drops from the state what the events after it still quote."""

    def __init__(self, flock: Flock) -> None:
        self._flock = flock
        self._earlier: dict[str, list[Text]] = defaultdict(list)  # by the id of a message or a job

    def open_to(self, event: AnyEvent) -> list[Text]:
        """Only texts of the same piece of work, so that forgetting one leaves no hole in another."""
        return list(self._open_to(event))

    def note(self, event: AnyEvent, quoted: list[Text]) -> None:
        """Call it before the event is folded."""
        if isinstance(event, Quarantined) and (hit := self._flock.last_hits.get(event.crow)):
            self._earlier[event.case.removesuffix("-case") + "-flag"].append(hit[1])
        elif isinstance(event, Watch | Finished | Stalled | Posted):
            self._earlier[event.subject] += (*quoted, *refs_in(event))

    def _open_to(self, event: AnyEvent) -> Iterator[Text]:
        flock = self._flock
        match event:
            case Posted(kind="deliver"):
                yield from self._outcome(event.id)
            case Watch() if judged := flock.unjudged.get(event.message):
                yield from self._outcome(check_id(event.message))
                case = case_for(flock, judged)
                yield from (clipped(case.request, 200), case.request, case.background, *case.earlier)
                yield from refs_in(case)
            case Merged() if job := flock.jobs.get(event.job):
                yield from self._outcome(job.merge_id)
            case Finished() | Stalled() if job := flock.jobs.get(event.job):
                yield from self._of_job(job)
            case Asked() | Posted():
                cause = event.refers_to or ""
                yield from (*self._earlier.get(cause, ()), *self._earlier.get(event.id, ()))
                if job := flock.jobs.get(event.job if isinstance(event, Asked) else cause):
                    yield from self._of_job(job)
                if command := flock.commands.get(event.author, {}).get(cause):
                    yield from self._outcome(command.flight)
                    yield from refs_in((command.text, command.work))
                    yield command.history.digest if command.history else ""

    def _outcome(self, flight: str) -> Iterator[Text]:
        if found := self._flock.flights.get(flight):
            yield from refs_in(found.outcome)

    def _of_job(self, job: Job) -> Iterator[Text]:
        for flight in sorted(job.flights):
            yield from self._outcome(flight)
        yield from (clipped(job.text, 200), job.output, job.trouble)
        yield from refs_in((job.notes, job.subtasks, job.why, job.plan_note, job.plan_feedback, job.feedback))
        yield from refs_in((job.merge_error, job.attempts, job.merge, job.text))
