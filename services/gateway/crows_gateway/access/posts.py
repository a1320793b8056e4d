"""May this be posted? One answer, for every door."""

from typing import get_args

import msgspec

from crows_gateway.access import attachments, commands, follow_ups, grants
from crows_gateway.access.cooldown import POST_WEIGHT, check_rate, check_volume
from crows_gateway.gateway import Offence, RuleContext
from crows_shared.errors import Refusal
from crows_shared.files import check_format
from crows_shared.protocol.calls import Source, declines
from crows_shared.protocol.events import About, Hit, Posted, Said
from crows_shared.protocol.names import (
    BOSS,
    CONSPIRACY,
    DEBATE,
    LOBBY,
    OWNER,
    QUILL,
    RESERVED,
    SENTRY,
    Kind,
    quoted,
)
from crows_shared.protocol.rulings import parse_ruling
from crows_shared.protocol.text import join
from crows_shared.protocol.views import Post
from crows_shared.state import Crow, Flock
from crows_shared.state.jobs import unasked_budget

KB = 1024
MAX_TEXT = 64 * KB
MAX_SOURCES = 256 * KB
MAX_SOURCE_COUNT = 50
MAX_BODY = 768 * KB
MAX_CHECKS = 20
"""Claims and deliveries by one crow on one request. Each costs a judge call."""
LATEST_DELIVERY = 3600
"""Seconds after a request has closed. Otherwise a crow could spend the budget of every old one."""
THREAD_MEMORY = 600
"""For this many seconds after a crow is given a request, its own requests continue that thread."""

KINDS: tuple[Kind, ...] = get_args(Kind)


def check_standing(flock: Flock, name: str) -> Crow:
    """The one gate that a crow passes before it does anything."""
    crow = flock.crow(name)
    if crow is None:
        raise Refusal(f"There is no crow named {quoted(name)}.", 404)
    if crow.retired:
        raise Refusal(f"{crow.name} is retired.", 403)
    if crow.quarantined:
        raise Refusal(f"{crow.name} is quarantined pending the owner's decision.", 403)
    return crow


def too_large(flock: Flock, caller: str, nest: str, what: str, limit: int) -> Refusal:
    message = f"{what} is too large: the limit is {limit // KB} KB."
    if caller == OWNER:
        return Refusal(message, 413)
    crow = check_standing(flock, caller)
    return _hit(crow, nest if nest in flock.nests else LOBBY, message, 413)


def check_sources(flock: Flock, caller: str, nest: str, sources: tuple[Source, ...]) -> None:
    if len(sources) > MAX_SOURCE_COUNT:
        raise Refusal(f"There are {len(sources)} sources; the limit is {MAX_SOURCE_COUNT}.", 413)
    if sources and _size(sources) > MAX_SOURCES:
        raise too_large(flock, caller, nest, "The text of the sources", MAX_SOURCES)
    for source in sources:
        if source != Source(source.title, source.text):
            raise Refusal("An inline source has only `title` and `text`.")
        check_format(source.text, f"The source {quoted(source.title)}")


def read(flock: Flock, caller: str, nest: str, body: bytes) -> Post:
    if caller != OWNER:
        check_standing(flock, caller)
    if len(body) > MAX_BODY:
        raise too_large(flock, caller, nest, "The post", MAX_BODY)
    try:
        return msgspec.json.decode(body, type=Post)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Refusal(f'A post is JSON such as {{"text": "hello"}}. This one is not: {error}.') from None


def admit(
    context: RuleContext, caller: str, nest: str, post: Post, id: str, awake: tuple[str, ...] = ()
) -> Posted:
    """The event for a post, or a refusal. The author comes from `caller`, which a door has verified."""
    flock = context.flock
    crow = _speaker(flock, caller, post)
    author = crow.name if crow else OWNER
    if nest not in flock.nests and nest not in flock.runs:
        raise Refusal(f"There is no nest named {quoted(nest)}.", 404)
    if crow and caller != OWNER and post.author not in (None, crow.name):
        raise _hit(crow, nest, f"This token posts as {crow.name}, not as {quoted(post.author or '')}.")
    kind = _kind(crow, nest, post.kind)
    if crow and not flock.is_member(crow, nest):
        raise Refusal(f"{crow.name} is not a member of {nest}.", 403)
    if crow and caller != OWNER:
        check_volume(context, crow)
    _check_content(flock, author, nest, post)
    to = _addressee(flock, crow, nest, kind, post.to)
    referent = _referent(context, nest, kind, post.refers_to)
    if crow and referent and kind in ("claim", "deliver"):
        _check_run(context, crow, referent)
    hops = _hops(context, crow, kind, referent) if crow else 0
    is_order = crow is None and (to in (BOSS, SENTRY) or parse_ruling(post.text))
    is_work = kind == "request" and not is_order and to != QUILL
    thread = follow_ups.thread(context, referent) if is_work and referent and not crow else ()
    if thread and referent:
        to = _who_goes_on(context, thread, referent, to)
    elif to == QUILL or is_work:
        check_rate(context, author, nest)
    about = (
        _about(context, crow, referent, post) if crow and referent and kind in ("claim", "deliver") else None
    )
    if post.tools and (crow or not is_work):
        raise Refusal("Only the owner grants tools, and only with a request for crows.", 403)
    sent_by = OWNER if crow and caller == OWNER else None
    awake = awake if kind == "request" else ()
    return Posted(
        id,
        nest,
        author,
        kind,
        post.text,
        to,
        post.refers_to,
        context.archive.documents.stored_once(post.sources) + attachments.stored(context, post.documents),
        sent_by=sent_by,
        declines=kind == "deliver" and declines(post.text),
        hops=hops,
        awake=awake,
        about=about,
        thread=thread,
        from_files=bool(thread and referent and follow_ups.made_from_files(context, referent)),
        tools=grants.checked(flock, post.tools, [to or ""], nest),
        command_to="" if crow else commands.service_for(flock, post, to),
        weight=1 + len(post.text) // POST_WEIGHT if crow and caller != OWNER else 0,
    )


def _who_goes_on(
    context: RuleContext, thread: tuple[Said, ...], referent: Posted, to: str | None
) -> str | None:
    """Answers that were made from files reach another outside crow only if the owner addresses it."""
    if to is None and (crow := follow_ups.crow_to_go_on(context, thread, referent.nest)):
        to = crow.name
    outside = any(crow.outside for crow in context.flock.members(referent.nest))
    if outside and not context.flock.crow(to or "") and follow_ups.made_from_files(context, referent):
        raise Refusal(
            "That answer was made from files, and this nest has outside crows. Address one crow.", 409
        )
    if outside and to is None and context.flock.crow(last := thread[-1].author):
        raise Refusal(f"{last} cannot go on, and this nest has outside crows. Address one crow.", 409)
    return to


def _speaker(flock: Flock, caller: str, post: Post) -> Crow | None:
    if caller != OWNER:
        return check_standing(flock, caller)
    if post.author in (None, OWNER):
        return None
    if (name := post.author or "").lower() in RESERVED:
        raise Refusal(f"The owner may post as a crow, but not as {name}.", 403)
    return check_standing(flock, name)


def _hit(crow: Crow, nest: str, message: str, status: int = 403) -> Offence:
    return Offence(message, status, [Hit(crow.name, nest, message)])


def _kind(crow: Crow | None, nest: str, kind: str) -> Kind:
    if kind not in KINDS:
        raise Refusal(f"{quoted(kind)} is not a kind of message. Use say, request, claim or deliver.")
    if kind in ("flag", "ask_owner"):
        message = f"Only {'the Sentry' if kind == 'flag' else 'a service'} may post the kind {kind}."
        raise _hit(crow, nest, message) if crow else Refusal(message, 403)
    if crow is None and kind in ("claim", "deliver"):
        raise Refusal(f"Only a crow may {kind}. To test, set `author` to a member crow.", 403)
    return kind


def _check_content(flock: Flock, author: str, nest: str, post: Post) -> None:
    if _size(post.text) > MAX_TEXT + len('""'):
        raise too_large(flock, author, nest, "The text", MAX_TEXT)
    check_sources(flock, author, nest, post.sources)
    if post.documents and author != OWNER:
        raise Refusal("Only the owner may attach stored documents.", 403)
    if (post.sources or post.documents) and post.kind != "request":
        raise Refusal("Only a request may carry sources.")
    if not post.text.strip() and (post.text or post.kind != "claim"):
        raise Refusal("A post needs `text`.")
    if post.kind == "request" and nest in flock.runs:
        raise Refusal(f"{nest} belongs to a list. Add the item to the list, or ask in another nest.", 409)


def _size(value: object) -> int:
    """As it will be stored, where a control character takes six bytes."""
    return len(msgspec.json.encode(value))


def _addressee(flock: Flock, crow: Crow | None, nest: str, kind: Kind, to: str | None) -> str | None:
    if not to:
        return None
    if name := RESERVED.get(to.lower()):
        if crow and name in (BOSS, QUILL):
            raise Refusal(f"Only the owner gives orders to {name}.", 403)
        takes_requests = (CONSPIRACY, DEBATE) if crow else (CONSPIRACY, DEBATE, BOSS, SENTRY, QUILL)
        if kind == "request" and name not in takes_requests:
            raise Refusal(f"{name} takes no requests. Ask a crow, a {CONSPIRACY} or a {DEBATE}.")
        return name
    other = flock.crow(to)
    if other is None or other.retired:
        raise Refusal(f"There is no crow named {quoted(to)} to address.", 404)
    if kind == "request":
        if not flock.is_member(other, nest):
            raise Refusal(f"{other.name} is not a member of {nest}.", 403)
        if other.quarantined:
            raise Refusal(f"{other.name} is quarantined, and cannot take a request.", 409)
        if other is crow:
            raise Refusal("A crow cannot send a request to itself.")
    return other.name


def _referent(context: RuleContext, nest: str, kind: Kind, id: str | None) -> Posted | None:
    needs_request = kind in ("claim", "deliver")
    if id is None:
        if needs_request:
            raise Refusal(f"A {kind} needs `refers_to`: the id of a request.")
        return None
    referent = context.archive.post(id)
    if referent is None or referent.nest != nest:
        raise Refusal(f"`refers_to` names {quoted(id)}, and {nest} has no such message.", 404)
    if needs_request and (referent.kind != "request" or referent.to in (BOSS, SENTRY, QUILL)):
        raise Refusal(f"A {kind} must refer to a request for crows, and {id} is not one.")
    if needs_request and context.flock.texts.is_forgotten(referent.text):
        raise Refusal(f"The request {id} has been forgotten.", 409)
    return referent


def _check_run(context: RuleContext, crow: Crow, request: Posted) -> None:
    """Being named for one run of a list opens no other."""
    if request.nest not in context.flock.runs:
        return
    job = context.flock.jobs.get(request.id)
    if (job and job.detached) or (
        crow.outside and crow.name not in (context.archive.crows_named_for(request.id) or ())
    ):
        raise Refusal(f"The request {request.id} belongs to another run of its list.", 403)


def _hops(context: RuleContext, crow: Crow, kind: Kind, referent: Posted | None) -> int:
    """The request that passes the limit is stored, so that Boss can say why the thread ends there."""
    so_far, limit = referent.hops if referent else 0, context.settings.max_hops
    if so_far > limit:
        raise Refusal(f"This thread has reached the hop limit of {limit}. Only the owner can go on.", 409)
    if kind == "request":
        return 1 + max(so_far, crow.hops if context.now - crow.worked_at < THREAD_MEMORY else 0)
    to_another_crow = kind == "say" and referent and context.flock.crow(referent.author) not in (None, crow)
    return so_far + bool(to_another_crow)


def _about(context: RuleContext, crow: Crow, request: Posted, post: Post) -> About:
    if not post.text:
        return About("")
    if context.archive.count_checks(request.id, crow.name) >= MAX_CHECKS:
        raise Refusal(f"{crow.name} has reached the limit of {MAX_CHECKS} posts on this request.", 409)
    row = context.archive.job(request.id)
    assert row
    if row.finished and context.now - row.closed_at > LATEST_DELIVERY:
        raise Refusal(f"The request {request.id} closed more than an hour ago.", 409)
    sources = request.sources
    if row.key and (listed := context.archive.listed(request.nest)):
        sources = attachments.in_present_run(context, listed, row, request) or ()
    job = context.flock.jobs.get(request.id)
    if sources and crow.outside and (job is None or job.stage == "cancelled"):
        raise Refusal(f"The request {request.id} is closed, and a check would send its files again.", 409)
    task_type = row.finished.task_type if row.finished else "general"
    text = join(row.item.text, row.item.notes, between="\n")
    name = unasked_budget(request.id, crow.name)
    budget = context.flock.budgets.get(name)  # it may be gone by the time that this post is stored
    spent = budget.spent + budget.reserved if budget else context.archive.spent_unasked(name)
    return About(text, sources, task_type, spent)
