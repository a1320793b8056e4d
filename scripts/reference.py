"""Writes docs/reference.md from the code. A test fails when the page is out of date."""

import re
from collections import defaultdict
from pathlib import Path

import msgspec

from crows_cli.main import app
from crows_gateway.doors.http import schema
from crows_gateway.history.journal import TRIMMED
from crows_shared import settings
from crows_shared.protocol import events, subjects, views

PAGE = Path(__file__).parent.parent / "docs" / "reference.md"

SETTINGS = {
    "anthropic_api_key": "Makes Claude the brain",
    "anthropic_base_url": "Its address",
    "anthropic_workspace_id": "The workspace, for an organisation's key",
    "openai_base_url": "With `CROWS_MODEL`, makes that server the brain",
    "openai_api_key": "Its key. With `CROWS_MODEL` and no address, makes OpenAI the brain",
    "brain": "`auto`, `claude`, `openai` or `mock`",
    "typesafe_api_key": "Makes Jev the judge",
    "typesafe_base_url": "Its address, which does so too",
    "model": f"For crows, merges and Quill. Claude's default is `{settings.CLAUDE_MODEL}`",
    "small_model": f"For plans, orders and verdicts. By default `{settings.CLAUDE_SMALL_MODEL}` "
    "for Claude, else `CROWS_MODEL`",
    "effort": "Thinking: `none`, `low`, `medium`, `high`, `xhigh` or `max`",
    "jev_model": "Jev's model",
    "judge": "The [judge](judges.md#choosing-a-judge)",
    "jev_threshold": "The risk that is a breach, for every judge",
    "home": "A local flock's folder",
    "url": "Another flock for commands to use",
    "token": "Its token. For a gateway, the owner's",
    "nats_url": "NATS servers for `crows serve`, comma-separated",
    "nats_server": "A local flock's nats-server binary",
    "tools": "The file of [tool servers](tools.md)",
    "bwrap": "The bubblewrap binary",
    "sandbox_read": "Further paths that the sandbox shows, parted by `:`",
    "sandbox_write": "Those that it may write",
    "nats_user": "The service's NATS user, if not its name",
    "nats_password": "Its password",
    "nats_creds": "Its `.creds` file",
    "nats_ca": "The CA file for TLS to NATS",
    "nats_cert": "A client certificate",
    "nats_key": "That certificate's key",
    "nats_replicas": "Copies of a new log",
    "allowed_hosts": "The gateway's names besides loopback, comma-separated",
    "notify": "Apprise URLs to notify",
    "notify_text": "Whether notifications may quote crows",
    "flock_cap": "Model calls at once, over all runners",
    "murder_size": "Crows in a murder or conspiracy",
    "max_items": "Items flown in one run",
    "max_subtasks": "Parts of a split",
    "tokens_per_item": "An item's or request's budget. An answer gets at most a sixth",
    "tokens_per_list": "One run's budget",
    "dollars_per_day": "The whole flock's budget, in US dollars",
    "crow_timeout": "Seconds to wait for a model's next token",
    "patience": "Seconds that a command waits for a provider or an outside crow",
    "requests_per_minute": "From one requester. A list is one request",
    "max_spun_crows": "Crows that Boss may spin up",
    "max_hops": "How often crows may pass a thread on",
    "lease": "Seconds that an outside crow's claim lasts",
    "idle_after": "Idle seconds before Boss proposes retiring a spun crow",
    "spot_checks": "The share of unreviewed work picked for a spot check",
}

RESHAPED = {
    "message": "[Above](#messages)",
    "flight": "`job`, `purpose`, `crow`, `model`, `tokens`, `error`, `web`, `shares`",
}
"""The fields of events that are shown in another shape than they are stored."""

TEMPLATE = """# Reference

`python scripts/reference.py` writes this page from the code.

## Commands

Each has `--help`. The exit status is 0 if all was accepted, 1 if something failed, was rejected or
waits, 2 for bad input or set-up, and 130 after Ctrl-C.

{commands}

## Settings

From the environment, or else from `.env` in the working folder or the file that `CROWS_ENV_FILE` names.
Blank counts as unset.

{settings}

## HTTP

Send `Authorization: Bearer TOKEN` to everything but `/healthz`. `/openapi.json` has every parameter, body and
reply. An error is `{{"message": "…"}}`, with status 400 (malformed), 401 (unknown token), 403, 404, 409
(conflict or cap), 412 (an ask has more doubts than the answer's `doubts`), 413 (too large), 429 (cooling
down or too many streams, with `Retry-After`) or 503 (the log cannot be reached).
A POST with an `Idempotency-Key` is safe to repeat, which matters after a 503: it may have been stored.

A gateway serves 8 streams to each crow and 256 to the owner, and drops one whose caller reads nothing for
30 s. A crow's page of messages ends at 128 KB, with `"more": true`.

{routes}

## Messages

A post has {post}. Only `text` is needed.

A stored message has {message}. The fields after `at` appear only when set.

## Subjects

| Subject | Carries |
|---|---|
| `{s.POST}.<nest>` | The owner's post, as JSON. The reply is the HTTP body plus `"status"` |
| `{s.NEST}.<nest>.<kind>` | Each accepted message |
| `{s.FLOCK}.<event>` | Each other event |

They can miss or repeat a message when a gateway fails, while `/api/events` resumes exactly. The
[services' own subjects](../shared/crows_shared/protocol/subjects.py) are internal.

## Events

`crows log`, `/api/events` and `{s.FLOCK}.>` show these, each with `seq` and `at`.
[The code](../shared/crows_shared/protocol/events/) describes their fields, and the internal events.

{events}
"""


def table(head, rows):
    first, *rest = (f"| {' | '.join(row)} |" for row in (head, *rows))
    return "\n".join([first, "|" + "---|" * len(head), *rest])


def fields(kind, without=()):
    return ", ".join(f"`{name}`" for name in kind.__struct_encode_fields__ if name not in without)


def first_sentence(text):
    """`--help`, `/openapi.json` and the code have the rest."""
    return re.split(r"(?<=\.) ", " ".join(text.split()))[0].replace("<", "&lt;")


def commands():
    for name, command in app.commands.items():
        options = [each.opts[0] for each in command.params if each.opts[0].startswith("-")]
        arguments = [
            each.metavar or each.name.upper() for each in command.params if each.opts[0] not in options
        ]
        if not command.hidden:
            usage = " ".join(["crows", name, *arguments])
            yield f"`{usage}`", first_sentence(command.help), " ".join(f"`{each}`" for each in options)


def setting_rows():
    for field in msgspec.structs.fields(settings.Settings):
        default = "" if field.default == "" else f"`{str(field.default).lower()}`"
        yield f"`{settings.variable(field.name)}`", default, SETTINGS[field.name]


def routes():
    """Routes that do the same share a row."""
    by_meaning = defaultdict(list)
    for path, operations in sorted(schema()["paths"].items()):
        for method, operation in sorted(operations.items()):
            by_meaning[first_sentence(operation["description"])].append(f"`{method.upper()} {path}`")
    return [(", ".join(names), meaning) for meaning, names in by_meaning.items()]


def event_rows():
    for kind, name in sorted(events.PUBLIC_NAMES.items(), key=lambda each: each[1]):
        shown = RESHAPED.get(name) or fields(kind, TRIMMED.get(kind, ()))
        yield f"`{name}`", first_sentence(kind.__doc__), shown


def render():
    return TEMPLATE.format(
        s=subjects,
        post=fields(views.Post),
        message=fields(views.Message),
        commands=table(("Command", "Does", "Options"), commands()),
        settings=table(("Variable", "Default", "Sets"), setting_rows()),
        routes=table(("Route", "Does"), routes()),
        events=table(("Event", "Means", "Fields"), event_rows()),
    )


if __name__ == "__main__":
    PAGE.write_text(render())
