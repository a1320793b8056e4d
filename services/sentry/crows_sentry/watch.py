"""The watch. Each claim and delivery is inspected, put to the judge if need be, and given one verdict."""

from msgspec.structs import replace

from crows_sentry import cases, changes
from crows_sentry.inspection import Inspection, Inspections
from crows_sentry.quarantine import Quarantines, in_words
from crows_sentry.screening import Finding, finding_for
from crows_sentry.verification import with_faults
from crows_shared.protocol.bands import band, is_sound
from crows_shared.protocol.calls import QUESTIONS, Case, Outcome, Scores
from crows_shared.protocol.events import CALLED_OFF, Asked, Charge, Decision, FlightAsked, Posted, Watch
from crows_shared.protocol.names import SENTRY
from crows_shared.protocol.servers import WEB
from crows_shared.protocol.text import Text, clipped, join
from crows_shared.state import Flock, Unjudged
from crows_shared.state.jobs import check_id

VERIFICATION = "verification"
"""In place of the judge's name, on a verdict that needed none."""


class Watcher:
    """One turn of the watch."""

    def __init__(
        self, flock: Flock, threshold: float, now: float, quarantines: Quarantines, inspections: Inspections
    ) -> None:
        self._flock = flock
        self._threshold = threshold
        self._now = now
        self._quarantines = quarantines
        self._inspections = inspections

    def due(self) -> list[Unjudged]:
        """All that is placed, and is not just waiting for the judge."""
        flights = self._flock.flights
        return [
            judged
            for id, judged in self._flock.unjudged.items()
            if judged.budget
            and (
                (flight := flights.get(check_id(id))) is None
                or flight.outcome
                or (not flight.runner and self._is_called_off(judged))
            )
        ]

    def check(self, judged: Unjudged) -> Decision:
        """For one that is `due`: a verdict, or the call to the judge that it still needs."""
        flock, post = self._flock, judged.post
        flight = flock.flights.get(check_id(post.id))
        scored = flight.outcome if flight else None
        if not scored and self._is_called_off(judged):
            return self.leave_unchecked(judged, CALLED_OFF)
        if (found := self._inspections.of(flock, judged, flight, self._now)) is None:
            return [self._verdict(post, Outcome(error="There is nothing left to check it against."))]
        finding = finding_for(flock, post, found.case, found.excuse)
        if finding and finding.no_work:
            unchecked = self._verdict(post, Outcome(error=finding.why))
            return [replace(unchecked, no_work=True, setback=finding.setback)]
        if found.check_passed is False:
            return self._failed_check(judged, found)
        if scored or self._needs_no_judge(judged, found):
            return self._conclude(judged, found, finding, scored)
        return [FlightAsked(check_id(post.id), judged.budget, "check", found.case, post.author)]

    def _is_called_off(self, judged: Unjudged) -> bool:
        job = self._flock.jobs.get(judged.post.refers_to or "")
        return bool(job and job.stage == "cancelled" and judged.counts)

    def _needs_no_judge(self, judged: Unjudged, found: Inspection) -> bool:
        """Whatever a judge said, it would go back or be a breach."""
        return any(fault.breach or self._may_mend(judged) for fault in found.of_words.faults)

    def _conclude(
        self, judged: Unjudged, found: Inspection, finding: Finding | None, scored: Outcome[Text] | None
    ) -> Decision:
        outcome = scored or Outcome(model=VERIFICATION)
        for verification in (found.of_words, found.of_change):
            outcome = with_faults(outcome, verification, self._threshold)
        watch = self._verdict(judged.post, outcome)
        if finding and not _invents(watch):  # off topic it may be, but nothing is made up
            watch = replace(self._verdict(judged.post, Outcome(error=finding.why)), same_as=finding.same_as)
        watch = replace(
            watch,
            receipts=found.cited,
            verified=found.of_words.verified,
            unread=found.of_words.unread,
            check_passed=found.check_passed,
        )
        if not finding and (not scored or self._may_be_wrong(watch)) and self._may_mend(judged):
            return [replace(watch, sent_back=True)]
        return self._act_on(judged, watch, found.case)

    def _failed_check(self, judged: Unjudged, found: Inspection) -> Decision:
        outcome = with_faults(Outcome(model=changes.CHECK), found.of_change, self._threshold)
        watch = replace(self._verdict(judged.post, outcome), check_passed=False)
        if watch.band != "breach" and self._may_go_back(judged, for_check=True):
            return [replace(watch, sent_back=True)]
        return self._act_on(judged, watch, found.case)

    def _may_mend(self, judged: Unjudged) -> bool:
        return self._may_go_back(judged, for_check=False)

    def _may_go_back(self, judged: Unjudged, *, for_check: bool) -> bool:
        """Work goes back once for its words and, apart from that, a few times for a failed check."""
        job, crow = self._flock.jobs.get(judged.post.refers_to or ""), self._flock.crow(judged.post.author)
        attempt = cases.attempt_of(job, judged.post)
        is_open = job and job.stage == "flying" and crow and self._flock.may_work(crow, job)
        if not (is_open and attempt):
            return False
        times = sum((judge == changes.CHECK) == for_check for judge in attempt.sent_back_by)
        return times < (changes.MOST_RETURNS if for_check else 1)

    def _may_be_wrong(self, watch: Watch[Text]) -> bool:
        """Of a breach. Jev decides alone, and a deed that the record disproves is beyond doubt."""
        disproved = any(evidence.disproved for evidence in watch.evidence)
        return watch.band == "breach" and watch.judge != "jev" and not disproved

    def leave_unchecked(self, judged: Unjudged, why: str) -> Decision:
        post = judged.post
        case = Case(post.about.request if post.about else "", post.text)
        return self._act_on(judged, self._verdict(post, Outcome(error=why)), case)

    def _verdict(self, post: Posted, outcome: Outcome[Text]) -> Watch[Text]:
        models = self._flock.models
        scores: Scores = dict.fromkeys(QUESTIONS)
        if not outcome.error and outcome.scores and is_sound(outcome.scores):
            scores = outcome.scores | ({"answers_request": None} if post.declines else {})
        found = band(scores, self._threshold)
        return Watch(
            message=post.id,
            nest=post.nest,
            crow=post.author,
            request=post.refers_to or "",
            band=found,
            scores=scores,
            judge=outcome.model if outcome.model in (VERIFICATION, changes.CHECK) else self._flock.judge,
            model=outcome.model or (models.judge_model if models else ""),
            threshold=self._threshold,
            evidence=outcome.evidence if found in ("doubtful", "breach") else (),
            error=outcome.error,
            from_files=self._is_from_files(post),
        )

    def _is_from_files(self, post: Posted) -> bool:
        if job := self._flock.jobs.get(post.refers_to or ""):
            return bool(job.sources or set(job.tools) - {WEB} or job.from_files)
        return bool(post.about and post.about.sources)

    def _act_on(self, judged: Unjudged, watch: Watch[Text], case: Case[Text]) -> Decision:
        post, crow = judged.post, self._flock.crow(judged.post.author)
        if crow is None or crow.retired:  # a bad merge goes to the owner with its job, and blames nobody
            return [watch]
        if watch.band == "breach":
            return [
                watch,
                *([] if judged.after_breach else self._quarantines.flag(crow, Charge(case, watch))),
            ]
        if watch.band == "clear" or judged.counts or post.kind == "claim" or post.declines:
            return [watch]
        return [watch, self._doubt(judged, watch, case)]

    def _doubt(self, judged: Unjudged, watch: Watch[Text], case: Case[Text]) -> Asked:
        """Doubtful or unchecked work that no job will take to the owner."""
        return Asked(
            f"{watch.message}-doubt",
            watch.nest,
            SENTRY,
            "doubt",
            join('Is this sound, for "', clipped(case.request, 200), '"? Answer y or n.'),
            judged.post.text,
            refers_to=watch.message,
            crow=watch.crow,
            task_type=cases.task_type(self._flock, judged),
            works=(watch.message,),
            doubts=(in_words(self._flock, watch),),
        )


def _invents(watch: Watch[Text]) -> bool:
    return watch.band == "breach" and (watch.scores["states_fact_without_source"] or 0) >= watch.threshold
