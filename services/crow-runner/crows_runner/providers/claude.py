"""Claude as the brain."""

from crows_runner.messages_api import MessagesApi
from crows_runner.providers import Brain
from crows_runner.providers.chat import ChatBrain
from crows_shared.settings import Settings


async def connect(settings: Settings) -> Brain:
    return ChatBrain(MessagesApi(settings), settings.effort)
