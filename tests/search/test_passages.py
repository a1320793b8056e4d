import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crows_shared.documents.passages import LONGEST, split

PIECES = st.tuples(st.sampled_from(["a", "word ", "\n", "\f", " ", ". ", "語", "1,2"]), st.integers(1, 2500))


def passages(text):
    return [text[start:end] for start, end, _ in split(text)]


@settings(max_examples=50, deadline=None)
@given(st.lists(PIECES, max_size=8))
def test_passages_hold_every_word_once_and_lie_on_their_page(pieces):
    text, reached = "".join(piece * times for piece, times in pieces), 0
    for start, end, page in split(text):
        assert reached <= start < end <= start + LONGEST <= start + 2000
        assert not text[reached:start].strip()
        assert text[start:end].strip() and "\f" not in text[start:end]
        assert page == 1 + text.count("\f", 0, start)
        reached = end
    assert not text[reached:].strip()


@pytest.mark.parametrize(
    "unit", ["| Ada | 1,250.50 | Leeds |\n", "It rose by 3.5 points. ", "売上は増えた。", "1250.5,"]
)
def test_rows_sentences_and_figures_stay_whole(unit):
    cut = passages(unit * 1000)
    assert len(cut) > 2 and not any(passage.replace(unit, "") for passage in cut)


@pytest.mark.parametrize("unit", ["委员会注意到本月的日常事务。", "Комитет принял это к сведению. "])
def test_a_passage_costs_about_as_much_in_any_script(unit):
    assert max(len(passage.encode()) for passage in passages(unit * 1000)) <= LONGEST


def test_a_heading_starts_a_passage_rather_than_ending_one():
    text = "word " * 250 + "\n\n## Prices\n\n" + "figure " * 200
    assert passages(text)[1].startswith("## Prices")


def test_the_last_lines_of_a_page_stay_with_those_before():
    assert len(passages("A line of the page.\n" * 80)) == 1
