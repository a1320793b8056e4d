"""Putting asks before the owner. Only `y` approves, only `n` rejects, and the rest leaves an ask open."""

from collections.abc import Sequence
from itertools import groupby

from crows_cli.attach import Client, settle
from crows_cli.terminal.keyboard import Keyboard, read_answer
from crows_cli.terminal.screen import Screen, Span
from crows_cli.text import count
from crows_shared.errors import Refusal
from crows_shared.protocol.names import quoted
from crows_shared.protocol.rulings import parse_ruling
from crows_shared.protocol.views import Answers, AskView, PlanView

_TITLES = {"output": "Output", "review": "Unreviewed", "doubt": "In doubt"}
_QUESTIONS = {
    "output": "Accept? [y, n, or n REASON for another try]",
    "review": "Was this good? [y, n, or n REASON]",
    "doubt": "Is this sound? [y, n]",
}
_REFUSED_ANSWER = (400, 403, 412, 413, 429)
CLOSING = 2
"""Seconds that Boss is given to close a job that an answer has ended, so that the results show it."""


def calls_for_work(ask: AskView, answer: Answers) -> bool:
    if answer.answer == "n":
        return bool(answer.reason) and ask.kind in ("plan", "output")
    return answer.answer == "d" or ask.kind in ("plan", "draft")


class Asker:
    """Shows each ask once, however often it is met."""

    def __init__(self, client: Client, screen: Screen, keyboard: Keyboard) -> None:
        self._client = client
        self._screen = screen
        self._keyboard = keyboard
        self._seen: set[str] = set()
        self.answered: list[tuple[AskView, Answers]] = []

    def unseen(self, asks: Sequence[AskView]) -> list[AskView]:
        return [ask for ask in asks if ask.id not in self._seen]

    async def put(self, asks: Sequence[AskView], until_closed: bool = False) -> None:
        """Each list's plans together, and the other asks singly."""
        for nest, group in groupby(self.unseen(asks), lambda ask: ask.plan and ask.nest):
            for batch in [list(group)] if nest else ([ask] for ask in group):
                if until_closed and self._keyboard.closed:
                    return
                self._seen.update(ask.id for ask in batch)
                self._screen.line()
                if nest:
                    await self._plans(batch)
                elif batch[0].kind == "case":
                    await self._case(batch[0])
                else:
                    await self._single(batch[0])

    async def _plans(self, asks: list[AskView]) -> None:
        plans = [(ask, ask.plan) for ask in asks if ask.plan]
        if len(plans) > 1:
            _show_plans(self._screen, plans)
            line = await self._keyboard.ask(f"Fly all {len(plans):,}? [y, n, or each to decide singly]")
            if line not in ("each", "e"):
                return await self._answer(asks, line, ("y", "n", "solo"))
        for ask, plan in plans:
            if len(plans) > 1:
                self._screen.line()
            _show_plan(self._screen, ask, plan)
            solo = "" if plan.mode == "solo" else "solo for one crow, "
            line = await self._keyboard.ask(f"Fly it? [y, n, {solo}or n REASON for a new plan]")
            await self._answer([ask], line, ("y", "n", "solo"))
            if self._keyboard.closed:
                break
        return None

    async def _single(self, ask: AskView) -> None:
        screen = self._screen
        if ask.subject and ask.kind in _TITLES:
            screen.line((ask.subject, "bold"), lead=[(f"{_TITLES[ask.kind]}: ", "cyan")])
            screen.detail(f"by {', '.join(ask.crows)}" + " · mock" * ask.mock)
        else:
            screen.line((ask.question, "bold"), lead=[("Ask: ", "cyan")])
        if ask.shown:
            screen.quote(ask.shown)
        for doubt in ask.doubts:
            screen.line((doubt, "yellow"), lead=[("  ! ", "bold yellow")])
        question = _QUESTIONS.get(ask.kind, "Agree? [y, n]")
        line = await self._keyboard.ask(
            question.replace("n, ", "n, d to debate, ") if ask.debatable else question
        )
        await (self._debate(ask) if ask.debatable and line == "d" else self._answer([ask], line))

    async def _debate(self, ask: AskView) -> None:
        try:
            said = await self._client.debate(ask.job)
        except Refusal as refusal:
            if refusal.status not in (409, *_REFUSED_ANSWER):
                raise
            return self._screen.detail(f"Left open. {refusal.message}", "yellow")
        self.answered.append((ask, Answers([ask.id], "d")))
        return self._screen.detail(
            "Sent on to debate" + ("." if ask.kind == "output" else f", in {said.nest}.")
        )

    async def _case(self, ask: AskView) -> None:
        """No `y` reaches a case: only a ruling that names its crow is sent."""
        screen, crow = self._screen, ask.crows[0]
        screen.line(ask.question, lead=[("Quarantine: ", "bold red")])
        if ask.charge:
            screen.detail(f"{crow} was asked:")
            screen.quote(ask.charge.case.request)
            screen.detail("and wrote:")
            screen.quote(ask.charge.case.delivery)
        line = await self._keyboard.ask("Your ruling? [Enter to decide later]")
        if (ruling := parse_ruling(line)) and ruling[1] == crow:
            await self._send([ask], line, "")
        else:
            screen.detail(f"{crow} stays in quarantine. `crows review` asks again.")

    async def _answer(self, asks: list[AskView], line: str, words: tuple[str, ...] = ("y", "n")) -> None:
        word, reason = read_answer(line)
        if word in words:
            await self._send(asks, word, reason)
        else:
            self._screen.detail(f"Left open: {quoted(line)} is neither y nor n." if line else "Left open.")

    async def _send(self, asks: list[AskView], word: str, reason: str) -> None:
        answers = Answers([ask.id for ask in asks], word, reason, max(len(ask.doubts) for ask in asks))
        try:
            done = await self._client.answer(answers)
        except Refusal as refusal:
            if refusal.status == 409:
                return await self._send_the_rest(asks, word, reason, refusal)
            if type(refusal) is not Refusal or refusal.status not in _REFUSED_ANSWER:
                raise
            return self._screen.detail(f"Left open. {refusal.message}", "yellow")
        self.answered += [(ask, answers) for ask in asks]
        if asks[-1].kind in ("plan", "output") and not calls_for_work(asks[-1], answers):
            await settle(self._client, asks[-1].job, CLOSING)
        if asks[0].kind in ("case", "order", "retire", "draft"):
            self._screen.detail(done.message, "")
        return None

    async def _send_the_rest(self, asks: list[AskView], word: str, reason: str, refusal: Refusal) -> None:
        """A batch applies whole or not at all, and part of this one was answered elsewhere meanwhile."""
        still_open = {ask.id for ask in (await self._client.asks()).asks}
        rest = [ask for ask in asks if ask.id in still_open]
        if len(rest) == len(asks):
            return self._screen.detail(f"Left open. {refusal.message}", "yellow")
        self._screen.detail(f"{count(len(asks) - len(rest), 'ask')} had been settled elsewhere meanwhile.")
        return await self._send(rest, word, reason) if rest else None


def _show_plans(screen: Screen, plans: list[tuple[AskView, PlanView]]) -> None:
    rows: list[list[Span]] = []
    for number, (ask, plan) in enumerate(plans, 1):
        tokens = "unmetered" if plan.unmetered else f"{plan.estimate:,}"
        estimate = (tokens, "") if plan.fits else (f"! {tokens}", "yellow")
        rows.append([str(number), plan.mode, plan.task_type, estimate, ask.subject])
        rows += [["", "", "", "", (line, "dim")] for line in _crew(plan)]
        rows += [["", "", "", "", (plan.note, "yellow")]] if plan.note else []
    screen.table([">#", "Mode", "Type", ">Tokens", "Item, and who flies it"], rows)
    for sent in dict.fromkeys(plan.sends for _, plan in plans if plan.sends):
        screen.line(sent)
    mock = " on the mock brain" if any(ask.mock for ask, _ in plans) else ""
    besides = ", besides what outside crows spend" * any(plan.unmetered for _, plan in plans)
    total = f"About {sum(plan.estimate for _, plan in plans):,} tokens{mock}{besides}."
    if over := sum(not plan.fits for _, plan in plans):
        screen.line(
            f"{total} ",
            (f"The list's budget may not reach the {over:,} marked with !. ", "yellow"),
            "What does not fit waits for the next run.",
            " Answer solo to fly each item with one crow." * any(plan.mode != "solo" for _, plan in plans),
        )
    else:
        screen.line(f"{total} All fit the list's budget.")


def _show_plan(screen: Screen, ask: AskView, plan: PlanView) -> None:
    screen.line((ask.subject, "bold"), lead=[("Plan: ", "cyan")])
    cost = "unmetered" if plan.unmetered else f"about {plan.estimate:,} tokens"
    facts = f"{plan.mode} · {plan.task_type} · {cost}" + " · mock" * ask.mock
    for line in filter(None, (facts, *_crew(plan), plan.why, plan.note, plan.sends)):
        screen.detail(line)
    if not plan.fits:
        screen.detail(
            "The list's budget may not reach this far. If not, it waits for the next run.", "yellow"
        )


def _crew(plan: PlanView) -> list[str]:
    if plan.mode == "split":
        return [
            f"{crow}: {' '.join(part.split())}" for crow, part in zip(plan.crows, plan.subtasks, strict=False)
        ]
    return [", ".join(plan.crows)]
