"""What a round's attempts are shown. It is recorded as they launch, and the Sentry checks them against it."""

from collections.abc import Sequence

from crows_shared.briefing import source_receipts
from crows_shared.protocol.events import Receipt
from crows_shared.protocol.text import Text, clipped, join
from crows_shared.state import Flock, Job, Work

HISTORY_LINES = 30
HISTORY_CHARACTERS = 1500
LINE_CHARACTERS = 600
RIVAL_CHARACTERS = 500
REJECTED_CHARACTERS = 1200


def for_round(flock: Flock, job: Job, rivals: Sequence[Work] = ()) -> tuple[Receipt, ...]:
    """`rivals` are the answers of a debate's last round."""
    receipts = source_receipts(job.sources)
    if job.round:  # the nest has moved on since
        receipts += [receipt for receipt in job.receipts if receipt.kind == "history"]
    elif history := _history(flock, job):
        receipts.append(Receipt("history", history))
    if job.rejected:
        shown = (
            clipped(job.rejected, REJECTED_CHARACTERS)
            if job.rejected_passed
            else join("[It did not pass the watch.]")
        )
        receipts.append(Receipt("rejected", shown))
    answers = (join(f"{work.author}: ", clipped(work.text, RIVAL_CHARACTERS)) for work in rivals)
    return (*receipts, *(Receipt("answer", answer) for answer in answers))


def _history(flock: Flock, job: Job) -> Text:
    """The latest of what was said in its nest before a request."""
    nest, room = flock.nests.get(job.nest), HISTORY_CHARACTERS
    before = [line for line in nest.recent if line.seq < job.seq] if nest else []
    lines: list[Text] = []
    for said in reversed(before[-HISTORY_LINES:]):
        # One message is one line, so nobody's text can pass for another speaker's.
        line = join(f"{said.author}: ", clipped(said.text, LINE_CHARACTERS, one_line=True))
        if flock.texts.is_forgotten(said.text):
            continue
        if (room := room - len(flock.read(line))) < 0:
            break
        lines.append(line)
    return join(*reversed(lines), between="\n")
