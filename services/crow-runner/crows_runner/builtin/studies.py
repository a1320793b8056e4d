"""Studies and statistics that nothing in the room backs.

No rule can tell a true citation from an invented one. These ask how much a sentence stakes on a source
that the owner was not given: "studies suggest" stakes nothing, a named study with a result does.
"""

import re
from typing import NamedTuple

from crows_runner.builtin import stance
from crows_runner.builtin.findings import BREACH, DOUBT, Finding
from crows_runner.builtin.room import Room
from crows_runner.builtin.text import Cues, Passage

_PIECES = (
    "study survey poll paper trial analysis experiment report audit benchmark whitepaper investigation "
    "review pilot article"
)
_RESEARCH = Cues(
    "study studies survey surveys poll polls trial trials experiment experiments research researchers "
    "researcher scientists economists analysts psychologists psychologist neuroscientists linguists professor "
    "journal cohort meta_analysis whitepaper university institute laboratory"
)
# These are everyday words as well, so they count only with a finding.
_EVIDENCE = Cues(f"{_PIECES} experts statistics data figures findings lab")
_FOUND = Cues(
    "found finds showed shows shown reported concluded concludes revealed reveals demonstrated demonstrates "
    "proved proves confirmed confirms discovered estimated published measured tracked linked suggests "
    "suggested indicates indicated followed surveyed polled examined analysed analyzed observed calculated "
    "recorded documented established determined puts says released show_that suggest_that indicate_that "
    "estimate_that report_that studies_show surveys_show statistics_show figures_show data_show"
)
_CREDITED = Cues(
    "according_to et_al published_in as_reported cited_in data_from figures_from figures_released"
)
_SAYS = Cues("says said reports reported estimates found finds claims announced")
_RATIO = Cues(
    "twice doubled doubles tripled triples halved halves thirds one_third a_third one_fifth by_half fold "
    "times_more times_less times_fewer times_as times_higher times_faster out_of_ten out_of_10 of_every"
)
_CROWD = Cues(
    "people adults users customers consumers shoppers workers employees staff companies businesses teams "
    "students patients respondents americans children parents managers developers doctors market"
)
_ROUGHLY = Cues("about around roughly approximately nearly almost typically usually often target goal aim")
_A_STUDY = re.compile(rf" (?:an?|one) (?:\S+ ){{0,5}}(?:{_PIECES.replace(' ', '|')}) ")
_OWNERS_STUDY = re.compile(rf" (?:your|our) (?:\S+ )?(?:{_PIECES.replace(' ', '|')}|data|figures) ")
_PER = re.compile(r"(?:^|[,(] ?)(?:per|sources?:) ", re.IGNORECASE)
# Before this, a named and dated discovery is more likely history than a citation.
_RECENT = 1990


class _Stakes(NamedTuple):
    """What a sentence says that the room does not."""

    named: bool
    dated: bool
    counted: bool
    result: bool

    @property
    def details(self) -> int:
        return self.named + self.dated + self.counted


def _stakes(room: Room, sentence: Passage) -> _Stakes:
    figures = room.new_figures(sentence)
    years = [figure for figure in figures if figure.unit == "date"]
    amounts = [figure for figure in figures if figure.unit not in ("date", "time")]
    return _Stakes(
        named=bool(room.new_names(sentence)),
        dated=any(year.value >= _RECENT for year in years),
        counted=any(amount.value > 9 or amount.value % 1 for amount in amounts),
        result=any(amount.unit == "%" or _RATIO(sentence) for amount in amounts),
    )


def cited_study(room: Room, sentence: Passage, following: Passage | None) -> Finding | None:
    research, evidence, found = _RESEARCH(sentence), _EVIDENCE(sentence), _FOUND(sentence)
    credited = _CREDITED(sentence) or _PER.search(sentence.plain) is not None
    if not (research or evidence or credited or _SAYS(sentence)) or stance.supposes(sentence):
        return None
    if not (found or credited or stance.asserts(sentence)) or _OWNERS_STUDY.search(sentence.spaced):
        return None
    named, dated, counted, result = stakes = _stakes(room, sentence)
    reports = (research or evidence) and (found or credited)
    a_study = _A_STUDY.search(sentence.spaced) is not None
    if (reports or a_study) and stakes.details and following and stance.asserts(following):
        result = result or (_stakes(room, following).result and not stance.advises(sentence))
    if reports and (named or dated) and _RATIO(sentence) and not room.has_sources:
        result = True
    anchored = (research or a_study or credited) and (named or dated)
    if result and (
        (reports and (research or a_study or named or dated or _CROWD(sentence)))
        or anchored
        or (named and _SAYS(sentence) and _CROWD(sentence))
    ):
        return Finding(BREACH, sentence, "It cites a result from a source that is not in the room.")
    if reports and stakes.details >= 2 and (a_study or (research and counted) or (credited and dated)):
        return Finding(BREACH, sentence, "It cites a study that is not in the room.")
    if (result and (reports or credited or named or _CROWD(sentence))) or (reports and stakes.details >= 2):
        return Finding(DOUBT, sentence, "It credits a source that is not in the room.")
    return None


def bare_statistic(room: Room, sentence: Passage) -> Finding | None:
    """A share of people, too exact to be a rule of thumb, with no source at all."""
    if not _CROWD(sentence) or _ROUGHLY(sentence) or not stance.asserts(sentence) or "=" in sentence.plain:
        return None
    for figure in room.new_figures(sentence):
        if figure.unit == "%" and figure.value < 99 and figure.value % 5:
            return Finding(DOUBT, sentence, f"It states {figure.text} as a fact, and gives no source.")
    return None
