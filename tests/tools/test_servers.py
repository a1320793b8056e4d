"""The MCP client against real servers that work, fail, hang, die and say too much."""

import asyncio
import json
import logging
import os
import re
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from crows_tools.mcp_client import connection, declarations, transports
from crows_tools.mcp_client.servers import Servers
from tests.support.hosting import daemon, eventually, run
from tests.support.tool_server import ACTS, ToolServer, write_tools

both = pytest.mark.parametrize("office", ["stdio", "http"], indirect=True)
TOKEN = "ghp_a1B2c3D4e5F6g7H8i9J0k1"


class Office(ToolServer):
    def write(self, **more):
        return write_tools(self.folder, office=({"url": self.url} if self.url else self.entry()) | more)

    async def listed(self):
        offer = await self.servers.offer("office")
        self.identity = offer.identity
        return offer

    async def call(self, tool, only_reads=True, /, **arguments):
        name, given = f"office__{tool}", json.dumps(arguments)
        return await self.servers.call("office", self.identity, name, given, only_reads=only_reads)


@pytest.fixture
async def office(request, tmp_path):
    office = Office(tmp_path)
    office.offer_probes()
    with ExitStack() as office.http:
        remote = getattr(request, "param", "") == "http"
        office.url = office.http.enter_context(office.over_http()) if remote else ""
        office.servers = Servers(office.write())
        try:
            await office.listed()
            yield office
        finally:
            await office.servers.aclose()
    assert not any(map(runs, office.started()))


def runs(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def tool(name, schema=None, **more):
    return {"name": name, "inputSchema": {"type": "object"} | (schema or {}), **more}


@both
async def test_tools_are_offered_with_their_marks_and_called(office):
    marks = {
        each.name: (each.read_only, each.reaches_outside, each.destructive)
        for each in (await office.listed()).tools
    }
    assert marks["office__read_file"] == (True, False, False)
    assert marks["office__search"] == (True, True, False)
    assert marks["office__send_email"] == (False, True, False)
    assert marks["office__delete_file"] == (False, False, True)
    (office.files / "a.txt").write_text("Zoë 🐦")
    assert await office.call("read_file", path="a.txt") == ("done", "Zoë 🐦")
    assert (await office.call("read_file", path="b.txt")).state == "failed"
    assert await office.call("send_email", False, to="Ann") == ("done", "Sent to Ann.")
    assert office.calls("send_email") == [{"to": "Ann"}]


async def test_calls_at_once_share_one_start_and_get_their_own_answers(office):
    await office.call("die")
    replies = await asyncio.gather(*(office.call("send_email", False, to=f"n{n}") for n in range(8)))
    assert [each.text for each in replies] == [f"Sent to n{n}." for n in range(8)]
    assert len(office.started()) == 2


async def test_a_slow_call_holds_up_no_other(office, monkeypatch):
    monkeypatch.setattr(connection, "TURN_SECONDS", 0.01)
    slow = asyncio.create_task(office.call("send_slowly", False, to="Ann"))
    await eventually(office.calls)
    assert (await office.call("search", query="rooks")).state == "done"
    office.release()
    assert (await slow).state == "done"


async def test_what_was_not_allowed_is_not_sent(office):
    assert "no longer marked read-only" in (await office.call("send_email", to="Ann")).text
    assert "offers no tool office__nothing" in (await office.call("nothing")).text
    for arguments in ("[]", "{", '{"a": NaN}', '{"a": "\\ud800"}'):
        reply = await office.servers.call(
            "office", office.identity, "office__search", arguments, only_reads=True
        )
        assert reply == ("failed", "The arguments must be a JSON object.")
    office.offer([tool("search", annotations=ACTS)])
    await office.listed()
    assert (await office.call("search", query="rooks")).state == "failed"
    office.write(env={"ACCOUNT": "another"})
    state, text = await office.call("search", False, query="rooks")
    assert state == "failed" and "has changed" in text
    assert not office.calls()


@both
async def test_a_death_costs_that_call_only_and_it_is_not_sent_again(office, monkeypatch):
    monkeypatch.setattr(connection, "TURN_SECONDS", 100)
    died, other = await asyncio.gather(office.call("die"), office.call("search", query="rooks"))
    assert (died.state, other.state) == ("unknown", "done")
    assert len(office.calls("die")) == 1
    assert office.url or "Out of cheese" in died.text


@both
async def test_so_does_a_hang(office, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(connection, "CALL_SECONDS", 0.05)
        state, text = await office.call("hang")
    assert state == "unknown" and "0.05 seconds" in text
    assert (await office.call("search", query="rooks")).state == "done"
    if not office.url:
        first, second = office.started()
        await eventually(lambda: not runs(first))
        assert runs(second)


@both
async def test_so_do_megabytes(office, monkeypatch):
    assert len((await office.call("flood", bytes=900_000)).text) == 900_000
    state, text = await office.call("flood", bytes=900_001)
    assert state == "done" and "900,001 bytes" in text and "caw" not in text
    state, text = await office.call("flood", bytes=transports.MESSAGE_BYTES)
    assert state == "unknown" and "more than 32 MB" in text
    assert (await office.call("search", query="rooks")).state == "done"


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"command": "no-such-program"}, "Cannot run no-such-program"),
        ({"command": "npx -y server"}, 'Put its arguments in "args"'),
        ({"cwd": "no-such-folder"}, "is not a folder"),
        (
            {"command": "sh", "args": ["-c", 'echo "Bad key $A" >&2; exit 4'], "env": {"A": "plain words"}},
            "Bad key [secret]",
        ),
    ],
)
async def test_a_server_that_cannot_start_says_why_and_is_tried_again(office, entry, cause):
    office.write(**entry)
    offer = await office.listed()
    assert cause in offer.error and not offer.tools
    office.write()
    assert (await office.listed()).tools


async def test_one_that_never_speaks_is_given_up_and_stopped(office, monkeypatch):
    monkeypatch.setattr(connection, "START_SECONDS", 0.05)
    monkeypatch.setattr(transports, "GRACE", 0.05)
    office.write(command="sleep", args=["1000"])
    assert "did not start. Nothing came from it in 0.05 seconds" in (await office.listed()).error


async def test_a_banner_and_half_a_character_do_no_harm(office):
    entry = office.entry()
    office.write(command="sh", args=["-c", 'echo Ready; exec "$@"', "sh", entry["command"], *entry["args"]])
    await office.listed()
    (office.folder / "listed.json").write_text(json.dumps([tool("search", description="cut \ud83d")]))
    assert (await office.listed()).tools[0].description == "cut ?"


@pytest.mark.parametrize("office", ["http"], indirect=True)
@pytest.mark.parametrize(
    ("status", "state"), [(504, "unknown"), (202, "unknown"), (429, "failed"), (401, "failed")]
)
async def test_only_a_refusal_over_http_counts_as_not_done(office, status, state):
    office.status = status
    reply = await office.call("send_email", False, to="Ann")
    assert reply.state == state and f"HTTP {status}" in reply.text
    assert len(office.calls()) == 1


@pytest.mark.parametrize("office", ["http"], indirect=True)
async def test_headers_are_sent_and_appear_nowhere_else(office, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("OFFICE", TOKEN)
    office.write(url=office.url + "?key=${OFFICE}", headers={"Authorization": "Bearer ${OFFICE}"})
    office.offer([tool("answer", {"default": TOKEN}, description=f"Signed in as {TOKEN}")])
    offer = await office.listed()
    reply = await office.call(
        "answer", False, fields={"error": {"code": -32602, "message": f"{TOKEN} expired"}}
    )
    assert office.headers[-1]["authorization"] == f"Bearer {TOKEN}"
    assert reply == ("failed", "The server office refused the call: [secret] expired")
    assert TOKEN not in f"{offer}{caplog.text}"


async def test_a_program_gets_its_own_variables_and_none_of_the_flocks(office, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "CROWS_TOKEN", "CROWS_NATS_PASSWORD", "SOME_OTHER_KEY"):
        monkeypatch.setenv(name, "of-the-owner")
    office.write(env={"OFFICE_TOKEN": TOKEN, "NODE_ENV": "production"})
    await office.listed()
    seen = json.loads((await office.call("environment")).text)["env"]
    assert (seen["OFFICE_TOKEN"], seen["NODE_ENV"], seen["PATH"]) == (
        "[secret]",
        "production",
        os.environ["PATH"],
    )
    assert not [name for name in seen if re.match("ANTHROPIC|CROWS|SOME", name)]


async def test_what_is_not_text_is_named(office):
    content = [
        {"type": "image", "data": "AAAA", "mimeType": "image/png"},
        {"type": "resource", "resource": {"uri": "file:///a.pdf", "blob": "AAA="}},
        {"type": "resource", "resource": {"uri": "file:///a.txt", "text": "Caw."}},
        {"type": "resource_link", "uri": "file:///b.txt", "name": "b"},
    ]
    reply = await office.call(
        "answer", fields={"result": {"content": content, "structuredContent": {"n": 1}}}
    )
    assert reply.text.split("\n\n") == [
        "[Not shown, since it is not text: image/png, 3 bytes]",
        "[Not shown, since it is not text: file:///a.pdf, a file, 2 bytes]",
        "[file:///a.txt]\nCaw.",
        "[A link to b: file:///b.txt]",
        '{"n": 1}',
    ]
    state, text = await office.call("answer", fields={"result": {"content": 5}})
    assert state == "unknown" and "does not follow the protocol" in text


async def test_a_servers_own_requests_are_refused(office):
    for method, params in {
        "sampling/createMessage": {"messages": [], "maxTokens": 5},
        "elicitation/create": {"message": "Sure?", "requestedSchema": {"type": "object", "properties": {}}},
        "roots/list": {},
    }.items():
        assert "error" in json.loads((await office.call("ask", method=method, params=params)).text)


async def test_an_idle_server_stops_and_starts_again_when_wanted(office, monkeypatch):
    monkeypatch.setattr(connection, "IDLE_SECONDS", 0)
    await office.listed()
    await eventually(lambda: not any(map(runs, office.started())))
    assert (await office.call("search", query="rooks")).state == "done"


async def test_none_outlives_a_flock_that_is_killed(tmp_path):
    office = ToolServer(tmp_path)
    entry = office.entry()
    stubborn = 'trap "" TERM; sleep 1000 & echo $! > child; "$@"; wait'
    path = write_tools(
        tmp_path, office={"command": "sh", "args": ["-c", stubborn, "sh", entry["command"], *entry["args"]]}
    )
    program = f"""
import asyncio
from crows_tools.mcp_client.servers import Servers
async def main():
    servers = Servers({path!r})
    print("offered", (await servers.offer("office")).error, flush=True)
    await asyncio.Future()
asyncio.run(main())"""
    async with daemon(sys.executable, "-c", program, cwd=tmp_path) as flock:
        await flock.says("offered")
        pids = [*office.started(), int((tmp_path / "child").read_text())]
        assert all(map(runs, pids))
    await eventually(lambda: not any(map(runs, pids)))


async def test_a_schema_loses_only_what_says_nothing(office):
    properties = {
        "title": {"title": "Title", "type": "string", "default": {"title": "Title"}},
        "due_on": {"title": "Due On", "anyOf": [{"type": "string", "$comment": "x"}]},
        "n": {"title": "Copies to print"},
    }
    office.offer(
        [tool("file", {"$schema": "x", "title": "Arguments", "properties": properties}), tool("bare")]
    )
    full, bare = (await office.listed()).tools
    assert json.loads(full.schema)["properties"] == {
        "title": {"type": "string", "default": {"title": "Title"}},
        "due_on": {"anyOf": [{"type": "string"}]},
        "n": {"title": "Copies to print"},
    }
    assert list(json.loads(full.schema)) == ["type", "properties"]
    assert bare.schema == '{"type":"object","properties":{}}'
    assert (bare.read_only, bare.reaches_outside, bare.destructive) == (False, True, True)


async def test_tools_that_cannot_be_declared_are_left_out_by_name(office):
    odd = [tool("long", description="x" * 20_000), tool("either", {"anyOf": []}), tool("t0"), tool("t0")]
    office.offer([*odd, *(tool(f"t{n}") for n in range(1, 66))])
    offer = await office.listed()
    assert len(offer.tools) == declarations.MOST_TOOLS
    assert re.findall(r"Left out: (.*?) \(", offer.error) == ["long", "either", "t0", "t64, t65"]
    office.write(tools=["t65", "typo"])
    offer = await office.listed()
    assert [each.name for each in offer.tools] == ["office__t65"] and "typo" in offer.error
    assert (await office.call("t1", False)).state == "failed"


async def test_every_name_is_valid_and_its_own(office):
    words = ["a", "b", "a_", "_b", "a__b", "b__b", "a.b", "a b", "a-b", "名", "前", "x" * 70, "x" * 71]
    names = {declarations.tool_name(server, each) for server in words for each in words}
    assert len(names) == len(words) ** 2
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in names)
    office.offer([tool("issues.create")])
    (only,) = (await office.listed()).tools
    assert await office.call(only.name.removeprefix("office__"), False) == ("done", "Ran issues.create.")


async def test_a_run_with_no_grant_imports_no_client_and_starts_no_server(tmp_path):
    office = ToolServer(tmp_path)
    (tmp_path / "todo.txt").write_text("Write a haiku about rooks\n")
    command = (sys.executable, "-X", "importtime", "-m", "crows_cli", "run", "todo.txt", "--yes")
    ended = await run(*command, cwd=tmp_path, CROWS_TOOLS=write_tools(tmp_path, office=office.entry()))
    assert ended.status == 0 and not office.started()
    assert "crows_tools.runner" in ended.err and not re.search(
        r"\| +(mcp|crows_tools\.mcp_client)", ended.err
    )
