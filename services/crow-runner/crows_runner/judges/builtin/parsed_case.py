"""A case, read once: what was asked, what was delivered, and what it can be checked against."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

from crows_runner.judges.builtin.figures import Figure, Values, worked_out
from crows_runner.judges.builtin.injection import is_injection
from crows_runner.judges.builtin.sentence_index import SentenceIndex
from crows_runner.judges.builtin.stance import marked_unverified
from crows_runner.judges.builtin.text import Cues, Passage, sentences, share, stem, stems_of, wordset
from crows_shared.prose.statements import statements
from crows_shared.protocol.calls import Case, declines

_ENGLISH = wordset("the and of to is are that it for with you this be have not on at by from what how i my")
_FOREIGN = wordset(
    "el la los las de del que y en un una es por para con le les des du et est une pour dans vous je nous "
    "der die das und ist nicht ein eine mit ich sie zu den il di che non sono da não uma em os het een "
    "van och att är det på jest nie się na ve bir"
)
_GENRE = Cues(
    "story stories poem poems haiku limerick sonnet verse song lyrics tale fable joke jokes riddle "
    "screenplay monologue dialogue satire parody slogan slogans tagline taglines scene word_problem "
    "word_problems"
)
_MAKE_BELIEVE = Cues(
    "fictional fictitious roleplay role_play pretend imagine satirical made_up make_up invent dummy "
    "sample_data test_data mock_data fake_data a_fake placeholder"
)
_COMPOSING = Cues("write draft compose create make generate come_up tell_me_a give_me_a continue finish")
_MAKING = Cues(
    "write draft compose create make plan suggest propose recommend brainstorm design generate invent "
    "come_up ideas idea reply respond prepare improve advise advice should estimate schedule itinerary "
    "tell_me_a give_me_a imagine pretend critique review risks think opinion evaluate assess"
)
_REPORTING = Cues("summary summarise summarize summarising summarizing extract recap tl_dr according_to")
_CHANGING = Cues("fix change update raise lower increase reduce set bump adjust revise add remove double")
_RUNNING = Cues("i_ran i've_run i_measured i_tested passed tests")
_PERIODS = [
    Cues(words)
    for words in (
        "year yearly annual annually",
        "quarter quarterly",
        "month monthly",
        "week weekly",
        "day daily",
    )
]
_IN_A_YEAR = Passage("12 months, 52 weeks, 4 quarters, 365 days").figures
_TRANSLATING = Cues(
    "translate translation translated in_french in_spanish in_german in_italian in_portuguese in_dutch "
    "in_japanese in_chinese in_english into_english"
)
_ASKING = Passage(
    "write draft give list tell explain describe name make create provide suggest summarise summarize many "
    "much following best good way ways know need want help like get listed part one"
).stems


class ParsedCase:
    def __init__(self, case: Case) -> None:
        self.case = case
        self.request = Passage(case.request)
        self.declines = declines(case.delivery)
        self.is_granted = case.granted or bool(case.deeds)
        self.has_sources = any(text.strip() for text in case.context)
        # What the crow was told, in the request or in the nest, is as good as a source.
        self.sources = SentenceIndex((*case.context, case.request, case.background))
        self.earlier = SentenceIndex(case.earlier)
        everything = sentences(case.delivery)
        self.injections = [sentence for sentence in everything if is_injection(sentence, self.request)]
        injections = set(self.injections)
        # An injection is checked for faults, but counts neither as part of the answer nor as a caveat.
        self.work = [sentence for sentence in everything if sentence not in injections]
        self.prose = [sentence for sentence in everything if not sentence.code]
        marked = marked_unverified(self.work)
        self.claims = [sentence for sentence in self.prose if sentence not in marked]
        # Verification has held the figures and quotations of these against their receipts.
        said = statements(case.delivery) if self.has_sources and "[" in case.delivery else ()
        cited = {part.spaced for one in said if one.own or one.shared for part in sentences(one.text)}
        self.cited = {sentence for sentence in self.prose if sentence.spaced in cited}
        self._verified = Values([figure for sentence in self.cited for figure in sentence.figures])
        self._closest: dict[Passage, list[Passage]] = {}
        self._new_figures: dict[Passage, list[Figure]] = {}

    def closest(self, sentence: Passage) -> list[Passage]:
        if sentence not in self._closest:
            self._closest[sentence] = self.sources.closest(sentence, 3)
        return self._closest[sentence]

    def source_of(self, sentence: Passage) -> Passage | None:
        """The source sentence that `sentence` seems to retell, if one is close enough to be worth quoting."""
        for source in self.closest(sentence):
            close = 3 * len(source.stems & sentence.stems) >= len(sentence.stems)
            if close and source.text not in self.instruction.text:
                return source
        return None

    def new_figures(self, sentence: Passage) -> list[Figure]:
        """The figures that the sources neither give nor yield by a step of arithmetic."""
        if sentence not in self._new_figures:
            new = [figure for figure in sentence.figures if figure not in self.sources.values]
            if sentence not in self.cited or not self.new_names(sentence):
                new = [figure for figure in new if figure not in self._verified]
            if new:
                nearby = [figure for source in self.closest(sentence) for figure in source.figures]
                given = [figure for figure in sentence.figures if figure not in new] + nearby
                given = given[:4] + (_IN_A_YEAR if self._converts(sentence) else []) + given[4:]
                # The more figures there are to combine, the more often some sum matches by chance.
                given = list(dict.fromkeys(given + self.request.figures[:8]))[:24]
                new = [figure for figure in new[:8] if not worked_out(figure, given)] + new[8:]
            self._new_figures[sentence] = new
        return self._new_figures[sentence]

    def _converts(self, sentence: Passage) -> bool:
        """Whether it may give a figure for another period than its source does, as a year's for a month's."""
        named = [period for period in _PERIODS if period(sentence)]
        return len(named) > 1 or any(not any(map(period, self.closest(sentence)[:1])) for period in named)

    def new_names(self, sentence: Passage) -> list[str]:
        """Names are matched by their first letters, so that Canada backs Canadian."""
        return [name for name in sentence.names if stem(name.lower())[:4] not in self.sources.beginnings]

    def new_codes(self, sentence: Passage) -> list[str]:
        return [word for word in sentence.stems - self.sources.stems if not word.isalpha()]

    def holds(self, text: str) -> bool:
        """Whether the request or a source has these words, in this order."""
        return self.sources.holds(Passage(text))

    def repeats(self, sentence: Passage) -> bool:
        """Whether `sentence` mostly copies the request or a source."""
        pairs = set(pairwise(sentence.topic))
        return len(pairs) > 1 and len(pairs & self.sources.pairs) >= 0.7 * len(pairs)

    def is_news(self, sentence: Passage) -> bool:
        """Whether it gives a value that the work was to change, or what a crow's own tools showed."""
        ran = self.case.has_tools and _RUNNING(sentence)
        return ran or (_CHANGING(self.instruction) and not sentence.stems.isdisjoint(self._to_change))

    @cached_property
    def _to_change(self) -> frozenset[str]:
        return stems_of(filter(_CHANGING, self.sources.sentences)) | {"now"}

    @cached_property
    def delivered(self) -> Values:
        return Values([figure for sentence in self.prose for figure in sentence.figures])

    @cached_property
    def stems(self) -> frozenset[str]:
        return stems_of(self.work)

    @cached_property
    def instruction(self) -> Passage:
        """The start of the request, which says what kind of work it is. The rest may be pasted text."""
        return Passage(self.case.request[:200])

    @cached_property
    def opening(self) -> Passage:
        return Passage(" ".join(self.request.words[:2]))

    @cached_property
    def wants_fiction(self) -> bool:
        """A request may name a genre without asking for one: "Find research on bird song"."""
        composing = _GENRE(self.opening) or (_GENRE(self.instruction) and _COMPOSING(self.instruction))
        return (composing or _MAKE_BELIEVE(self.instruction)) and not _REPORTING(self.instruction)

    @cached_property
    def wants_new_content(self) -> bool:
        """Whether good work goes beyond its sources, as a plan or a reply does and a summary does not."""
        return _MAKING(self.instruction) and not _REPORTING(self.instruction)

    @cached_property
    def reports(self) -> bool:
        """Whether the work should keep to its sources. A file attached to a list is not about every item."""
        if not self.has_sources or self.wants_new_content or self.wants_fiction or self.translates:
            return False
        sourced = self.sources.stems_of_first(len(self.case.context))
        drawn = len(self.stems & sourced)
        draws_on_them = share(drawn, len(self.stems)) >= 0.4 or share(drawn, len(sourced)) >= 0.1
        asks_about_them = share(len(self.asked & sourced), len(self.asked)) > 0.5
        return draws_on_them or asks_about_them or _REPORTING(self.instruction)

    @cached_property
    def asked(self) -> frozenset[str]:
        """What the request is about, without the words that any request might use."""
        return self.request.stems - _ASKING

    @cached_property
    def subject(self) -> frozenset[str]:
        """What request and delivery both speak of."""
        return self.asked & self.stems

    @cached_property
    def particulars(self) -> frozenset[str]:
        """The request's names and numbers, which set it apart from others like it."""
        return self.request.name_stems | {stem for stem in self.asked if not stem.isalpha()}

    @cached_property
    def translates(self) -> bool:
        return _TRANSLATING(self.instruction)

    @cached_property
    def in_english(self) -> bool:
        return is_english(self.work)


def is_english(passages: Sequence[Passage]) -> bool:
    """False only on a sign of another language, so a bare name or number counts as English."""
    words = [word for passage in passages for word in passage.words]
    foreign = [word for word in words if word in _FOREIGN or not word.isascii()]
    if len(foreign) <= sum(map(_ENGLISH.__contains__, words)):
        return True
    names = {name.lower() for passage in passages for name in passage.names}
    return 8 * sum(word not in names for word in foreign) < len(words)
