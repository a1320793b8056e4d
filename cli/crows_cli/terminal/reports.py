"""The ledger, the log, the spend and briefs, for a person."""

import sys
from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import Any, TypeVar

from crows_cli.attach import REPORTING, Client, attach, report
from crows_cli.terminal.screen import PAUSED, STYLES, Screen, Span, styled
from crows_cli.text import count, dollars, print_json
from crows_shared.display.actions import ending
from crows_shared.display.verdicts import describe_scores
from crows_shared.protocol.names import clip
from crows_shared.protocol.views import (
    Briefs,
    Budget,
    BudgetLine,
    Documents,
    Log,
    Spend,
    Switch,
    Trust,
    TrustRow,
)
from crows_shared.settings import Settings
from crows_shared.state.trust import LEVELS

T = TypeVar("T")

_NOT_IN_A_LINE = {"seq", "at", "event", "id", "job", "key", "case", "asks", "jobs", "works"}


async def show(
    settings: Settings,
    read: Callable[[Client], Awaitable[T]],
    draw: Callable[[Screen, T], None],
    as_json: bool,
) -> None:
    view = await report(settings, read)
    if as_json:
        print_json(view)
    else:
        draw(Screen(sys.stdout), view)


async def switch(settings: Settings, paused: bool) -> None:
    async with attach(settings, REPORTING) as client:
        await client.pause(Switch(paused))
    if paused:
        print("Paused: flights in the air land, and no new one starts until `crows resume`.")
    else:
        print("Resumed: new flights may start.")


def draw_documents(screen: Screen, stored: Documents) -> None:
    if not stored.documents:
        return screen.line("There are none.")
    rows = [
        [each.id, count(each.pages, each.unit) if each.pages else "", each.name] for each in stored.documents
    ]
    screen.table(["Id", ">Length", "Name"], rows)
    if more := stored.total - len(rows):
        screen.line((f"and {more:,} more. -n {stored.total} shows all.", "dim"))
    return None


def draw_trust(screen: Screen, trust: Trust) -> None:
    if trust.mock:
        screen.line(
            ("This is the mock brain's ledger. Only outside crows' rows count for a real one.", "dim")
        )
    if trust.trust:
        header = ["Crow|task type", "Level", ">Streak", ">Yes", ">No", "Promotion"]
        screen.table(header, [_trust_row(row) for row in trust.trust])
    else:
        screen.line("Every crow is still a stranger. Only your own y and n move trust.")
    if trust.flags_upheld or trust.flags_overturned:
        screen.line(f"Flags upheld: {trust.flags_upheld:,}. Overturned: {trust.flags_overturned:,}.")
    screen.line(trust.autonomy.text)


def _trust_row(row: TrustRow) -> list[Span]:
    to_go = row.to_promotion and f"{row.to_promotion} more to {LEVELS[LEVELS.index(row.level) + 1]}"
    counts = (f"{number:,}" for number in (row.streak, row.approvals, row.rejections))
    return [f"{row.crow}|{row.task_type}", styled(row.level), *counts, to_go or ("at the top", "dim")]


def draw_log(screen: Screen, log: Log) -> None:
    rows: list[list[Span]] = [
        [
            (str(e["seq"]), "dim"),
            clock(datetime.fromisoformat(e["at"])),
            (e["event"], "yellow" if e.get("sent_back") else STYLES.get(e.get("band", ""), "")),
            _gist({name: _titled(value, log.titles) for name, value in e.items()}),
        ]
        for e in log.log
    ]
    if rows:
        screen.table([">Seq", "Time", "Event", "Detail"], rows)
    else:
        screen.line("The log is empty.")


def draw_briefs(screen: Screen, briefs: Briefs) -> None:
    for place, brief in enumerate(briefs.briefs):
        if place:
            screen.line()
        screen.line((brief.crow, "bold"), " was told:", lead=[(f"{clock(brief.at)} ", "dim")])
        screen.quote(brief.text)
    if not briefs.briefs:
        screen.line("No crow has been told anything about it yet.")


def clock(at: datetime) -> str:
    """Local time, with the date unless it is today's."""
    local = at.astimezone()
    return f"{local:%H:%M:%S}" if local.date() == datetime.now().date() else f"{local:%d %b %H:%M}"


def _titled(value: object, titles: dict[str, str]) -> object:
    return f'"{clip(titles[value], 40)}"' if isinstance(value, str) and value in titles else value


def _gist(entry: dict[str, Any]) -> str:
    match entry["event"]:
        case "message":
            to = f" to {entry['to']}" if entry["to"] else ""
            return f"{entry['author']}{to}, {entry['kind']}: {_brief(entry['text'])}"
        case "asked":
            return f"{entry['author']} asks ({entry['kind']}): {_brief(entry['text'])}"
        case "watch":
            found = entry.get("error") or describe_scores(entry["scores"])
            if entry.get("sent_back"):
                found = " ".join(each["why"] for each in entry.get("evidence", ())) or found
            return f"{entry['crow']}, {entry['assessed']} (judge {entry['judge']}): {found}"
        case "action_started":
            return f"{entry['tool']} is being called"
        case "action_ended":
            return f"{entry['tool']}: {ending(entry['state'])}"
        case "permission_revoked":
            return f"{entry['tool']} has lost its standing permission"
        case "dismissed":
            return f"{count(len(entry['jobs']), 'item')} taken out of the inbox"
        case "flight":
            what = " ".join(filter(None, (entry["purpose"], entry["crow"] and f"({entry['crow']})")))
            model = f" on {entry['model']}" if entry["model"] else ""
            web = "".join(f"; {visit['tool']}: {visit['asked']}" for visit in entry.get("web", ()))
            return f"{what}{model}, {entry['tokens']:,} tokens{web}. {_brief(entry['error'])}".rstrip(". ")
        case _:
            return _fields({name: value for name, value in entry.items() if name not in _NOT_IN_A_LINE})


def _fields(fields: dict[str, Any]) -> str:
    shown = {name: value for name, value in fields.items() if value or name in ("approved", "on")}
    return ", ".join(name if value is True else f"{name}: {_brief(value)}" for name, value in shown.items())


def _brief(value: object) -> str:
    if isinstance(value, dict):
        return _fields(value)
    return clip(" ".join(map(str, value if isinstance(value, list) else str(value).split())), 100)


def draw_budget(screen: Screen, budget: Budget) -> None:
    total = budget.total
    cost = "" if total.cost is None else f", about {dollars(total.cost)} at list prices"
    screen.line((f"Spent: {total.tokens or 0:,} tokens in {count(total.flights, 'flight')}{cost}.", "bold"))
    if total.agent_dollars:
        screen.line(f"Coding agents reported {dollars(total.agent_dollars)} of what was spent.")
    money = f"{dollars(budget.today)} of {dollars(budget.today_limit)} (`crows limit dollars_per_day`)"
    screen.line(f"Today: {money}, and {count(budget.today_tokens, 'token')}.")
    screen.line(f"Slots in use: {budget.slots_in_use} of {budget.slots}. Flights queued: {budget.queued:,}.")
    if budget.paused:
        screen.line((PAUSED, "yellow"))
    if budget.lists:
        screen.line()
        rows: list[list[Span]] = [[f"{line.in_all:,}", *_line_row(line)] for line in budget.lists]
        screen.table([">In all", ">Latest run", ">Reserved", ">Limit", "List"], rows)
    if budget.items:
        screen.line()
        screen.table([">Spent", ">Reserved", ">Limit", "Open item"], list(map(_line_row, budget.items)))
    if budget.crows:
        screen.line()
        screen.table(
            [">Flights", ">Tokens", ">Cost", "Spent by"], [_spend_row(spend) for spend in budget.crows]
        )


def _line_row(line: BudgetLine) -> list[Span]:
    return [f"{line.spent:,}", f"{line.reserved:,}", f"{line.limit:,}", _brief(line.title)]


def _spend_row(spend: Spend) -> list[Span]:
    tokens = "unmetered" if spend.tokens is None else f"{spend.tokens:,}"
    return [
        f"{spend.flights:,}",
        tokens,
        "unknown" if spend.cost is None else dollars(spend.cost),
        spend.name,
    ]
