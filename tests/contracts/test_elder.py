import json

import pytest

from crows_shared.protocol.calls import Comparison, Prompt, Turn
from crows_shared.protocol.events import Compared, Crewed, FlightAsked, Gathered, Launched, Merged, Posted
from tests.support.alone import like, saying
from tests.support.records import QUESTION, delivery, placed, request, verdict

ANSWERS = [delivery("d1", "Bran", "Eight years."), delivery("d2", "Sable", "Twenty years.")]
MERGE = Gathered("r1", max_tokens=500, hold=5000, task="Give the best answer.", heading="Dissent")


@pytest.fixture
async def elder(alone):
    elder = await alone("elder")
    await elder.write("gateway", request(to="conspiracy"))
    await elder.write("boss", Crewed("r1", "murder", ("Bran", "Sable"), 100), Launched("r1", 5000, 500))
    await elder.write("gateway", *ANSWERS)
    await elder.write("boss", *(placed(answer, place) for place, answer in enumerate(ANSWERS)))
    assert await elder.out() == []
    return elder


async def gathered(elder, event):
    """The one flight that the Elder asks for once both answers have passed."""
    await elder.write("sentry", *(verdict(answer, "clear") for answer in ANSWERS))
    await elder.write("boss", event)
    (asked,) = await elder.out()
    return asked


async def test_divergence_is_scored_by_the_judge_and_reported(elder):
    asked = await gathered(elder, Gathered("r1", compare=True))
    assert asked == like(FlightAsked, call=Comparison(QUESTION, ("Eight years.", "Twenty years.")))
    await elder.land(asked.flight, divergence=0.9)
    assert await elder.out() == [
        Compared("r1", 0.9, disagreed=True),
        like(Posted, author="Elder", kind="say", refers_to="r1", text=saying("diverge", "0.90")),
    ]


async def test_a_merge_is_delivered_once_and_says_where_the_crows_disagree(elder):
    asked = await gathered(elder, MERGE)
    assert asked.call == like(Prompt, purpose="merge", max_tokens=500, system=saying("Give the best answer."))
    assert asked.call.conversation == (like(Turn, role="user", text=saying("Eight", "Twenty", QUESTION)),)
    merged = {"answer": "Eight to twenty years.", "disagreements": ["Bran says fewer than Sable."]}
    await elder.land(asked.flight, text=json.dumps(merged))
    text = saying("Eight to twenty years.", "**Dissent**", "Bran says fewer than Sable.")
    assert await elder.out() == [
        like(Posted, author="Elder", kind="deliver", refers_to="r1", text=text),
        Merged("r1", disagreed=True),
    ]


@pytest.mark.parametrize("way", ["plainly"])
@pytest.mark.parametrize(
    "outcome", [{"error": "The reply was cut off."}, {"text": '{"answer": " ", "disagreements": []}'}]
)
async def test_a_failed_or_empty_merge_delivers_nothing(elder, outcome):
    asked = await gathered(elder, MERGE)
    await elder.land(asked.flight, **outcome)
    assert await elder.out() == [like(Merged, job="r1", error=bool)]


@pytest.mark.parametrize("way", ["plainly"])
async def test_an_answer_without_a_verdict_is_never_merged(elder):
    await elder.write("sentry", verdict(ANSWERS[0], "clear"))
    await elder.write("boss", MERGE)  # decided before Sable's answer arrived
    assert await elder.out() == []
