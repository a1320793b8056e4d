"""Arranging what the owner's operations return into threads, rounds, a grid and a chart."""

from datetime import datetime, timedelta
from typing import NamedTuple, get_args

from crows_gateway.reports.spending import HOURS_SHOWN
from crows_shared.protocol.calls import TaskType
from crows_shared.protocol.names import ELDER, LIST_PREFIX, OWNER, QUILL
from crows_shared.protocol.text import FORGOTTEN
from crows_shared.protocol.views import ItemView, Message, Spend, TrustRow
from crows_shared.state.trust import WATCH

TASK_TYPES: tuple[TaskType, ...] = get_args(TaskType)


def threads(messages: list[Message]) -> list[list[Message]]:
    """Each message under the earliest one on the page that led to it. A reply moves a thread last."""
    found: list[list[Message]] = []
    thread_of: dict[str | None, list[Message]] = {}
    for message in messages:
        if (thread := thread_of.get(message.refers_to)) is None:
            found.append(thread := [])
        thread.append(message)
        thread_of[message.id] = thread
    return sorted(found, key=lambda thread: max(m.seq for m in thread if m is thread[0] or _owner_asks(m)))


def _owner_asks(message: Message) -> bool:
    return message.author == OWNER and message.kind == "request"


def answers(messages: list[Message], mock: bool) -> list[Message]:
    """Those from which a reply would go on. A placeholder counts only while the brain is the mock."""
    return [
        each
        for each in messages
        if each.kind == "deliver" and each.author != QUILL and not each.nest.startswith(LIST_PREFIX)
        if each.verdict and each.verdict.stands and (mock or not each.mock) and each.text != FORGOTTEN
    ]


def latest_answer(found: list[Message], messages: list[Message]) -> Message | None:
    """The last one to the owner's latest request that has any, or else the last of all."""
    asked = {each.id: each.seq for each in messages if _owner_asks(each)}
    return max(found, key=lambda each: (asked.get(each.refers_to or "", 0), each.seq), default=None)


class Round(NamedTuple):
    answers: list[Message]
    merges: list[Message]
    sent_back: list[Message]


def rounds(replies: list[Message]) -> list[Round]:
    """A request's deliveries. A merge ends a round, and a crow that answers again starts the next."""
    found: list[Round] = []
    for message in (reply for reply in replies if reply.kind == "deliver"):
        merge = message.author == ELDER
        again = found and any(answer.author == message.author for answer in found[-1].answers)
        if not found or again or (found[-1].merges and not merge):
            found.append(Round([], [], []))
        if message.verdict and message.verdict.sent_back:
            found[-1].sent_back.append(message)
        else:
            (found[-1].merges if merge else found[-1].answers).append(message)
    return found


def superseded(found: list[Round], item: ItemView | None) -> int:
    """How many rounds, from the first, made the item's earlier versions."""
    if not (item and item.versions):
        return 0
    made = [[each.text for each in one.merges or one.answers] for one in found[: -1 if item.output else None]]
    return max((n for n, texts in enumerate(made, 1) if item.versions[-1].output in texts), default=0)


def trust_grid(rows: list[TrustRow]) -> dict[str, dict[str, TrustRow]]:
    """By name, then task type. The Sentry's row is its record for plans."""
    grid: dict[str, dict[str, TrustRow]] = {}
    for row in rows:
        if row.task_type != WATCH:
            grid.setdefault(row.crow, {})[row.task_type.removeprefix("triage/")] = row
    return grid


class Bar(NamedTuple):
    hour: datetime
    spend: Spend
    share: float  # of the chart's height


class Chart(NamedTuple):
    bars: list[Bar]
    peak: int


def chart(hours: list[Spend], now: datetime) -> Chart:
    """A bar for every hour up to `now`, the idle ones too."""
    spent = {datetime.fromisoformat(spend.name): spend for spend in hours}
    peak = max((spend.tokens or 0 for spend in hours), default=0)
    last = now.replace(minute=0, second=0, microsecond=0)
    bars = []
    for ago in reversed(range(HOURS_SHOWN)):
        hour = last - timedelta(hours=ago)
        spend = spent.get(hour) or Spend("", 0, 0, 0)
        bars.append(Bar(hour, spend, (spend.tokens or 0) / (peak or 1)))
    return Chart(bars, peak)
