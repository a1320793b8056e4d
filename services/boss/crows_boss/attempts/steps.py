"""Taking each attempt step by step to a delivery: its first passages, then flights and tool calls."""

from typing import NamedTuple

from msgspec.structs import replace

from crows_boss import prompts
from crows_boss.attempts import actions, continuing, material, web
from crows_boss.budgets import costs, lengths, shortfalls
from crows_boss.budgets.pending import PendingBudget
from crows_boss.modes import mode_of
from crows_shared import receipts
from crows_shared.policy import grants
from crows_shared.protocol.bounds import bound
from crows_shared.protocol.calls import Outcome, Prompt, declines
from crows_shared.protocol.events import (
    ActionAsked,
    Decision,
    FlightAsked,
    Posted,
    Stalled,
    ToolResult,
    ToolsAsked,
)
from crows_shared.protocol.servers import WEB
from crows_shared.protocol.text import Text
from crows_shared.state import Crow, Flock, Job

LEAST_RESULTS = 1200
"""Tokens. With less room than a passage takes, a crow is told to deliver what it has."""
RESULTS_SHARE = 0.2
"""Of an item's budget: the most that one step's tool results take."""
CALL_TOKENS = 300
ARGUMENT_TOKENS = 4000
"""The `max_tokens` that a crow with granted tools gets if there is room: a call may hold a whole file."""


class _Step(NamedTuple):
    id: str
    prompt: Prompt[Text]
    outcome: Outcome[Text]


def take(flock: Flock, job: Job, pending: PendingBudget) -> Decision:
    """The next step of each attempt. An outside crow takes its own, once it has its first passages."""
    events: Decision = []
    for place, attempt in enumerate(job.attempts):
        crow = flock.crow(attempt.crow)
        if crow and not attempt.has_ended:
            events += _Attempt(flock, job, place, crow, pending).step()
        if any(type(event) in (ActionAsked, Stalled) for event in events):
            break  # so that the next attempt's calls are held against it
    return events


class _Attempt:
    def __init__(self, flock: Flock, job: Job, place: int, crow: Crow, pending: PendingBudget) -> None:
        self._flock = flock
        self._job = job
        self._place = place
        self._attempt = job.attempts[place]
        self._crow = crow
        self._pending = pending
        self._measured: tuple[Prompt[Text], int] | None = None

    def step(self) -> Decision:
        job, attempt = self._job, self._attempt
        if job.search and not attempt.opening:
            id, room = job.attempt_id(self._place), job.search
            if attempt.sent_back and not self._crow.outside:  # it has what it cited, and less budget
                room = min(room, max(0, self._room_for_results(self._first_prompt())))
            return [ToolsAsked(f"{id}-opening", job.id, id, room)]
        if self._crow.outside or not job.is_briefed(attempt):
            return []
        if not attempt.steps:
            return [self._fly(self._with_web(self._first_prompt()))]
        steps = []
        for id in attempt.steps:
            flight = self._flock.flights[id]
            if flight.outcome is None:
                return []
            assert isinstance(flight.asked.call, Prompt)
            steps.append(_Step(id, flight.asked.call, flight.outcome))
        if steps[-1].outcome.calls and not steps[-1].outcome.error:
            return self._use_tools(steps[-1])
        if steps[-1].outcome.paused:
            prompt = prompts.to_resume(steps[-1].prompt, steps[-1].outcome)
            goes_on = self._has_steps() and self._spare(prompt) >= 0
            return [self._fly(replace(prompt, last=not goes_on))]
        return self._deliver_or_go_on(
            [step for step in steps if step.outcome.error or (step.outcome.text and not step.outcome.calls)]
        )

    def _first_prompt(self) -> Prompt[Text]:
        job, attempt = self._job, self._attempt
        shown = receipts.at_start(job, attempt)
        prompt = prompts.crow_prompt(job, self._place, self._crow, shown, costs.tools_for(job, job.search))
        if job.sources and attempt.sent_back and attempt.sent_back.watch and self._spare(prompt) < 0:
            cited = attempt.sent_back.watch.receipts  # mending must not need the owner's grant
            shown = [each for each in shown if not each.n or each in cited or each.kind == "action"]
            prompt = prompts.crow_prompt(job, self._place, self._crow, shown, prompt.tools)
        # Crows that answer the same request would each do the same thing, so only the first may act.
        may_act = not (job.independent and self._place)
        prompt = replace(prompt, granted=grants.tools_of(self._flock, job, may_act))
        prompt = replace(prompt, alone=prompts.is_alone(self._flock, job))
        return prompt if not prompt.tools or self._may_call(prompt) else replace(prompt, tools=())

    def _with_web(self, prompt: Prompt[Text]) -> Prompt[Text]:
        """Its uses cannot change later, so a crow with other tools keeps half its tokens for those steps."""
        flock, job = self._flock, self._job
        if WEB not in job.tools:
            return prompt
        kept = costs.check_bound(flock, job, self._attempt.subtask, material.launched(job))
        kept += self._share() // 2 * bool(job.search or prompt.granted)
        browsing = web.with_web(flock, job, prompt, lambda each: self._spare(each) >= kept)
        has_browsed = self._attempt.sent_back or job.last_round  # mending or debating needs no grant
        return prompt if has_browsed and self._spare(browsing) < kept else browsing

    def _use_tools(self, last: _Step) -> Decision:
        job, id, calls = self._job, f"{last.id}-tools", last.outcome.calls
        step = next((each for each in self._attempt.tools if each.asked.step == id), None)
        if step is None:
            asked = prompts.with_results(last.prompt, last.outcome, [ToolResult()] * len(calls))
            least = LEAST_RESULTS * len(calls) if asked.granted or asked.web else 0
            room = max(least, self._room_for_results(replace(asked, web=None)))
            wanted = ToolsAsked(id, job.id, job.attempt_id(self._place), room, calls)
            declared = {tool.name for tool in asked.granted if not asked.last}
            return actions.ask_for(self._flock, job, self._attempt, wanted, declared)
        if step.results is None:
            return []
        prompt = prompts.with_results(last.prompt, last.outcome, step.results)
        return [self._fly(prompt if self._may_call(prompt) else prompts.to_finish(prompt))]

    def _deliver_or_go_on(self, pieces: list[_Step]) -> Decision:
        """What has been paid for is delivered even if the rest cannot be had. The owner is then told."""
        flock, job, last = self._flock, self._job, pieces[-1].outcome
        if last.error and len(pieces) == 1:
            return []
        text, cut_short = last.text, last.error
        if last.cut_off or len(pieces) > 1 or job.visits:
            said = (piece.id for piece in pieces if not piece.outcome.error)
            text = continuing.joined([web.with_citations(flock, job, self._attempt, id) for id in said])
            if last.cut_off and not cut_short:
                steps = len(self._attempt.steps)
                if not (cut_short := continuing.why_stop(steps, text, lengths.expected_words(flock, job))):
                    return [self._fly(prompts.to_go_on(pieces[0].prompt, text, web.to_show(self._attempt)))]
        if ask := self._ask_for_its_check(text):
            return ask
        delivery = Posted(
            job.attempt_id(self._place),
            job.nest,
            self._crow.name,
            "deliver",
            text,
            refers_to=job.id,
            mock=last.model == "mock",
            declines=declines(flock.read(text)),
            cut_short=cut_short,
        )
        return [delivery]

    def _ask_for_its_check(self, text: Text) -> Decision:
        """A check cannot wait for the owner, so they are asked before the delivery is made."""
        flock, job, pending = self._flock, self._job, self._pending
        if not (shortfalls.may_ask(job) and (check := web.check_needs(flock, job, self._attempt, text))):
            return []
        if (needs := flock.budgets[job.id].spent + check) > pending.item_limit(flock, job.id):
            return shortfalls.meet(flock, job, shortfalls.of_item(flock, job.id, needs, pending), pending)
        if (run := flock.runs.get(flock.budgets[job.id].run)) and run.spent + check > pending.list_limit(
            flock, run
        ):
            return shortfalls.meet(flock, job, shortfalls.of_list(flock, job.id, check, pending), pending)
        return []

    def _fly(self, prompt: Prompt[Text]) -> FlightAsked:
        job, is_granted = self._job, prompt.granted or prompt.web
        if self._attempt.tools or self._attempt.sent_back or is_granted:  # the launch did not allow for these
            most = max(job.max_tokens, ARGUMENT_TOKENS if is_granted else 0)
            prompt = replace(prompt, max_tokens=min(most, self._answer() + max(0, self._spare(prompt))))
        return FlightAsked(job.next_step_id(self._place), job.id, "crow", prompt, self._crow.name)

    # What the item's budget still allows

    def _may_call(self, prompt: Prompt[Text]) -> bool:
        """Whether, after this flight, there would be steps and tokens left to read results and answer.

        Work with granted tools may be half done, so it asks for more tokens rather than stop.
        """
        paid = int(self._input(prompt) * costs.TYPICAL) + 2 * CALL_TOKENS
        least = LEAST_RESULTS if self._job.search else 0
        return self._has_steps() and (bool(prompt.granted) or self._room_for_results(prompt, paid) >= least)

    def _has_steps(self) -> bool:
        """For this flight, and one in which to answer."""
        return len(self._attempt.steps) + 2 <= continuing.MOST_STEPS

    def _room_for_results(self, prompt: Prompt[Text], paid: int = 0) -> int:
        """The next flight must fit at its bound and, once it has settled for less, so must the check."""
        flock, job = self._flock, self._job
        most = int(self._pending.item_limit(flock, job.id) * RESULTS_SHARE)
        found = job.search and job.search + most * (len(self._attempt.steps) or 1)  # and may be cited
        shown = material.launched(job)._replace(search=found)
        check = costs.check_bound(flock, job, self._attempt.subtask, shown)
        left = self._share() - paid - (check + 3 * job.expected if check else 0)
        return min(most, self._spare(prompt) - paid, int(left / costs.TYPICAL) - self._input(prompt))

    def _spare(self, prompt: Prompt[Text]) -> int:
        return self._share() - self._input(prompt) - self._answer()

    def _share(self) -> int:
        """Of what is left, once the merge has been allowed for."""
        flock, job = self._flock, self._job
        left = self._pending.item_limit(flock, job.id) - flock.budgets[job.id].spent
        if mode_of(job).merges:
            left -= sum(costs.merge_bounds(flock, job, material.launched(job)))
            left -= 2 * (len(job.attempts) + 1) * job.expected
        return left // sum(not attempt.has_ended for attempt in job.attempts)

    def _input(self, prompt: Prompt[Text]) -> int:
        """The last is kept, since each measure reads the whole conversation."""
        if not (self._measured and self._measured[0] is prompt):
            tokens = bound(self._flock.texts.resolve(replace(prompt, max_tokens=0)), self._flock.models)
            self._measured = prompt, tokens
        return self._measured[1]

    def _answer(self) -> int:
        """The least `max_tokens` in which an answer is likely to finish."""
        job = self._job
        return min(job.max_tokens, max(costs.FLOOR, 2 * job.expected + costs.thinking(self._flock) // 2))
