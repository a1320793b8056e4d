"""What the flock hears when an agent's command fails."""

from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from crows_cli.agents.command import Result
from crows_cli.agents.reasons import reason
from crows_cli.agents.slots import Slot
from crows_cli.agents.work_loop import WorkLoop
from crows_shared.errors import Refusal
from crows_shared.prose.excuses import read_excuse
from tests.support.outside import BAKERY, NAME, ended, give_list

FAILED = "Its command exited with status 1."


def why(printed="", diagnostics="", prompt="", secrets=()):
    return reason(Result("", FAILED, diagnostics, printed), prompt, secrets, 3600)


@pytest.mark.parametrize("stream", ["printed", "diagnostics"])
@pytest.mark.parametrize(
    ("text", "kind", "resets_in"),
    [
        ("You've hit your limit · resets 3am (UTC)", "limit", 7200),
        ("Reading files\n" * 50 + "ERROR: Quota exceeded. Try again in 2 minutes.\nBye", "limit", 120),
        ("Error: " + "long " * 100 + "rate limit, retry in 9s", "limit", 9),
        ('{"type":"turn.started"}\n{"is_error":true,"result":"Credit balance is too low"}', "limit", None),
        (
            '{"error":{"type":"usage_limit_reached","message":"Usage limit hit","resets_at":0,'
            '"resets_in_seconds":50}}',
            "limit",
            50,
        ),
        ("Error: " + "long " * 100 + "overloaded", "outage", None),
        ("Not logged in · Please run /login", "login", None),
        ("ERROR: unexpected status 401 Unauthorized", "login", None),
        ("ERROR: Missing environment variable: `OPENAI_API_KEY`.", "login", None),
    ],
)
def test_a_limit_outage_or_refused_login_on_either_stream_reaches_the_flock(stream, text, kind, resets_in):
    told = why(**{stream: text})
    assert read_excuse(told, now=3600) == (kind, False, resets_in)
    assert len(told) <= 300 and "\n" not in told


def test_standard_error_is_never_quoted_and_a_repeated_prompt_is_not_read():
    assert "private" not in why(diagnostics="ERROR: 429 for private")
    assert (
        why(diagnostics="user\nRate limit exceeded.\nERROR: no key", prompt="Rate limit exceeded.") == FAILED
    )


def test_secrets_are_hidden_before_the_line_is_chosen_or_cut():
    assert "s3" not in why("x" * 250 + "s3cret" * 20, secrets=["s3cret" * 20])
    assert why("key: one\ntwo", secrets=["one\ntwo"]).endswith("It printed: key: [hidden]")
    assert why("see https://me:pw@host/").endswith("https://[hidden]@host/")


async def test_the_terminal_and_the_item_show_what_the_command_printed(flock, crows):
    script = 'echo starting; echo "Error: $MINE and $OTHER_API_KEY were refused"; exit 1'
    environ = {"MINE": "hunter2", "OTHER_API_KEY": "a-long-secret"}
    ash = await crows("join", "Ash", "--pass", "MINE", "--", "sh", "-c", script, **environ)
    await ash.says("waits for work")
    (item,) = await ended(flock, await give_list(flock, BAKERY, yes=True))
    told = f"{FAILED} It printed: Error: [hidden] and [hidden] were refused"
    assert item.note == f"Ash failed: {told}"
    await ash.says(told)


async def test_an_excuse_whose_delivery_was_refused_is_not_handed_in_again():
    crow, runner = AsyncMock(), AsyncMock()
    runner.run.side_effect = [Result("You've hit your limit"), Result(NAME)]
    crow.deliver.side_effect = [Refusal("It has started over.", 409), None]
    loop = WorkLoop(crow, "Ash", runner)
    work = SimpleNamespace(id="1", request="r", prompt=BAKERY, repository=None, lease=120)
    with pytest.raises(Refusal):
        await loop._answer(Slot(work))
    await loop._answer(Slot(work))
    crow.deliver.assert_awaited_with("1", NAME)
