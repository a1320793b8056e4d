"""Forgetting. What is to be erased is kept until it has been, so that a crash half way only delays it.

Nothing goes on with a text that is gone: what cannot do without it ends, and the rest starts over.
"""

from collections.abc import Set

from msgspec.structs import replace

from crows_shared.fold.flights import drop_flight, erase_reply
from crows_shared.fold.jobs import advance, free_crows, start_over, touch
from crows_shared.fold.registry import folds
from crows_shared.protocol.events import Erased, Forgotten, Receipt
from crows_shared.protocol.text import Composed, Ref, Text, join, names
from crows_shared.state import Flock, Job


def jobs_ended_by(flock: Flock, gone: Set[Ref], dispensable: tuple[str, ...]) -> list[Job]:
    """The open jobs that cannot go on without these texts."""

    def needed(receipts: tuple[Receipt, ...]) -> tuple[Receipt, ...]:
        return tuple(receipt for receipt in receipts if receipt.kind not in dispensable)

    shared = {id(job.sources): job.sources for job in flock.jobs.values()}  # a list's jobs have the same
    losing = {key for key, sources in shared.items() if names(sources, gone)}

    def needs(job: Job) -> Job:
        return replace(job, receipts=needed(job.receipts), context=needed(job.context), thread=(), sources=())

    return [
        job
        for job in flock.jobs.values()
        if job.stage not in ("approved", "rejected", "cancelled")
        and (id(job.sources) in losing or names(needs(job), gone))
    ]


@folds(Forgotten)
def _forgotten(flock: Flock, event: Forgotten) -> bool:
    flock.texts_closed = max(flock.texts_closed, event.through)
    if gone := set(event.texts):
        flock.erase(event.texts)
        _drop_flights(flock, gone)
        for job in jobs_ended_by(flock, gone, event.dispensable):
            advance(flock, job, "cancelled")
            free_crows(flock, job)
        for job in flock.jobs.values():
            _cut_history(flock, job, gone, event.dispensable)
        _withdraw_questions(flock, gone)
        _drop_memories(flock, gone)
    return True


def _drop_flights(flock: Flock, gone: Set[Ref]) -> None:
    """Whoever still wants one asks again. A reply may repeat what its call held, so it goes too."""
    for id, flight in list(flock.flights.items()):
        if not names((flight.asked.call, flight.outcome), gone):
            continue
        flight.saw_forgotten = True
        if flight.outcome:
            erase_reply(flock, flight.outcome)
        drop_flight(flock, id)
        if job := flock.jobs.get(flight.asked.job):
            for attempt in job.attempts:
                if id in attempt.steps:
                    start_over(flock, attempt)
            touch(flock, job)


def _cut_history(flock: Flock, job: Job, gone: Set[Ref], dispensable: tuple[str, ...]) -> None:
    def cut(history: Text) -> Text:
        lines = history.parts if isinstance(history, Composed) and "\n" in history.parts else (history,)
        return join(*(line for line in lines if line != "\n" and not names(line, gone)), between="\n")

    if not names([receipt for receipt in job.receipts if receipt.kind in dispensable], gone):
        return
    shown = (
        replace(each, text=cut(each.text)) if each.kind in dispensable else each for each in job.receipts
    )
    job.receipts = tuple(receipt for receipt in shown if receipt.text)
    for attempt in job.attempts:
        if attempt.crow in flock.awaited(job) and not attempt.has_ended:  # it may have read its brief
            start_over(flock, attempt)
    touch(flock, job)


def _withdraw_questions(flock: Flock, gone: Set[Ref]) -> None:
    """A quarantine's case stays open, and a job's ask goes only with its job."""
    for id, ask in list(flock.asks.items()):
        if ask.asked.kind not in ("case", "plan", "output", "budget", "action") and names(ask.asked, gone):
            del flock.asks[id]
    for commands in flock.commands.values():
        for id, command in list(commands.items()):
            if names((command.text, command.work), gone):
                del commands[id]
                drop_flight(flock, command.flight)


def _drop_memories(flock: Flock, gone: Set[Ref]) -> None:
    flock.notes = {id: note for id, note in flock.notes.items() if not names(note, gone)}
    flock.removals = {id: each for id, each in flock.removals.items() if not names(each.change, gone)}
    flock.reasons = [reason for reason in flock.reasons if not names(reason, gone)]
    flock.proposed_notes = [text for text in flock.proposed_notes if not names(text, gone)]
    for nest in flock.nests.values():
        for lines in (nest.recent, *nest.said.values()):
            lines[:] = [line for line in lines if not names(line, gone)]
    for crow in flock.crows.values():
        crow.given = [each for each in crow.given if not names(each, gone)]
        if names(crow.persona, gone):
            crow.persona = ""


@folds(Erased)
def _erased(flock: Flock, event: Erased) -> bool:
    for bundle, places in list(flock.erasing.items()):
        if later := {place: seq for place, seq in places.items() if seq > event.upto}:
            flock.erasing[bundle] = later
        else:
            del flock.erasing[bundle]
    flock.texts_swept = max(flock.texts_swept, event.through)
    return True
