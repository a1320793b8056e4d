from contextlib import suppress
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crows_shared.errors import Refusal
from crows_tools.calculator import calculate

RESULTS = {
    "0.1 + 0.2": "0.3",
    "(1,250 - 980) / 980 * 100": "27.5510204082",
    "$1,234,567.89 \u00d7 2 \u2212 0.78 =": "2469135",
    "1 / 3 * 3": "1",
    "floor(1 / 3 * 3)": "1",
    "10 - 2 - 3 + 8 / 4 / 2": "6",
    "1e15 / 3": "333333333333333.3333",
    "1 / 3e9": "0.000000000333333333333",
    "99999999999999999999 + 2": "100000000000000000001",
    "15% * 80": "12",
    "1000 * (1 + 5%) ^ 2": "1102.5",
    "200 + 10% * 200": "220",
    "200 * (1 + 5% + 3%)": "216",
    "120% - 10%": "1.1",
    "-2 ^ 2": "-4",
    "2 ** 3 ** 2": "512",
    "2 ^ -2": "0.25",
    "(121 / 100) ^ (1 / 2) - 1": "0.1",
    "-1 * 0": "0",
    "round(2.345, 2)": "2.35",
    "round(1,250, -2)": "1300",
    "round(2/3,1)": "0.7",
    "MAX(1,200, 950) + min(3,4)": "1203",
    "round(sum(1,200, 950)/3,1)": "716.7",
    "mean(1, 2, 6) + abs(-1) + sqrt(1,600)": "44",
    "floor(-1.5) + ceil(1.2) + log10(1000) + ln(exp(2))": "5",
}
REFUSALS = {
    "": "ends too soon",
    "(1 + 2": "ends too soon",
    "1 / 0": "divides by zero",
    "0 / 0": "divides by zero",
    "0 ^ -1": "no value",
    "ln(0)": "no value",
    "sqrt(-1)": "no value",
    "9 ^ 9 ^ 9 ^ 9": "too large",
    "1e999999": "too large",
    "0.1 ^ 1000": "too small",
    "1,5 + 2": "decimals with a point",
    "0,125": "decimals with a point",
    "max(100,200)": "one number or several",
    "200 + 10%": "what the percentage is of",
    "3 * 40 + 20%": "what the percentage is of",
    "(120 + 80) - 10%": "what the percentage is of",
    "120 + 80 + 10%": "what the percentage is of",
    "-200 + 10%": "what the percentage is of",
    "10 % 3": "'3' is out of place",
    "3 million": "'million' is out of place",
    "sqrt(4, 9)": "at most 1",
    "round(1, 0.5)": "whole number of places",
    "open('x')": "'open' is out of place",
    "(" * 200 + "1" + ")" * 200: "nested 30 deep",
    "1+" * 300 + "1": "500 characters",
}


@pytest.mark.parametrize("expression", RESULTS)
def test_results(expression):
    assert calculate(expression) == RESULTS[expression]


@pytest.mark.parametrize("expression", REFUSALS, ids=lambda expression: expression[:20])
def test_a_refusal_names_the_cause(expression):
    with pytest.raises(Refusal, match=REFUSALS[expression]):
        calculate(expression)


@settings(max_examples=300, deadline=None)
@given(
    st.lists(st.sampled_from([*"0129.,+-*/^%() e²٣_", "round(", "exp(", "max(", "1e39", "nan"]), max_size=9)
)
def test_anything_gives_a_short_number_or_a_refusal(tokens):
    with suppress(Refusal):
        result = calculate("".join(tokens))
        assert Decimal(result).is_finite() and len(result) < 130
