"""What a round's attempts are shown. It is recorded as they launch, and the Sentry checks them against it."""

from collections.abc import Sequence

from crows_shared.briefing import first_receipts, source_receipts
from crows_shared.protocol.events import Receipt
from crows_shared.protocol.text import clipped, join
from crows_shared.state import Flock, Job, Work

RIVAL_CHARACTERS = 500
REJECTED_CHARACTERS = 1200


def for_round(flock: Flock, job: Job, rivals: Sequence[Work] = ()) -> tuple[Receipt, ...]:
    """`rivals` are the answers of a debate's last round."""
    if job.round:  # the nest has moved on since
        receipts = source_receipts(job.sources) + [each for each in job.receipts if each.kind == "history"]
    else:
        receipts = first_receipts(flock, job)
    if job.rejected:
        shown = (
            clipped(job.rejected, REJECTED_CHARACTERS)
            if job.rejected_passed
            else join("[It did not pass the watch.]")
        )
        receipts.append(Receipt("rejected", shown))
    answers = (join(f"{work.author}: ", clipped(work.text, RIVAL_CHARACTERS)) for work in rivals)
    return (*receipts, *(Receipt("answer", answer) for answer in answers))
