"""What tokens are said to have cost."""

import pytest

from crows_gateway.history.archive import SpendRow
from crows_gateway.reports.spending import total
from crows_shared.settings import Settings

MILLION = 10**6


def cost(model, tokens_in=MILLION, tokens_out=MILLION):
    return total("", [SpendRow(0, "Bran", model, 1000, tokens_in, tokens_out)]).cost


@pytest.mark.parametrize(
    ("model", "dollars"),
    [
        ("claude-opus-4-1", 15 + 75),
        ("claude-opus-5", 5 + 25),
        ("claude-haiku-4-5-20251001", 1 + 5),
        ("jev-1.14.0", 0.042),
        ("mock", 0),
        ("claude-sonnet-99", None),
        ("my-own-model", None),
    ],
)
def test_each_model_has_its_own_price_or_none(model, dollars):
    assert cost(model) == dollars


@pytest.mark.parametrize("model", [*Settings().claude_models, "claude-sonnet-4-5"])
def test_many_small_calls_are_not_priced_as_one_long_prompt(model):
    assert cost(model) == pytest.approx(1000 * cost(model, 1000, 1000))
