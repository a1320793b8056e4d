"""A list's results as Markdown. Outputs stand in quotations, so every heading is the list's own."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import groupby
from typing import get_args

from crows_shared.display import actions, runs
from crows_shared.display.excerpts import CUT, excerpts, place
from crows_shared.display.markup import fenced, inline, literal, plain, quote
from crows_shared.protocol.names import clip
from crows_shared.protocol.views import ItemStatus, ItemView, ListReport, ReceiptView, RunView

OTHER_DOCUMENTS, OTHER_CROWS = "made from other documents", "made in a run with other crows"
CHANGED = "built on work that has changed"

_MOCK = (
    "Items marked *mock* hold placeholder text from the mock brain. "
    "For real work, set `ANTHROPIC_API_KEY`, or `OPENAI_BASE_URL` and `CROWS_MODEL`."
)
_EARLIER = (
    "These items have since been edited, removed or flown again, or are revisions that were not accepted."
)


def render(report: ListReport) -> str:
    return "\n\n".join(_blocks(report)) + "\n"


def standing(item: ItemView) -> str:
    """Its status, for the owner to read."""
    return "cancelled" if item.cancelled else item.status


def tally(items: list[ItemView]) -> str:
    """Such as "3 items: 2 accepted (1 unreviewed), 1 waiting"."""
    counts = Counter(map(standing, items))
    unreviewed = sum(item.status == "accepted" and not item.reviewed for item in items)
    parts = (
        f"{counts[status]:,} {status}"
        + (f" ({unreviewed:,} unreviewed)" if status == "accepted" and unreviewed else "")
        for status in sorted((*get_args(ItemStatus), "cancelled"), key=lambda status: status == "open")
        if counts[status]
    )
    return f"{len(items):,} item{'s' * (len(items) != 1)}: {', '.join(parts)}" if items else "No item is open"


def facts(item: ItemView) -> list[str]:
    """What stands beside an item's status: who flew it, how, whether anybody has looked, and its id."""
    found = [
        ("reviewed" if item.reviewed else "unreviewed") if item.status == "accepted" else "",
        f"{item.mode} by {', '.join(item.crows)}" if item.mode and item.crows else "",
        "the crows disagreed" if item.disagreed else "",
        *runs.warnings(item),
        *item.remarks,
        item.why_outdated,
        "struck" if item.struck else "",
        f"{item.tokens:,} tokens" if item.tokens else "",
        f"{runs.dollars(item.dollars)} by the agent" if item.dollars else "",
        "mock" if item.mock else "",
        f"version {len(item.versions) + 1}" if item.versions and item.output else "",
        f"id {item.id}" if item.id else "",
    ]
    return list(filter(None, found))


def what_has_changed(reasons: Iterable[str]) -> str:
    only_documents = all(reason == OTHER_DOCUMENTS for reason in reasons)
    return "The documents have changed" if only_documents else "What went into the result has changed"


def before_taking(report: ListReport) -> str:
    """What the owner should know of the list's branch before they merge it."""
    rejected = [item.id for item in (*report.items, *report.earlier) if item.landing == "to_remove"]
    return f"Rejected work is still on the branch: {', '.join(rejected)}." if rejected else ""


def outputs(document: str) -> set[tuple[str, str]]:
    """Each output in a rendered document, with its item's heading. Receipts are lists, so they are none."""
    found, heading = set(), ""
    for block in document.split("\n\n"):
        if block.startswith("#"):
            heading = block
        elif block.startswith(">"):
            found.add((heading, block.rstrip("\n")))
    return found


def _blocks(report: ListReport) -> Iterator[str]:
    yield _heading(1, f"Results: {report.title}")
    yield f"{tally(report.items)}."
    if any(item.mock for item in (*report.items, *report.earlier)):
        yield _MOCK
    for index, (headings, items) in enumerate(groupby(report.items, lambda item: item.headings)):
        if headings or index:
            yield _heading(2, " / ".join(headings) or "Other items")
        for item in items:
            yield from _item(item, after=[report.items[number - 1] for number in item.after_items])
    versions = {(item.text, version.output) for item in report.items for version in item.versions}
    if earlier := [item for item in report.earlier if (item.text, item.output) not in versions]:
        yield from (_heading(2, "Earlier results"), _EARLIER)
        above = versions | {(item.text, item.output) for item in (*report.items, *earlier)}
        for item in earlier:
            yield from _item(item, above, dated=True)
    if report.take:
        yield from filter(None, (_heading(2, "Take the work"), before_taking(report)))
        yield fenced(report.take, "sh")


def _item(
    item: ItemView,
    elsewhere: Container[tuple[str, str | None]] = (),
    after: Sequence[ItemView] = (),
    dated: bool = False,
) -> Iterator[str]:
    """Its earlier versions follow it, newest first, but for the text of those that stand `elsewhere`."""
    yield _heading(3, item.text)
    said = (literal(fact) if fact in item.remarks else fact for fact in facts(item))
    day = [f"{item.finished_at.astimezone():%Y-%m-%d}"] if dated and item.finished_at else []
    yield " · ".join([f"**{standing(item).capitalize()}**", *day, *said])
    if after:
        yield f"After: {'; '.join(literal(clip(each.text, 100)) for each in after)}"
    if item.assessed:
        yield f"Assessed: {literal(item.assessed)}"
    if item.note:
        yield f"Note: {inline(item.note)}"
    if item.output:
        yield from _output(item.output, item.receipts, item.id)
    if item.run:
        yield from _run(item.run)
    for action in item.actions:
        lead = f"- **Action** {literal(action.tool)}: {literal(actions.facts(action))}"
        yield f"{lead}\n\n{fenced(actions.in_lines(action.arguments), indent='  ')}"
    for number, version in reversed(list(enumerate(item.versions, 1))):
        yield f"**Version {number}**, which you sent back with: {inline(version.wish)}"
        if (item.text, version.output) not in elsewhere:
            yield from _output(version.output, version.receipts, item.id)


def _output(text: str, receipts: Sequence[ReceiptView], id: str) -> Iterator[str]:
    yield quote(text)
    if found := excerpts(text, receipts):
        yield "\n".join(f"- {_origin(each.receipt)} {each.line(literal)}" for each in found)
    if any(each.is_cut for each in found):
        yield f"{CUT} marks a cut. `crows receipts {id}` shows the passages whole."


def _origin(receipt: ReceiptView) -> str:
    given = f" ({actions.in_brief(receipt.arguments)})" if receipt.arguments else ""
    link = f" <{plain(receipt.url)}>" if receipt.url else ""
    return f"**[{receipt.n}] {literal(place(receipt) + given)}:**{link}"


def _run(run: RunView) -> Iterator[str]:
    """As a list. No line of it is at the margin, so none can pass for an output, a heading or the seal."""

    def entry(lead: str, text: str) -> str:
        return f"- {lead}\n\n{fenced(text, indent='  ')}" if text.strip() else f"- {lead}"

    if change := run.change:
        yield entry(f"**Change** on {literal(change.branch)}", change.summary)
        yield entry("**To see the diff**", change.command)
        if change.own_edits:
            yield entry(f"**{runs.OWN_EDITS}**", change.own_edits)
        for check in change.checks:
            lead = f"**Check {'passed' if check.passed else 'failed'}:** {literal(check.command)}"
            yield entry(lead, runs.gist(check))
    if run.denied:
        yield entry("**The agent was denied**", "\n".join(run.denied))


def _heading(level: int, text: str) -> str:
    line = inline(text)
    # Markdown drops the hashes that end a heading, unless more follow.
    return f"{'#' * level} {line}{' #' * line.endswith('#')}"
