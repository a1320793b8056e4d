"""How the owner's answers move trust, and what trust then allows. Trust moves nowhere else."""

from collections.abc import Iterator

from msgspec.structs import astuple, replace

from crows_shared.policy.ladder import LADDER, Ladder
from crows_shared.protocol.events import Decision, Rating, TrustMoved
from crows_shared.protocol.names import FLOCK, SENTRY
from crows_shared.state import Flock, Job
from crows_shared.state.inbox import Opinion
from crows_shared.state.trust import STRANGER, TRUSTED, WATCH, Ledger, Standing


def count(flock: Flock, ladder: Ladder = LADDER) -> Decision:
    """What comes of all that the owner has said since trust last moved."""
    if not flock.opinions:
        return []
    return [TrustMoved(flock.opinions[-1].seq, tuple(_tally(flock, ladder).ratings))]


def lowest_level(flock: Flock, job: Job) -> int:
    """Of a job's crows. An answer counts from the moment that it is given."""
    if flock.shut_out(job):
        return STRANGER
    tally = _tally(flock)
    return min(tally.level(name, job.task_type, job.mock) for name in job.crows)


def of_triage(flock: Flock, job: Job) -> int:
    """How far the Sentry is trusted to plan a job like this one."""
    return _tally(flock).level(SENTRY, f"triage/{job.task_type}", job.mock)


def _tally(flock: Flock, ladder: Ladder = LADDER) -> "_Tally":
    tally = _Tally(flock, ladder)
    for opinion in _in_order(flock.opinions):
        if opinion.was_upheld_on_mock is not None:
            tally.withdraw(SENTRY, WATCH, opinion.was_upheld_on_mock)
        for who, task_type in _records(flock, opinion):
            tally.move(who, task_type, opinion.mock, opinion.approved)
    return tally


def _in_order(opinions: list[Opinion]) -> Iterator[Opinion]:
    """One answer to a batch of plans counts once for each task type."""
    counted: set[Opinion] = set()
    for opinion in opinions:
        if opinion.of != "plan" or opinion not in counted:
            counted.add(opinion)
            yield opinion


def _records(flock: Flock, opinion: Opinion) -> list[tuple[str, str]]:
    """Each try counts for its crows. A job counts once for the flock, by the first answer."""
    if opinion.of in ("flag", "plan"):
        return [(SENTRY, WATCH if opinion.of == "flag" else f"triage/{opinion.task_type}")]
    built_in = any(not flock.crows[name.lower()].outside for name in opinion.crows)
    # The flock comes last, since a first rejection puts a crow one level below where it stood before this.
    for_flock = (FLOCK,) if opinion.of == "result" and built_in and not opinion.second_try else ()
    return [(who, opinion.task_type) for who in (*opinion.crows, *for_flock)]


class _Tally:
    """Works on copies of the ledgers, and notes each change."""

    def __init__(self, flock: Flock, ladder: Ladder) -> None:
        self.ratings: list[Rating] = []
        self._flock = flock
        self._ladder = ladder
        self._ledgers = {mock: Ledger(dict(flock.ledger(mock).records)) for mock in (False, True)}

    def level(self, who: str, task_type: str, mock: bool) -> int:
        return self._ledgers[self._on_mock(who, mock)].level(who, task_type, *self._flock.starting_trust(who))

    def move(self, who: str, task_type: str, mock: bool, approved: bool) -> None:
        mock, (start, _) = self._on_mock(who, mock), self._flock.starting_trust(who)
        own = self._ledgers[mock].get(who, task_type, start)
        if not approved:
            level = max(STRANGER, self.level(who, task_type, mock) - 1)
            now = Standing(level, 0, own.approvals, own.rejections + 1)
        elif own.level < TRUSTED and own.streak + 1 >= self._ladder.streak_to_rise(who):
            now = Standing(own.level + 1, 0, own.approvals + 1, own.rejections)
        else:
            now = Standing(own.level, own.streak + 1, own.approvals + 1, own.rejections)
        self._set(who, task_type, mock, now)

    def withdraw(self, who: str, task_type: str, mock: bool) -> None:
        """Take back an approval, and the step up that it may have brought."""
        own = self._ledgers[mock].get(who, task_type)
        if own.streak:
            own = replace(own, streak=own.streak - 1)
        elif own.level and not own.rejections:
            own = replace(own, level=own.level - 1, streak=self._ladder.streak_to_rise(who) - 1)
        self._set(who, task_type, mock, replace(own, approvals=own.approvals - 1))

    def _on_mock(self, who: str, mock: bool) -> bool:
        return self._flock.ledger(mock, self._flock.crow(who)) is self._flock.mock_ledger

    def _set(self, who: str, task_type: str, mock: bool, standing: Standing) -> None:
        records = self._ledgers[mock].records
        records[who] = records.get(who, {}) | {task_type: standing}
        self.ratings.append(Rating(who, task_type, mock, *astuple(standing)))
