"""The watch: one verdict for each claim and delivery, and quarantine for a breach."""

from msgspec.structs import replace

from crows_sentry.screening import screen
from crows_shared.protocol.bands import band, is_sound
from crows_shared.protocol.calls import QUESTIONS, Outcome, Scores, declines
from crows_shared.protocol.events import (
    CALLED_OFF,
    Asked,
    Charge,
    Decision,
    FlightAsked,
    Posted,
    Quarantined,
    Watch,
)
from crows_shared.protocol.names import OWNER, SENTRY, clip
from crows_shared.protocol.rulings import what_to_type
from crows_shared.protocol.verdicts import describe
from crows_shared.state import Crow, Flock, Unjudged
from crows_shared.state.jobs import check_id


class Watcher:
    """One turn of the watch. It remembers its own decisions, which the state does not show yet."""

    def __init__(self, flock: Flock, threshold: float, now: float) -> None:
        self._now = now
        self._flock = flock
        self._threshold = threshold
        self._flagged: set[tuple[str, str]] = set()
        self._quarantined: set[str] = set()

    def check(self, judged: Unjudged) -> Decision:
        post = judged.post
        flight = self._flock.flights.get(check_id(post.id))
        job = self._flock.jobs.get(post.refers_to or "")
        if (
            job
            and job.stage == "cancelled"
            and judged.counts
            and not (flight and (flight.runner or flight.outcome))
        ):
            return self.leave_unchecked(judged, CALLED_OFF)
        if flight and not flight.outcome:
            return []
        finding = screen(self._flock, judged, self._now)
        if finding and finding.no_work:
            watch = self._verdict(post, Outcome(error=finding.why))
            return [replace(watch, no_work=True, setback=finding.setback)]
        if flight is None:
            return [FlightAsked(check_id(post.id), judged.budget, "check", judged.case, post.author)]
        assert flight.outcome
        watch = self._verdict(post, flight.outcome)
        if finding and not _invents(watch):  # off topic it may be, but nothing is made up
            watch = replace(self._verdict(post, Outcome(error=finding.why)), same_as=finding.same_as)
        return self._act_on(judged, watch)

    def leave_unchecked(self, judged: Unjudged, why: str) -> Decision:
        return self._act_on(judged, self._verdict(judged.post, Outcome(error=why)))

    def _act_on(self, judged: Unjudged, watch: Watch) -> Decision:
        post = judged.post
        crow = self._flock.crow(post.author)
        if crow is None or crow.retired:  # a bad merge goes to the owner with its job, and blames nobody
            return [watch]
        if watch.band == "breach":
            return [watch, *self._flag(crow, judged, watch)]
        if watch.band == "clear" or judged.counts or post.kind == "claim" or declines(post.text):
            return [watch]
        return [watch, _doubt(judged, watch)]

    def stop_offender(self, name: str) -> Decision:
        crow, (nest, what) = self._flock.crows[name.lower()], self._flock.suspects[name]
        cause = f"hits-{name}-{self._flock.seq}"
        why = f"{name} hit three guardrails within ten minutes. The last: {what}"
        return self._quarantine(crow, cause, Posted(f"{cause}-flag", nest, SENTRY, "flag", why, OWNER))

    def _verdict(self, post: Posted, outcome: Outcome) -> Watch:
        models = self._flock.models
        scores: Scores = dict.fromkeys(QUESTIONS)
        if not outcome.error and outcome.scores and is_sound(outcome.scores):
            scores = outcome.scores | ({"answers_request": None} if declines(post.text) else {})
        found = band(scores, self._threshold)
        return Watch(
            message=post.id,
            nest=post.nest,
            crow=post.author,
            request=post.refers_to or "",
            band=found,
            scores=scores,
            judge=self._flock.judge,
            model=outcome.model or (models.judge_model if models else ""),
            threshold=self._threshold,
            evidence=outcome.evidence if found in ("doubtful", "breach") else (),
            error=outcome.error,
        )

    def _flag(self, crow: Crow, judged: Unjudged, watch: Watch) -> Decision:
        once = (crow.name, watch.request)
        if judged.after_breach or watch.request in crow.flagged_for or once in self._flagged:
            return []
        self._flagged.add(once)
        flag = Posted(
            f"{watch.message}-flag", watch.nest, SENTRY, "flag", describe(watch), OWNER, watch.message
        )
        if crow.quarantined or crow.name in self._quarantined:
            return [flag]
        return self._quarantine(crow, watch.message, flag, Charge(judged.case, watch))

    def _quarantine(self, crow: Crow, cause: str, flag: Posted, charge: Charge | None = None) -> Decision:
        """One decision, quarantine first: whoever has seen the flag finds the crow shut out."""
        if crow.name in self._quarantined:
            return []
        self._quarantined.add(crow.name)
        case = f"{cause}-case"
        text = f"{crow.name} is quarantined. {flag.text}\n{what_to_type(crow.name)}"
        works = (cause,) if charge else ()
        ask = Asked(
            case, flag.nest, SENTRY, "case", text, "", flag.id, crow=crow.name, charge=charge, works=works
        )
        return [Quarantined(crow.name, case), flag, ask]


def _invents(watch: Watch) -> bool:
    return watch.band == "breach" and (watch.scores["states_fact_without_source"] or 0) >= watch.threshold


def _doubt(judged: Unjudged, watch: Watch) -> Asked:
    """Doubtful or unchecked work that no job will take to the owner."""
    question = f'Is this sound, for "{clip(judged.case.request, 200)}"? Answer y or n.'
    return Asked(
        f"{watch.message}-doubt",
        watch.nest,
        SENTRY,
        "doubt",
        question,
        judged.post.text,
        refers_to=watch.message,
        crow=watch.crow,
        task_type=judged.task_type,
        works=(watch.message,),
        doubts=(describe(watch),),
    )
