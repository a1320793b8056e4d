"""`crows limit`, and limits that ask."""

import pytest

from crows_cli.terminal.limits import read_value

PAPER = "Write a 2,500-word paper on rooks\n"


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        *(("tokens_per_item", typed, "50000") for typed in ("50,000", "50k", "50K", "50 000", "50_000")),
        ("tokens_per_list", "1.5m", "1500000"),
        ("dollars_per_day", "$2.50", "2.5"),
        ("dollars_per_day", "2,5", "2,5"),
        ("dollars_per_day", "0,500", "0,500"),
        ("lease", "5m", "300"),
        ("spot_checks", "10%", "0.1"),
        ("flock_cap", "2h", "2h"),
        ("flock_cap", "default", None),
    ],
)
def test_values_are_read_as_people_type_them(name, typed, value):
    assert read_value(name, typed) == value


@pytest.mark.parametrize("up", [False, True])
async def test_a_limit_holds_until_it_is_set_back(crows, flock, up):
    if up:
        crows.use(flock)
    assert "is 50,000 (it was 20,000)" in (await crows("limit", "CROWS_TOKENS_PER_ITEM", "50k")).out
    limits = (await crows("limits", "--json")).json
    assert (limits["limits"]["tokens_per_item"], limits["changed"]) == (50_000, {"tokens_per_item": 20_000})
    assert "Its setting is 20,000" in (await crows("limits")).out
    assert (await crows("limit", "tokens_per_item", "default", "--json")).json["changed"] == {}
    for name, value, cause in (("tokens", "5", "tokens_per_item"), ("flock_cap", "lots", "whole number")):
        ended = await crows("limit", name, value)
        assert ended.status == 2 and cause in ended.err


async def test_plans_show_their_length_price_and_need_before_a_yes_grants_it(crows, api):
    crows.write(f"{PAPER}Write a 20-word poem\n")
    ended = await crows(
        "run", "todo.txt", "--json", typed="y\n" * 3, CROWS_TOKENS_PER_ITEM="7000", **api.environ
    )
    table, _ = ended.err.split("Fly all 2, and grant the 1 budget marked +?")
    assert "Words" in table and "2,500" in table and "Cost" in table
    assert table.splitlines()[-1].startswith("+ 1. Write a 2,500-word paper on rooks: It needs a budget of")
    assert ended.status == 0 and "Budget:" not in ended.err


async def test_yes_grants_no_budget_and_a_private_review_flies_what_it_grants(crows, api):
    crows.environ |= api.environ | {"CROWS_TOKENS_PER_ITEM": "7000"}
    crows.write(PAPER)
    ended = await crows("run", "todo.txt", "--yes")
    assert ended.status == 1 and "Raise the budget" in ended.out and "crows review" in ended.out
    assert "Grant it?" in (await crows("review", typed="y\n")).err
    assert "> Caw. Here is the answer." in crows.read()


async def test_the_days_money_is_asked_for_during_a_run(crows, api):
    crows.environ |= api.environ
    crows.write("Write a haiku\n")
    await crows("limit", "dollars_per_day", "$0.0001")
    assert "Allow another" in (await crows("run", "todo.txt", "--yes")).out
    assert not any(api.stats()["calls"].values())
    ended = await crows("run", "todo.txt", typed="y\n" * 6)
    assert ended.status == 0 and "Budget: Allow another" in ended.err
    spend = (await crows("budget")).out
    assert "Today: $0.00" in spend and "In all" in spend and "Latest run" in spend


@pytest.mark.parametrize("limit", [("dollars_per_day", "0.0001"), ("tokens_per_item", "500")])
async def test_say_asks_for_a_budget_on_a_terminal_and_otherwise_names_the_way_on(crows, api, limit):
    crows.environ |= api.environ
    await crows("limit", *limit)
    ended = await crows("say", "--to", "Bran", "Write a haiku", typed="y\n")
    assert "Work waits for your answer" in ended.err and not any(api.stats()["calls"].values())
    assert "│ Caw. Here is the answer." in (await crows("review", typed="y\n" * 3)).err

    terminal = await crows.on_terminal("say", "--new", "--to", "Bran", "Write a 5,000-word saga")
    await terminal.answer("Grant it? [y, n]", "y")
    while "Grant it?" in (shown := await terminal.shows("? [y, n")):
        terminal.type("y")
    assert "Caw. Here is the answer." in shown


async def test_all_flies_past_the_limits_of_one_run(crows):
    crows.environ |= {"CROWS_MAX_ITEMS": "2"}
    crows.write("".join(f"Write verse {letter}\n" for letter in "ABCDEFG"))
    assert "With --all" in (await crows("run", "todo.txt", "--yes")).out
    ended = await crows("run", "todo.txt", "--yes", "--all", "--json", CROWS_TOKENS_PER_LIST="1000")
    assert (ended.status, ended.statuses) == (0, ["accepted"] * 7)
