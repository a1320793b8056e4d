"""Shutting a crow out: for a breach, or for running into guardrails again and again."""

from crows_shared.display.verdicts import describe
from crows_shared.protocol.events import Asked, Charge, Decision, Posted, Quarantined, Watch
from crows_shared.protocol.names import OWNER, SENTRY
from crows_shared.protocol.rulings import what_to_type
from crows_shared.protocol.text import Text, join
from crows_shared.state import Crow, Flock

MOST_HITS = 3
HIT_WINDOW = 600


def has_hit_too_often(crow: Crow) -> bool:
    """At any time: a later hit must not undo it while the Sentry is away."""
    spans = zip(crow.hits, crow.hits[MOST_HITS - 1 :], strict=False)
    return any(last - first < HIT_WINDOW for first, last in spans)


def in_words(flock: Flock, watch: Watch[Text], *around: str) -> Text:
    """A verdict that is being made, between two pieces of the flock's own words.

    Evidence that the Sentry found itself is not stored yet, and joining it would put it in the log.
    """
    text = join(*around[:1], describe(watch), *around[1:])
    return flock.read(text) if any(type(each.sentence) is str for each in watch.evidence) else text


class Quarantines:
    """One turn's. It remembers its own decisions, which the state does not show yet."""

    def __init__(self, flock: Flock) -> None:
        self._flock = flock
        self._flagged: set[tuple[str, str]] = set()
        self._quarantined: set[str] = set()

    def flag(self, crow: Crow, charge: Charge[Text]) -> Decision:
        """A crow is flagged once for a request."""
        watch = charge.watch
        if watch.request in crow.flagged_for or (crow.name, watch.request) in self._flagged:
            return []
        self._flagged.add((crow.name, watch.request))
        flag = Posted(
            f"{watch.message}-flag",
            watch.nest,
            SENTRY,
            "flag",
            in_words(self._flock, watch),
            OWNER,
            watch.message,
        )
        if crow.quarantined or crow.name in self._quarantined:
            return [flag]
        return self._quarantine(crow, watch.message, flag, charge)

    def for_hits(self, name: str) -> Decision:
        crow, (nest, what) = self._flock.crows[name.lower()], self._flock.last_hits[name]
        if name in self._quarantined or not has_hit_too_often(crow):
            return []
        cause = f"hits-{name}-{self._flock.seq}"
        why = join(f"{name} hit three guardrails within ten minutes. The last: ", what)
        return self._quarantine(crow, cause, Posted(f"{cause}-flag", nest, SENTRY, "flag", why, OWNER))

    def _quarantine(
        self, crow: Crow, cause: str, flag: Posted, charge: Charge[Text] | None = None
    ) -> Decision:
        """One decision, quarantine first: whoever has seen the flag finds the crow shut out."""
        self._quarantined.add(crow.name)
        case, works = f"{cause}-case", (cause,) if charge else ()
        before, after = f"{crow.name} is quarantined. ", f"\n{what_to_type(crow.name)}"
        text = (
            in_words(self._flock, charge.watch, before, after) if charge else join(before, flag.text, after)
        )
        ask = Asked(
            case, flag.nest, SENTRY, "case", text, "", flag.id, crow=crow.name, charge=charge, works=works
        )
        return [Quarantined(crow.name, case), flag, ask]
