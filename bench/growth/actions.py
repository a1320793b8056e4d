"""What is timed. Each function is one flock's turn, and gives `watch` every action with its name."""

import json
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from types import SimpleNamespace

import httpx2
import nats
from litestar import Litestar
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from msgspec.structs import replace

from bench.growth import filling
from bench.page import client
from bench.rig import CROWS, whole_process
from crows_gateway import page
from crows_gateway.doors.http import schema
from crows_shared.protocol import views as v

COMMANDS = (
    *("trust", "log", "documents", "documents --unused", "budget", "digest", "review --json", "rulings"),
    *("replay --threshold 0.8", "notes", "limits", "tools", "brief {item}", "receipts {item}"),
    *("find river", "find heron", "find --around {seq}", "forget --find heron"),
    *("run todo.md --with notes --yes", "run todo.md --with notes --preview"),
)
"""Each starts a private flock. `river` is in most messages, and `heron` in none."""
WHILE_UP = ("status", "link", "env")

QUERIES = {
    "/api/nests/{nest}/messages": ("?after=100", "?before=1000000000"),
    "/api/find": ("?q=river", "?q=heron"),
    "/api/documents": ("", "?unused=true"),
    "/api/replay": ("?threshold=0.8",),
    "/find": ("?q=river", "?q=heron"),
    "/replay": ("?threshold=0.8",),
}
AS_A_CROW = ("/api/work", "/api/standing")
STREAMS = ("/api/events", "/live")
"""These never end, so they are timed until their headers."""


def api_paths():
    return [path for path, methods in schema()["paths"].items() if "get" in methods]


def page_paths():
    app = Litestar(page.routes(None), logging_config=None, openapi_config=None)
    return [route.path_format for route in app.routes if "GET" in route.methods]


async def subject(owner, key):
    """The list that actions name, with its first item, a message in the lobby and the list as it was sent."""
    id = next(id for id, its in (await owner.list_keys()).keys.items() if its == key)
    sent, item = await owner.list_text(id), (await owner.report(id)).items[1].id
    documents = tuple(each.id for each in sent.documents)
    order = v.ListOrder(text=sent.text, title=key, key=key, documents=documents, yes=True, only_changes=True)
    seq = (await owner.messages("lobby", limit=50, before=2**61)).messages[0].seq
    return SimpleNamespace(list=id, item=item, seq=seq, order=order)


@asynccontextmanager
async def doors(owner, key):
    """Every way in to a running flock, as its owner and as the outside crow Ash."""
    async with AsyncExitStack() as stack:
        known = any(crow.name == "Ash" for crow in (await owner.crows()).crows)
        crow = await (owner.rotate("Ash") if known else owner.enrol(v.Enrolment("Ash")))
        flock = await subject(owner, key)
        flock.owner, flock.pid, flock.crow = owner, owner.pid, {"Authorization": f"Bearer {crow.token}"}
        flock.http = await stack.enter_async_context(client(owner.url))
        flock.http.headers["Authorization"] = f"Bearer {owner.home.secret('token')}"
        flock.nats = await nats.connect(
            owner.home.running().nats_url, user="owner", password=owner.home.secret("owner")
        )
        stack.push_async_callback(flock.nats.close)
        yield flock


@asynccontextmanager
async def over_mcp(flock):
    async with (
        httpx2.AsyncClient(headers=flock.crow, timeout=60, trust_env=False) as http,
        Client(streamable_http_client(f"{flock.owner.url}/mcp", http_client=http)) as flock.mcp,
    ):
        yield


async def command(line, flock, watch, _):
    async def output():
        words = line.format(**vars(flock)).split()
        return (await whole_process(*CROWS, *words, cwd=flock.folder, settings=flock.settings))[2]

    await watch(f"`crows {line}`", output())


async def get(path, query, flock, watch, _):
    id, name = flock.list if "/lists/" in path else flock.item, "base.css" if "/static/" in path else "lobby"
    url = path.format(id=id, seq=flock.seq, nest="lobby", name=name) + query

    async def body():
        headers = flock.crow if path in AS_A_CROW else None
        async with flock.http.get(url, headers=headers, allow_redirects=False) as reply:
            return b"" if path in STREAMS else await reply.read()

    await watch(f"`{path}{query}`", body())


def commands(lines):
    return [partial(command, line) for line in lines]


def gets(paths):
    return [partial(get, path, query) for path in paths for query in QUERIES.get(path, [""])]


async def list_writes(flock, watch, _):
    owner = flock.owner
    await watch("Preview a list", owner.preview(flock.order))
    edit = v.ListEdit(add=("Explain the rest",))
    await watch("Preview an edit", owner.send(f"/lists/{flock.list}/preview", edit, v.ListPreview))
    await watch("Run a list again", owner.run_list(flock.order))


async def writes(flock, watch, number):
    owner, name = flock.owner, f"round{number}"

    async def revise(id):
        return await filling.answered(owner, await owner.revise(id, v.Wish("Shorter")))

    async def over_nats():
        reply = await flock.nats.request("crows.post.lobby", b'{"text": "caw"}', timeout=30)
        assert json.loads(reply.data)["status"] == 201, reply.data

    await watch("Post", owner.post("lobby", v.Post(text="caw")))
    await watch("Post over NATS", over_nats())
    documents = await watch("Attach ten files", filling.attach(owner, name, 10))
    await watch("Attach them again", filling.attach(owner, name, 10))
    order = filling.order(name, documents, items=3)
    report = await watch("Fly a new list to its end", filling.fly(owner, order))
    await watch("Revise, to its end", revise(report.items[0].id))
    await watch("Review a result", owner.answer(v.Answers([f"review-{report.items[2].id}"], "y")))
    await list_writes(
        SimpleNamespace(owner=owner, list=report.id, order=replace(order, only_changes=True)), watch, 0
    )


async def tools(flock, watch, number):
    """One request is released and then delivered, and another is given up."""
    owner, untried = flock.owner, {tool.name for tool in (await flock.mcp.list_tools()).tools}

    async def call(tool, **arguments):
        result = await watch(f"`{tool}`", flock.mcp.call_tool(tool, arguments))
        assert not result.is_error, result
        untried.discard(tool)
        return result.structured_content

    async def claimed():
        id = (await call("wait_for_work"))["work"]["id"]
        await call("claim", id=id)
        return id

    text, documents = f"What does part {number} say?", flock.order.documents
    post = v.Post(text=text, kind="request", to="Ash", documents=documents)
    request = await owner.post("lobby", post)
    await call("release", id=await claimed())
    id = await claimed()
    await call("renew", id=id)
    passage = (await call("search", id=id, query="tenant notice"))["receipts"][0]["n"]
    await call("read_document", id=id, after=passage)
    await call("calculate", id=id, expression="3 * 30")
    await call("standing")
    await call("say", text="Nearly there")
    await call("read")
    await call("deliver", id=id, text=f'It says "{filling.CLAUSE}" [{passage}]')
    await filling.answered(owner, request)
    request = await owner.post("lobby", post)
    await call("give_up", id=await claimed(), why="The scan is blank.")
    await filling.answered(owner, request)
    assert not untried, untried
