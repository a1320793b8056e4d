"""A nest's message, as a person sees it."""

from crows_cli.terminal.receipts import show_findings, show_receipts
from crows_cli.terminal.reports import clock
from crows_cli.terminal.screen import STYLES, Screen, Span, styled
from crows_shared.protocol.views import Message, Verdict


def show_message(screen: Screen, message: Message, number: Span = "") -> None:
    marks: list[Span] = [f" to {message.to}" if message.to else ""]
    if message.kind != "say":
        marks += [" · ", styled(message.kind)]
    if message.verdict:
        marks += [" · ", _assessed(message.verdict)]
    marks += [(" · sent by the owner" * bool(message.sent_by) + " · mock" * message.mock, "dim")]
    if message.kind == "deliver":
        marks += [(f" · id {message.refers_to}", "dim")]
    screen.line((message.author, "bold"), *marks, lead=[number, (f"{clock(message.at)} ", "dim")])
    if message.text:
        screen.quote(message.text)
    if outcome := message.outcome:
        screen.detail(f"{outcome.text} {outcome.reason}".strip())
    if message.verdict:
        _show_grounds(screen, message.verdict, message.text, message.refers_to or "")


def show_verdict(screen: Screen, verdict: Verdict, crow: str, text: str, request: str) -> None:
    """On a `text` that was shown before it had one."""
    screen.line((f"  Sentry checked {crow}: ", "dim"), _assessed(verdict))
    _show_grounds(screen, verdict, text, request)


def _assessed(verdict: Verdict) -> Span:
    return verdict.assessed, "yellow" if verdict.sent_back else STYLES[verdict.band]


def _show_grounds(screen: Screen, verdict: Verdict, text: str, request: str) -> None:
    """Other findings reach the owner in a flag or an ask."""
    if verdict.sent_back:
        show_findings(screen, verdict.evidence, verdict.receipts)
    else:
        show_receipts(screen, text, verdict.receipts, request)
