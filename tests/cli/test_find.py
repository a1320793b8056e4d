"""`crows find`, and the titles in `crows log`."""


async def test_a_match_leads_to_its_neighbours_and_the_log_names_its_list(crows):
    crows.write("- Write about herons\n- Write about rooks")
    report = (await crows("run", "todo.txt", "--yes", "--json")).json
    found = await crows("find", "HERONS", "write", "-n", "1")
    assert '"todo.txt"' in found.out and "--before" in found.out
    *_, item = (await crows("find", "herons", "--json")).json["matches"]
    around = await crows("find", "--around", str(item["seq"]), "-n", "1")
    assert f"#{item['seq']} " in around.out and "rooks" in around.out
    assert (await crows("find")).status == 2

    log = (await crows("log", "-n", "100")).out
    assert 'nest: "todo.txt"' in log and report["id"] not in log


async def test_it_finds_in_a_running_flock(crows, flock):
    crows.use(flock)
    said = await flock.say("A heron \x1b[2J came by.")
    for arguments in (("heron",), ("--around", str(said.seq))):
        shown = (await crows("find", *arguments)).out
        assert "came by" in shown and "\x1b" not in shown
