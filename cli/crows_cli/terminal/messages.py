"""A nest's message, as a person sees it."""

from crows_cli.terminal.reports import clock
from crows_cli.terminal.screen import Screen, Span, styled
from crows_shared.protocol.views import Message


def show_message(screen: Screen, message: Message) -> None:
    marks: list[Span] = [f" to {message.to}" if message.to else ""]
    if message.kind != "say":
        marks += [" · ", styled(message.kind)]
    if message.verdict:
        marks += [" · ", styled(message.verdict.band)]
    marks += [(" · sent by the owner" * bool(message.sent_by) + " · mock" * message.mock, "dim")]
    if message.kind == "deliver":
        marks += [(f" · id {message.refers_to}", "dim")]
    screen.line((message.author, "bold"), *marks, lead=[(f"{clock(message.at)} ", "dim")])
    if message.text:
        screen.quote(message.text)
