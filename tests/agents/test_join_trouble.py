"""`crows join` when the flock, or the command, is not there."""

import os
import signal

from tests.support.outside import BAKERY, NAME, Lifeline, ended, give_list


async def test_bad_set_up_is_refused_before_anything_is_enrolled(flock, crows):
    cases = {
        "is not a program": await crows("join", "Ash", "--", "no-such-agent"),
        "built-in crow": await crows("join", "bran", "--", "cat"),
        "no nest named": await crows("join", "Ash", "--nest", "attic", "--", "cat"),
        "crows up": await crows("join", "Ash", "--", "cat", CROWS_HOME="nowhere"),
    }
    for cause, process in cases.items():
        assert (await process.ends())[0] == 2
        assert cause in process.said and process.said.count("\n") == 1
    assert not flock.state.token_holders


async def test_a_program_that_cannot_start_hands_its_work_back(flock, crows, tmp_path):
    (tmp_path / "work/agent").write_text("#!/no/such/interpreter\n")
    (tmp_path / "work/agent").chmod(0o755)
    ash = await crows("join", "Ash", "--", "./agent")
    await ash.says("waits for work")
    request = await flock.request(BAKERY, to="Ash")
    assert (await ash.ends())[0] == 2 and "cannot be started" in ash.said
    (attempt,) = flock.state.jobs[request.id].attempts
    assert not (attempt.claimed_at or attempt.failure)


async def test_an_answer_finished_during_an_outage_is_delivered_and_not_made_twice(start, crows, tmp_path):
    flock, line, go = await start(), Lifeline(tmp_path), tmp_path / "go"
    os.mkfifo(go)
    script = f"echo run >> runs; {line.hold}; read _ < {go}; echo '{NAME}'"
    ash = await crows("join", "Ash", "--dir", str(tmp_path / "ash"), "--", "sh", "-c", script)
    await ash.says("waits for work")
    id = await give_list(flock, BAKERY, yes=True)
    await line.held()
    await flock.stop()
    go.write_text("\n")
    await ash.says("Trying again")

    ash.process.send_signal(signal.SIGSTOP)  # until its claim has run out
    try:
        flock.environ |= {"CROWS_LEASE": 1}
        await flock.start()
        await flock.until(lambda: not any(job.attempts[0].claimed_at for job in flock.state.jobs.values()))
    finally:
        ash.process.send_signal(signal.SIGCONT)
    assert [item.output for item in await ended(flock, id)] == [NAME]
    assert (tmp_path / "ash/runs").read_text() == "run\n"
