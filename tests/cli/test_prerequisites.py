"""Items that build on each other, through the real command."""

CHAIN = {
    4: "Count the rooks",
    26: "Turn the result of item 4 into a post",
    2: "Shorten it (depends on item 26)",
}
THIRTY = "".join(f"- [ ] {CHAIN.get(number, f'Name cat {number}')}\n" for number in range(1, 31))
THREE = "- Write a haiku\n- Translate the previous item\n- Name a cat\n"


async def test_a_chain_in_a_long_list_flies_in_order_and_survives_a_kill(crows):
    crows.write(THIRTY)
    run = await crows.start("run", "todo.txt", "--all")
    await run.says("Fly all 30?")
    run.type("y")
    accepted = 0
    while True:  # until the first of the chain is accepted, and the second is before the owner
        shown = (await run.process.stderr.readuntil(b"Accept?")).decode().rpartition("Output: ")[2]
        assert not shown.startswith(CHAIN[2])
        if shown.startswith(CHAIN[26]):
            break
        accepted += 1
        run.type("y")
    run.process.kill()
    await run.end(typed=None)

    resumed = await crows("run", "todo.txt", "--all", "--yes", "--json")
    assert resumed.statuses == ["accepted"] * 30
    assert sum(item["reviewed"] for item in resumed.json["items"]) == accepted
    first, second, third = (resumed.json["items"][number - 1] for number in CHAIN)
    assert (first["after"], second["after"], third["after"]) == ([], [first["id"]], [second["id"]])
    for before, item in ((first, second), (second, third)):
        (brief,) = (await crows("brief", item["id"], "--json")).json["briefs"]  # so it flew once
        assert f'Result of "{before["text"]}"' in brief["text"]


async def test_a_dry_run_shows_the_order_and_names_a_cycle(crows):
    crows.write(THREE)
    assert "After 1. Write a haiku" in (await crows("run", "todo.txt", "--dry-run")).out
    items = (await crows("run", "todo.txt", "--dry-run", "--json")).json["items"]
    assert [item["after_items"] for item in items] == [[], [1], []]
    crows.write("- Write a haiku (after: 2)\n- Translate the previous item\n")
    refused = await crows("run", "todo.txt", "--dry-run")
    assert refused.status == 2 and "todo.txt: The list has a cycle" in refused.err


async def test_a_run_ends_when_a_prerequisite_is_left_open_or_rejected(crows):
    crows.write("- Write a haiku\n- Translate the previous item\n")
    left = await crows("run", "todo.txt", typed="y\n")
    assert left.status == 1 and "After 1" in left.err
    assert 'It flies once "Write a haiku" is accepted.' in left.out
    rejected = await crows("run", "todo.txt", typed="n\n")
    assert rejected.status == 1 and 'Not flown: it builds on "Write a haiku"' in rejected.out


async def test_a_revision_names_what_was_built_on_it_and_outdated_flies_that(crows):
    crows.write(THREE)
    before = (await crows("run", "todo.txt", "--yes", "--json")).json["items"]
    revised = await crows("revise", before[0]["id"], "Make it rhyme", typed="y\n")
    assert "1 result was built on work that has changed" in revised.err
    assert "built on work that has changed" in crows.read()
    now = (await crows("run", "todo.txt", "--yes", "--json", "--outdated")).json["items"]
    assert now[1]["id"] != before[1]["id"] and now[1]["after"] == [now[0]["id"]] and now[2] == before[2]


async def test_a_dry_run_the_plan_and_a_strike_go_by_the_numbers_that_items_refer_to(crows):
    crows.write("- [x] Buy ink\n- [ ] Write a haiku\n- [ ] Translate item 2\n- [ ] Name a cat\n")
    shown = (await crows("run", "todo.txt", "--dry-run")).out
    assert "3. Translate item 2" in shown and "After 2. Write a haiku" in shown
    ran = await crows("run", "todo.txt", "--json", typed="strike 4\nstrike 3\n")
    assert "After 2\n" in ran.err and [item["struck"] for item in ran.json["items"]] == [False, True, True]


async def test_items_are_struck_by_number_and_can_be_had_after_all(crows):
    crows.write(THREE)
    ran = await crows("run", "todo.txt", "--json", typed="strike 9\nstrike 2-3\ny\ny\n")
    assert "Give numbers from the table" in ran.err
    assert ran.status == 0 and [item["struck"] for item in ran.json["items"]] == [False, True, True]
    again = await crows("run", "todo.txt", "--json", "--yes", "--anew", ran.json["items"][2]["id"])
    assert again.statuses == ["accepted", "rejected", "accepted"]
