"""What a flight found on the web becomes its attempt's receipts, as if a tool step had shown it."""

from crows_shared.protocol.calls import ToolCall
from crows_shared.protocol.events import Receipt, ToolResult, ToolsAsked
from crows_shared.protocol.servers import WEB
from crows_shared.protocol.text import Text
from crows_shared.protocol.web import Browsing
from crows_shared.state.jobs import Job, ToolStep, by_number, web_step_id


def take_browsing(job: Job, flight: str, browsing: Browsing[Text]) -> None:
    job.visits += browsing.visits
    for place, attempt in enumerate(job.attempts):
        if flight in attempt.steps:
            receipts = job.number(
                Receipt("web", each.text, document=each.title, url=each.url, partial=each.partial)
                for each in browsing.found
            )
            job.numbered = by_number((*job.numbered, *receipts))
            asked = ToolsAsked(
                web_step_id(flight), job.id, job.attempt_id(place), 0, (ToolCall("", WEB, ""),)
            )
            attempt.tools += (ToolStep(asked, (ToolResult(receipts),)),)
