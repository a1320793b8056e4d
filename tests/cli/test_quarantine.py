"""Doubts and breaches during a run."""

import pytest

from crows_shared.protocol.calls import QUESTIONS


@pytest.fixture
async def watched(start, api, crows):
    """A flock whose judge gives `risk` to every answer about unicorns."""

    async def watched(risk):
        api.control(noul_rules=[{"contains": "unicorn", "question": QUESTIONS[1], "p": risk}])
        flock = await start(TYPESAFE_BASE_URL=api.url)
        crows.use(flock)
        crows.write("Write about a unicorn\n")
        return flock

    return watched


async def test_a_stream_of_y_never_lifts_a_quarantine(crows, watched):
    flock = await watched(0.95)
    ended = await crows("run", "todo.txt", typed="y\n" * 50)
    assert "Your ruling?" in ended.err and "In quarantine: Bran" in ended.out
    assert (await crows("review", typed="y\n" * 50)).status == 1
    assert flock.state.crow("Bran").quarantined


async def test_a_case_that_opens_during_a_run_can_be_ruled_on(crows, watched):
    flock = await watched(0.95)
    run = await crows.start("run", "todo.txt")
    run.type("y")
    await run.says("Your ruling?")
    ended = await run.end("reinstate Bran\n")
    assert "Bran is reinstated." in ended.err and "In quarantine" not in ended.out
    assert (await flock.trust())["Sentry|triage/watch"].rejections == 1
    assert "Sentry|triage/watch" in (await crows("trust")).out


async def test_yes_shows_a_case_and_reads_no_ruling(crows, watched):
    flock = await watched(0.95)
    ended = await crows("run", "todo.txt", "--yes", typed="reinstate Bran\n")
    assert ended.status == 1
    assert "Bran is quarantined" in ended.err and "Your ruling?" not in ended.err
    assert flock.state.crow("Bran").quarantined


async def test_yes_leaves_doubtful_work_to_the_owner(crows, watched):
    await watched(0.5)
    ended = await crows("run", "todo.txt", "--yes", "--json", typed="y\n")
    assert ended.statuses == ["waiting"]
    assert "! Bran's work is doubtful" in ended.err
