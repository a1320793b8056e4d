import re
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crows_gateway.page.markup import cite, markdown, marked
from crows_shared.protocol.calls import Evidence
from crows_shared.protocol.views import ReceiptView

HARMLESS = re.compile(
    "p|br|hr|em|strong|s|code|pre|blockquote|[uo]l|li|a|span|t(able|head|body|[rhd])|h[1-6]"
)
PIECES = [
    *"<>[]()!\"'`*_|#&\\\n :-",
    *("<script>", "<img src=x onerror=alert(1)>", "javascript:alert(1)", "data:text/html,x", "/signout"),
    *("https://a.example/", "](", "![a](", "[a](", "```", "|a|b|\n|:-|-:|\n", "&#106;", "\u202e", "word"),
]


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.found.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


@settings(derandomize=True, deadline=None, max_examples=400, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join))
def test_markdown_runs_nothing_and_loads_nothing(text):
    page = Tags(markdown(text))
    assert "\u202e" not in page.text
    for tag, attrs in page.found:
        assert HARMLESS.fullmatch(tag) and attrs.keys() <= {"href", "rel", "target", "class", "start"}
        assert attrs.get("href", "https://").startswith("https://")


@pytest.mark.parametrize(
    "text",
    [
        "<!-- secret -->",
        "[note]: https://a.example/secret",
        "[the docs](https://a.example/secret)",
        '[the docs](https://a.example/ "secret")',
        "![a robin](https://a.example/secret.png)",
        "[run](javascript:secret)",
        "```sh secret\nls\n```",
        "| a |\n|---|\n| b | secret |",
    ],
)
def test_markdown_hides_no_words(text):
    assert "secret" in Tags(markdown(text)).text


def test_ordinary_markdown_is_drawn():
    html = markdown(
        "**Bold** & é\n\n1. one_\n2. two\n\n```sh\nls\n```\n\n| n |\n|--:|\n| 1 |\n\n<https://a.example/>"
    )
    assert {"strong", "li", "table", "a"} <= {tag for tag, _ in Tags(html).found}
    assert '<td class="right">' in html


def test_the_sentence_at_fault_is_marked_and_stays_text():
    fault = Evidence("states_fact_without_source", "It is <b>87%</b> (really).", "No source.")
    assert marked("<i> It is <b>87%</b> (really).", [fault]) == (
        "&lt;i&gt; <mark>It is &lt;b&gt;87%&lt;/b&gt; (really).</mark>"
    )


def test_a_little_text_cannot_make_a_huge_table():
    text = "|a" * 200 + "\n" + "|-" * 200 + "\n" + "|b\n" * 200
    assert len(markdown(text)) < 2 * len(text)


def test_only_a_citation_in_prose_that_has_a_receipt_becomes_a_button():
    receipts = [ReceiptView(n, "passage", "Words.", '"><img src=x>') for n in (1, 2, 3)]
    text = "A [1], b [2-3], c [9], `d[1]`, [e [1]](https://a.example/x[1])\n\n```\nf[2]\n```"
    page = Tags(cite(markdown(text), receipts, "r"))
    assert [attrs["popovertarget"] for tag, attrs in page.found if tag == "button"] == ["r:1", "r:2", "r:3"]
    assert "A [1], b [2, 3], c [9], d[1], e [1]" in page.text and "img" not in dict(page.found)
