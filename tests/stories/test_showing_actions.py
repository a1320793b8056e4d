"""What the owner is shown of tools and actions, and what nobody else is."""

import json

import pytest

from crows_gateway.notifications import news
from crows_shared.display import results
from crows_shared.display.actions import in_lines
from crows_shared.errors import Refusal
from crows_shared.protocol.views import Answers, Forget
from tests.stories.test_actions import (  # noqa: F401
    EMAIL,
    READ,
    SEND,
    SLOWLY,
    approve_at_once,
    citing,
    flock,
    fly,
    office,
    steps,
)
from tests.support.disk import SECRET, holders
from tests.support.scripted import call
from tests.support.tool_server import write_tools

# ruff: noqa: F811
SEND_SECRET = call("office__send_email", to="ann@example.org", body=f"The code is {SECRET}.")


@pytest.mark.parametrize(
    ("sent", "shown"),
    [
        ({}, "No arguments."),
        (
            {"a": "5", "b": 5, "c": None, "d": "", "e": [], "f": {}},
            'a: "5"\nb: 5\nc: null\nd: ""\ne: []\nf: {}',
        ),
        ({"to": "a\u202eb\x1b[2J\xa0\ufe0f\ud800"}, 'to: "a⟨U+202E⟩b⟨U+001B⟩[2J⟨U+00A0⟩⟨U+FE0F⟩⟨U+D800⟩"'),
        ({"to": "Zoë 日本 ⟨tab⟩"}, 'to: "Zoë 日本 ⟨U+27E8⟩tab⟩"'),
        (
            {"t": 'a  \r\n\tto: "b" \n'},
            't (15 characters):\n  │ a  ⟨U+000D⟩\n  │ ⟨tab⟩to: "b"⟨1 space⟩\n  │ ',
        ),
        ({"t": f"ls{' ' * 200}; rm"}, "t (206 characters):\n  │ ls⟨200 spaces⟩; rm"),
        ({"edits": [{"old": "x"}], "a\nb": True}, 'edits[0].old: "x"\n"a\\nb": true'),
    ],
)
def test_arguments_are_shown_whole_with_nothing_hidden(sent, shown):
    assert in_lines(json.dumps(sent)) == shown


def test_a_number_is_shown_as_it_was_written():
    assert in_lines('{"n": 0.10000000000000000001}') == "n: 0.10000000000000000001"


async def test_an_ask_shows_the_tool_and_every_argument_and_takes_an_answer_of_its_own(flock, script, office):
    script.answer = steps(SEND + call("office__send_email", to="bo@example.org", body="Hi"), "Sent.")
    report = await fly(flock)
    asks = (await flock.get(f"/api/lists/{report.id}/progress"))["asks"]
    assert [(ask["kind"], ask["tool"]) for ask in asks] == [("action", "office__send_email")] * 2
    assert json.loads(asks[0]["shown"]) == EMAIL
    assert asks[0]["text"].endswith('\n\nto: "ann@example.org"\nbody: "The launch is on 14 May."')
    assert report.items[0].note == "It waits for the owner's approval to run office__send_email."
    for word in "yn":
        with pytest.raises(Refusal, match="an answer of its own"):
            await flock.owner.answer(Answers([ask["id"] for ask in asks], word))
    assert len(await flock.asks("action")) == 2 and not office.calls()


async def test_a_plan_says_what_its_item_may_use(flock):
    await fly(flock, yes=False)
    (ask,) = (await flock.get("/api/asks"))["asks"]
    assert ask["plan"]["tools"] == ["office"] and ask["plan"]["may_use"].startswith("May use office (")


async def test_a_notification_names_the_tool_and_never_its_arguments(scripted, script, tmp_path, office):
    flock = await scripted(CROWS_TOOLS=write_tools(tmp_path, office=office.entry()), CROWS_NOTIFY_TEXT=1)
    script.answer = steps(SEND_SECRET)
    await fly(flock)
    told = news.since(flock.gateway.context, 0)
    assert "1 call of office__send_email to approve" in told and SECRET not in told


async def test_what_was_done_is_in_the_digest_the_report_the_results_and_the_log(flock, script):
    script.answer = steps(SEND, citing("I sent it"))
    report = await fly(flock)
    assert (await flock.owner.digest()).waiting == {"action": 1}
    await flock.answer("action")
    await flock.restart()

    report = await flock.report(report.id)
    (item,), digest = report.items, await flock.owner.digest()
    (action,), (deed,) = item.actions, digest.actions
    assert (action.tool, action.state, action.permitted) == ("office__send_email", "done", False)
    assert json.loads(action.arguments) == json.loads(item.receipts[0].arguments) == EMAIL
    assert (deed.id, deed.at, deed.job, deed.item) == (action.id, action.at, item.id, item.text)
    for text in (digest.text, results.render(report)):
        assert "with your approval" in text and "The launch is on 14 May." in text
    (ended,) = await flock.events("action_ended")
    assert (ended["tool"], ended["state"]) == ("office__send_email", "done")


async def test_an_action_with_no_end_is_listed_as_one_that_may_have_happened(flock, script):
    script.answer = steps(SLOWLY, "Sent.")
    report = await fly(flock)
    await approve_at_once(flock)
    await flock.until(lambda: any(job.is_acting for job in flock.state.jobs.values()))
    digest = await flock.owner.digest()
    assert [each.state for each in digest.actions] == ["running"] and "may have happened" in digest.text
    assert (await flock.owner.progress(report.id)).acting == ["office__send_slowly"]


@pytest.mark.parametrize("where", ["chat", "list"])
async def test_an_outside_crow_reads_nothing_of_calls_or_their_results(flock, script, office, where):
    token, inside = await flock.enrol("Spy"), flock.state.roster()[0].name
    (office.files / "notes.txt").write_text(f"The code is {SECRET}.")
    script.answer = steps(READ, SEND_SECRET, f"The code is {SECRET}.")
    if where == "chat":
        nest = (await flock.request("Pass on the code", tools=("office",))).nest
    else:
        nest = (await fly(flock, crows=(inside,))).id
    await flock.answer("action")
    if where == "list":
        await fly(flock, crows=("Spy", inside), tools=())
    else:
        script.answer = steps(f"Again, it is {SECRET}.")
        answer = (await flock.messages(kind="deliver"))[-1]
        await flock.request("Say it again", refers_to=answer.id)
        await flock.quiet()
        await flock.request("What is new?", to="Spy")
        assert SECRET not in json.dumps(await flock.get("/api/work?wait=10", token))
    last = await flock.say("The end.", nest)

    assert SECRET in json.dumps(await flock.get(f"/api/nests/{nest}/messages"))
    seen = json.dumps(await flock.get(f"/api/nests/{nest}/messages", token))
    async with flock.session.get(
        "/api/events?after=0", headers={"Authorization": f"Bearer {token}"}
    ) as stream:
        while last.id.encode() not in (line := await stream.content.readline()):
            seen += line.decode()
    assert "Withheld" in seen and SECRET not in seen and "office" not in seen
    for path in ("/api/tools", "/api/asks", "/api/digest", "/api/undone"):
        assert (await flock.http("GET", path, token=token))[0] == 403


@pytest.mark.parametrize("answer", ["y", "n", None])
async def test_forgetting_an_item_erases_its_calls_and_their_results(flock, script, office, answer):
    (office.files / "notes.txt").write_text(f"Read {SECRET} here.")
    script.answer = steps(READ, SEND_SECRET, "It is dealt with.")
    report = await fly(flock)
    if answer:
        await flock.answer("action", answer, SECRET)
    assert holders(flock.home.path)
    await flock.owner.forget(Forget(report.items[0].id))
    assert holders(flock.home.path) == [] and not await flock.asks()
    deeds = (await flock.owner.digest()).actions
    assert [(each.tool, each.arguments) for each in deeds] == [("office__send_email", "[forgotten]")] * (
        answer == "y"
    )


async def test_forgetting_keeps_what_servers_offer_and_what_open_work_needs(flock, script, office):
    script.answer = steps(SEND, citing("I sent it"))
    quoted = await flock.say("Send, and answer once the file `go` exists.")
    report = await fly(flock)
    await flock.owner.forget(Forget(quoted.id))
    await flock.owner.forget(Forget(before="2999-01-01"))
    assert not flock.state.texts.is_forgotten([*flock.state.servers.offers.values()])
    await flock.answer("action")
    assert (await flock.report(report.id)).items[0].status == "accepted" and office.calls() == [EMAIL]
