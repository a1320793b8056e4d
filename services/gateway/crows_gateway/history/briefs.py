"""What a crow was told, as one text: its brief, then each of its tool calls with the result."""

from collections.abc import Iterable, Iterator

from crows_shared.briefing import shown
from crows_shared.protocol.calls import Prompt, ToolCall
from crows_shared.protocol.events import ToolsRan
from crows_shared.protocol.text import Text, join
from crows_shared.state import Flock


def of_flight(prompt: Prompt[Text]) -> Text:
    parts = [prompt.system, prompt.shared]
    calls: tuple[ToolCall[Text], ...] = ()
    for turn in prompt.conversation:
        parts += [*_calls(calls, ((reply.text, reply.failed) for reply in turn.replies)), turn.text]
        calls = turn.calls
    return join(*parts, between="\n\n")


def of_outside_calls(flock: Flock, ran: ToolsRan) -> Iterator[tuple[str, Text]]:
    """The crow and what it was told, if it is an outside one. A built-in crow's next flight holds that."""
    for attempt in job.attempts if (job := flock.jobs.get(ran.job)) else ():
        step = next((each for each in attempt.tools if each.asked.step == ran.step), None)
        if step and step.asked.calls and (crow := flock.crow(attempt.crow)) and crow.outside:
            results = (
                (join(*map(shown, each.receipts), each.note, between="\n\n"), each.failed)
                for each in step.results or ()
            )
            yield crow.name, join(*_calls(step.asked.calls, results), between="\n\n")


def _calls(calls: Iterable[ToolCall[Text]], results: Iterable[tuple[Text, bool]]) -> Iterator[Text]:
    for call, (text, failed) in zip(calls, results, strict=False):
        outcome = ", which failed:\n" if failed else ", and got:\n"
        yield join("It called ", call.name, " with ", call.arguments, outcome, text)
