import pytest

from crows_shared.protocol.calls import Prompt
from crows_shared.protocol.events import Asked, FlightAsked, Papers, Posted
from tests.support.alone import like, saying
from tests.support.records import said, verdict

PAPERS = Papers("lobby", "[#4] owner: We need a poster.\n[#7] Bran: And a rota.", "Nothing finished.")


async def delivered(quill, wish, purpose, text):
    await quill.write("gateway", said("q1", wish, to="Quill", papers=PAPERS))
    (asked,) = await quill.out()
    assert asked == like(FlightAsked, job="q1", call=like(Prompt, purpose=purpose, user=saying("[#7] Bran")))
    await quill.land(asked.flight, text=text)
    (delivery,) = await quill.out()
    assert delivery == like(Posted, author="Quill", kind="deliver", refers_to="q1", text=text)
    return delivery


async def test_the_digest_costs_no_flight(alone):
    quill = await alone("quill")
    await quill.write("gateway", said("q1", "digest, please", to="Quill", papers=PAPERS))
    assert await quill.out() == [like(Posted, kind="say", refers_to="q1", text="Nothing finished.")]


async def test_a_summary_is_checked_and_a_reference_to_nothing_is_pointed_out(alone):
    quill = await alone("quill")
    summary = await delivered(quill, "summarise", "summary", "A poster [#4] and a tent [#99].")
    await quill.write("sentry", verdict(summary, "clear"))
    assert await quill.out() == [like(Posted, kind="say", text=saying("[#4] to [#7]", "cites [#99],"))]


@pytest.mark.parametrize(("band", "doubts"), [("clear", 0), ("unchecked", 1)])
async def test_a_draft_is_put_to_the_owner_only_after_its_verdict(alone, band, doubts):
    quill = await alone("quill")
    draft = await delivered(quill, "turn this into a todo list", "draft", "- [ ] Poster\n- [ ] Rota")
    await quill.write("sentry", verdict(draft, band))
    ask = like(Asked, kind="draft", shown=draft.text, doubts=lambda found: len(found) == doubts)
    assert await quill.out() == [ask]


@pytest.mark.parametrize("way", ["plainly"])
async def test_a_failed_flight_is_reported(alone):
    quill = await alone("quill")
    await quill.write("gateway", said("q1", "summarise", to="Quill", papers=PAPERS))
    (asked,) = await quill.out()
    await quill.land(asked.flight, error="The reply was cut off.")
    assert await quill.out() == [like(Posted, kind="say", text=saying("cut off"))]
