from datetime import UTC, datetime

import pytest

from crows_shared.prose.excuses import read_excuse

NOON = datetime(2026, 12, 30, 12, tzinfo=UTC).timestamp()
TRACEBACK = 'Traceback (most recent call last):\n  File "agent.py", line 429, in <module>\n    main()\n'
EXCUSES = {
    "limit": [
        "You've hit your limit",
        "You\u2019ve hit your weekly limit · resets 4pm (Europe/Oslo)",
        "Credit balance is too low",
        "\x1b[31mYou've hit your limit\x1b[0m",
        "Warning: no stdin data received in 3s\n(node:7) DeprecationWarning: old\n\nYou've hit your limit",
        "5-hour limit reached",
        "ERROR: Quota exceeded. Check your plan.",
        '{"type":"error","error":{"type":"rate_limit_error","message":"Slow down"}}',
        '{"type":"result","is_error":true,"result":"You\'ve hit your session limit"}',
        "Sorry, I couldn't finish. I have reached my usage limit. Please try again later.",
        TRACEBACK + "    step()\n" * 900 + "openai.RateLimitError: slow down",
    ],
    "outage": [
        "API Error: 529 Overloaded",
        "The model is overloaded. Please try again later.",
        "litellm.APIConnectionError: no route",
    ],
    "login": [
        "Not logged in · Please run /login",
        "Invalid API key · Fix external API key",
        "Your organization does not have access to Claude. Please login again.",
        TRACEBACK + "openai.AuthenticationError: Incorrect API key provided",
    ],
    "error": [
        TRACEBACK + "    wait(rate_limit)\nNameError: wait",
        '{"ms":429,"is_error":true}',
        TRACEBACK + "KeyError: 'x'",
        "sh: 1: agent: not found",
    ],
    "permission": [
        "I need permission to edit this",
        "I tried to save the file, but the Write tool was denied. Could you allow it?",
    ],
    "no_request": ["I see no request", "Hi! It looks like your message is empty. What should I do?"],
    "failure": [
        "I could not get it working",
        "# Result\n\nI could not get it working.",
        "I'm sorry. I tried three approaches, but I wasn't able to fix it. The tests still fail.",
    ],
}
WORK = [
    "",
    "DECLINE: I need permission to edit this",
    "**DECLINE:** I need permission to edit this",
    "**DECLINE: I need permission to edit this**",
    "Fixed the rate limit error in the uploader.",
    "I couldn't find any bugs.",
    "I can't wait to see you!",
    "A 429 means that the rate limit is exceeded. Back off and retry.",
    "We need approval from legal before launch.",
    "The server is overloaded because the job runs every second.",
    "No task is overdue.",
    "Warning: wet floor",
    "# Crumb and Crow",
    "I'll be brief. Call it Crumb and Crow.",
    "Call it Crumb and Crow. Would you like more names?",
    "Why do crows hold funerals?",
    "I rewrote the exporter so that it streams rows in batches of a thousand, and added an index on the date "
    "column, which takes a full export from nine minutes to forty seconds. I couldn't fix the flaky test.",
    "The speed limit is 50 km/h.",
    "Error handling: wrap each call in try and log what it raises.",
    "KeyError: 'x'\n\nThe dictionary has no such key, so use get with a default.",
    '{"error": null, "total": 3}',
]


@pytest.mark.parametrize(
    ("kind", "text"), [(kind, text) for kind in EXCUSES for text in EXCUSES[kind]], ids=lambda text: text[:40]
)
def test_an_excuse_is_known_by_its_kind(kind, text):
    assert read_excuse(text, "Fix the rate limit error in the uploader")[:2] == (kind, False)


@pytest.mark.parametrize("text", WORK)
def test_work_is_no_excuse(text):
    assert read_excuse(text) is None


@pytest.mark.parametrize(
    "asked",
    [
        "Write a message for users over quota",
        "Translate: Limite atteinte",
        "Shorten: you have hit your limit",
    ],
)
def test_words_that_may_have_been_asked_for_are_marked(asked):
    assert read_excuse("You've hit your limit", asked).may_be_work


@pytest.mark.parametrize(
    ("when", "seconds"),
    [
        (". Try again in 1 day 2 hours 3 minutes.", 93780),
        (". Please retry in 1m30.5s.", 90.5),
        (f"|{NOON + 600:.0f}", 600),
        (" · resets 2:30pm (Europe/Berlin)", 5400),
        (" · resets 12am (UTC)", 12 * 3600),
        (" · resets Jan 1 at 12pm (UTC)", 2 * 86400),
        (" · resets 11:59am (UTC)", None),
        (" · resets 3pm", None),
        (" · resets 3pm (Nowhere/Much)", None),
        (" · resets Feb 31 at 3pm (UTC)", None),
    ],
)
def test_a_reset_is_read_only_where_it_leaves_no_doubt(when, seconds):
    assert read_excuse("Usage limit reached" + when, now=NOON) == ("limit", False, seconds)


@pytest.mark.parametrize(
    "text",
    [
        "I can't open links, but the capital of Peru is Lima.",
        "The quota was exceeded because the backup ran twice.",
        "I added the exporter and its tests. I couldn't fix the flaky login test.",
        "I couldn't finish the appendix, but here is the report: sales rose in every region.",
        "I could not get the GPU path working, so I switched to the CPU one.",
    ],
)
def test_an_obstacle_with_a_little_more_is_left_to_the_owner(text):
    assert read_excuse(text).may_be_work


def test_a_question_that_was_asked_for_is_work():
    assert read_excuse("Can you come on Friday?", "Write a message to Sam") is None
