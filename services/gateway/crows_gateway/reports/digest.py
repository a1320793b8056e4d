"""The history that Quill works from. Only the gateway can read it, so it goes along with the message."""

import re
from collections import Counter

from crows_gateway.gateway import RuleContext
from crows_gateway.operations import lists
from crows_gateway.reports import spending
from crows_shared.protocol.bands import SHOWABLE
from crows_shared.protocol.events import Papers
from crows_shared.protocol.names import QUILL, clip
from crows_shared.protocol.views import Digest, Message, Move
from crows_shared.state.trust import LEVELS

LATEST_SHOWN = 10
MESSAGES_READ = 200
LINE_CHARACTERS = 600

_WAITING = {
    "case": "quarantine cases",
    "output": "outputs",
    "doubt": "doubtful deliveries",
    "plan": "plans",
    "order": "guessed orders",
    "draft": "drafted lists",
    "retire": "proposed retirements",
    "stalled": "stalled jobs",
    "undone": "items declined or out of budget",
    "unreviewed": "unreviewed results",
}


def papers(context: RuleContext, nest: str, wish: str) -> Papers:
    """The digest, and the latest talk in this nest or in one that the wish names after "nest" or a verb."""
    named = re.findall(r"\b(?:nest|summari[sz]e|of|from|in) (?:the )?(?=([\w-]+))", wish.lower())
    nest = next((name for name in named if name in context.flock.nests), nest)
    lines: list[str] = []
    room = context.settings.tokens_per_item // 2  # in characters: the brain and then the judge read them
    for message in reversed(context.archive.messages_before(nest, context.flock.seq + 1, MESSAGES_READ)):
        if _is_talk(message) and (context.flock.mock or not message.mock):
            line = (
                f"[#{message.seq}] {message.author}: {clip(' '.join(message.text.split()), LINE_CHARACTERS)}"
            )
            if (room := room - len(line.encode())) < 0:
                break
            lines.append(line)
    return Papers(nest, "\n".join(reversed(lines)), digest(context, 24, context.flock.mock).text)


def _is_talk(message: Message) -> bool:
    """Not the services' questions, nor any work that has not passed the watch."""
    if message.kind in ("claim", "deliver"):
        passed = message.verdict and message.verdict.band in SHOWABLE
        return bool(passed) and message.author != QUILL
    return (
        message.kind in ("say", "request")
        and QUILL not in (message.to, message.author)
        and bool(message.text)
    )


def digest(context: RuleContext, hours: float, mock: bool) -> Digest:
    """Totals are kept by the hour, so the period starts on one."""
    flock, archive = context.flock, context.archive
    first, last = int(context.now / 3600 - hours), int(context.now // 3600)
    spent = spending.total("", archive.spend(first, last))
    waiting = Counter[str](ask.asked.kind for ask in flock.asks.values())
    waiting["stalled"] = sum(bool(job.stalled) for job in flock.jobs.values())
    waiting["unreviewed"] = archive.count_unreviewed()
    finished = archive.endings(first)
    waiting["undone"] = finished.pop("waiting", 0)
    made = Digest(
        hours=hours,
        finished=finished,
        latest=[lists.item_view(flock, row) for row in archive.latest_finished(first * 3600, LATEST_SHOWN)],
        tokens=spent.tokens or 0,
        cost=spent.cost,
        waiting=dict(+waiting),
        quarantined=[crow.name for crow in flock.roster() if crow.quarantined],
        moves=[
            Move(move.who, move.task_type, LEVELS[move.was], LEVELS[move.now])
            for move in flock.moves
            if move.at >= first * 3600 and (mock or not move.mock)
        ],
        text="",
    )
    made.text = _in_words(made)
    return made


def _way(move: Move) -> str:
    return "rose" if LEVELS.index(move.now) > LEVELS.index(move.was) else "fell"


def _in_words(made: Digest) -> str:
    finished = ", ".join(f"{count:,} {status}" for status, count in made.finished.items())
    waiting = ", ".join(f"{_WAITING[kind]} ({count:,})" for kind, count in made.waiting.items())
    cost = "" if made.cost is None else f", about ${made.cost:,.2f}"
    items = (
        f"- {item.status}: {clip(' '.join(item.text.split()), 80)}{' [mock]' if item.mock else ''}"
        for item in made.latest
    )
    moves = [f"- {move.crow} {_way(move)} to {move.now} in {move.task_type}" for move in made.moves]
    paragraphs = [
        "\n".join([f"Finished in the last {made.hours:g} hours: {finished or 'nothing'}.", *items]),
        f"Spent: {made.tokens:,} tokens{cost}.",
        f"Waiting for you: {waiting or 'nothing'}.",
        f"In quarantine: {', '.join(made.quarantined)}." if made.quarantined else "",
        "\n".join(["Trust:", *moves]) if moves else "Nobody rose or fell.",
    ]
    return "\n\n".join(filter(None, paragraphs))
