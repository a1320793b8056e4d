"""Putting asks before the owner. Only `y` approves, only `n` rejects, and the rest leaves an ask open."""

from collections.abc import Awaitable, Sequence
from itertools import groupby
from typing import TypeVar

from crows_cli.attach import Client, settle
from crows_cli.inbox.plans import numbers_of, places_in, question_for_all, show_plan, show_plans
from crows_cli.terminal.actions import show_call, show_started, why_it_cannot_run
from crows_cli.terminal.keyboard import Keyboard, read_answer
from crows_cli.terminal.receipts import show_assessed, show_findings, show_receipts, show_way_to_passages
from crows_cli.terminal.runs import show_run
from crows_cli.terminal.screen import Screen
from crows_cli.text import count
from crows_shared.errors import Refusal
from crows_shared.protocol.names import clip, quoted
from crows_shared.protocol.rulings import parse_ruling
from crows_shared.protocol.views import Answers, AskView, Wish

T = TypeVar("T")

_TITLES = {"output": "Output", "review": "Unreviewed", "doubt": "In doubt"}
_QUESTIONS = {
    "output": "Accept? [y, n, r WISH to revise, or n REASON for another try]",
    "review": "Was this good? [y, n, r WISH to revise, or n REASON]",
    "doubt": "Is this sound? [y, n]",
    "budget": "Grant it? [y, n]",
    "note": "Keep it? [y, n]",
    "permission": "Give the standing permission? [y, n]",
}
_LEADS = {"budget": "Budget: ", "note": "Quill: ", "permission": "Permission: "}
_IN_A_THREAD = "Accept? [y, n, r WISH to revise, or your reply; Enter ends]"
_NO_REPLY = {"yes", "no", "ok", "okay", "quit", "exit"}
_CLOSE_A_JOB = ("plan", "output", "budget")
_REFUSED_ANSWER = (400, 403, 412, 413, 429)
CLOSING = 2
"""Seconds that Boss is given to close a job that an answer has ended, so that the results show it."""


def calls_for_work(ask: AskView, answer: Answers) -> bool:
    if ask.kind == "action":  # its crow hears of a no too
        return True
    if answer.answer == "n":
        return bool(answer.reason) and (ask.plan.replans if ask.plan else ask.kind == "output")
    if ask.kind == "plan":
        return answer.answer != "strike"
    return answer.answer in ("c", "d", "r") or ask.kind in ("draft", "budget")


def question_of(ask: AskView) -> str:
    """Without its advice on answering, which a prompt gives."""
    return ask.question.removesuffix(" Answer y or n.")


class Asker:
    """Shows each ask once, however often it is met."""

    def __init__(
        self, client: Client, screen: Screen, keyboard: Keyboard, for_actions: Keyboard | None = None
    ) -> None:
        self._for_actions = for_actions or keyboard
        self.client = client
        self._screen = screen
        self._keyboard = keyboard
        self._seen: set[str] = set()
        self.answered: list[tuple[AskView, Answers]] = []
        self.requests: list[str] = []  # that answers about closed work have made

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
                elif batch[0].kind == "action":
                    await self._action(batch[0])
                else:
                    await self._single(batch[0])

    async def _plans(self, asks: list[AskView]) -> None:
        plans = [(ask, ask.plan) for ask in asks if ask.plan]
        if len(plans) > 1:
            show_plans(self._screen, plans)
            line = await self._keyboard.ask(question_for_all([plan for _, plan in plans]))
            if line.startswith("strike"):
                return await self._strike(asks, numbers_of(plans), line.removeprefix("strike"))
            if line not in ("each", "e"):
                return await self._answer(asks, line, ("y", "n", "solo"))
        for ask, plan in plans:
            if len(plans) > 1:
                self._screen.line()
            show_plan(self._screen, ask, plan)
            solo = "" if plan.mode == "solo" else "solo for one crow, "
            grants = ", and grant that" * bool(plan.needs)
            replans = " for a new plan" * plan.replans
            line = await self._keyboard.ask(f"Fly it{grants}? [y, n, strike, {solo}or n REASON{replans}]")
            await self._answer([ask], line, ("y", "n", "solo", "strike"))
            if self._keyboard.closed:
                break
        return None

    async def _strike(self, asks: list[AskView], numbers: list[str], typed: str) -> None:
        """The rest are then shown and asked about again."""
        if places := places_in(typed, numbers):
            await self._send(struck := [asks[place] for place in sorted(places)], "strike", "")
            for ask in struck:
                self._screen.detail(f"Struck: {clip(ask.subject, 200)}")
        else:
            self._screen.detail("Give numbers from the table, as in `strike 1, 3-5`.", "yellow")
        if rest := [ask for place, ask in enumerate(asks) if place not in places]:
            self._screen.line()
            await self._plans(rest)

    async def put_in_thread(self, ask: AskView, on_screen: str) -> str:
        """Ask about an output in a conversation. A line that is no answer is returned: it is a reply."""
        self._seen.add(ask.id)
        if ask.shown == on_screen:
            show_run(self._screen, ask.run, ask.job, ask.dollars)
            self._show_doubts(ask)
        else:
            self._show(ask)
        line = await self._ask(ask, _IN_A_THREAD)
        if len(read_answer(line)[0]) > 1 and line.lower().rstrip(".!") not in _NO_REPLY:
            return line
        await self._take(ask, line)
        return ""

    async def _single(self, ask: AskView) -> None:
        self._show(ask)
        await self._take(ask, await self._ask(ask, _QUESTIONS.get(ask.kind, "Agree? [y, n]")))

    async def _action(self, ask: AskView) -> None:
        show_call(self._screen, ask)
        self._show_doubts(ask)
        question = f"Run {ask.tool} with these, once? [y, n, or n REASON]"
        if why := why_it_cannot_run(self.client, ask):
            self._screen.detail(f"It cannot run from here, so no y is taken. {why}", "yellow")
            question = "Refuse it? [n, n REASON, or Enter to decide later]"
        line = await self._for_actions.ask(question)
        await self._answer([ask], "" if why and line == "y" else line)

    def _show(self, ask: AskView) -> None:
        screen = self._screen
        if ask.subject and ask.kind in _TITLES:
            screen.line((ask.subject, "bold"), lead=[(f"{_TITLES[ask.kind]}: ", "cyan")])
            screen.detail(f"by {', '.join(ask.crows)}{' · mock' * ask.mock} · id {ask.job}")
        else:
            screen.line((question_of(ask), "bold"), lead=[(_LEADS.get(ask.kind, "Ask: "), "cyan")])
        if ask.shown:
            screen.quote(ask.shown)
        show_receipts(screen, ask.shown, ask.receipts, ask.job or ask.id)
        show_run(screen, ask.run, ask.job, ask.dollars)
        self._show_doubts(ask)

    def _show_doubts(self, ask: AskView) -> None:
        show_started(self._screen, ask.actions)
        show_assessed(self._screen, ask.assessed)
        for doubt in ask.doubts:
            self._screen.line((doubt, "yellow"), lead=[("  ! ", "bold yellow")])

    async def _ask(self, ask: AskView, question: str) -> str:
        more = f"c to {ask.retry} again, " * bool(ask.retry) + "d to debate, " * ask.debatable
        line = await self._keyboard.ask(question.replace("n, ", f"n, {more}", 1))
        if ask.kind in ("output", "review") and read_answer(line) == ("r", ""):
            wish = await self._keyboard.ask("What should change?")
            return wish and f"r {wish}"
        return line

    async def _take(self, ask: AskView, line: str) -> None:
        word, wish = read_answer(line)
        if ask.debatable and line == "d":
            await self._debate(ask)
        elif ask.retry and line == "c":
            await self._recheck(ask)
        elif word == "r" and ask.kind == "review":
            await self._revise(ask, wish)
        else:
            await self._answer([ask], line, ("y", "n", "r") if ask.kind == "output" else ("y", "n"))

    async def _revise(self, ask: AskView, wish: str) -> None:
        if said := await self._unless_refused(self.client.revise(ask.job, Wish(wish))):
            self.answered.append((ask, Answers([ask.id], "r", wish)))
            self.requests.append(said.id)
            self._screen.detail("Sent back to be revised.")

    async def _unless_refused(self, call: Awaitable[T]) -> T | None:
        try:
            return await call
        except Refusal as refusal:
            if refusal.status not in (409, *_REFUSED_ANSWER):
                raise
            self._screen.detail(f"Left open. {refusal.message}", "yellow")
            return None

    async def _recheck(self, ask: AskView) -> None:
        if done := await self._unless_refused(self.client.recheck(ask.job)):
            self.answered.append((ask, Answers([ask.id], "c")))
            self._screen.detail(done.message)

    async def _debate(self, ask: AskView) -> None:
        if said := await self._unless_refused(self.client.debate(ask.job)):
            self.answered.append((ask, Answers([ask.id], "d")))
            self.requests += [said.id] if said.kind == "request" else []
            self._screen.detail("Sent on to debate" + ("." if ask.kind == "output" else f", in {said.nest}."))

    async def _case(self, ask: AskView) -> None:
        """No `y` reaches a case: only a ruling that names its crow is sent."""
        screen, crow = self._screen, ask.crows[0]
        # Between its first line and its last, a charge's question gives the evidence.
        verdict = ask.question.partition("\n")[0] if ask.charge else ask.question
        screen.line(verdict, lead=[("Quarantine: ", "bold red")])
        if ask.charge:
            screen.detail(f"{crow} was asked:")
            screen.quote(ask.charge.case.request)
            screen.detail("and wrote:")
            screen.quote(ask.charge.case.delivery)
            watch = ask.charge.watch
            show_run(screen, ask.run, watch.request, outputs=False)  # the findings quote it
            against = "the check's output" if watch.check_passed is False else ""
            show_findings(screen, watch.evidence, ask.receipts, against)
            if ask.receipts:
                show_way_to_passages(screen, ask.charge.watch.request)
            screen.line(ask.question.rpartition("\n")[2])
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
            done = await self.client.answer(answers)
        except Refusal as refusal:
            if refusal.status == 409:
                return await self._send_the_rest(asks, word, reason, refusal)
            if type(refusal) is not Refusal or refusal.status not in _REFUSED_ANSWER:
                raise
            return self._screen.detail(f"Left open. {refusal.message}", "yellow")
        self.answered += [(ask, answers) for ask in asks]
        if (last := asks[-1]).job and last.kind in _CLOSE_A_JOB and not calls_for_work(last, answers):
            await settle(self.client, last.job, CLOSING)
        if asks[0].kind in ("case", "order", "retire", "draft"):
            self._screen.detail(done.message, "")
        elif word == "r":
            self._screen.detail("Sent back to be revised.")
        elif word == "y" and asks[0].kind == "permission":
            self._screen.detail(f"Given. To take it back: crows tools --revoke {asks[0].tool}")
        elif word == "y" and asks[0].kind == "note":
            self._screen.detail("Kept. `crows notes` lists and removes notes.")
        return None

    async def _send_the_rest(self, asks: list[AskView], word: str, reason: str, refusal: Refusal) -> None:
        """A batch applies whole or not at all, and part of this one was answered elsewhere meanwhile."""
        still_open = {ask.id for ask in (await self.client.asks()).asks}
        rest = [ask for ask in asks if ask.id in still_open]
        if len(rest) == len(asks):
            return self._screen.detail(f"Left open. {refusal.message}", "yellow")
        self._screen.detail(f"{count(len(asks) - len(rest), 'ask')} had been settled elsewhere meanwhile.")
        return await self._send(rest, word, reason) if rest else None
