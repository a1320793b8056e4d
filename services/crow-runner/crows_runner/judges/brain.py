"""An OpenAI-compatible brain's small model as the judge."""

from crows_runner.apis.completions_api import CompletionsApi
from crows_runner.judges import Judge
from crows_runner.judges.chat import ChatJudge
from crows_shared.display.model_names import SET_A_BRAIN
from crows_shared.errors import Refusal
from crows_shared.settings import Settings


async def connect(settings: Settings) -> Judge:
    if settings.chosen_brain == "mock":
        raise Refusal(f"CROWS_JUDGE=brain needs a real brain: set {SET_A_BRAIN}.")
    return ChatJudge(CompletionsApi(settings))
