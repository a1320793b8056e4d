"""The ways in which a job can be flown. All that is particular to one is in its own file."""

from crows_boss.modes.debate import Debate
from crows_boss.modes.murder import Murder
from crows_boss.modes.solo import Solo
from crows_boss.modes.split import Split
from crows_shared.protocol.calls import Mode
from crows_shared.state import Job

MODES: dict[Mode, Solo] = {"solo": Solo(), "split": Split(), "murder": Murder(), "debate": Debate()}


def mode_of(job: Job) -> Solo:
    return MODES[job.mode or "solo"]
