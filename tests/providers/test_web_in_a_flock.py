"""`--tool web`, from the plan to the receipts."""

import json

import pytest

from crows_shared.display import results
from crows_shared.protocol.calls import Source
from crows_shared.protocol.views import Forget, Wish
from tests.support.disk import SECRET, holders
from tests.support.pages import NEWS, PRICING, RAISED, SEARCH, STARTER, TEAM

ITEM = "- Research what Rookery plans cost"
WEB = {"tools": ("web",), "yes": True}
ROOMY = {"CROWS_TOKENS_PER_ITEM": 400_000, "CROWS_TOKENS_PER_LIST": 900_000}
HUGE = SEARCH | {"pages": [PRICING | {"text": PRICING["text"] * 40}]}
ANSWER = "Rookery's starter plan costs $19 a month [1]."


@pytest.fixture
def open_with(start, api):
    async def open_with(*script, judge="builtin", **environ):
        api.control(web=list(script))
        return await start(**api.environ, CROWS_JUDGE=judge, **environ)

    return open_with


def crow_calls(api):
    return [body for body in api.stats()["requests"]["messages"] if "format" not in body["output_config"]]


def uses(body):
    return {tool["name"]: tool["max_uses"] for tool in body.get("tools", ()) if "max_uses" in tool}


@pytest.mark.parametrize("judge", ["builtin", "claude"])
async def test_research_ends_in_linked_receipts_within_the_default_budget(api, open_with, judge):
    said = {"say": "I searched the web. "}
    flock = await open_with({"say": "Let me look."}, SEARCH, SEARCH, said, STARTER, RAISED, judge=judge)
    report = await flock.fly(ITEM, **WEB)
    (item,) = report.items
    assert (item.status, item.output) == (
        "accepted",
        f"{said['say']}{ANSWER} Jackdaw raised $12 million [2].",
    )
    assert [(each.n, each.url) for each in item.receipts] == [(1, PRICING["url"]), (2, NEWS["url"])]
    assert item.assessed.startswith("2 citations verified. Web: 1 search. It wanted more: raise")
    assert item.tokens == api.stats()["tokens"]["combined"] <= 20_000
    assert f"- **[2] Jackdaw raises money:** <{NEWS['url']}> Jackdaw raised" in results.render(report)
    landed = [each for each in await flock.events("flight") if "web" in each]
    assert landed[0]["web"][0] == {"tool": "web_search", "asked": SEARCH["search"]}
    budget = await flock.get("/api/budget")
    assert budget["total"]["cost"] > 0.01 + item.tokens * 1e-6 < budget["today"]


async def test_without_a_grant_no_call_has_the_web(api, open_with):
    await (await open_with(SEARCH)).fly(ITEM, yes=True)
    assert list(map(uses, crow_calls(api))) == [{}]


async def test_the_plan_asks_for_the_tokens_that_research_takes(api, open_with):
    plan = {"mode": "solo", "task_type": "research", "subtasks": [], "why": "One topic.", "words": 150}
    api.script = lambda body: {"text": json.dumps(plan)} if "format" in body["output_config"] else {}
    flock = await open_with(SEARCH, SEARCH, SEARCH, {"fetch": PRICING}, TEAM)
    report = await flock.fly(ITEM, tools=("web",))
    (ask,) = await flock.asks("plan")
    assert "It needs a budget of" in ask.text and "web search ($0.01 each) and fetch" in ask.text
    await flock.answer("plan")
    (item,) = (await flock.report(report.id)).items
    assert item.assessed.endswith("Web: 3 searches, 1 page fetched.")


@pytest.mark.parametrize(
    ("text", "sources", "tools"),
    [
        (f"- Summarise {PRICING['url']}", (), {"web_fetch"}),
        (f"- Summarise {PRICING['url']}", (Source("plan.txt", "We charge $15."),), {"web_search"}),
    ],
)
async def test_an_item_with_documents_gets_search_but_not_fetch(api, open_with, text, sources, tools):
    await (await open_with(STARTER)).fly(text, sources=sources, **WEB)
    assert uses(crow_calls(api)[0]).keys() == tools


async def test_what_lies_outside_a_short_quotation_is_not_sent_back_and_not_called_verified(api, open_with):
    seats = TEAM | {"say": ' The team plan has 25 seats and "never sleeps at all", its founder says.'}
    survey = RAISED | {"say": " A 2026 Tartu University survey found that 73% of teams use Jackdaw."}
    table = {"say": f"\n\n| Plan | Seats |\n|---|---|\n| Rookery Team | 250 |\n\nSee {NEWS['url']}."}
    flock = await open_with(SEARCH, STARTER, seats, survey, table)
    (item,) = (await flock.fly(ITEM, **WEB)).items
    assert (item.status, len(crow_calls(api))) == ("accepted", 1)
    assert item.assessed.startswith("1 citation verified; 2 citations not checked, since")


@pytest.mark.parametrize(
    ("script", "fault"),
    [
        (({"fetch": PRICING}, TEAM | {"say": "Rookery has 90 seats for $49."}), "does not give 90"),
        ((STARTER, {"say": " See https://rookery.test/secret-deal."}), "is in no receipt"),
        ((TEAM | {"say": "The Rookery team plan costs $94 a month."},), "puts 94"),
    ],
)
async def test_what_the_record_does_show_to_be_wrong_is_sent_back_and_held(api, open_with, script, fault):
    flock = await open_with(SEARCH, *script, **ROOMY)
    await flock.fly(ITEM, **WEB)
    (ask,) = await flock.asks()
    assert ask.kind == "output" and fault in json.dumps(crow_calls(api)[1]["messages"])


async def test_a_crow_is_held_to_a_fetched_page_and_its_own_numbers_are_left_out(open_with):
    both = TEAM | {"say": "Rookery plans cost $19 or $49 a month [2], and `rows[2]` stays."}
    flock = await open_with(SEARCH, {"fetch": PRICING}, both, **ROOMY)
    (item,) = (await flock.fly(ITEM, **WEB)).items
    assert item.output == "Rookery plans cost $19 or $49 a month, and `rows[2]` stays [1]."
    assert item.assessed.startswith("1 citation verified.")


async def test_only_an_http_address_becomes_a_link(open_with):
    flock = await open_with(SEARCH | {"pages": [PRICING | {"url": "javascript:alert(1)"}]}, STARTER)
    ((receipt,),) = [item.receipts for item in (await flock.fly(ITEM, **WEB)).items]
    assert (receipt.url, receipt.document) == (None, "Rookery & Co: pricing javascript:alert(1)")


async def test_a_crow_that_always_pauses_answers_in_its_twelfth_flight(api, open_with):
    small = {"search": "rookery", "pages": [PRICING | {"text": STARTER["cite"][0]}], "pause": True}
    api.control(thinking=True)
    flock = await open_with(
        *[small] * 20, STARTER, CROWS_TOKENS_PER_ITEM=900_000, CROWS_TOKENS_PER_LIST=900_000
    )
    (item,) = (await flock.fly(ITEM, **WEB)).items
    assert (item.output, len(crow_calls(api))) == (ANSWER.replace("[1]", "[11]"), 12)
    assert item.tokens == api.stats()["tokens"]["combined"]


async def test_the_web_and_the_documents_are_cited_in_one_answer(api, open_with):
    call = {"name": "calculate", "input": {"expression": "19 - 15"}}
    ours = {"say": " We charge $15 [1], which is $4 less [2]."}
    flock = await open_with(SEARCH | {"calls": [call]}, STARTER, ours, **ROOMY)
    (item,) = (await flock.fly(ITEM, sources=(Source("plan.txt", "We charge $15."),), **WEB)).items
    assert [each.kind for each in item.receipts] == ["passage", "calculation", "web"]
    assert item.assessed.startswith("3 citations verified")


async def test_an_answer_that_is_cut_off_goes_on_with_what_it_found(api, open_with):
    api.script = lambda body: {"stop_reason": "max_tokens"} if body.get("tools") else {"text": None}
    flock = await open_with(SEARCH, STARTER, {"say": " Its team pl"})
    (item,) = (await flock.fly(ITEM, **WEB)).items
    assert item.output == f"{ANSWER} Caw. Here is the answer."
    assert f"[1] Rookery & Co: pricing {PRICING['url']}" in crow_calls(api)[1]["messages"][-1]["content"]


@pytest.mark.parametrize(("answer", "assessed"), [("y", "verified. Web"), ("n", "otherwise not checked")])
async def test_after_an_overshoot_the_owner_is_asked_before_more_is_spent(api, open_with, answer, assessed):
    flock = await open_with(HUGE, STARTER, judge="claude")
    report = await flock.fly(ITEM, **WEB)
    assert report.items[0].tokens == api.stats()["tokens"]["combined"] > 20_000
    assert api.stats()["requests"]["messages"][-1] == crow_calls(api)[0]
    await flock.answer("budget", answer)
    (item,) = (await flock.report(report.id)).items
    assert item.output == ANSWER and assessed in item.assessed


@pytest.mark.parametrize(
    "limit",
    [
        {"CROWS_TOKENS_PER_LIST": 50_000},
        {"CROWS_DOLLARS_PER_DAY": 0.2} | {"CROWS_TOKENS_PER_LIST": 9_000_000},
    ],
)
async def test_one_flight_at_most_overshoots_a_list_or_the_day(api, open_with, limit):
    flock = await open_with(SEARCH | {"pages": HUGE["pages"] * 3}, STARTER, **limit)
    await flock.fly("\n".join(f"{ITEM} in town {n}" for n in range(4)), **WEB)
    assert len(crow_calls(api)) == 1 and await flock.asks("budget")


async def test_what_was_searched_for_and_found_is_forgotten(open_with):
    page = {"url": f"https://a.test/{SECRET}", "title": SECRET, "text": f"{PRICING['text']} {SECRET}"}
    search = {"search": SECRET, "pages": [page]}
    flock = await open_with(search, {"fetch": page}, search | {"pause": True}, STARTER, **ROOMY)
    (item,) = (await flock.fly(ITEM, **WEB)).items
    assert item.status == "accepted" and holders(flock.home.path)
    await flock.owner.forget(Forget(item.id))
    await flock.restart()
    assert holders(flock.home.path) == []


async def test_a_split_asks_once_for_its_crows_and_its_merge_keeps_their_links(api, open_with):
    merged = json.dumps({"answer": ANSWER, "disagreements": []})
    api.script = lambda body: {"text": merged} if "You are the Elder" in body.get("system", "") else {}
    api.control(modes=True)
    flock = await open_with(SEARCH, STARTER)
    report = await flock.fly(f"{ITEM} [split]", tools=("web",))
    await flock.answer("plan")
    (ask,) = await flock.asks()
    assert (ask.kind, [each.url for each in ask.receipts]) == ("output", [PRICING["url"]])
    assert ask.assessed == "1 citation verified. Web: 3 searches."
    assert (await flock.report(report.id)).items[0].tokens == api.stats()["tokens"]["combined"]


async def test_a_revision_keeps_the_links_that_its_draft_cited(api, open_with):
    flock = await open_with(SEARCH, STARTER)
    (item,) = (await flock.fly(ITEM, **WEB)).items
    api.control(web=[SEARCH, {"say": ANSWER}, RAISED])
    await flock.owner.revise(item.id, Wish("Add Jackdaw."))
    (ask,) = await flock.asks()
    assert ask.shown.startswith(ANSWER) and not ask.doubts
    assert [each.url for each in ask.receipts] == [PRICING["url"], NEWS["url"]]
