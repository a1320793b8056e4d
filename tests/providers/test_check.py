"""`crows check`, against the stand-in."""

import asyncio
import json
import os
import sys

import pytest


@pytest.fixture
def check(tmp_path):
    async def check(*options, **environ):
        pipes = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.STDOUT}
        command = (sys.executable, "-m", "crows_cli", "check", *options)
        process = await asyncio.create_subprocess_exec(
            *command, cwd=tmp_path, env=os.environ | environ, **pipes
        )
        said, _ = await process.communicate()
        return process.returncode, said.decode()

    return check


async def test_it_makes_each_kind_of_call_and_counts_what_they_cost(api, check, brain):
    api.control(calls=[[{"name": "search", "input": {"query": "rooks"}}]], thinking=True)
    status, said = await check("--json", **api.environ | brain)
    report = json.loads(said)
    assert (status, report["failed"], api.stats()["calls"]) == (0, 0, {"messages": 6, "systemone": 3})
    assert sum(call["tokens"] for call in report["calls"]) == api.stats()["tokens"]["combined"]
    assert 0 < report["dollars"] < 0.02


async def test_a_failure_names_the_setting_to_fix(api, check):
    api.control(status={"systemone": 401})
    status, said = await check(**api.environ)
    assert status == 1
    assert "check TYPESAFE_API_KEY" in said and "5 of 8 calls worked" in said
    assert "It called no tool." in said


async def test_with_nothing_set_up_it_names_both_ways(check):
    status, said = await check()
    assert status == 2
    assert "ANTHROPIC_API_KEY, or OPENAI_BASE_URL and CROWS_MODEL" in said
