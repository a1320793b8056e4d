"""What a notification says. By default it holds names, titles and counts, and nothing that a crow wrote."""

from collections import Counter, defaultdict

from crows_gateway.gateway import RuleContext
from crows_gateway.operations import inbox
from crows_gateway.reports import actions, items, waits
from crows_shared.display.counts import count
from crows_shared.protocol.names import clip
from crows_shared.state import OpenAsk, Run

STALE_AFTER = 3600
"""A list that ended longer ago is no news, as when notifications have only just been switched on."""
MOST_LINES = 12
MOST_QUOTED = 3
QUOTE_CHARACTERS = 400

_WANTS = {
    "action": ("call", "of {} to approve"),
    "permission": ("standing permission", "for {} to give or not"),
    "output": ("result", "to approve"),
    "doubt": ("doubtful answer", "to look at"),
    "budget": ("budget", "to raise"),
    "note": ("standing note", "to keep or not"),
    "plan": ("plan", "to approve"),
    "order": ("order", "to confirm"),
    "draft": ("drafted list", "to approve"),
    "retire": ("idle crow", "to keep or retire"),
}


def since(context: RuleContext, seq: int) -> str:
    """The asks that opened, the lists that ended and the outages that began after `seq`, or nothing."""
    jobs = context.flock.jobs
    asks = [
        ask
        for ask in context.flock.asks.values()
        if ask.seq > seq
        and not (
            ask.asked.job in jobs and jobs[ask.asked.job].yes and ask.asked.kind not in ("budget", "action")
        )
    ]
    lines = [
        *_ask_lines(context, asks),
        *(_list_line(context, run) for run in _ended_lists(context, seq, asks)),
    ]
    lines += _wait_lines(context, seq)
    if len(lines) > MOST_LINES:
        lines[MOST_LINES:] = [f"And {len(lines) - MOST_LINES:,} more."]
    if asks and context.settings.notify_text:
        first = inbox.open_asks(context, asks)[:MOST_QUOTED]
        quoted = (ask.question if ask.kind == "action" else ask.text for ask in first)  # never its arguments
        lines += [f"\n{clip(text, QUOTE_CHARACTERS)}\n" for text in quoted]
    return "\n".join([*lines, "Answer with `crows review`."] if asks else lines)


def _wait_lines(context: RuleContext, seq: int) -> list[str]:
    """An outage is told once, when it has lasted. An outside crow's own words stay out of it."""
    flock = context.flock
    lasting = {
        who: waits.describe(flock, who) for who, each in flock.conditions.items() if each.lasting > seq
    }
    return [
        f"Work waits for {who}, which has met a limit, an outage or a refused login."
        if flock.crow(who)
        else wait.text
        for who, wait in lasting.items()
    ]


def _ask_lines(context: RuleContext, asks: list[OpenAsk]) -> list[str]:
    lines = []
    by_nest: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    for asked in (ask.asked for ask in asks):
        if asked.kind == "case":
            lines.append(f"{asked.crow} is quarantined, and waits for your ruling.")
        else:
            by_nest[asked.nest][asked.kind, asked.tool] += 1
    for nest, kinds in by_nest.items():
        wanted = (_wanted(kind, tool, n) for (kind, tool), n in kinds.items())
        lines.append(f"{_place(context, nest)}: {', '.join(wanted)}.")
    return lines


def _wanted(kind: str, tool: str, number: int) -> str:
    thing, deed = _WANTS[kind]
    return f"{count(number, thing)} {deed.format(tool)}"


def _place(context: RuleContext, nest: str) -> str:
    title = context.archive.list_title(nest)
    return f"In {nest}" if title is None else f'The list "{" ".join(title.split())}"'


def _ended_lists(context: RuleContext, seq: int, asks: list[OpenAsk]) -> list[Run]:
    """Lists that have come to rest since `seq`. One that the owner is still reviewing has not."""
    moves = context.archive.came_to_rest(seq, context.now - STALE_AFTER)
    moved = {nest for nest, _ in moves}
    by_itself = {nest for nest, reviewed in moves if not reviewed}
    by_itself.update(ask.asked.nest for ask in asks if ask.asked.kind == "output")
    at_rest = (run for run in context.flock.runs.values() if not run.busy)
    return [run for run in at_rest if run.id in by_itself or (run.id in moved and not _asks(context, run))]


def _asks(context: RuleContext, run: Run) -> bool:
    return any(
        job.ask or actions.asked(context.flock, job) for job in map(context.flock.jobs.__getitem__, run.jobs)
    )


def _list_line(context: RuleContext, run: Run) -> str:
    statuses = Counter(item.status for item in items.report(context, run.id).items)
    state = "has gone as far as it can" if _asks(context, run) else "has ended"
    return f"{_place(context, run.id)} {state}: {', '.join(f'{n:,} {each}' for each, n in statuses.items())}."
