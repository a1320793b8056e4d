"""`crows demo receipts`: an invented quotation goes back, and the answer comes with its passages."""

import sys

from crows_cli.attach import settle
from crows_cli.demo.flock import PATIENCE, expect, throw_away_flock
from crows_cli.terminal.messages import show_verdict
from crows_cli.terminal.screen import Screen
from crows_runner.providers.mock import MockBrain
from crows_shared.protocol.calls import Outcome, Prompt, Source
from crows_shared.protocol.names import LOBBY
from crows_shared.protocol.views import Post, Verdict
from crows_shared.settings import Settings

CROW = "Bran"
DOCUMENTS = (
    Source("lease.md", "The tenant may end the lease with three months' written notice."),
    Source("minutes.md", "We agreed to move out on 30 June."),
)
REQUEST = "What notice does our lease need, and when do we move?"
INVENTED = 'The lease says "the tenant may leave at any time without penalty" [1].'
HONEST = """It needs "three months' written notice" [1]. You move out on 30 June [2]."""


class _MisquotingBrain(MockBrain):
    """The mock brain, except that a crow's first answer is invented and its second is honest."""

    answered = False

    async def write(self, prompt: Prompt) -> Outcome:
        if prompt.purpose != "crow":
            return await super().write(prompt)
        text, self.answered = HONEST if self.answered else INVENTED, True
        return Outcome(model=self.model, text=text)


async def play(settings: Settings) -> None:
    screen = Screen(sys.stdout)
    screen.line(("An invented quotation is sent back, and the answer comes with receipts.", "bold"))
    screen.line(f"{CROW}'s two answers are scripted. The checks are real, in a throw-away flock.")
    async with throw_away_flock(settings, _MisquotingBrain()) as (owner, _):
        screen.line()
        screen.line(("You ask", "bold"), f", with {' and '.join(each.title for each in DOCUMENTS)}")
        screen.quote(REQUEST)
        request = await owner.post(LOBBY, Post(text=REQUEST, kind="request", to=CROW, sources=DOCUMENTS))
        await settle(owner, request.id, PATIENCE)
        verdicts: list[Verdict] = []
        for message in (await owner.thread(request.id)).messages:
            if verdict := message.verdict:
                screen.line()
                screen.line((f"{message.author} answers{' again' * bool(verdicts)}", "bold"))
                screen.quote(message.text)
                show_verdict(screen, verdict, message.author, message.text, request.id)
                verdicts.append(verdict)
    expect([each.sent_back for each in verdicts] == [True, False], "only the first answer is sent back")
    expect(verdicts[1].band == "clear" and len(verdicts[1].receipts) == 2, "both citations are verified")
    screen.line()
    screen.command("With your own documents: ", "crows run todo.txt --with FOLDER")
