"""Going on with a thread from the command line."""

import pytest

from crows_cli.chat import talking
from crows_cli.chat.replies import LATEST, SOONEST, Intent
from crows_shared.errors import Refusal
from crows_shared.protocol.calls import Source
from crows_shared.protocol.views import Post
from tests.support.flock import load_settings, open_flock
from tests.support.stand_in import long_answer, strings


@pytest.fixture
async def strict(tmp_path):
    async with open_flock(tmp_path / "strict", {"CROWS_REQUESTS_PER_MINUTE": "5"}) as flock:
        yield flock


async def say(flock, after, new=False, **fields):
    """`crows say`, typed `after` seconds from the latest answer. Returns the message."""
    answers = await flock.messages(kind="deliver")
    intent = Intent(False, new, after + (answers[-1].at.timestamp() if answers else 0))
    post = Post(**({"text": "Write a haiku", "kind": "request", "to": "Bran"} | fields))
    await talking.say(load_settings({"CROWS_HOME": flock.home.path}), "lobby", post, [], intent, as_json=True)
    return [message for message in await flock.messages() if message.author == "owner"][-1]


async def test_messages_at_a_persons_pace_are_one_thread_and_a_flood_is_refused(strict, capsys):
    said = [await say(strict, 11) for _ in range(8)]
    assert [bool(message.refers_to) for message in said] == [False] + [True] * 7
    assert "This follows up Bran's answer" in capsys.readouterr().err
    with pytest.raises(Refusal) as refusal:
        for _ in range(5):
            await say(strict, SOONEST / 2)
    assert refusal.value.status == 429


@pytest.mark.parametrize(
    ("after", "fields"),
    [
        (LATEST + 1, {}),
        (11, {"new": True}),
        (11, {"to": "Sable"}),
        (11, {"to": "conspiracy"}),
        (11, {"sources": (Source("notes.txt", "Rain."),)}),
        (11, {"kind": "say", "to": None}),
    ],
)
async def test_what_is_not_plainly_a_reply_is_not_taken_for_one(flock, after, fields):
    await say(flock, 0)
    assert (await say(flock, after, **fields)).refers_to is None


async def test_a_reply_reaches_the_same_crow_with_its_answers_whole(crows, api):
    crows.environ |= api.environ
    assert (await crows("say", "--reply", "Which?")).status == 2
    api.control(long=1000)
    first = await crows("say", "--to", "Sable", "Suggest ten names")
    assert first.out.count(long_answer(1000)) == 1 and "--reply TEXT" in first.err
    api.control(long=0)
    second = (await crows("say", "--reply", "I like the fifth one", "--json")).json["message"]
    third = (await crows("say", "--reply-to", second["id"], "Why?", "--json")).json["message"]
    assert (second["to"], third["to"], third["kind"]) == ("Sable", "Sable", "request")
    told = "\n".join(strings(api.stats()["requests"]["messages"][-1]))
    assert long_answer(1000) in told and "I like the fifth one" in told


async def test_a_long_answer_shows_its_progress(crows, api):
    api.control(long=1000, piece_ms=30)
    terminal = await crows.on_terminal("say", "--to", "Bran", "Write a saga", **api.environ)
    assert "cawa" not in await terminal.shows("Bran has written")


async def test_on_a_terminal_the_thread_goes_on_at_the_prompt(crows, flock):
    crows.use(flock)
    terminal = await crows.on_terminal("say", "--to", "Bran", "Write ten names")
    for line in ("I like the fifth one", "r shorter", "y", "Write a slogan for it", "yes"):
        await terminal.answer("Enter ends]", line)
    assert "is neither y nor n" in await terminal.shows("crows review")
    assert await terminal.process.wait() == 0
    requests = await flock.messages(kind="request")
    assert [(request.text, request.to) for request in requests[1:]] == [
        ("I like the fifth one", "Bran"),
        ("Write a slogan for it", "Bran"),
    ]
    assert [event.get("reason") for event in await flock.events("answered")] == ["shorter", None]
