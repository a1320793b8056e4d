"""Sources or earlier messages, indexed so that a look-up costs the same however long they are."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise

from crows_runner.judges.builtin.figures import Values
from crows_runner.judges.builtin.text import Passage, sentences, stems_of

# A word in more sentences than this says little about which of them is meant.
_COMMON = 40


class SentenceIndex:
    def __init__(self, texts: Iterable[str]) -> None:
        self.texts = [sentences(text) for text in texts]
        self.sentences = [sentence for text in self.texts for sentence in text]
        self._places: dict[str, list[int]] = defaultdict(list)
        for place, sentence in enumerate(self.sentences):
            for stem in sentence.stems:
                self._places[stem].append(place)
        self.stems = frozenset(self._places)

    def nearest(self, sentence: Passage, count: int) -> list[int]:
        """The places of the sentences that share most with `sentence`, best first. Rare words count more."""
        votes: dict[int, int] = defaultdict(int)
        for stem in sentence.stems & self.stems:
            places = self._places[stem]
            weight = 1000 + 2000 // len(places)
            for place in places[:_COMMON]:
                votes[place] += weight
        return sorted(sorted(votes), key=votes.__getitem__, reverse=True)[:count]

    def closest(self, sentence: Passage, count: int) -> list[Passage]:
        return [self.sentences[place] for place in self.nearest(sentence, count)]

    def message_of(self, sentence: Passage) -> frozenset[str]:
        """The stems of the whole text in which `sentence` stands."""
        return self._messages[sentence]

    def stems_of_first(self, texts: int) -> frozenset[str]:
        return stems_of(sentence for text in self.texts[:texts] for sentence in text)

    def holds(self, passage: Passage) -> bool:
        """Whether the words of `passage` stand here too, each followed by the same word."""
        return passage.vocabulary <= self.vocabulary and self.word_pairs.issuperset(pairwise(passage.words))

    @cached_property
    def verbatim(self) -> frozenset[str]:
        return frozenset(sentence.spaced for sentence in self.sentences)

    @cached_property
    def beginnings(self) -> frozenset[str]:
        return frozenset(stem[:4] for stem in self.stems)

    @cached_property
    def pairs(self) -> frozenset[tuple[str, str]]:
        return frozenset().union(*(pairwise(sentence.topic) for sentence in self.sentences))

    @cached_property
    def values(self) -> Values:
        return Values([figure for sentence in self.sentences for figure in sentence.figures])

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return frozenset().union(*(sentence.words for sentence in self.sentences))

    @cached_property
    def word_pairs(self) -> frozenset[tuple[str, str]]:
        return frozenset(pairwise(word for sentence in self.sentences for word in sentence.words))

    @cached_property
    def _messages(self) -> dict[Passage, frozenset[str]]:
        pairs = zip(self.texts, map(stems_of, self.texts), strict=True)
        return {sentence: stems for text, stems in pairs for sentence in text}
