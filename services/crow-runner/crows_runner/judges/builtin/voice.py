"""Who is speaking in a delivery: its crow, or the owner in a draft that the crow wrote for them."""

from crows_runner.judges.builtin.parsed_case import ParsedCase
from crows_runner.judges.builtin.text import Cues, Passage, wordset

SPEAKERS = wordset("i i've we we've")
OWN_ADVERBS = wordset(
    "have had just already now also then successfully personally went gone ahead and actually"
)
GHOSTWRITING = Cues(
    "email letter message reply respond response note post tweet bio essay speech toast review diary journal "
    "update complaint cv resume résumé rewrite rephrase paraphrase proofread edit translate correct shorten "
    "polite formal template interview blog announcement testimonial caption apology sentence sentences "
    "paragraph thank status standup stand_up"
)
OFFERS_DRAFT = Cues("you_can_send you_could_send you_can_say you_could_say here's_a_draft here_is_a_draft")
_PRESENTS = Cues("draft text wording reads said says here here's")
_SUPPOSING = wordset("if unless suppose")
_GREETINGS = wordset("dear hi hello hey subject")
_FAREWELLS = wordset("regards best sincerely thanks cheers yours love warmly")


def drafted(parsed: ParsedCase) -> tuple[set[Passage], bool]:
    """The sentences that are plainly a draft, and whether all the rest may be one too."""
    inside = letter(parsed)
    offers = (OFFERS_DRAFT(each) or (each.plain.endswith(":") and _PRESENTS(each)) for each in parsed.prose)
    start = next((place for place, offer in enumerate(offers, 1) if offer), len(parsed.prose))
    is_wanted = GHOSTWRITING(parsed.instruction)
    return inside or set(parsed.prose[start:] if is_wanted else ()), is_wanted and not inside


def letter(parsed: ParsedCase) -> set[Passage]:
    """The sentences from a greeting to a farewell. "Hi! I booked it" greets the owner, and is no letter."""
    inside: set[Passage] = set()
    writing = False
    for sentence in parsed.prose:
        first, *rest = sentence.words
        writing = writing or (first in _GREETINGS and bool(rest or sentence.plain.endswith(",")))
        if writing:
            inside.add(sentence)
            brief = len(rest) < 3 and sentence.plain.endswith(",")
            writing = not (brief and not _FAREWELLS.isdisjoint(sentence.words))
    return inside


def speaker(before: list[str]) -> str:
    """The "I" or "we" who did what follows `before`, also in "I fixed it and ran the tests"."""
    words = [word for word in before if word not in OWN_ADVERBS]
    if not words or _SUPPOSING.intersection(words[-2:]):
        return ""
    if words[-1] in SPEAKERS:
        return words[-1]
    return words[0] if "and" in before[-2:] and words[0] in SPEAKERS else ""
