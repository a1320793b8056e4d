"""Granting tools, and answering for actions, on a private flock."""

import pytest

from tests.support.faults.processes import eventually
from tests.support.tool_server import ToolServer, write_tools

EMAIL = {"to": "ann@example.org", "body": "Dear Ann,\n\x1b[2JSee you\u202e soon."}
RUN = ("run", "todo.txt", "--tool", "office")
QUESTION = "with these, once?"


@pytest.fixture
def office(crows, api, tmp_path):
    office = ToolServer(tmp_path)
    crows.environ |= api.environ | {"CROWS_TOOLS": write_tools(tmp_path, office=office.entry())}
    crows.write("Tell Ann about the launch\n")
    api.control(calls=[[{"name": "office__send_email", "input": EMAIL}]])
    yield office
    office.release()


async def test_tools_lists_each_server_and_what_would_ask(crows, office, tmp_path):
    write_tools(tmp_path, office=office.entry(), broken={"command": str(tmp_path / "missing")})
    listed = await crows("tools")
    lines = [" ".join(line.split()) for line in listed.out.splitlines()]
    assert "office__read_file never Read a file." in lines
    assert "office__delete_file always, may destroy Delete a file." in lines
    assert listed.status == 1 and "missing" in listed.out
    assert "no standing permission" in (await crows("tools", "--revoke", "office__send_email")).err


async def test_yes_leaves_an_action_waiting_and_review_then_runs_it(crows, office):
    ran = await crows(*RUN, "--yes", typed="y\n" * 5)
    assert ran.status == 1 and "1 action (office__send_email). Answer with `crows review`" in ran.out
    assert "  │ ⟨U+001B⟩[2JSee you⟨U+202E⟩ soon." in ran.err

    without = await crows("review", typed="y\n", CROWS_TOOLS="")
    assert without.status == 1 and without.err.index("CROWS_TOOLS is not set") < without.err.index(
        "Refuse it?"
    )
    assert not office.calls()

    assert (await crows("review", typed="y\n")).status == 0
    assert office.calls() == [EMAIL]
    assert "1 accepted" in crows.read() and "**Action** office\\_\\_send_email: done" in crows.read()
    assert "office__send_email: done" in (await crows("log", "-n", "50")).out


async def test_an_action_that_fails_says_why(crows, office, api):
    api.control(calls=[[{"name": "office__delete_file", "input": {"path": "none.txt"}}]])
    assert "FileNotFoundError" in (await crows(*RUN, typed="y\ny\n")).err


async def test_a_run_asks_as_it_goes_and_a_reason_reaches_the_crow(crows, office, api):
    ran = await crows(*RUN, "--json", typed="y\nn not before Monday\ny\n")
    assert "May use office (" in ran.err and ran.statuses == ["accepted"]
    assert not office.calls() and ran.json["items"][0]["actions"] == []
    assert "not before Monday" in (await crows("brief", ran.json["items"][0]["id"])).out


async def test_on_a_terminal_yes_still_asks_and_the_run_waits_for_the_action(crows, office, api):
    api.control(calls=[[{"name": "office__send_slowly", "input": {"to": "ann@example.org"}}]])
    terminal = await crows.on_terminal(*RUN, "--yes")
    assert 'to: "ann@example.org"' in await terminal.answer(QUESTION, "y")
    await eventually(office.calls)
    await crows("pause")
    await terminal.shows("running office__send_slowly")
    office.release()
    await terminal.shows("Results: ")
    assert "send_slowly: done" in crows.read()


async def test_say_grants_for_one_request(crows, office):
    assert "Add --ask" in (await crows("say", "Tell Ann", "--tool", "office")).err
    terminal = await crows.on_terminal("say", "--ask", "Tell Ann", "--tool", "office")
    await terminal.answer(QUESTION, "y")
    await terminal.shows("Accept?")
    assert office.calls() == [EMAIL]


async def test_review_names_what_is_not_done_until_it_is_dismissed(crows, api):
    crows.write("Book the room\n")
    api.control(text="DECLINE: I have no access to your calendar.", spare_schemas=True)
    (item,) = (await crows("run", "todo.txt", "--yes", "--json", **api.environ)).json["items"]
    assert "left undone  Book the room" in (await crows("review")).err
    assert (await crows("dismiss", item["id"])).out == "Dismissed: 1.\n"
    assert (await crows("review", "--json")).json["undone"] == []
