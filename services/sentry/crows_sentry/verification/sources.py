"""What a statement is held against: a receipt, or the owner's words. Each is read only as far as needed."""

from functools import cached_property

from crows_sentry.verification.amounts import Amounts
from crows_sentry.verification.figures import NUMBER, Figure
from crows_sentry.verification.numerals import in_digits
from crows_sentry.verification.quotations import Wording, units
from crows_sentry.verification.terms import normalised


class SourceText:
    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def normalised(self) -> str:
        return normalised(self.text)

    @cached_property
    def _wording(self) -> Wording:
        return Wording(self.text)

    @cached_property
    def units(self) -> list[str]:
        return units(self.text)

    @cached_property
    def unbroken(self) -> str:
        """Without white space, since a PDF breaks a long address over lines."""
        return "".join(self.normalised.split())

    @cached_property
    def frame(self) -> Wording:
        """Its wording, with one mark for every figure."""
        return Wording(NUMBER.sub(" 0 ", self.normalised))

    @cached_property
    def _amounts(self) -> Amounts:
        return Amounts(self.normalised)

    @cached_property
    def _spelled(self) -> Amounts:
        return Amounts(in_digits(self.normalised))

    @cached_property
    def _spaced(self) -> str:
        return f" {' '.join(self.text.split())} "

    def says(self, quotation: str) -> bool:
        return f" {quotation} " in self._spaced or self._wording.holds(quotation)

    def gives(self, figure: Figure) -> bool:
        return self._amounts.hold(figure)

    def spells(self, figure: Figure) -> bool:
        return self._spelled.hold(figure)
