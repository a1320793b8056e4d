"""Every way a provider can fail, for each brain and each paid judge."""

import asyncio
import gzip
import socket
from types import SimpleNamespace
from typing import NamedTuple

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from crows_runner.apis import transport
from crows_runner.caller import ModelCaller
from crows_shared.protocol.calls import Call, Case, Models, Outcome, Prompt, Setback, opening

CASE = Case("Name a corvid", "The rook.")


class Route(NamedTuple):
    api: str
    judge: str
    call: Call
    prefix: str
    model_variable: str


ROUTES = {
    "brain": Route(
        "messages", "jev", Prompt("crow", "", opening("Name a corvid"), 99), "ANTHROPIC", "CROWS_MODEL"
    ),
    "streamed": Route(
        "messages", "jev", Prompt("crow", "", opening("Name a corvid"), 9999), "ANTHROPIC", "CROWS_MODEL"
    ),
    "openai": Route(
        "messages", "jev", Prompt("crow", "", opening("Name a corvid"), 99), "OPENAI", "CROWS_MODEL"
    ),
    "openai-judge": Route("messages", "brain", CASE, "OPENAI", "CROWS_MODEL"),
    "claude-judge": Route("messages", "claude", CASE, "ANTHROPIC", "CROWS_SMALL_MODEL"),
    "jev": Route("systemone", "jev", CASE, "TYPESAFE", "CROWS_JEV_MODEL"),
}


@pytest.fixture(params=ROUTES)
def route(request):
    return ROUTES[request.param]


@pytest.fixture
def open_route(api, open_caller, route):
    brain = {"CROWS_BRAIN": "openai", **api.openai_environ} if route.prefix == "OPENAI" else {}
    return lambda **environ: open_caller(**{"CROWS_JUDGE": route.judge, **brain, **environ})


@pytest.fixture
def fly(open_route, route):
    async def fly(**environ):
        caller = await open_route(**environ)
        return await caller.fly(route.call)

    return fly


@pytest.fixture
def calls(api, route):
    return lambda: api.stats()["calls"][route.api]


@pytest.mark.parametrize("status", [408, 409, 429, 500, 503, 529])
async def test_a_passing_failure_is_one_call_that_costs_nothing(api, route, fly, calls, status):
    api.control(status={route.api: status})
    outcome = await fly()
    assert str(status) in outcome.error
    setback = Setback("limit" if status == 429 else "outage")
    assert (outcome, calls()) == (Outcome(outcome.model, error=outcome.error, setback=setback), 1)


@pytest.mark.parametrize(
    ("header", "seconds"), [(3600, 3600), (0.5, 0.5), ("nan", 0), ("-1", 0), ("soon", 0)]
)
async def test_a_retry_after_is_passed_on_and_not_waited_for(api, route, fly, header, seconds):
    api.control(status={route.api: 429}, retry_after=header)
    assert (await fly()).setback == Setback("limit", seconds)


@pytest.mark.parametrize("stall", ["latency_ms", "trickle"])
async def test_a_stalled_call_is_cut_off_and_charged_in_full(api, route, fly, calls, stall):
    api.control(**{stall: {route.api: 3_600_000}})
    outcome = await fly(CROWS_CROW_TIMEOUT="0.2")
    assert "CROWS_CROW_TIMEOUT" in outcome.error
    assert outcome.unmetered and outcome.setback
    assert calls() <= 1
    await until(lambda: api.stats()["active"]["combined"] == 0)


async def test_a_dropped_connection_is_charged_in_full(api, route, fly, calls):
    api.control(drop={route.api: True})
    outcome = await fly()
    assert "mid-call" in outcome.error
    assert (outcome.unmetered, outcome.setback, calls()) == (True, Setback("outage"), 1)


async def test_a_connection_never_made_costs_nothing(route, fly):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        outcome = await fly(**{f"{route.prefix}_BASE_URL": f"http://127.0.0.1:{deaf.getsockname()[1]}"})
    assert f"{route.prefix}_BASE_URL" in outcome.error
    assert outcome.setback and not outcome.unmetered


@pytest.mark.parametrize(
    "body",
    [True, "{}", "[]", "null", "<html>", '{"usage": {"input_tokens": -5, "output_tokens": 1}}', "[" * 5000],
    ids=lambda body: str(body)[:10],
)
async def test_a_garbage_200_is_charged_in_full(api, route, fly, calls, caplog, body):
    api.control(malformed={route.api: body})
    outcome = await fly()
    assert outcome.error
    assert (outcome.unmetered, outcome.text, outcome.scores, calls()) == (True, "", None, 1)
    assert not caplog.records


async def test_an_oversized_reply_is_abandoned(fly, monkeypatch):
    monkeypatch.setattr(transport, "MAX_REPLY_BYTES", 50)
    monkeypatch.setattr(transport, "MAX_STREAM_BYTES", 50)
    outcome = await fly()
    assert outcome.error
    assert outcome.unmetered


@pytest.mark.parametrize(
    ("status", "error", "variable"),
    [
        (401, {}, "{route.prefix}_API_KEY"),
        (403, {}, "{route.prefix}_API_KEY"),
        (402, {}, "spend limit"),
        (429, {"details": {"error_code": "enforced_spend_limit_reached"}}, "spend limit"),
        (400, {"message": "You have reached your specified API usage limits."}, "spend limit"),
        (404, {}, "{route.model_variable}"),
        (400, {"message": "Unknown model: x"}, "{route.model_variable}"),
        (400, {"message": "This model does not support the effort parameter."}, "{route.model_variable}"),
        (307, {}, "{route.prefix}_BASE_URL"),
    ],
)
async def test_a_lasting_failure_is_fatal_and_names_the_fix(api, route, fly, calls, status, error, variable):
    api.control(status={route.api: status}, error=error)
    outcome = await fly()
    assert variable.format(route=route) in outcome.error
    assert (outcome.fatal, outcome.unmetered, calls()) == (True, False, 1)


async def test_a_key_for_an_organisation_needs_a_workspace(api, open_caller):
    api.control(workspace="wrk_1")
    refused = await (await open_caller()).fly(ROUTES["brain"].call)
    assert refused.fatal and "ANTHROPIC_WORKSPACE_ID" in refused.error
    assert not (await (await open_caller(ANTHROPIC_WORKSPACE_ID="wrk_1")).fly(ROUTES["brain"].call)).error


@pytest.mark.parametrize(
    ("model", "effort"),
    [("claude-haiku-4-5", None), ("claude-haiku-4-5-20251001", None), ("claude-haiku-5-5", "low")],
)
async def test_effort_is_sent_only_to_models_that_take_it(api, open_caller, model, effort):
    caller = await open_caller(CROWS_JUDGE="claude", CROWS_SMALL_MODEL=model)
    assert not (await caller.fly(CASE)).error
    assert api.stats()["requests"]["messages"][0]["output_config"].get("effort") == effort


@pytest.mark.parametrize("status", [400, 413, 422])
async def test_a_refused_request_fails_alone(api, route, fly, calls, status):
    api.control(status={route.api: status}, error={"message": "max_tokens_exceeded"})
    outcome = await fly()
    assert "max_tokens_exceeded" in outcome.error
    assert (outcome.fatal, outcome.unmetered, calls()) == (False, False, 1)


@pytest.mark.parametrize("status", [400, 401, 500])
async def test_an_error_is_one_short_printable_line_without_the_key(api, route, fly, status):
    key = (api.environ | api.openai_environ)[f"{route.prefix}_API_KEY"]
    api.control(status={route.api: status}, error={"message": f"Bad {key}\n\x1b[2J" + "caw " * 500})
    outcome = await fly()
    assert str(status) in outcome.error
    assert key not in outcome.error
    assert outcome.error.isprintable()
    assert len(outcome.error) < 300


async def test_the_pool_does_not_queue_a_large_cap(api, route, open_route):
    api.control(latency_ms=3_600_000)
    caller = await open_route()
    flights = [asyncio.create_task(caller.fly(route.call)) for _ in range(260)]
    await until(lambda: api.stats()["active"]["combined"] == 260)
    for flight in flights:
        flight.cancel()
    ends = await asyncio.gather(*flights, return_exceptions=True)
    assert all(isinstance(end, asyncio.CancelledError) for end in ends)


async def test_a_bug_in_a_judge_is_logged_and_lands_as_an_error(caplog):
    class Broken:
        async def score(self, case):
            raise KeyError("oops")

    caller = ModelCaller(Models("mock", "mock", "builtin", "broken"), None, Broken(), 5)
    assert "KeyError" in (await caller.fly(CASE)).error
    assert "oops" in caplog.text


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0)


@pytest.fixture
async def server():
    """A provider that gives every request its `reply()`, and keeps the requests."""
    provider = SimpleNamespace(requests=[])

    async def answer(request):
        provider.requests.append(request)
        return provider.reply()

    async with RawTestServer(answer) as raw:
        provider.url = str(raw.make_url(""))
        yield provider


async def test_no_redirect_is_followed_and_no_cookie_is_kept(server, route, open_route):
    server.reply = lambda: web.Response(status=307, headers={"location": "/moved", "set-cookie": "a=b"})
    caller = await open_route(**{f"{route.prefix}_BASE_URL": server.url})
    for _ in range(2):
        assert "redirect" in (await caller.fly(route.call)).error
    assert [request.headers.get("cookie") for request in server.requests] == [None, None]


async def test_a_compressed_reply_is_read_and_limited_by_its_full_size(server, route, fly, monkeypatch):
    body = gzip.compress(b'{"error": {"message": "Unknown model"}}' + b" " * 5000)
    headers = {"content-encoding": "gzip", "content-type": "application/json"}
    server.reply = lambda: web.Response(status=400, body=body, headers=headers)
    address = {f"{route.prefix}_BASE_URL": server.url}
    assert route.model_variable in (await fly(**address)).error
    monkeypatch.setattr(transport, "MAX_REPLY_BYTES", 1000)
    assert (await fly(**address)).unmetered


async def test_a_request_to_claude_is_the_one_that_the_sdk_would_make(server, open_caller):
    import anthropic

    server.reply = lambda: web.json_response({"content": [], "stop_reason": "end_turn"})
    caller = await open_caller(
        ANTHROPIC_BASE_URL=server.url, ANTHROPIC_API_KEY="key", ANTHROPIC_WORKSPACE_ID="space"
    )
    await caller.fly(ROUTES["brain"].call)
    async with anthropic.AsyncAnthropic(api_key="key", base_url=server.url) as sdk:
        await sdk.messages.create(model="m", max_tokens=9, messages=[], workspace_id="space")

    def seen(request):
        headers = {name.lower(): value for name, value in request.headers.items()}
        counted = ("anthropic-", "x-api-key", "authorization", "content-type")
        return request.method, request.path_qs, {k: v for k, v in headers.items() if k.startswith(counted)}

    ours, theirs = map(seen, server.requests)
    assert ours == theirs and len(ours[2]) == 4
