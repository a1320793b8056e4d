"""Claude as the judge."""

from crows_runner.apis.messages_api import MessagesApi
from crows_runner.judges import Judge
from crows_runner.judges.chat import ChatJudge
from crows_shared.errors import Refusal
from crows_shared.settings import Settings


async def connect(settings: Settings) -> Judge:
    if not settings.anthropic_api_key:
        raise Refusal("CROWS_JUDGE=claude needs ANTHROPIC_API_KEY.")
    return ChatJudge(MessagesApi(settings))
