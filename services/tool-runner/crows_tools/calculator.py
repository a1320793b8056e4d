"""Arithmetic for crows, in decimals. The expression is parsed here, and never run as code."""

import decimal
import re
from collections.abc import Callable
from decimal import Decimal

from crows_shared.errors import Refusal

LONGEST = 500
DEEPEST = 30
DIGITS = 40
"""On either side of the point. Twice as many are carried, so the digits that are shown are right."""
_SIGNIFICANT, _FEWEST_PLACES = 12, 4

_CONTEXT = decimal.Context(
    prec=2 * DIGITS,
    Emax=DIGITS - 1,
    Emin=-DIGITS,
    rounding=decimal.ROUND_HALF_UP,
    traps=[decimal.InvalidOperation, decimal.DivisionByZero, decimal.Overflow, decimal.Subnormal],
)
_SETTLED = decimal.Context(prec=2 * DIGITS - 10)
"""Drops the last digits that are carried, so that floor(1 / 3 * 3) is 1."""
_SIGNS = str.maketrans("\u00d7\u00b7\u00f7\u2212\u2013", "**/--", "$\u20ac\u00a3\u00a5\u20b9")
_TOKEN = re.compile(
    r"[1-9]\d{0,2}(?:,\d{3})+(?!\d)(?:\.\d*)?|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|\w+|\*\*|, |\S"
)
_NUMBER = re.compile(r"[\d,]*\.?\d*(?<=[\d.])(?<!^\.)(?:e[-+]?\d+)?")


def _round(number: Decimal, places: Decimal = Decimal(0)) -> Decimal:
    if places != places.to_integral_value():
        raise Refusal("round takes a whole number of places, as in round(2.345, 2).")
    return number.quantize(Decimal(1).scaleb(-places))


def _mean(*numbers: Decimal) -> Decimal:
    return sum(numbers, Decimal(0)) / len(numbers)


_FUNCTIONS: dict[str, tuple[Callable[..., Decimal], int]] = {
    "abs": (abs, 1),
    "ceil": (lambda number: number.to_integral_value(decimal.ROUND_CEILING), 1),
    "exp": (Decimal.exp, 1),
    "floor": (lambda number: number.to_integral_value(decimal.ROUND_FLOOR), 1),
    "ln": (Decimal.ln, 1),
    "log10": (Decimal.log10, 1),
    "max": (lambda *numbers: max(numbers), LONGEST),
    "mean": (_mean, LONGEST),
    "min": (lambda *numbers: min(numbers), LONGEST),
    "round": (_round, 2),
    "sqrt": (Decimal.sqrt, 1),
    "sum": (lambda *numbers: sum(numbers, Decimal(0)), LONGEST),
}
"""Each with the most arguments that it takes."""
_HELP = (
    f"Use numbers with no units, + - * / ^, % for hundredths, round brackets, and {', '.join(_FUNCTIONS)}."
)


def calculate(expression: str) -> str:
    """The result in plain digits: exact, or else to 12 significant digits and at least 4 places."""
    if len(expression) > LONGEST:
        raise Refusal(f"An expression may have {LONGEST} characters. Work it out in parts.")
    tokens = _TOKEN.findall(re.sub(r"\s", " ", expression).translate(_SIGNS).lower().rstrip("= "))
    with decimal.localcontext(_CONTEXT) as context:
        try:
            return _written(_Parser(tokens).whole(), exact=not context.flags[decimal.Inexact])
        except decimal.Overflow:
            raise Refusal(f"A number is too large: the limit is {DIGITS} digits.") from None
        except decimal.Subnormal:
            raise Refusal(f"A number is too small: the limit is {DIGITS} decimal places.") from None
        except ZeroDivisionError:
            raise Refusal("The expression divides by zero.") from None
        except decimal.InvalidOperation:
            raise Refusal(
                "The expression has no value: look for 0 ^ 0, a root or logarithm of a negative number, "
                "or far too many digits."
            ) from None


def _written(number: Decimal, exact: bool) -> str:
    if not exact:
        number = _round(number, Decimal(max(_FEWEST_PLACES, _SIGNIFICANT - 1 - number.adjusted())))
    return f"{number.normalize():f}" if number else "0"


def _finite(number: Decimal) -> Decimal:
    if not number.is_finite():
        raise Refusal("The expression has no value: it takes the logarithm or a negative power of zero.")
    return number


class _Parser:
    """A method for each level of precedence, loosest first. What has two readings is refused."""

    def __init__(self, tokens: list[str]) -> None:
        self._tokens = [*tokens, ""]
        self._at = 0
        self._depth = 0
        self._grouped: list[str] = []  # the numbers with commas in the innermost brackets

    def whole(self) -> Decimal:
        value = self._sum()
        self._expect("")
        return value

    def _sum(self) -> Decimal:
        value = self._product()
        while sign := self._take("+", "-"):
            is_amount = abs(value) > 1 and self._tokens[self._at - 2] != "%"
            if is_amount and self._tokens[self._at + 1 : self._at + 2] == ["%"]:
                self._refuse_added_percentage()
            value += self._product() * (1 if sign == "+" else -1)
        return value

    def _refuse_added_percentage(self) -> None:
        if self._tokens[self._at + 2] not in ("*", "/"):
            raise Refusal("It is unclear what the percentage is of. Write 200 + 10% as 200 * (1 + 10%).")

    def _product(self) -> Decimal:
        value = self._signed()
        while sign := self._take("*", "/"):
            operand = self._signed()
            if sign == "/" and not operand:
                raise ZeroDivisionError
            value = value * operand if sign == "*" else value / operand
        return value

    def _signed(self) -> Decimal:
        self._depth += 1
        if self._depth > DEEPEST:
            raise Refusal(f"An expression may be nested {DEEPEST} deep. Work it out in parts.")
        sign = self._take("+", "-")
        value = self._signed() if sign else self._power()
        self._depth -= 1
        return -value if sign == "-" else value

    def _power(self) -> Decimal:
        value = self._operand()
        if self._take("%"):
            value /= 100
        return _finite(value ** self._signed()) if self._take("^", "**") else value

    def _operand(self) -> Decimal:
        if self._take("("):
            outer, self._grouped = self._grouped, []
            value, self._grouped = self._sum(), outer
            self._expect(")")
            return value
        if name := self._take(*_FUNCTIONS):
            return self._call(name)
        token = self._tokens[self._at]
        if token.startswith(",") or not _NUMBER.fullmatch(token):
            raise self._unexpected()
        self._at += 1
        if "," in token:
            self._grouped.append(token)
        return +Decimal(token.replace(",", ""))

    def _call(self, name: str) -> Decimal:
        function, most = _FUNCTIONS[name]
        self._expect("(")
        outer, self._grouped = self._grouped, []
        arguments, commas = [self._sum()], set()
        while comma := self._take(",", ", "):
            commas.add(comma)
            arguments.append(self._sum())
        grouped, self._grouped = self._grouped, outer
        self._expect(")")
        if grouped and most > 1 and commas != {", "}:
            raise Refusal(
                f"{grouped[0]} in {name}(...) could be one number or several. "
                "Leave out thousands separators, and put a space after each other comma."
            )
        if len(arguments) > most:
            raise Refusal(f"{name} was given {len(arguments)} numbers, and takes at most {most}.")
        return _finite(function(*map(_SETTLED.plus, arguments)))

    def _take(self, *wanted: str) -> str:
        token = self._tokens[self._at]
        if token not in wanted:
            return ""
        self._at += 1
        return token

    def _expect(self, token: str) -> None:
        if self._tokens[self._at] != token:
            raise self._unexpected()
        self._at += 1

    def _unexpected(self) -> Refusal:
        token = self._tokens[self._at].strip()
        if token == ",":
            return Refusal("A comma is out of place. Write decimals with a point, as in 1,250.5.")
        return Refusal(
            f"{f'{token!r} is out of place' if token else 'The expression ends too soon'}. {_HELP}"
        )
