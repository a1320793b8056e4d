"""A command says what the flock waits for, and does not wait for ever."""


async def test_a_run_gives_up_on_an_outage_and_leaves_its_items_for_the_next(crows, api):
    crows.write("Write a haiku\nWrite a limerick\n")
    api.control(status={"messages": 529})
    waited = await crows("run", "todo.txt", "--yes", "--json", CROWS_PATIENCE="1", **api.environ)
    assert (waited.status, waited.statuses) == (1, ["waiting"] * 2)
    assert waited.err.count("Waiting for the brain, which") >= 1 and "Run the list again" in waited.err
    assert "529" in crows.read()

    api.control(status={})
    assert (await crows("run", "todo.txt", "--yes", "--json", **api.environ)).statuses == ["accepted"] * 2


async def test_say_and_status_tell_what_a_running_flock_waits_for(crows, start, api):
    crows.use(await start(**api.environ))
    api.control(status={"messages": 529})
    said = await crows("say", "--to", "Bran", "Name my bakery", CROWS_PATIENCE="1")
    assert said.status == 1 and "Waiting for the brain" in said.err and "goes on waiting" in said.err
    assert "Waiting for the brain" in (await crows("status")).out


async def test_a_plan_names_the_attached_file(crows, api):
    crows.write("Write a haiku\nWrite a limerick\n")
    crows.write("Mia earns 91,000", "payroll.txt")
    asked = await crows("run", "todo.txt", "--with", "payroll.txt", **api.environ)
    assert asked.err.count("Sends payroll.txt (16 characters) to claude-sonnet") == 1
