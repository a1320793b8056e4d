"""What the flock has done lately, and what waits. No model is called."""

from collections import Counter

from msgspec.structs import asdict

from crows_gateway.gateway import RuleContext
from crows_gateway.history.archive import JobRow
from crows_gateway.reports import actions, spending
from crows_gateway.reports.items import item_view
from crows_shared.display import labels, runs
from crows_shared.display.actions import facts, in_brief
from crows_shared.protocol.events import Action
from crows_shared.protocol.text import Text, clipped, join
from crows_shared.protocol.views import Deed, Digest, Move
from crows_shared.state.trust import LEVELS

LATEST_SHOWN = 10
ACTIONS_POSTED = 50
ARGUMENTS_SHOWN = 400
Started = list[tuple[str, Text, Action]]


def digest(context: RuleContext, hours: float, mock: bool) -> Digest:
    made, latest, _ = _figures(context, hours, mock)
    words: list[tuple[Text, Text]] = [(d.item, in_brief(d.arguments, ARGUMENTS_SHOWN)) for d in made.actions]
    made.text = context.flock.read(_in_words(made, latest, words))
    return made


def in_words(context: RuleContext, hours: float) -> Text:
    """It names the items' texts rather than copy them, so that it can be posted."""
    made, latest, started = _figures(context, hours, context.flock.mock)
    words = [
        (item, clipped(action.arguments, ARGUMENTS_SHOWN, one_line=True))
        for _, item, action in started[-ACTIONS_POSTED:]
    ]
    return _in_words(made, latest, words)


def _figures(context: RuleContext, hours: float, mock: bool) -> tuple[Digest, list[JobRow], Started]:
    """Totals are kept by the hour, so the period starts on one."""
    flock, archive = context.flock, context.archive
    first, last = int(context.now / 3600 - hours), int(context.now // 3600)
    spent = spending.total("", archive.spend(first, last))
    waiting = Counter[str](ask.asked.kind for ask in flock.asks.values())
    waiting["stalled"] = sum(bool(job.stalled) for job in flock.jobs.values())
    waiting["unreviewed"] = archive.count_unreviewed()
    finished = archive.endings(first)
    waiting["undone"] = finished.pop("waiting", 0)
    latest = archive.latest_finished(first * 3600, LATEST_SHOWN)
    started = actions.since(context, first * 3600)
    made = Digest(
        hours=hours,
        finished=finished,
        latest=[item_view(flock, row) for row in latest],
        actions=[
            Deed(**asdict(actions.view(flock, id, action)), job=id, item=flock.read(item))
            for id, item, action in started
        ],
        tokens=spent.tokens or 0,
        cost=spent.cost,
        agent_dollars=spent.agent_dollars,
        waiting=dict(+waiting),
        quarantined=[crow.name for crow in flock.roster() if crow.quarantined],
        moves=[
            Move(move.who, move.task_type, LEVELS[move.was], LEVELS[move.now])
            for move in flock.moves
            if move.at >= first * 3600 and (mock or not move.mock)
        ],
        text="",
    )
    return made, latest, started


def _way(move: Move) -> str:
    return "rose" if LEVELS.index(move.now) > LEVELS.index(move.was) else "fell"


def _what_was_done(deeds: list[Deed], words: list[tuple[Text, Text]]) -> Text:
    """`words` has the item and the arguments of each of the last of them."""
    lines = (
        join(f"- {deed.tool}: {facts(deed)}\n  for: ", clipped(item, 80, one_line=True), "\n  ", arguments)
        for deed, (item, arguments) in zip(deeds[len(deeds) - len(words) :], words, strict=True)
    )
    some = f" These are the last {len(words):,}." * (len(deeds) > len(words))
    head = f"Actions: {len(deeds):,}.{some} The page and `crows digest --json` have all arguments whole."
    return join(head, *lines, between="\n") if deeds else ""


def _in_words(made: Digest, latest: list[JobRow], words: list[tuple[Text, Text]]) -> Text:
    finished = ", ".join(f"{count:,} {status}" for status, count in made.finished.items())
    waiting = ", ".join(f"{labels.WAITING[kind]} ({count:,})" for kind, count in made.waiting.items())
    cost = "" if made.cost is None else f", about ${made.cost:,.2f}"
    agents = f" Coding agents reported {runs.dollars(made.agent_dollars)}." * bool(made.agent_dollars)
    items = (
        join(
            f"- {item.status}: ",
            clipped(row.item.text, 80, one_line=True),
            *(f" [{mark}]" for mark in (*["mock"] * item.mock, *runs.warnings(item))),
        )
        for item, row in zip(made.latest, latest, strict=True)
    )
    moves = [f"- {move.crow} {_way(move)} to {move.now} in {move.task_type}" for move in made.moves]
    paragraphs = [
        join(f"Finished in the last {made.hours:g} hours: {finished or 'nothing'}.", *items, between="\n"),
        _what_was_done(made.actions, words),
        f"Spent: {made.tokens:,} tokens{cost}.{agents}",
        f"Waiting for you: {waiting or 'nothing'}.",
        f"In quarantine: {', '.join(made.quarantined)}." if made.quarantined else "",
        "\n".join(["Trust:", *moves]) if moves else "Nobody rose or fell.",
    ]
    return join(*paragraphs, between="\n\n")
