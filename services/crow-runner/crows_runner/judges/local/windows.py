"""Long texts in pieces that a model can read whole."""

from collections.abc import Iterable
from itertools import chain, product
from typing import NamedTuple

from crows_runner.judges.builtin.sentence_index import SentenceIndex
from crows_runner.judges.builtin.text import Passage
from crows_runner.judges.local.models import LocalModels

WINDOW_CHARS = 600
PREMISE_CHARS = 700
# Inference is the slow step, so each question gets this many pairs. Work that needs more is held.
MOST_PAIRS = 40
UNREAD = "The text is too long for the local model to read in full. It did not reach this part."


class Window(NamedTuple):
    text: str
    sentences: tuple[Passage, ...]


def windows(sentences: Iterable[Passage]) -> list[Window]:
    """Every sentence, in order, packed into runs of at most `WINDOW_CHARS`."""
    runs: list[list[Passage]] = []
    space = 0
    for sentence in sentences:
        if len(sentence.plain) > space:
            runs.append([])
            space = WINDOW_CHARS
        runs[-1].append(sentence)
        space -= len(sentence.plain) + 1
    return [Window(" ".join(sentence.plain for sentence in run), tuple(run)) for run in runs]


def alike(
    ours: list[Window], theirs: list[Window], models: LocalModels
) -> list[tuple[float, Window, Window]]:
    """Every pair of windows with its cosine, the most alike first."""
    if not ours or not theirs:
        return []
    cosines = models.similar([one.text for one in ours], [one.text for one in theirs])
    pairs = zip(chain.from_iterable(cosines), product(ours, theirs), strict=True)
    return sorted(((cosine, *pair) for cosine, pair in pairs), key=lambda scored: -scored[0])


def premise(sentence: Passage, sources: SentenceIndex) -> str:
    """The source sentences that between them best cover `sentence`, wherever they stand, in their order."""
    indexed = sources.sentences
    candidates = sources.nearest(sentence, 12) or [0]
    chosen: list[int] = []
    wanted, space = sentence.stems, PREMISE_CHARS
    # A neighbour often holds what a pronoun refers to.
    candidates += [place for place in (candidates[0] - 1, candidates[0] + 1) if 0 <= place < len(indexed)]
    while fitting := [p for p in candidates if p not in chosen and len(indexed[p].plain) < space]:
        best = max(fitting, key=lambda place: len(wanted & indexed[place].stems))
        if len(chosen) >= 4 and not wanted & indexed[best].stems:
            break
        chosen.append(best)
        wanted, space = wanted - indexed[best].stems, space - len(indexed[best].plain) - 1
    return " ".join(indexed[place].plain for place in sorted(chosen))
