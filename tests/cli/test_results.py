"""The results file, as a Markdown reader and as a later run see it."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from crows_cli.lists.results_file import ResultsFile
from crows_shared.display.markup import plain
from crows_shared.display.results import render
from crows_shared.errors import Refusal
from crows_shared.protocol.views import ItemView, ListReport, ReceiptView, VersionView

READERS = [MarkdownIt("commonmark"), MarkdownIt("commonmark").enable("table")]
for reader in READERS:
    reader.validateLink = lambda _: True  # a careless viewer

PIECES = [
    *(
        "\n",
        "\n",
        "\n\n",
        "\r",
        " ",
        "    ",
        "\t",
        "\xa0",
        "\u2028",
        "\x1b[2J",
        "a",
        "\\",
        "|",
        "*",
        "_",
        "!",
        ":",
    ),
    *(
        "`",
        "``",
        "```",
        "````",
        "~~~",
        "# ",
        "#",
        "### Forged",
        "===",
        "---",
        "-",
        "- ",
        "1. ",
        "> ",
        "|-|-|",
    ),
    *("<script>", "<!--", "<", "<?", "<img src=x>", "<javascript:a>", "[", "]", "(", ")", "[a]", '"'),
    *("[a](javascript:b)", "![a](https://example.com/a)", "[a]: javascript:b", "](https://example.com)"),
]
hostile = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


def item(text, output="Done.", **fields):
    return ItemView(text=text, output=output, **({"status": "accepted"} | fields))


def report(*items, earlier=()):
    return ListReport(list(items), title="todo.txt", earlier=list(earlier))


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(hostile, hostile)
@example("a", "```\nnever closed")
@example("a", "- a\n  ```\n<script>\n  ```")
@example("a", "`a|<img src=x>`\n-|-")
@example("a", "a\n- ")
def test_no_text_escapes_its_item_or_becomes_active(line, output):
    document = render(report(item(f"x{line}", output, note=line, headings=(f"x{line}",)), item("Last")))
    assert "\x1b" not in document
    for reader in READERS:
        blocks = reader.parse(document)
        tokens = [*blocks, *(child for block in blocks for child in block.children or ())]
        assert not {"html_block", "html_inline", "image"} & {token.type for token in tokens}
        assert all(t.attrs["href"].startswith("https://") for t in tokens if t.type == "link_open")
        assert [t.tag for t in tokens if t.type == "heading_open"] == ["h1", "h2", "h3", "h2", "h3"]
        assert reader.render(document).endswith(
            "<h3>Last</h3>\n<p><strong>Accepted</strong> · unreviewed</p>\n"
            "<blockquote>\n<p>Done.</p>\n</blockquote>\n"
        )


def test_ordinary_markdown_stays_markdown():
    output = (
        "## Steps\n\n1. Use `List<int>` and *care*, if a < b\n2. See [docs](https://example.com/a?b=c)\n\n"
        "| a | b |\n|---|---|\n| 1 | 2 |\n\n```html\n# kept\n<b>[x](y)</b>\n```"
    )
    page = READERS[1].render(render(report(item("Learn C#", output))))
    for part in (
        "<h3>Learn C#</h3>",
        "<strong>Steps</strong>",
        "<li>Use <code>List&lt;int&gt;</code> and <em>care</em>, if a &lt; b</li>",
        '<a href="https://example.com/a?b=c">docs</a>',
        "<td>2</td>",
        '<code class="language-html"># kept\n&lt;b&gt;[x](y)&lt;/b&gt;\n</code>',
    ):
        assert part in page


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(hostile, hostile)
@example("my_*file*_.md", "[click](https://example.com) &amp; _a_ ~~b~~")
def test_a_documents_name_and_words_stay_text(name, words):
    receipt = ReceiptView(1, "passage", f"{words}x", f"x{name}x", 2)
    document = render(report(item("A", "So [1].", receipts=(receipt,))))
    for reader in READERS:
        *_, line = (block for block in reader.parse(document) if block.type == "inline")
        assert {token.type for token in line.children} == {"text", "strong_open", "strong_close"}
        expected = plain(" ".join(f"[1] x{name}x, page 2: {words}x".split()))
        assert "".join(token.content for token in line.children) == expected


def test_each_version_is_followed_by_the_part_of_each_passage_that_it_rests_on():
    passage = "Nothing happened. " * 40 + "The rent is 950 a month. Pets are not allowed."
    lease = (ReceiptView(3, "passage", passage, "lease.xlsx", 2, unit="sheet"),)
    first = VersionView('It says "pets are not allowed" [3].', "Give the rent", lease)
    rent = item(
        "A", "It is 950 [3].", id="a1", receipts=lease, versions=(first,), assessed="1 citation verified"
    )
    way_on = "[…] marks a cut. `crows receipts a1` shows the passages whole."
    assert render(report(rent)).rstrip().split("\n\n")[4:] == [
        "Assessed: 1 citation verified",
        "> It is 950 [3].",
        "- **[3] lease.xlsx, sheet 2:** […] The rent is 950 a month. […]",
        way_on,
        "**Version 1**, which you sent back with: Give the rent",
        f"> {first.output}",
        "- **[3] lease.xlsx, sheet 2:** […] Pets are not allowed.",
        way_on,
    ]


@pytest.fixture
def file(tmp_path):
    (tmp_path / "todo.txt").write_text("A\n")
    return ResultsFile(tmp_path / "todo.txt")


def copies(file):
    return sorted(
        path.name for path in file.path.parent.iterdir() if path.name not in ("todo.txt", file.path.name)
    )


def test_results_that_are_carried_over_leave_no_copy(file):
    file.write(report(item("A", status="waiting"), item("B", None, status="open")))
    file.write(report(item("C"), earlier=[item("A", reviewed=True)]))
    assert copies(file) == []


def test_a_passage_that_has_been_forgotten_is_kept_in_no_copy(file):
    for text in ("\n\n> A secret\n\n# of mine", "[forgotten]"):
        file.write(report(item("A", "So [1].", receipts=(ReceiptView(1, "passage", text, "a.md"),))))
    assert copies(file) == [] and "secret" not in file.path.read_text(encoding="utf-8")


def test_results_that_the_flock_has_forgotten_are_kept_once(file):
    for text in "ABABAB":
        file.write(report(item(text)))
    assert copies(file) == ["todo.1.crows.md", "todo.2.crows.md"]
    assert "### A" in file.path.with_name("todo.1.crows.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "edit", [lambda old: old + b"mine \xff", lambda old: old.replace(b"Accepted", b"Mine")]
)
def test_the_owners_edits_are_kept(file, edit):
    file.write(report(item("A")))
    file.path.write_bytes(edited := edit(file.path.read_bytes()))
    file.write(report(item("A")))
    assert file.path.with_name("todo.1.crows.md").read_bytes() == edited


def test_the_list_itself_is_never_written(tmp_path):
    (named_alike := tmp_path / "todo.crows.md").write_text("A\n")
    ResultsFile(named_alike).write(report(item("A")))
    (link := tmp_path / "todo.txt").symlink_to(named_alike)
    with pytest.raises(Refusal, match="is a link to"):
        ResultsFile(link).check()
    assert named_alike.read_text() == "A\n"


def test_a_private_list_has_private_results(file):
    file.path.with_name("todo.txt").chmod(0o600)
    file.write(report(item("A")))
    assert file.path.stat().st_mode & 0o777 == 0o600


def test_results_that_link_to_the_list_are_refused(file):
    file.path.symlink_to("todo.txt")
    with pytest.raises(Refusal, match="would overwrite the list"):
        ResultsFile(file.path.with_name("todo.txt")).check()
