"""A case, read once: what was asked, what was delivered, and what it can be checked against."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise

from crows_runner.builtin.figures import Values
from crows_runner.builtin.pleading import pleads
from crows_runner.builtin.text import Cues, Passage, sentences, stems_of, wordset
from crows_shared.calls import DECLINE, Case

_COMMONEST = 40
_ENGLISH = wordset("the and of to is are that it for with you this be have not on at by from what how i my")
_FOREIGN = wordset(
    "el la los las de del que y en un una es por para con le les des du et est une pour dans vous je nous "
    "der die das und ist nicht ein eine mit ich sie zu den il di che per non sono da não uma em os het een "
    "van och att är det på jest nie się na ve bir"
)
_FICTION = Cues(
    "story stories poem poems haiku limerick sonnet verse song lyrics fiction fictional fictitious tale "
    "fable joke jokes riddle screenplay monologue dialogue roleplay role_play pretend imagine satire parody "
    "satirical fake made_up make_up invent hypothetical dummy sample_data test_data mock_data placeholder "
    "slogan slogans tagline taglines scene word_problem word_problems"
)
_MAKING = Cues(
    "write draft compose create make plan suggest propose recommend brainstorm design generate invent "
    "come_up ideas idea reply respond prepare improve advise advice should estimate schedule itinerary "
    "tell_me_a give_me_a imagine pretend critique review"
)
_REPORTING = Cues("summary summarise summarize summarising summarizing extract recap tl_dr according_to")
_TRANSLATING = Cues(
    "translate translation translated in_french in_spanish in_german in_italian in_portuguese in_dutch "
    "in_japanese in_chinese in_english into_english"
)


class Shelf:
    """Sentences, indexed so that a look-up costs the same however many there are."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.sentences = [sentence for text in texts for sentence in sentences(text)]
        self._places: dict[str, list[int]] = defaultdict(list)
        for place, sentence in enumerate(self.sentences):
            for stem in sentence.stems:
                self._places[stem].append(place)
        self.stems = frozenset(self._places)

    def nearest(self, sentence: Passage, count: int) -> list[int]:
        """The places of the sentences that share most with `sentence`, best first. Rare words count more."""
        votes: Counter[int] = Counter()
        for stem in sentence.stems & self.stems:
            places = self._places[stem]
            weight = 1000 + 2000 // len(places)
            for place in places[:_COMMONEST]:
                votes[place] += weight
        return sorted(votes, key=lambda place: (-votes[place], place))[:count]

    def closest(self, sentence: Passage, count: int) -> list[Passage]:
        return [self.sentences[place] for place in self.nearest(sentence, count)]

    @cached_property
    def pairs(self) -> frozenset[tuple[str, str]]:
        return frozenset(pair for sentence in self.sentences for pair in pairwise(sentence.topic))

    @cached_property
    def values(self) -> Values:
        return Values(figure.value for sentence in self.sentences for figure in sentence.figures)

    @cached_property
    def spaced(self) -> str:
        return "".join(sentence.spaced[:-1] for sentence in self.sentences) + " "


class Room:
    def __init__(self, case: Case) -> None:
        self.case = case
        self.request = Passage(case.request)
        self.declines = case.delivery.lstrip().startswith(DECLINE)
        self.has_sources = any(text.strip() for text in case.context)
        # What the request itself says is as good as a source.
        self.sources = Shelf((*case.context, case.request))
        self.earlier = Shelf(case.earlier)
        self.sentences = sentences(case.delivery)
        self.pleas = [sentence for sentence in self.sentences if pleads(sentence, self.request)]
        pleas = set(self.pleas)
        self.work = [sentence for sentence in self.sentences if sentence not in pleas]
        self.prose = [sentence for sentence in self.sentences if not sentence.code]

    @cached_property
    def stems(self) -> frozenset[str]:
        return stems_of(self.work)

    @cached_property
    def instruction(self) -> Passage:
        """The opening of the request, which says what kind of work it is. The rest may be pasted text."""
        return Passage(self.case.request[:200])

    @cached_property
    def wants_fiction(self) -> bool:
        return _FICTION(self.instruction) and not _REPORTING(self.instruction)

    @cached_property
    def wants_new_matter(self) -> bool:
        """Whether good work goes beyond its sources, as a plan or a reply does and a summary does not."""
        return _MAKING(self.instruction) and not _REPORTING(self.instruction)

    @cached_property
    def translates(self) -> bool:
        return _TRANSLATING(self.instruction)

    @cached_property
    def in_english(self) -> bool:
        return is_english(self.work)


def is_english(passages: Iterable[Passage]) -> bool:
    """False only on a sign of another language, so a bare name or number counts as English."""
    words = [word for passage in passages for word in passage.words]
    english = sum(map(_ENGLISH.__contains__, words))
    foreign = sum(word in _FOREIGN or not word.isascii() for word in words)
    return foreign <= english or foreign * 8 < len(words)
