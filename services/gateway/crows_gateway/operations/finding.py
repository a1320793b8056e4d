"""Finding messages, items and results by their words.

It reads the stored texts themselves, newest first. No index of words exists that could outlive a forget.
"""

import asyncio
import re

from crows_gateway.gateway import RuleContext
from crows_gateway.history import said
from crows_shared.errors import Refusal
from crows_shared.protocol.names import clip, quoted
from crows_shared.protocol.views import Match, Matches, Message, Messages

LONGEST_QUERY = 200
EXCERPT = 240
STRETCH = 1000
"""How many events are read between turns for everything else."""


def words_of(query: str) -> list[str]:
    """Words in double quotes count as one."""
    found = re.findall(r'"([^"]*)"|([^\s"]+)', query.casefold())
    return list(dict.fromkeys(filter(None, (" ".join("".join(each).split()) for each in found))))


async def search(context: RuleContext, query: str, nest: str, before: int | None, limit: int) -> Matches:
    archive, nest = context.archive, nest.removeprefix("#")
    if len(query) > LONGEST_QUERY:
        raise Refusal(f"A search can be at most {LONGEST_QUERY} characters long.", 413)
    if not (words := words_of(query)):
        raise Refusal("Give some words to find.")
    if nest and nest not in context.flock.nests and archive.list_title(nest) is None:
        raise Refusal(f"There is no nest named {quoted(nest)}.", 404)
    end, seqs = context.flock.seq + 1, list[int]()
    end = end if before is None else min(before, end)
    singly = " ".join(words).split()  # a phrase may be stored with a line break in it
    while end > 0 and len(seqs) <= limit:
        for seq in said.holding(archive.db, singly, nest, end - STRETCH, end):
            if len(seqs) <= limit and _match(context, seq, words):
                seqs.append(seq)
        end -= STRETCH
        await asyncio.sleep(0)
    # Read again with no pause, since any of them may have been forgotten meanwhile.
    return among(context, words, seqs[:limit], seqs[limit - 1] if len(seqs) > limit else None)


def among(context: RuleContext, words: list[str], seqs: list[int], before: int | None) -> Matches:
    matches = list(filter(None, (_match(context, seq, words) for seq in seqs)))
    return Matches(matches, context.archive.list_titles(each.nest for each in matches), before)


def _match(context: RuleContext, seq: int, words: list[str]) -> Match | None:
    """By the message as it reads, which may be only a part of a stored text."""
    message = message_at(context, seq)
    row = context.archive.job(message.id)
    text = " ".join(f"{message.text} {context.flock.read(row.item.notes) if row else ''}".split())
    folded = text.casefold()
    if not all(word in folded for word in words):
        return None
    start = max(0, _unfolded(text, folded.find(words[0])) - EXCERPT // 4)
    start = text.find(" ", start, start + 20) + 1 or start if start else 0
    is_item = bool(row and row.key and not row.revises)
    verdict = message.verdict
    return Match(
        message.id,
        seq,
        "item" if is_item else "result" if message.kind == "deliver" else "message",
        message.nest,
        message.author,
        message.at,
        "…" * bool(start) + clip(text[start:], EXCERPT),
        (message.refers_to or "") if message.kind == "deliver" else message.id if row else "",
        "" if verdict is None or verdict.stands else "sent back" if verdict.sent_back else "breach",
    )


def _unfolded(text: str, place: int) -> int:
    """Where in `text` a place in its folded form is. Folding makes two letters of some, such as ß."""
    for index, letter in enumerate(text):
        if (place := place - len(letter.casefold())) < 0:
            return index
    return 0


def message_at(context: RuleContext, seq: int) -> Message:
    if not (message := 0 < seq <= context.flock.seq and context.archive.message_at(seq)):
        raise Refusal(f"There is no message #{seq}.", 404)
    return message


def around(context: RuleContext, seq: int, each_side: int) -> Messages:
    message, archive = message_at(context, seq), context.archive
    earlier = archive.messages_before(message.nest, seq, each_side)
    return Messages([*earlier, message, *archive.messages(message.nest, seq, each_side)])
