"""The line that tells people which brain and judge a flock has."""

from crows_shared.protocol.calls import Models


def describe_models(models: Models | None) -> str:
    if models is None:
        return "No runner has started yet."
    brain = "mock (set ANTHROPIC_API_KEY for real work)" if models.brain == "mock" else models.model
    return f"Brain: {brain}. Judge: {models.judge} ({models.judge_model})."
