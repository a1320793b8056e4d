"""The line that tells people which brain and judge a flock has."""

from crows_shared.protocol.calls import Models

SET_A_BRAIN = "ANTHROPIC_API_KEY, or OPENAI_BASE_URL and CROWS_MODEL"


def describe_models(models: Models | None) -> str:
    if models is None:
        return "No runner has started yet."
    brain = f"mock (for real work, set {SET_A_BRAIN})" if models.brain == "mock" else models.model
    return f"Brain: {brain}. Judge: {models.judge} ({models.judge_model})."
