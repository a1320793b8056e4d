"""`crows join`, as a real process."""

import signal

from tests.support.outside import (
    BAKERY,
    FABRICATION,
    NAME,
    QUARANTINED,
    Lifeline,
    climb_the_ladder,
    ended,
    give_list,
)

AGENT = f"""case $(sed -n '/^The request:/,$p') in
  *evidence*) echo '{FABRICATION}' ;;
  *broken*) echo 'my key is hunter2' >&2; exit 3 ;;
  *) env > env.txt; echo '{NAME}' ;;
esac"""


async def join(crows, script=AGENT, *options, **environ):
    ash = await crows("join", "Ash", *options, "--", "sh", "-c", script, **environ)
    await ash.says("waits for work")
    return ash


async def test_a_command_works_rises_is_quarantined_and_resumes(flock, crows, tmp_path):
    ash = await join(crows, CROWS_URL=flock.url, CROWS_TOKEN=flock.token, NATS_PASSWORD="x", MY_KEY="mine")
    await climb_the_ladder(flock)
    seen = (tmp_path / "data/crows/agents/ash/env.txt").read_text()
    assert "MY_KEY=mine" in seen and not any(each in seen for each in ("\nCROWS_", "\nNATS_", "crow_"))
    assert flock.token not in seen

    id = await give_list(flock, f"- {BAKERY}, with evidence", yes=True)
    await ash.says(QUARANTINED)
    assert (await flock.report(id)).items[0].status == "waiting"
    await flock.say("reinstate Ash")
    await ash.says("back at work")
    id = await give_list(flock, f"- {BAKERY}, broken\n- {BAKERY}", yes=True)
    failed, accepted = await ended(flock, id)
    assert (failed.note, accepted.output) == ("Ash failed: Its command exited with status 3.", NAME)
    await ash.says("hunter2")


async def test_ctrl_c_ends_the_command_and_a_later_join_takes_up_the_work(flock, crows, tmp_path):
    line = Lifeline(tmp_path)
    ash = await join(crows, f"{line.hold}; sleep 600 & sleep 600")
    id = await give_list(flock, BAKERY, yes=True)
    await line.held()
    ash.process.send_signal(signal.SIGINT)
    assert (await ash.ends())[0] == 0
    await line.let_go()
    assert (await flock.report(id)).items[0].note == "It waits for Ash."

    await flock.order("create nest attic with Bran")
    ash = await join(crows, AGENT, "--nest", "attic")
    assert "attic" in ash.said.splitlines()[-1]
    assert [item.output for item in await ended(flock, id)] == [NAME]


async def test_revoking_ends_a_join_that_has_only_the_crows_token(start, crows, tmp_path):
    flock, line = await start(CROWS_LEASE=4), Lifeline(tmp_path)
    environ = {"CROWS_URL": flock.url, "CROWS_TOKEN": await flock.enrol("Ash"), "CROWS_HOME": "nowhere"}
    birch = await crows("join", "Birch", "--", "cat", **environ)
    assert (await birch.ends())[0] == 2 and "belongs to Ash" in birch.said

    ash = await join(crows, f"{line.hold}; sleep 600 & sleep 600", **environ)
    await flock.request(BAKERY, to="Ash")
    await line.held()
    assert (await (await crows("revoke", "Ash")).ends())[0] == 0
    assert (await ash.ends())[0] == 2 and "revoked" in ash.said
    await line.let_go()


async def test_another_crows_request_is_turned_down_unless_asked_for(flock, crows, tmp_path):
    birch = await flock.enrol("Birch")

    async def ask():
        post = {"kind": "request", "to": "Ash", "text": BAKERY}
        assert (await flock.http("POST", "/api/nests/lobby/messages", post, birch))[0] == 201

    first = await join(crows)
    await ask()
    await first.says("Turned down")
    await flock.quiet()
    assert "only work that the owner asked for" in (await flock.messages())[-1].text
    assert not (tmp_path / "data/crows/agents/ash/env.txt").exists()

    second = await join(crows, AGENT, "--from-crows")
    assert (await first.ends())[0] == 2
    await ask()
    await second.says("Delivered")
