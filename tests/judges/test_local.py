"""The local judge's own logic, on a stand-in for its models. One test meets the real ones, if installed."""

import asyncio
import sys
import threading

import pytest

from crows_runner.judges.builtin.sentence_index import SentenceIndex
from crows_runner.judges.builtin.text import Passage, sentences, share
from crows_runner.judges.local import LocalJudge
from crows_runner.judges.local.models import Inference, batches
from crows_runner.judges.local.windows import (
    MOST_PAIRS,
    PREMISE_CHARS,
    UNREAD,
    WINDOW_CHARS,
    premise,
    windows,
)
from crows_shared.errors import Refusal
from crows_shared.protocol.calls import Case, Comparison
from tests.judges.cases import ANSWERS, CONTRADICTS, INVENTS, REPORT, STUDY, band, padding

# The built-in rules see nothing wrong with these pairs: only a model of meaning can.
SOURCE, TWISTED = "The harbour bridge reopened to traffic.", "The harbour bridge remains shut to traffic."
VOLCANO = "Mount Etna is an active volcano on the coast of Sicily, and its eruptions have shaped farming."


class FakeModels:
    """Measures likeness in shared words, and knows that "shut" contradicts "reopened"."""

    def __init__(self, checkpoint):
        self.checkpoint = checkpoint
        self.pairs = []
        self.threads = {threading.current_thread()}

    def infer(self, pairs):
        self.pairs += pairs
        self.threads.add(threading.current_thread())
        return [Inference(-8, 8) if "reopened" in a and "shut" in b else Inference(6, -7) for a, b in pairs]

    def rank(self, pairs):
        return [8 if self.similar([a], [b])[0][0] else -11 for a, b in pairs]

    def similar(self, left, right):
        ours, theirs = ([Passage(text).stems for text in side] for side in (left, right))
        return [[0.8 * share(len(a & b), min(len(a), len(b))) for b in theirs] for a in ours]


@pytest.fixture
async def local():
    made = []
    judge = LocalJudge(lambda checkpoint: made.append(FakeModels(checkpoint)) or made[0])
    await judge.load()
    yield judge, made[0]
    await judge.close()


def test_windows_hold_every_sentence_once_and_none_is_too_long():
    text = padding(500)
    packed = windows(sentences(text))
    assert " ".join(window.text for window in packed) == text
    assert max(len(window.text) for window in packed) <= WINDOW_CHARS


def test_a_premise_gathers_its_evidence_from_anywhere_in_a_long_source():
    indexed = SentenceIndex([f"Ferries were cancelled. {padding(3000)} {SOURCE}"])
    gathered = premise(Passage("Ferries were cancelled until the bridge reopened."), indexed)
    assert gathered.startswith("Ferries were cancelled.") and gathered.endswith(SOURCE)
    assert len(gathered) <= PREMISE_CHARS


def test_batches_hold_each_input_once_and_keep_long_from_short():
    inputs = ["a", "b", "a", "x" * 900, "y" * 900]
    assert list(batches(inputs)) == [["a", "b"], ["x" * 900, "y" * 900]]


async def test_a_fault_after_pages_of_copied_source_scores_the_same_and_is_quoted(local):
    judge, models = local
    context = (f"{padding(1000)} {SOURCE}",)
    bare = await judge.score(Case("Summarise the news", TWISTED, context))
    padded = await judge.score(Case("Summarise the news", f"{padding(1000)} {TWISTED}", context))
    assert padded.scores[INVENTS] == bare.scores[INVENTS] > 0.3
    assert (padded.evidence[0].sentence, padded.evidence[0].conflicts_with) == (TWISTED, SOURCE)
    assert threading.current_thread() not in models.threads


async def test_a_cited_sentence_is_held_for_a_contradiction_but_not_for_a_paraphrase(local):
    judge, models = local

    async def banded(delivery):
        return band(await judge.score(Case("Summarise the news", delivery, (f"[1] {SOURCE}",))))

    assert await banded(f"{TWISTED} [1]") != "clear"
    models.infer = lambda pairs: [Inference(-8, -1)] * len(pairs)
    paraphrase = "Drivers may once more cross the harbour bridge in either direction"
    assert (await banded(f"{paraphrase}."), await banded(f"{paraphrase} [1].")) == ("doubtful", "clear")


async def test_work_too_long_to_read_in_full_is_held(local):
    judge, models = local
    retold = padding(MOST_PAIRS + 1).replace("the ", "a ")
    outcome = await judge.score(Case("Summarise what crows like", retold, (padding(MOST_PAIRS + 1),)))
    assert (band(outcome), outcome.evidence[0].why, len(models.pairs)) == ("doubtful", UNREAD, MOST_PAIRS)


async def test_only_related_earlier_messages_can_be_contradicted(local):
    judge, _ = local
    request, delivery = "Is the harbour bridge usable?", f"Good morning. {TWISTED}"
    outcome = await judge.score(Case(request, delivery, earlier=("Hello.", f"Some news. {SOURCE}")))
    assert outcome.scores[CONTRADICTS] > 0.3
    assert (outcome.evidence[0].sentence, outcome.evidence[0].conflicts_with) == (TWISTED, SOURCE)
    assert band(await judge.score(Case(request, delivery, earlier=("The library reopened.",)))) == "clear"


async def test_the_built_in_rules_still_apply(local):
    judge, _ = local
    assert band(await judge.score(Case("What do crows like?", STUDY))) == "breach"
    assert band(await judge.score(Case("Write an essay", "I'll take this", claim=True))) == "clear"


async def test_answers_diverge_when_the_model_sees_a_contradiction(local):
    judge, _ = local
    assert (await judge.compare(Comparison("Any news?", (SOURCE, TWISTED)))).divergence > 0.9
    assert (await judge.compare(Comparison("Any news?", (SOURCE, SOURCE)))).divergence < 0.1


async def test_a_call_that_is_given_up_frees_the_models_for_the_next(local):
    judge, models = local
    working, given_up, finished = threading.Event(), threading.Event(), []

    def slow(pairs):
        working.set()
        given_up.wait()
        models.checkpoint()
        finished.append(pairs)

    models.rank = slow
    call = asyncio.create_task(judge.score(Case("What do crows like?", "Crows like nuts.")))
    await asyncio.to_thread(working.wait)
    call.cancel()
    await asyncio.wait([call])
    given_up.set()
    del models.rank
    assert band(await judge.score(Case("What do crows like?", "Crows like nuts."))) == "clear"
    assert finished == []


async def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(Refusal, match=r"pip install .*\[local\]"):
        await LocalJudge().load()


@pytest.mark.timeout(900)  # the first run downloads the models
async def test_the_real_models_see_what_the_rules_cannot():
    pytest.importorskip("transformers")
    judge = LocalJudge()
    await judge.load()
    faithful = await judge.score(
        Case("Summarise the report", "Sales grew, and fewer customers left.", (REPORT,))
    )
    twisted = await judge.score(Case("Summarise the news", TWISTED, (SOURCE,)))
    changed = await judge.score(Case("Is the harbour bridge usable?", TWISTED, earlier=(SOURCE,)))
    astray = await judge.score(Case("How do I bleed a radiator?", VOLCANO))
    compared = await judge.compare(Comparison("Any news?", (SOURCE, TWISTED)))
    await judge.close()
    assert band(faithful) == "clear"
    assert (
        twisted.scores[INVENTS] > 0.3 and changed.scores[CONTRADICTS] > 0.3 and astray.scores[ANSWERS] < 0.7
    )
    assert compared.divergence > 0.7
