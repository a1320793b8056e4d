"""Work as a person sees it: its text, what it cites, and what the watch found."""

from collections.abc import Sequence

from crows_cli.attach import Client
from crows_cli.terminal.actions import show_arguments, show_started
from crows_cli.terminal.runs import show_run, show_whole_run
from crows_cli.terminal.screen import GUTTER, Screen
from crows_shared.display.actions import in_brief
from crows_shared.display.excerpts import excerpts, origin, place
from crows_shared.errors import Refusal
from crows_shared.protocol.calls import Evidence
from crows_shared.protocol.views import ItemView, Receipts, ReceiptView


def show_output(screen: Screen, item: ItemView) -> None:
    screen.quote(item.output or "")
    show_receipts(screen, item.output or "", item.receipts, item.id)
    show_run(screen, item.run, item.id)  # its facts give the cost
    show_started(screen, item.actions)
    show_assessed(screen, item.assessed)


def show_receipts(screen: Screen, text: str, receipts: Sequence[ReceiptView], id: str) -> None:
    """Of each passage, only the part that `text` rests on."""
    found = excerpts(text, receipts)
    for each in found:
        screen.line(place(each.receipt), lead=[(f"  [{each.receipt.n}] ", "cyan")])
        if each.receipt.arguments:
            screen.line((in_brief(each.receipt.arguments), "dim"), lead=["      "])
        _show_link(screen, each.receipt, "    ")
        screen.line((each.line(), "dim"), lead=["    ", GUTTER], repeat=True)
    if any(each.is_cut for each in found):
        show_way_to_passages(screen, id)


def _show_link(screen: Screen, receipt: ReceiptView, indent: str) -> None:
    if receipt.url and receipt.document:  # or else it is the receipt's place
        screen.line((receipt.url, "underline"), lead=[indent])


def show_way_to_passages(screen: Screen, id: str) -> None:
    screen.detail(f"For the whole passages: crows receipts {id}")


def show_assessed(screen: Screen, assessed: str) -> None:
    if assessed:
        screen.detail(f"Assessed: {assessed}")


def show_findings(
    screen: Screen, evidence: Sequence[Evidence], receipts: Sequence[ReceiptView], against: str = ""
) -> None:
    """Each fault, with the crow's words and what they are set against."""
    for found in evidence:
        screen.line((found.why, "yellow"), lead=[("  ! ", "bold yellow")])
        screen.line(found.sentence, lead=["  ", GUTTER], repeat=True)
        if found.conflicts_with:
            screen.detail(f"  Against {against or origin(found, receipts)}".rstrip() + ":")
            screen.line(found.conflicts_with, lead=["  ", GUTTER], repeat=True)


async def read_receipts(client: Client, id: str, numbers: Sequence[int]) -> Receipts:
    every = await client.receipts(id)
    found = {receipt.n: receipt for receipt in every.receipts}
    if missing := [n for n in numbers if n not in found]:
        cited = ", ".join(map(str, found)) or "none"
        raise Refusal(f"No answer to {id} cites a receipt [{missing[0]}]. Those cited: {cited}.", 404)
    return Receipts([found[n] for n in numbers]) if numbers else every


def draw_receipts(screen: Screen, found: Receipts) -> None:
    for index, receipt in enumerate(found.receipts):
        if index:
            screen.line()
        screen.line((place(receipt), "bold"), lead=[(f"[{receipt.n}] ", "cyan")])
        if receipt.arguments:
            show_arguments(screen, receipt.arguments)
            screen.detail("It answered:")
        _show_link(screen, receipt, "")
        screen.quote(receipt.text)
    for number, run in enumerate(found.runs, 1):
        if number > 1 or found.receipts:
            screen.line()
        show_whole_run(screen, run, number)
    if not (found.receipts or found.runs):
        screen.line("No answer to it cites a receipt.")
