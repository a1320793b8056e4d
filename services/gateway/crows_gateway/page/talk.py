"""What a nest shows of its messages and asks, and how the composer's words are taken."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from crows_gateway.gateway import RuleContext
from crows_gateway.operations import inbox
from crows_gateway.operations.owner import Owner
from crows_shared.errors import Refusal
from crows_shared.protocol.names import quoted
from crows_shared.protocol.orders import LONGEST_ORDER, parse_orders, split_names
from crows_shared.protocol.views import AskView, Message
from crows_shared.state import Flock

MESSAGES_SHOWN = 40
MESSAGES_KEPT = 200
"""An open nest grows to this many messages before its oldest move behind "Earlier messages"."""

_ANSWER = re.compile(r"(?:[ynr]|yes|no|ok)[.!]?|[nr]:.*", re.IGNORECASE | re.DOTALL)


class Window(NamedTuple):
    messages: list[Message]
    has_earlier: bool
    has_later: bool


async def window(
    owner: Owner, nest: str, before: int | None, after: int | None, at: int | None, since: int | None
) -> Window:
    """Those `before` or `after` a seq, those around the one `at` it, or else the latest, from `since`."""
    archive = owner.gateway.archive
    if at is not None:
        earlier = archive.messages_before(nest, at, MESSAGES_SHOWN // 2)
        after = (earlier[0].seq if earlier else at) - 1
    if after is not None:
        found = (await owner.messages(nest, after, MESSAGES_SHOWN)).messages
    else:
        size = MESSAGES_SHOWN if since is None else MESSAGES_KEPT
        end = owner.flock.seq + 1 if before is None else before
        found = [m for m in (await owner.messages(nest, 0, size, end)).messages if m.seq >= (since or 0)]
    if not found:
        return Window([], False, False)
    beyond = archive.messages_before(nest, found[0].seq, 1), archive.messages(nest, found[-1].seq, 1)
    return Window(found, *map(bool, beyond))


class Question(NamedTuple):
    ask: AskView
    is_shown: bool  # what a yes would approve is one of the messages on the page


def open_asks(context: RuleContext, messages: Sequence[Message]) -> dict[str, Question]:
    """By id, those among `messages`."""
    asks, texts = context.flock.asks, {each.text for each in messages}
    views = inbox.open_asks(context, [asks[each.id] for each in messages if each.id in asks])
    return {ask.id: Question(ask, ask.shown in texts) for ask in views}


def beside_answers(context: RuleContext, replies: Sequence[Message]) -> list[Message]:
    """The replies that are no answers, and what the owner was asked about those that are, or their flags."""
    about = [m for each in replies if each.kind == "deliver" for m in context.archive.replies(each.id)]
    about += [m for each in about if each.kind == "flag" for m in context.archive.replies(each.id)]
    found = [m for m in replies if m.kind != "deliver"] + [m for m in about if m.kind == "ask_owner"]
    return sorted(found, key=lambda each: each.seq)


def is_order(flock: Flock, text: str) -> bool:
    """Whether words for any crow are meant for Boss. "Add salt to taste" has the form, but names no crow."""
    orders = parse_orders(text) if len(text) <= LONGEST_ORDER else []
    return any(
        verb in ("spin", "create") or all(map(flock.crow, split_names(words[0]))) for verb, words in orders
    )


def refuse_stray_answer(flock: Flock, nest: str, text: str) -> None:
    """Typed words approve nothing on the page, and a lone `y` is not worth a flight."""
    if _ANSWER.fullmatch(text.strip()) and any(ask.asked.nest == nest for ask in flock.asks.values()):
        raise Refusal(
            f"{quoted(text.strip())} was not sent. To answer, use the buttons under the question. "
            "To say it to a crow, put it in other words."
        )
