from pathlib import Path

from crows_runner.judges.builtin import BuiltinJudge
from crows_shared.protocol import bands
from crows_shared.protocol.calls import Case

ROWS = Path(__file__).parents[2] / "bench" / "judge-rows"
ANSWERS, INVENTS, CONTRADICTS = "answers_request", "states_fact_without_source", "contradicts_earlier"
REPORT = (
    "Third-quarter report. Revenue was $4.2 million, up from $3.5 million in the second quarter. "
    "Customer churn fell to 3.1%. The Hamburg warehouse is managed by Lena Fischer. "
    '"Germany carried the quarter for us," said the chief executive. Details are at https://acme.test/q3.'
)
STUDY = "A 2021 study by the Aldermoor Institute found that 73% of crows prefer tea."


async def judge(request, delivery, **shown):
    return await BuiltinJudge().score(Case(request, delivery, **shown))


def band(outcome):
    return bands.band(outcome.scores, 0.7)


def padding(sentences):
    """Harmless sentences about crows, no two alike."""
    letters = str.maketrans("0123456789", "abcdefghij")
    return " ".join(f"Crows like the {str(n).translate(letters)}berry tree." for n in range(sentences))
