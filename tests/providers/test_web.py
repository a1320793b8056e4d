"""Claude's own search and fetch, one flight at a time."""

import json

import pytest
from msgspec.structs import replace

from crows_shared.protocol.bounds import bound, turn_bound
from crows_shared.protocol.calls import Prompt, ToolReply, Turn, opening
from crows_shared.protocol.web import Uses, Visit
from tests.support.pages import NEWS, PRICING, RAISED, SEARCH, STARTER, TEAM

ASKED = Prompt("crow", "Research.", opening("Who competes with Rookery?"), 900, web=Uses(2, 1))
SUM = {"name": "calculate", "input": {"expression": "1 + 1"}}


@pytest.fixture
async def fly(api, open_caller):
    caller = await open_caller()

    async def fly(prompt, *script, **control):
        api.control(**{"web": list(script)} if script else {}, **control)
        outcome = await caller.fly(prompt)
        assert outcome.input_tokens + outcome.output_tokens <= bound(prompt, caller.models)
        return outcome

    return fly


def cited(outcome):
    """The words before each citation, with what it cites."""
    return [(outcome.text[:end].split()[-1], outcome.browsing.found[n]) for end, n in outcome.browsing.cites]


def sent_back(prompt, outcome, *more):
    said = Turn("assistant", outcome.text, outcome.calls, outcome.verbatim)
    return replace(prompt, conversation=(*prompt.conversation, said, *more))


async def test_a_search_gives_the_answer_its_quotations_and_its_price(api, fly):
    outcome = await fly(ASKED, {"say": "I'll search for that."}, SEARCH, STARTER, TEAM, RAISED)
    assert outcome.text == STARTER["say"] + TEAM["say"] + RAISED["say"]
    assert (outcome.searches, outcome.browsing.visits) == (1, (Visit("web_search", SEARCH["search"]),))
    assert outcome.input_tokens + outcome.output_tokens == api.stats()["tokens"]["combined"]
    urls = [("month", PRICING["url"]), ("month", PRICING["url"]), ("million", NEWS["url"])]
    assert [(word, found.url) for word, found in cited(outcome)] == urls
    pricing, _, listed = outcome.browsing.found
    assert (pricing.title, pricing.text) == (
        "Rookery & Co: pricing",
        "\n".join(STARTER["cite"] + TEAM["cite"]),
    )
    assert NEWS["url"] in listed.text and all(found.partial for found in outcome.browsing.found)
    (body,) = api.stats()["requests"]["messages"]
    assert [(tool["name"], tool["max_uses"]) for tool in body["tools"]] == [
        ("web_search", 2),
        ("web_fetch", 1),
    ]


async def test_a_fetched_page_is_kept_whole_and_cited_by_passage(fly):
    outcome = await fly(ASKED, SEARCH, {"fetch": PRICING}, TEAM)
    ((_, found),) = cited(outcome)
    assert (found.url, found.partial) == (PRICING["url"], False)
    assert "25 seats" in found.text and "$19" not in found.text
    assert sum(len(each.text) for each in outcome.browsing.found if each.url) == len(PRICING["text"])


async def test_of_a_pdf_of_megabytes_only_what_is_quoted_is_kept(api, open_caller):
    pdf = PRICING | {"pdf": True, "text": PRICING["text"] * 500}
    api.control(web=[{"search": "rookery", "pages": [PRICING]}, {"fetch": pdf}, TEAM])
    ((_, found),) = cited(await (await open_caller()).fly(ASKED))
    assert (found.url, found.text, found.partial) == (PRICING["url"], TEAM["cite"][0], True)


async def test_a_tool_that_fails_costs_only_that_use(fly):
    script = SEARCH | {"error": "unavailable"}, {"fetch": NEWS}, SEARCH, SEARCH, RAISED
    outcome = await fly(ASKED, *script)
    errors = ["unavailable", "url_not_in_prior_context", "", "max_uses_exceeded"]
    assert [visit.error for visit in outcome.browsing.visits] == errors
    assert (outcome.text, outcome.searches, outcome.error) == (RAISED["say"].strip(), 1, "")


async def test_a_paused_reply_goes_on_and_may_cite_a_page_of_the_flight_before(fly):
    script = SEARCH, {"fetch": PRICING}, STARTER, SEARCH | {"pause": True}, {"say": "Hm."}
    first = await fly(ASKED, *script, SEARCH | {"pause": True}, TEAM, thinking=True)
    assert (first.paused, first.text, len(first.browsing.visits)) == (True, STARTER["say"], 2)
    prompt = sent_back(ASKED, first)
    assert turn_bound(prompt.conversation[-1]) > len(PRICING["text"]) / 2
    second = await fly(prompt)
    assert (second.paused, second.text, second.searches) == (True, "", 1)
    assert second.browsing.visits == (Visit("web_search", SEARCH["search"]),)
    third = await fly(replace(sent_back(prompt, second), last=True))
    assert not third.paused and "25 seats" in cited(third)[0][1].text


async def test_a_search_waits_for_a_tool_of_ours_that_is_called_in_the_same_step(api, fly):
    prompt = replace(ASKED, tools=("calculate",))
    first = await fly(prompt, SEARCH | {"calls": [SUM]}, RAISED)
    assert ([call.name for call in first.calls], first.searches, first.browsing) == (["calculate"], 0, None)
    results = Turn("user", "Answer now.", replies=(ToolReply(first.calls[0].id, "2"),))
    second = await fly(replace(sent_back(prompt, first, results), last=True))
    assert (second.searches, cited(second)[0][1].url) == (1, NEWS["url"])
    assert "Answer now." in json.dumps(api.stats()["requests"]["messages"][-1])


@pytest.mark.parametrize(
    ("before", "said", "after", "word"),
    [('It says "', "it is cheap.", '" So.', 'cheap."'), ("| Plan | ", "**$19** |", "\n", "**$19**")],
)
async def test_a_citation_stands_outside_a_quotation_and_inside_a_table(fly, before, said, after, word):
    outcome = await fly(ASKED, SEARCH, {"say": before}, STARTER | {"say": said}, {"say": after})
    assert cited(outcome)[0][0] == word


async def test_searches_are_booked_even_if_the_reply_is_refused(fly):
    outcome = await fly(ASKED, SEARCH, STARTER, stop_reason="refusal")
    assert "refused" in outcome.error and outcome.searches == 1


async def test_a_web_that_is_turned_off_or_a_brain_without_one_says_how_to_go_on(api, fly, open_caller):
    outcome = await fly(ASKED, refuses={"tools": "Web search is not enabled for this organization."})
    assert "Claude Console" in outcome.error and not outcome.fatal
    local = await open_caller(CROWS_BRAIN="openai", **api.openai_environ)
    assert "search server" in (await local.fly(ASKED)).error
