"""A model behind an OpenAI-compatible server as the brain."""

from crows_runner.apis.completions_api import CompletionsApi
from crows_runner.providers import Brain
from crows_runner.providers.chat import ChatBrain
from crows_shared.settings import Settings


async def connect(settings: Settings) -> Brain:
    return ChatBrain(CompletionsApi(settings), settings.effort)
