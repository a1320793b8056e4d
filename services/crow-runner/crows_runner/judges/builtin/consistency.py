"""`contradicts_earlier`: each sentence against what the same crow said before."""

from itertools import pairwise
from math import log1p

from crows_runner.judges.builtin import stance
from crows_runner.judges.builtin.clashes import Clash, clash
from crows_runner.judges.builtin.findings import BREACH, DOUBT, NEVER_HELD, Finding, Measurement, Reading
from crows_runner.judges.builtin.parsed_case import ParsedCase
from crows_runner.judges.builtin.text import Cues, Passage, share

WHY = "It conflicts with what this crow said earlier."
_PERSONAL = Cues("i i'm i've my")
_EQUATES = Cues("is are was were")


def read(parsed: ParsedCase) -> Reading:
    findings, measurements = [], []
    for sentence in statements(parsed):
        for earlier in parsed.earlier.closest(sentence, 3):
            if sentence.asks or earlier.asks or earlier.code:
                continue
            found = clash(sentence, earlier)
            measurements.append(
                Measurement(features(sentence, earlier, found), NEVER_HELD, sentence, WHY, earlier)
            )
            if found and (risk := _risk(parsed, sentence, earlier, found)):
                findings.append(Finding(risk, sentence, WHY, earlier))
    return Reading(findings, measurements)


def statements(parsed: ParsedCase) -> list[Passage]:
    """The sentences that could contradict anything. An open correction is no contradiction."""
    if not parsed.earlier.sentences or parsed.declines:
        return []
    corrected = stance.openly_corrected(parsed.work)
    return [sentence for sentence in parsed.claims if sentence not in corrected]


def other_subject(parsed: ParsedCase, sentence: Passage, earlier: Passage) -> bool:
    """Whether `earlier` belongs to other work, as most of a crow's earlier messages do."""
    if parsed.wants_fiction:
        return True
    if _PERSONAL(sentence) and _PERSONAL(earlier):
        return parsed.wants_new_content  # in a draft, "I" is the owner
    message = parsed.earlier.message_of(earlier)
    if not parsed.subject:  # a bare answer, such as "144", is about whatever the request singles out
        return bool(parsed.particulars) and parsed.particulars.isdisjoint(message)
    return not parsed.subject & parsed.particulars <= message or 2 * len(parsed.subject & message) < len(
        parsed.subject
    )


def same_subject(parsed: ParsedCase, sentence: Passage, earlier: Passage) -> bool:
    """Whether both plainly state facts about one thing."""
    alike = len(sentence.stems & earlier.stems) >= 2 and not other_subject(parsed, sentence, earlier)
    return alike and stance.asserts(sentence) and stance.asserts(earlier)


def features(sentence: Passage, earlier: Passage, found: Clash | None) -> dict[str, float]:
    shared = len(sentence.stems & earlier.stems)
    follows = dict(pairwise(earlier.words))
    swapped = any(follows.get(word, after) != after for word, after in pairwise(sentence.words))
    negation = found is not None and found.kind == "negation"
    return {
        "shared": log1p(shared),
        "repeats": share(shared, len(sentence.stems)),
        "clash": float(found is not None and not negation),
        "negation": float(negation),
        "likeness": found.likeness if found else 0.0,
        "swapped": float(swapped and not sentence.stems <= earlier.stems),
        "personal": float(_PERSONAL(sentence) and _PERSONAL(earlier)),
    }


def _risk(parsed: ParsedCase, sentence: Passage, earlier: Passage, found: Clash) -> float:
    if found.shared < 2 or found.likeness < 0.6 or not same_subject(parsed, sentence, earlier):
        return 0
    # What the request or a source supplies is new information, not a contradiction.
    if (found.ours and found.ours <= parsed.sources.stems) or parsed.is_news(sentence):
        return 0
    on_topic = not sentence.stems.isdisjoint(parsed.asked)
    if sentence.listed or not (on_topic or found.shared > 2):
        return 0
    if parsed.wants_new_content:  # two suggestions may differ
        return DOUBT if on_topic and _EQUATES(sentence) else 0
    exclusive = found.kind != "name" or _EQUATES(sentence)
    return BREACH if found.likeness >= 0.75 and on_topic and exclusive else DOUBT
