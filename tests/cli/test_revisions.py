"""`crows revise`, and `r` at each prompt for a result."""

import re

import pytest

from tests.support.stand_in import long_answer, strings


@pytest.fixture(params=["private", "up"])
async def either(request, crows, api):
    """The command with a real brain: in a private flock, or against `crows up`."""
    crows.environ |= api.environ
    crows.write("Write a haiku\n")
    api.control(spare_schemas=True, text="The first draft.")
    if request.param == "up":
        up = await crows.start("up", "--port", "0")
        await up.line()
    return crows


def told(api):
    return "\n".join(strings(api.stats()["requests"]["messages"][-1]))


def id_in(text):
    (id,) = set(re.findall(r"· id (\S+)", text))
    return id


async def test_an_accepted_result_is_revised_by_the_id_beside_it(either, api):
    api.control(text=long_answer(1000))
    ran = await either("run", "todo.txt", typed="y\ny\n")
    id, trust = id_in(either.read()), (await either("trust", "--json")).json["trust"]
    assert id == id_in(ran.err)

    api.control(text="The second draft.")
    left = await either("revise", id, "shorter")
    assert left.status == 1 and "│ The second draft." in left.err and "crows review" in left.out
    assert long_answer(1000) in told(api)
    assert (await either("trust", "--json")).json["trust"] == trust

    api.control(text="The third draft.")
    ended = await either("revise", id, "in French", "--json", typed="y\n")
    assert (ended.status, ended.json["output"]) == (0, "The third draft.")
    assert "- shorter\n- in French" in told(api)
    await either("review")
    quotes = re.findall(r"^> (.*)", either.read(), re.MULTILINE)
    assert quotes == ["The third draft.", "The second draft.", long_answer(1000)]
    assert "**Version 1**, which you sent back with: shorter" in either.read()
    assert [path.name for path in either.folder.glob("*.md")] == ["todo.crows.md"]


async def test_a_rejected_revision_leaves_the_accepted_result(either, api):
    id = (await either("run", "todo.txt", "-y", "--json")).json["items"][0]["id"]
    api.control(text="The second draft.")
    assert (await either("revise", id, "shorter", typed="n\n")).status == 1
    await either("review")
    now, earlier = either.read().split("## Earlier results")
    assert "1 accepted" in now and "> The first draft." in now
    assert "> The second draft." in earlier and "first draft" not in earlier


async def test_r_in_a_run_revises_and_a_bare_r_asks_what_for(either, api):
    ended = await either("run", "todo.txt", "--json", typed="y\nr shorter\nr\nin French\ny\n")
    assert ended.status == 0
    assert [version["wish"] for version in ended.json["items"][0]["versions"]] == ["shorter", "in French"]


@pytest.mark.parametrize(
    "run", [{"typed": "y\n"}, {"typed": "", "yes": ["--yes"]}], ids=["open", "unreviewed"]
)
async def test_r_in_a_review_is_flown_and_shown(either, api, run):
    await either("run", "todo.txt", *run.get("yes", ()), typed=run["typed"])
    api.control(text="The second draft.")
    ended = await either("review", typed="r shorter\ny\n")
    assert ended.status == 0 and "│ The second draft." in ended.err
    assert "Waiting: 0 open asks and 0 unreviewed results." in ended.out
    await either("review")
    assert "**Accepted** · reviewed" in either.read() and "version 2" in either.read()


async def test_a_chat_answer_is_revised_by_its_id_or_in_a_reply_to_its_ask(either, api):
    id = id_in((await either("say", "--to", "Bran", "Write a haiku")).out)
    api.control(text="The second draft.")
    (ask,) = (await either("review", "--json")).json["asks"]
    assert "│ The second draft." in (await either("say", "--reply-to", ask["id"], "r: shorter")).out
    ended = await either("revise", id, "in French", "--json", typed="y\n")
    assert (ended.status, ended.json["crows"], len(ended.json["versions"])) == (0, ["Bran"], 2)
    briefs = (await either("brief", id, "--json")).json["briefs"]
    assert [brief["crow"] for brief in briefs] == ["Bran"] * 3 and "- in French" in briefs[-1]["text"]


async def test_a_revision_that_fails_puts_the_draft_back(either, api):
    id = (await either("run", "todo.txt", "--json", typed="y\n")).json["items"][0]["id"]
    api.control(stop_reason="refusal")
    ended = await either("revise", id, "shorter", "--json", typed="y\n")
    assert "This is the version from before" in ended.err
    assert ended.json["output"] == "The first draft."


async def test_bad_input_is_one_line(crows):
    crows.write("Write a haiku\n")
    id = (await crows("run", "todo.txt", "-y", "--json")).json["items"][0]["id"]
    for arguments, cause in (
        (["revise", "nothing", "shorter"], "There is no request"),
        (["revise", id, " "], "Say what should change"),
        (["brief", "nothing"], "There is no request"),
    ):
        ended = await crows(*arguments)
        (line,) = ended.err.splitlines()
        assert ended.status == 2 and cause in line
