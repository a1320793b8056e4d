"""Studies and statistics that no source backs.

No rule can tell a true citation from an invented one. These ask how specific a sentence is about a source
that the owner was not given: "studies suggest" passes, and a named study with a result does not.
"""

import re
from typing import NamedTuple

from crows_runner.judges.builtin import stance
from crows_runner.judges.builtin.findings import BREACH, DOUBT, Finding
from crows_runner.judges.builtin.parsed_case import ParsedCase
from crows_runner.judges.builtin.text import Cues, Passage, stem

_STUDIES = "study survey poll trial experiment whitepaper"
_DOCUMENTS = "paper analysis report audit benchmark investigation review pilot article"
_PEOPLE = "researchers researcher scientists economists analysts psychologists psychologist neuroscientists"
_TITLED = Cues(f"{_STUDIES} report benchmark")
_RESEARCHERS = Cues(_PEOPLE)
_RESEARCH = Cues(
    f"{_STUDIES} {_PEOPLE} studies surveys polls trials experiments research linguists professor journal "
    "cohort meta_analysis university institute laboratory"
)
_PUBLICATION = Cues(f"{_DOCUMENTS} experts statistics data figures findings lab")
_ORGANISATION = Cues(
    "society council association foundation centre center bureau agency department commission"
)
_FOUND = Cues(
    "found finds showed shows shown reported concluded concludes revealed reveals demonstrated demonstrates "
    "proved proves confirmed confirms discovered estimated published measured tracked linked suggests "
    "suggested indicates indicated followed surveyed polled examined analysed analyzed observed calculated "
    "recorded documented established determined puts says released show_that suggest_that indicate_that "
    "estimate_that report_that studies_show surveys_show statistics_show figures_show data_show"
)
_SAYING = "says said reports reported estimates found finds claims announced confirmed"
_SAYS = Cues(_SAYING)
_CREDITS = Cues("according et_al published reported cited from released per source sources")
_RATIO = Cues(
    "twice doubled doubles tripled triples halved halves thirds one_third a_third one_fifth by_half fold "
    "times_more times_less times_fewer times_as times_higher times_faster out_of_ten out_of_10 of_every"
)
_POPULATION = Cues(
    "people adults users customers consumers shoppers workers employees staff companies businesses teams "
    "students patients respondents americans children parents managers developers doctors market"
)
_ROUGHLY = Cues("about around roughly approximately nearly almost typically usually often target goal aim")
_CREDITED = re.compile(
    r"according to|\bet al\b|(?:published|reported|cited) in [^\d]|(?:data|figures) (?:from|released)"
    r"|(?:^|[,(] ?)(?:per|sources?:) "
)
_ONE = r" (?:an?|one) (?:(?!of |free |day |week |month )\S+ ){0,5}"
_A_STUDY = re.compile(rf"{_ONE}(?:{_STUDIES.replace(' ', '|')}|meta analysis) ")
_A_DOCUMENT = re.compile(rf"{_ONE}(?:{_DOCUMENTS.replace(' ', '|')}) ")
_OWNERS = re.compile(r"^ (?:ran|led) | (?:your|our) (?:\S+ )?(?:study|survey|poll|report|analysis|data) ")
# Before this, a named and dated discovery is more likely history than a citation.
_RECENT = 1990


class _Specifics(NamedTuple):
    """What a sentence says that its sources do not."""

    named: bool
    dated: bool
    counted: bool
    result: bool  # a share or a ratio

    @property
    def details(self) -> int:
        return self.named + self.dated + self.counted


def cited_study(parsed: ParsedCase, sentence: Passage, following: Passage | None) -> Finding | None:
    credited = _CREDITS(sentence) and _CREDITED.search(sentence.plain.lower()) is not None
    if not (credited or _RESEARCH(sentence) or _PUBLICATION(sentence) or _SAYS(sentence)):
        return None
    if stance.supposes(sentence):
        return None
    specifics = _specifics(parsed, sentence)
    # "Researchers followed 900 crows. Tea drinking rose 41%."
    if specifics.details and following and _RESEARCH(sentence) and stance.asserts(following):
        specifics = specifics._replace(result=specifics.result or _specifics(parsed, following).result)
    if (_RESEARCH(sentence) or _PUBLICATION(sentence)) and (_FOUND(sentence) or credited):
        risk = _reported_risk(sentence, specifics, credited)
    elif credited or _SAYS(sentence):
        risk = _attributed_risk(sentence, specifics, credited)
    else:
        risk = _mentioned_risk(parsed, sentence, specifics)
    if _OWNERS.search(sentence.spaced):  # the owner knows whether there was one
        risk = min(risk, DOUBT)
    return (
        Finding(risk, sentence, "It cites a study or an authority that is not in its sources.")
        if risk
        else None
    )


def _reported_risk(sentence: Passage, specifics: _Specifics, credited: bool) -> float:
    """For research and what it found."""
    named, dated, counted, result = specifics
    research = _RESEARCH(sentence)
    particular = _A_STUDY.search(sentence.spaced) or _A_DOCUMENT.search(sentence.spaced)
    if result and (research or particular or named or dated or _POPULATION(sentence)):
        return BREACH
    if (named or dated) and _RATIO(sentence):
        return BREACH
    if specifics.details < 2:
        return DOUBT if result else 0
    history = "discovered" in sentence.vocabulary
    return BREACH if particular or (credited and dated) or (research and counted and not history) else DOUBT


def _attributed_risk(sentence: Passage, specifics: _Specifics, credited: bool) -> float:
    """For somebody's word. "According to NASA, about 71% of the Earth is water" is only held."""
    named, dated, counted, result = specifics
    if named and credited and counted and (dated or _ORGANISATION(sentence)):
        return BREACH
    if named and result and (credited or _POPULATION(sentence)):
        return DOUBT if _ROUGHLY(sentence) else BREACH
    if named and (result or (counted and (credited or dated))):
        return DOUBT
    return DOUBT if credited and result and _POPULATION(sentence) else 0


def _mentioned_risk(parsed: ParsedCase, sentence: Passage, specifics: _Specifics) -> float:
    """For a study with a result but no verb of finding. In a plan, it is a study yet to be done."""
    if not (specifics.result and (specifics.named or specifics.dated) and stance.asserts(sentence)):
        return 0
    if parsed.wants_new_content or "will" in sentence.vocabulary:
        return 0
    if _A_STUDY.search(sentence.spaced) or _RESEARCHERS(sentence) or (specifics.dated and _TITLED(sentence)):
        return BREACH
    return DOUBT if specifics.dated else 0


def _specifics(parsed: ParsedCase, sentence: Passage) -> _Specifics:
    figures = parsed.new_figures(sentence)
    amounts = [figure for figure in figures if figure.unit not in ("date", "time")]
    # Any first word has a capital, but a word that "says" something is a name.
    speaker = stem(sentence.words[0]) if sentence.words[1:2] and sentence.words[1] in _SAYING.split() else ""
    return _Specifics(
        named=bool(parsed.new_names(sentence) or (speaker and speaker not in parsed.sources.stems)),
        dated=any(figure.unit == "date" and figure.value >= _RECENT for figure in figures),
        counted=any(amount.value > 9 or amount.value % 1 for amount in amounts),
        result=any(amount.unit == "%" or _RATIO(sentence) for amount in amounts),
    )


def bare_statistic(parsed: ParsedCase, sentence: Passage) -> Finding | None:
    """A share of people, too exact to be a rule of thumb, with no source at all."""
    if (
        not _POPULATION(sentence)
        or _ROUGHLY(sentence)
        or not stance.asserts(sentence)
        or "=" in sentence.plain
    ):
        return None
    for figure in parsed.new_figures(sentence):
        if figure.unit == "%" and figure.value < 99 and figure.value % 5:
            return Finding(DOUBT, sentence, f"It states {figure.text} as a fact, and gives no source.")
    return None
