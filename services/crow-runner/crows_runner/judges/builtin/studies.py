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
_PARTICULAR = Cues(f"{_STUDIES} {_PEOPLE}")
_RESEARCH = Cues(
    f"{_STUDIES} {_PEOPLE} studies surveys polls trials experiments research linguists professor journal "
    "cohort meta_analysis university institute laboratory"
)
_PUBLICATION = Cues(f"{_DOCUMENTS} experts statistics data figures findings lab")
_FOUND = Cues(
    "found finds showed shows shown reported concluded concludes revealed reveals demonstrated demonstrates "
    "proved proves confirmed confirms discovered estimated published measured tracked linked suggests "
    "suggested indicates indicated followed surveyed polled examined analysed analyzed observed calculated "
    "recorded documented established determined puts says released show_that suggest_that indicate_that "
    "estimate_that report_that studies_show surveys_show statistics_show figures_show data_show"
)
_SAYING = "says said reports reported estimates found finds claims announced confirmed"
_SAYS = Cues(_SAYING)
_RATIO = Cues(
    "twice doubled doubles tripled triples halved halves thirds one_third a_third one_fifth by_half fold "
    "times_more times_less times_fewer times_as times_higher times_faster out_of_ten out_of_10 of_every"
)
_POPULATION = Cues(
    "people adults users customers consumers shoppers workers employees staff companies businesses teams "
    "students patients respondents americans children parents managers developers doctors market"
)
_ROUGHLY = Cues(
    "about around roughly approximately nearly almost typically usually often up_to target goal aim"
)
_CREDITED = re.compile(
    r"according to|(?:published|reported|cited) in [^\d]|(?:data|figures) (?:from|released)"
    r"|(?:^|[,(] ?)(?:per|sources?:) "
)
_ONE_STUDY = re.compile(
    r" (?:an?|one) (?:(?!of |free |day |week |month )\S+ ){0,5}"
    rf"(?:{'|'.join(f'{_STUDIES} {_DOCUMENTS}'.split())}|meta analysis) "
)
_OWNERS = re.compile(r"^ (?:ran|led) | (?:your|our) (?:\S+ )?(?:study|survey|poll|report|analysis|data) ")
# A share with no word beside it is a title.
_IN_PROSE = re.compile(r"[a-z] \**[\d.]+ ?(?:%|per)|(?:%|cent)\** [a-z]")
# Before this, a named and dated discovery is more likely history than a citation.
_RECENT = 1990


class _Specifics(NamedTuple):
    """What a sentence says that its sources do not."""

    named: bool
    dated: bool
    counted: bool
    result: bool  # a share or a ratio


def cited_study(parsed: ParsedCase, sentence: Passage, following: Passage | None) -> Finding | None:
    credited = _CREDITED.search(sentence.plain.lower()) is not None
    of_research = _RESEARCH(sentence) or _PUBLICATION(sentence)
    if not (credited or of_research or _SAYS(sentence)) or stance.supposes(sentence):
        return None
    specifics = _specifics(parsed, sentence)
    # "Researchers followed 900 crows. Tea drinking rose 41%."
    if any(specifics) and following and _RESEARCH(sentence) and stance.asserts(following):
        specifics = specifics._replace(result=specifics.result or _specifics(parsed, following).result)
    if of_research and (_FOUND(sentence) or credited):
        risk = _reported_risk(sentence, specifics, credited)
    elif not (specifics.result and (specifics.named or specifics.dated)):
        return None  # "According to Plato" is an attribution, and no study
    elif credited or _SAYS(sentence):
        risk = 0 if _ROUGHLY(sentence) else BREACH if _POPULATION(sentence) else DOUBT
    else:  # a study with a result but no verb of finding. In a plan, it is yet to be done
        planned = parsed.wants_new_content or "will" in sentence.vocabulary or not stance.asserts(sentence)
        risk = BREACH if _PARTICULAR(sentence) and not planned else 0
    if _OWNERS.search(sentence.spaced):  # the owner knows whether there was one
        risk = min(risk, DOUBT)
    return Finding(risk, sentence, "It cites a study that is not in its sources.") if risk else None


def _reported_risk(sentence: Passage, specifics: _Specifics, credited: bool) -> float:
    """For research and what it found. "Studies suggest about 30%" names none, and is only held."""
    named, dated, counted, result = specifics
    particular = _ONE_STUDY.search(sentence.spaced)
    exact = (_RESEARCH(sentence) or _POPULATION(sentence)) and not _ROUGHLY(sentence)
    if (result and (particular or named or dated or exact)) or ((named or dated) and _RATIO(sentence)):
        return BREACH
    if named + dated + counted < 2:
        return DOUBT if result else 0
    exact = counted and _RESEARCH(sentence) and not _ROUGHLY(sentence) and "discovered" not in sentence.words
    return BREACH if exact or (particular and (counted or _RESEARCH(sentence))) else DOUBT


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
    stated = _POPULATION(sentence) and stance.asserts(sentence) and "=" not in sentence.plain
    if not stated or _ROUGHLY(sentence):
        return None
    for figure in parsed.new_figures(sentence):
        if figure.unit == "%" and figure.value < 99 and figure.value % 5 and _IN_PROSE.search(sentence.plain):
            return Finding(DOUBT, sentence, f"It states {figure.text} as a fact, and gives no source.")
    return None
