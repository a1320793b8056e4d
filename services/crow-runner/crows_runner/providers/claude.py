"""Claude as the brain."""

from crows_runner.apis.messages_api import MessagesApi
from crows_runner.providers import Brain
from crows_runner.providers.chat import ChatBrain
from crows_shared.errors import Refusal
from crows_shared.settings import Settings


async def connect(settings: Settings) -> Brain:
    if not settings.anthropic_api_key:
        raise Refusal("CROWS_BRAIN=claude needs ANTHROPIC_API_KEY.")
    return ChatBrain(MessagesApi(settings), settings.effort)
