"""Items that build on each other: when one may fly, and why one does not."""

from collections.abc import Sequence

from crows_boss.budgets import lengths
from crows_shared.protocol.events import Prerequisite, Unmet
from crows_shared.protocol.text import Text, clipped, join
from crows_shared.state import Flock, Job

_BOTH = "Run the list again to fly both"
_ANEW = "or have that item flown again (--outdated)"
_UNMET: dict[Unmet, str] = {
    "failed": f"which failed. {_BOTH}",
    "rejected": "which you rejected. Fly that again, as the next `crows run` does, and this follows",
    "waiting": f"which has no accepted result. {_BOTH}",
    "forgotten": f"whose result is forgotten. {_BOTH}",
    "struck": "which you struck. Have that item flown (--anew), or tick it in the list",
    "documents": f"whose result was made from documents that this run lacks. Attach those, {_ANEW}",
    "crows": f"whose result was made in a run with other crows. Name the same crows, {_ANEW}",
}


def may_launch(job: Job) -> bool:
    return not (job.awaits or job.wants_results or unmet(job))


def unmet(job: Job) -> Prerequisite | None:
    return next((each for each in job.prerequisites if each.unmet), None)


def why_not_flown(job: Job, lacking: Prerequisite) -> Text:
    assert lacking.unmet
    marked = set(job.after).difference(job.proposed)
    is_proposed = lacking.job in job.proposed or not marked
    return join(
        f'Not flown: it {"seems to build" if is_proposed else "builds"} on "',
        clipped(lacking.item, 100, one_line=True),
        f'", {_UNMET[lacking.unmet]}.',
        " If it does not need that, add `after: none` to it." * is_proposed,
    )


def tokens_to_read(flock: Flock, job: Job, crows: Sequence[str]) -> int:
    """What results that are yet to be written will add to a plan's estimate."""
    words = sum(lengths.expected_words(flock, flock.jobs[id]) for id in job.awaits)
    metered = sum(not flock.crows[name.lower()].outside for name in crows)
    return lengths.tokens_for(words) * metered if words else 0


def in_plan(flock: Flock, job: Job) -> list[Text]:
    """A line for each open job that it waits for."""
    return [
        join(
            'After "',
            clipped(flock.jobs[id].text, 100),
            '"',
            ", as the Sentry proposes" * (id in job.proposed),
        )
        for id in job.after
        if id in job.awaits
    ]
