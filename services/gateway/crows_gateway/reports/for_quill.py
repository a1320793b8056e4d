"""Reading history out to Quill, which has no archive. Quill decides what to ask for and what to use."""

from contextlib import suppress

from crows_gateway.gateway import Gateway, RuleContext, Void
from crows_gateway.reports import digest, spending
from crows_shared.log.bus import Unavailable
from crows_shared.protocol.events import Decision, HistoryAsked, HistoryRead
from crows_shared.protocol.names import QUILL
from crows_shared.state import Flock

DIGEST_HOURS = 24


async def serve(gateway: Gateway) -> None:
    while True:
        await gateway.follower.until(lambda: _unanswered(gateway.flock))
        await spending.load_prices(gateway.archive)
        try:
            with suppress(Void):  # its command has ended
                await gateway.commit(_answer)
        except Unavailable as error:
            await gateway.service.recover(error)


def _unanswered(flock: Flock) -> HistoryAsked | None:
    commands = flock.commands[QUILL].values()
    return next((command.wants for command in commands if command.wants and not command.history), None)


def _answer(context: RuleContext) -> tuple[Decision, str]:
    if (asked := _unanswered(context.flock)) is None:
        return [], ""
    if asked.nest:
        return [HistoryRead(asked.command, context.archive.latest_said(asked.nest, asked.messages))], ""
    return [HistoryRead(asked.command, digest=digest.in_words(context, DIGEST_HOURS))], ""
