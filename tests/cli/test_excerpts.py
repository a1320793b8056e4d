"""Which part of a passage is shown beside a citation."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crows_shared.display.excerpts import excerpts, place
from crows_shared.protocol.views import ReceiptView

FILLER = "The committee met as usual and noted the minutes of the last meeting. " * 6
PASSAGE = f"{FILLER}The roof isn\u2019t safe\nin high winds. {FILLER}Repairs will cost £12,400. {FILLER}"


def shown(text, passage=PASSAGE):
    (found,) = excerpts(text, [ReceiptView(1, "passage", passage)])
    return found.line(), [passage[start:end] for start, end in found.marks]


@pytest.mark.parametrize(
    "text",
    [
        'They say "the roof isn\'t safe in high winds" [1].',
        "They say “The roof isn't safe in high winds.” [1] The committee met as usual.",
        'The committee met. According to [1], "the roof isn\'t safe in high winds".',
        "> The roof isn't safe in high winds.\n\n[1]",
    ],
)
def test_a_quotation_is_found_whatever_its_typography(text):
    assert shown(text) == (
        "[…] The roof isn\u2019t safe in high winds. […]",
        ["The roof isn\u2019t safe\nin high winds"],
    )


def test_each_citing_sentence_gets_its_part():
    assert shown('It is not "safe … high winds". [1] The bill is 12400 pounds [1, 2].') == (
        "[…] The roof isn\u2019t safe in high winds. […] Repairs will cost £12,400. […]",
        ["safe", "high winds", "12,400"],
    )


def test_a_paraphrase_gets_the_sentence_that_is_most_like_it():
    line, marks = shown("The committee thinks that winds threaten the roof [1].")
    assert line == "[…] The roof isn\u2019t safe in high winds. […]" and len(marks) == 1


def test_with_nothing_in_common_it_is_the_start_and_nothing_is_marked():
    assert shown("Das Dach wackelt [1].") == (f"{FILLER.partition('.')[0]}. […]", [])


def test_a_script_without_spaces():
    passage = "会议照常举行。" * 40 + "屋顶在大风中不安全。" + "会议照常举行。" * 40
    assert shown("报告说「大风中不安全」[1]。", passage) == ("[…] 屋顶在大风中不安全。 […]", ["大风中不安全"])


def test_a_row_comes_with_the_names_of_its_columns():
    table = "\n".join(
        ["Item | Cost\n--|--:", *(f"Chair {n} | {n * 7}" for n in range(40)), "Roof | 12400", "Tea | 9"]
    )
    assert shown("The roof costs 12,400 [1].", table)[0] == "Item | Cost […] Roof | 12400 […]"
    assert shown("Roof, 12,400 [1]. Tea, 9 [1].", table)[0] == "Item | Cost […] Roof | 12400 / Tea | 9"


def test_a_quotation_over_many_short_lines_is_shown_without_their_rows_of_dots():
    lines = f"NOTE 11.\nPLANS\nSavings\nTotal{'.' * 90} 2,213"
    line, _ = shown("> NOTE 11. PLANS Savings Total … 2,213 [1]", f"{FILLER}\n{lines}")
    assert line == "[…] NOTE 11. PLANS Savings Total... 2,213"


def test_a_short_passage_is_whole():
    (found,) = excerpts("It is 3 [1].", [ReceiptView(1, "calculation", "1 + 2 = 3\n")])
    assert (found.line(), found.is_cut, place(found.receipt)) == ("1 + 2 = 3", False, "calculation")


words = st.lists(st.sampled_from([*'".[]|\n…>', " ", "[1]", "a", "b 2", "x" * 200, "大", "ß"])).map("".join)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(words, words)
def test_no_word_is_left_out_without_a_mark(text, passage):
    (found,) = excerpts(f"{text} [1]", [ReceiptView(1, "passage", passage)])
    is_whole = re.findall(r"\w+", found.line()) == re.findall(r"\w+", passage)
    assert is_whole or (found.is_cut and "[…]" in found.line())
    for spans in (found.parts, found.marks):
        ends = [end for span in spans for end in span]
        assert ends == sorted(ends)
