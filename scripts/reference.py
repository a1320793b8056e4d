"""Writes docs/reference.md from the code. A test fails when the page is out of date."""

import inspect
from pathlib import Path

import msgspec

from crows_cli.main import app
from crows_gateway.doors.http import schema
from crows_shared import settings
from crows_shared.protocol import events, subjects, views

PAGE = Path(__file__).parent.parent / "docs" / "reference.md"

SETTINGS = {
    "dollars_per_day": "US dollars that the whole flock may spend in a day, at list prices",
    "anthropic_api_key": "Makes Claude the brain",
    "anthropic_base_url": "Where Anthropic's API is",
    "anthropic_workspace_id": "The workspace, for a key that is scoped to an organisation",
    "openai_base_url": "With `CROWS_MODEL`, makes an OpenAI-compatible server the brain",
    "openai_api_key": "That server's key. With `CROWS_MODEL` and no address, makes OpenAI the brain",
    "brain": "`auto`, `claude`, `openai` or `mock`. `auto` takes the first that is set up",
    "typesafe_api_key": "Makes Jev the judge",
    "typesafe_base_url": "Where TypeSafe's API is. Setting it also makes Jev the judge",
    "model": f"The model for crows, merges and Quill. For Claude, `{settings.CLAUDE_MODEL}` if unset",
    "small_model": f"The model for triage, orders and judging. If unset, `{settings.CLAUDE_SMALL_MODEL}` "
    "for Claude, else `CROWS_MODEL`",
    "effort": "How hard crows and merges think: `none`, `low`, `medium`, `high`, `xhigh` or `max`",
    "jev_model": "Jev's model. Pin it once you have tuned the threshold",
    "judge": "`auto`, `jev`, `claude`, `brain`, `local` or `builtin`",
    "jev_threshold": "The risk that is a breach, for every judge",
    "home": "The folder of a local flock",
    "url": "The flock that commands use, in place of the local one",
    "token": "The token for `CROWS_URL`. For `crows serve gateway`, the owner's token",
    "nats_url": "For `crows serve`: NATS servers, comma-separated",
    "nats_server": "The nats-server binary for a local flock",
    "tools": "The path of an `mcpServers` JSON file: the [tool servers](tools.md) that can be granted",
    "bwrap": "The bubblewrap binary for the sandbox",
    "sandbox_read": "Further paths that the sandbox shows, parted by `:`",
    "sandbox_write": "Further paths that the sandbox may write, parted by `:`",
    "nats_user": "The service's NATS user, if not its own name",
    "nats_password": "The service's NATS password",
    "nats_creds": "A NATS `.creds` file",
    "nats_ca": "The CA file for TLS to NATS",
    "nats_cert": "A client certificate for TLS to NATS",
    "nats_key": "That certificate's key",
    "nats_replicas": "Copies of the log, when Boss creates it",
    "allowed_hosts": "Host names for the page and MCP besides loopback, comma-separated",
    "notify": "Apprise URLs to notify",
    "notify_text": "Whether notifications may quote crows' text",
    "flock_cap": "Flights at once, over all runners",
    "murder_size": "Crows in a murder or conspiracy",
    "max_items": "Items flown in one run of a list",
    "max_subtasks": "Subtasks in a split",
    "tokens_per_item": "Budget of an item or request. An answer gets at most a sixth of it",
    "tokens_per_list": "Budget of one run of a list",
    "crow_timeout": "Seconds to wait for a model's next token",
    "patience": "Seconds that `crows run` and `crows say` wait for a provider or an outside crow",
    "requests_per_minute": "Work requests a minute from one requester",
    "max_spun_crows": "Crows that Boss may have spun up",
    "max_hops": "How often crows may pass a thread on",
    "lease": "Seconds that an outside crow's claim lasts without renewal",
    "idle_after": "Seconds without work before Boss proposes retiring a spun crow",
    "spot_checks": "The share of unreviewed work that is picked for a spot check",
}

TEMPLATE = """# Reference

`python scripts/reference.py` writes this page from the code.

## Commands

Each has `--help`. The exit status is 0 when everything was accepted, 1 when something failed, was rejected or
still waits, 2 for bad input or set-up, and 130 after Ctrl-C.

{commands}

## Settings

From the environment, or from `.env` in the working folder, or the file that `CROWS_ENV_FILE` names.
Blank counts as unset.

{settings}

## HTTP

Send `Authorization: Bearer TOKEN` to everything but `/healthz`. `/openapi.json` has every body and reply. An
error is `{{"message": "…"}}`, with status 400 (malformed), 401 (unknown token), 403 (not allowed), 404, 409
(conflict or cap), 412 (an ask has more doubts than the answer's `doubts`), 413 (too large), 429 (cooling
down or too many streams, with `Retry-After`) or 503 (the log cannot be reached).
A POST with an `Idempotency-Key` is safe to repeat, which matters after a 503: it may have been stored.

A gateway serves 8 streams to each crow and 256 to the owner. It drops a connection whose caller has taken
none of a waiting reply for 30 s; a stream then resumes with `Last-Event-ID`. A crow's page of messages ends
once it holds 128 KB, and then has `"more": true`.

{routes}

## Messages

A post has {post}. Only `text` is needed.

A stored message has {message}. The fields after `at` appear only when set.

## Subjects

| Subject | Carries |
|---|---|
| `{s.POST}.<nest>` | The owner's post, as JSON. The reply is the HTTP body plus `"status"` |
| `{s.NEST}.<nest>.<kind>` | Each accepted message, live |
| `{s.FLOCK}.<event>` | Each other event that has a public name below, live |
| `{s.LOG}.<service>` | Internal: that service's records, stored in the stream `{s.STREAM}` |
| `{s.LOG}.{s.IMPORTED}.<service>` | Internal: the same, converted from an older format |
| `{s.TEXT}.<service>` | Internal: the texts that its records name, stored in `{s.TEXTS}` |
| `{s.KEPT}.<bundle>` | Internal: what is left of a bundle of texts once some are erased |
| `{s.FEED}.<service>` | Internal: each record once it is stored |
| `{s.PULSE}.<service>` | Internal: a beat each second |
| `{s.SNAPSHOT}.<part>` | Internal: the latest snapshot, stored in `{s.SNAPSHOTS}` |

The live subjects miss what happens while no gateway is up. `/api/events` resumes without gaps.

## Events

A record is `{{"format": {format}, "at", "events": […], "after", "texts"}}`. It names each text as
`[bundle, place]`. The public name is what `crows log`, `/api/events` and `{s.FLOCK}.>` call an event; there
it has `seq` and `at`, has its texts in words, and lacks secrets and long texts.

{events}
"""


def table(head, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))


def fields(kind):
    return ", ".join(f"`{name}`" for name in kind.__struct_encode_fields__)


def first_paragraph(text):
    return " ".join(inspect.cleandoc(text).partition("\n\n")[0].split()).replace("<", "&lt;")


def commands():
    for name, command in app.commands.items():
        options = [each.opts[0] for each in command.params if each.opts[0].startswith("-")]
        arguments = [
            each.metavar or each.name.upper() for each in command.params if each.opts[0] not in options
        ]
        if not command.hidden:
            usage = " ".join(["crows", name, *arguments])
            yield f"`{usage}`", first_paragraph(command.help), " ".join(f"`{each}`" for each in options)


def setting_rows():
    for field in msgspec.structs.fields(settings.Settings):
        default = "" if field.default == "" else f"`{str(field.default).lower()}`"
        yield f"`{settings.variable(field.name)}`", default, SETTINGS[field.name]


def routes():
    for path, operations in sorted(schema()["paths"].items()):
        for method, operation in sorted(operations.items()):
            yield f"`{method.upper()} {path}`", first_paragraph(operation["description"])


def event_rows():
    kinds = frozenset().union(*events.WRITES.values())
    for kind in sorted(kinds, key=lambda kind: (kind.__module__, inspect.getsourcelines(kind)[1])):
        tag = f"`{kind.__struct_config__.tag}`"
        writers = ", ".join(service for service, kinds in events.WRITES.items() if kind in kinds)
        public = f"`{events.PUBLIC_NAMES[kind]}`" if kind in events.PUBLIC_NAMES else ""
        yield tag, public, writers, first_paragraph(kind.__doc__), fields(kind)


def render():
    return TEMPLATE.format(
        s=subjects,
        format=events.FORMAT,
        post=fields(views.Post),
        message=fields(views.Message),
        commands=table(("Command", "Does", "Options"), commands()),
        settings=table(("Variable", "Default", "Sets"), setting_rows()),
        routes=table(("Route", "Does"), routes()),
        events=table(("Event", "Public name", "Written by", "Means", "Fields"), event_rows()),
    )


if __name__ == "__main__":
    PAGE.write_text(render())
