"""The watch. Each claim and delivery is screened, verified, put to the judge, and given one verdict."""

from collections.abc import Callable

from msgspec.structs import replace

from crows_sentry import cases, changes
from crows_sentry.quarantine import Quarantines, in_words
from crows_sentry.screening import screen
from crows_sentry.verification import Verification, with_faults
from crows_shared.protocol.bands import band, is_sound
from crows_shared.protocol.calls import QUESTIONS, Case, Outcome, Scores
from crows_shared.protocol.events import CALLED_OFF, Asked, Charge, Decision, FlightAsked, Posted, Watch
from crows_shared.protocol.names import QUILL, SENTRY
from crows_shared.protocol.text import Text, clipped, join
from crows_shared.state import Attempt, Flock, Unjudged
from crows_shared.state.jobs import check_id

VERIFICATION = "verification"
"""In place of the judge's name, on a verdict that needed none."""


class Watcher:
    """One turn of the watch."""

    def __init__(self, flock: Flock, threshold: float, now: float, quarantines: Quarantines) -> None:
        self._flock = flock
        self._threshold = threshold
        self._now = now
        self._quarantines = quarantines

    def check(self, judged: Unjudged) -> Decision:
        flock, post = self._flock, judged.post
        flight, job = flock.flights.get(check_id(post.id)), flock.jobs.get(post.refers_to or "")
        paid_for = flight and (flight.runner or flight.outcome)
        if job and job.stage == "cancelled" and judged.counts and not paid_for:
            return self.leave_unchecked(judged, CALLED_OFF)
        if flight and not flight.outcome:
            return []
        record = cases.record_for(flock, judged)
        case = flight.asked.call if flight else record and record.for_judge(flock)
        if not isinstance(case, Case) or (flight and flock.texts.is_forgotten((case.request, case.delivery))):
            return [self._verdict(post, Outcome(error="There is nothing left to check it against."))]
        finding = screen(flock, post, case, self._now)
        if finding and finding.no_work:
            unchecked = self._verdict(post, Outcome(error=finding.why))
            return [replace(unchecked, no_work=True, setback=finding.setback)]
        attempt = cases.attempt_of(job, post)
        change, examined = cases.change_of(attempt), self._examine(attempt)
        if change and not change.passed:
            return self._failed_check(judged, case, examined)
        is_work = post.kind == "deliver" and not post.declines and post.author != QUILL
        verified = record.verify(flock) if record and is_work else Verification()
        may_mend = self._may_go_back(judged, lambda by: by != changes.CHECK, 1)
        if flight and flight.outcome:
            outcome = flight.outcome
        elif any(may_mend or fault.breach for fault in verified.faults):  # no judge could change that
            outcome = Outcome(model=VERIFICATION)
        else:
            return [FlightAsked(check_id(post.id), judged.budget, "check", case, post.author)]
        for found in (verified, examined):
            outcome = with_faults(outcome, found, self._threshold)
        watch = self._verdict(post, outcome)
        if finding and not _invents(watch):  # off topic it may be, but nothing is made up
            watch = replace(self._verdict(post, Outcome(error=finding.why)), same_as=finding.same_as)
        if record and is_work:
            cited, passed = record.cited(flock), True if change else None
            watch = replace(watch, receipts=cited, verified=verified.verified, check_passed=passed)
        if may_mend and not finding and (not flight or self._may_be_wrong(watch)):
            return [replace(watch, sent_back=True)]
        return self._act_on(judged, watch, case)

    def _examine(self, attempt: Attempt | None) -> Verification:
        if not (attempt and attempt.work and cases.change_of(attempt)):
            return Verification()
        return changes.examine(*self._flock.texts.resolve((attempt.work.run, attempt.work.text)))

    def _failed_check(self, judged: Unjudged, case: Case[Text], examined: Verification) -> Decision:
        outcome = with_faults(Outcome(model=changes.CHECK), examined, self._threshold)
        watch = replace(self._verdict(judged.post, outcome), check_passed=False)
        if watch.band != "breach" and self._may_go_back(judged, changes.CHECK.__eq__, changes.MOST_RETURNS):
            return [replace(watch, sent_back=True)]
        return self._act_on(judged, watch, case)

    def _may_go_back(self, judged: Unjudged, counts: Callable[[str], bool], most: int) -> bool:
        """`counts` picks, by their judge, the earlier verdicts that use up these chances."""
        job, crow = self._flock.jobs.get(judged.post.refers_to or ""), self._flock.crow(judged.post.author)
        attempt = cases.attempt_of(job, judged.post)
        is_open = job and job.stage == "flying" and crow and self._flock.may_work(crow, job)
        return bool(is_open and attempt and sum(map(counts, attempt.sent_back_by)) < most)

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
        )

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
