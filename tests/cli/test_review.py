"""`crows review`, and the reports of what it did."""


async def test_approved_plans_are_said_to_need_another_run(crows):
    crows.write()
    await crows("run", "todo.txt")
    assert [ask["kind"] for ask in (await crows("review", "--json", typed="y\n")).json["asks"]] == [
        "plan"
    ] * 3
    ended = await crows("review", typed="y\n")
    assert ended.status == 0 and "todo.txt has 3 items to fly. Run it again" in ended.err
    again = await crows("run", "todo.txt", typed="y\n" * 3)
    assert again.status == 0 and "Fly all" not in again.err


async def test_an_answered_output_reaches_the_results_file(crows):
    crows.write("Write a haiku\n")
    await crows("run", "todo.txt", typed="y\n")
    assert "**Waiting**" in crows.read()
    assert (await crows("review", typed="y\n")).status == 0
    assert "**Accepted** · reviewed" in crows.read()


async def test_reviewing_unreviewed_work_moves_trust(crows, flock):
    crows.use(flock)
    crows.write("Write a haiku\nWrite a limerick\nWrite a sonnet\n")
    await crows("run", "todo.txt", "--yes")
    ended = await crows("review", typed="n dull\ny\n\n")
    assert "Answered: 2. Waiting: 0 open asks and 1 unreviewed result." in ended.out
    assert "2 accepted (1 unreviewed), 1 rejected" in crows.read()

    rows = [line.split() for line in (await crows("trust")).out.splitlines()]
    assert ["flock|writing", "stranger", "1", "1", "1", "19", "more", "to", "regular"] in rows
    assert [entry["event"] for entry in (await crows("log", "-n", "2", "--json")).json["log"]] == [
        "reviewed"
    ] * 2
    assert "Bran, nothing found" in (await crows("log", "-n", "100")).out
    spent = (await flock.owner.budget()).total.tokens
    assert f"Spent: {spent:,} tokens in 7 flights" in (await crows("budget")).out
