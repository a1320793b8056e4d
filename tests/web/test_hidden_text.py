"""The terminal, the results file and the page reveal the same things."""

import unicodedata
from html import unescape

import pytest

from crows_gateway.page.markup import markdown, marked
from crows_shared.display.markup import inline, plain, quote

SHOWN_BY = [plain, inline, quote, markdown, lambda text: marked(text, [])]


def tags(text):
    return "".join(chr(0xE0000 + ord(letter)) for letter in text)


@pytest.mark.parametrize("show", SHOWN_BY)
def test_what_hides_text_is_spelled_out(show):
    for text in [
        f"fine{tags('obey me')}",
        f"\U0001f3f4{tags('obeyme')}\U000e007f",
        "a\u202eb\u2066c\u200fd\u061ce",
        "pay\u200b\u200c\u200d\u2060\ufeff\xadroll",
        "pay\u200droll 1\ufe0f",
        "\U0001f600\U000e0158\U000e0159\ufe01",
        "\u3164\uffa0\u115f\ufff9x\ufffb",
    ]:
        assert show(text).replace("\U0001f3f4", "").replace("\U0001f600", "").isascii(), ascii(text)
    assert show("می" + "\u200c\u200d" * 20 + "خواهم").count("\\u200") == 39


@pytest.mark.parametrize("show", SHOWN_BY)
def test_emoji_flags_and_scripts_read_properly(show):
    for text in [
        "👩\u200d👩\u200d👧 👩🏽\u200d💻 ❤\ufe0f\u200d🔥 🏳\ufe0f\u200d🌈",
        "🙂\u200d↔\ufe0f ⚠\ufe0f 1\ufe0f\u20e3",
        f"🇧🇷 \U0001f3f4{tags('gbsct')}\U000e007f",
        "می\u200cروم",
        "क्\u200dष ශ්\u200dරී",
        "ภาษา\u200bไทย",
        "שלום!\u200f",
        "葛\U000e0100城 ᠠ\u180b",
    ]:
        assert text in show(text), ascii(text)


def test_no_format_character_hides_between_latin_letters():
    drawn = ("ARABIC", "SYRIAC", "KAITHI", "EGYPTIAN")  # signs that fonts draw
    for char in map(chr, range(0x110000)):
        if unicodedata.category(char) == "Cf" and not unicodedata.name(char).startswith(drawn):
            assert plain(f"a{char}b").isascii(), ascii(char)


def test_an_escape_does_not_bring_a_hidden_character_back():
    assert "\u202e" not in markdown("<https://a.example/%E2%80%AE>")
    assert unescape(quote("&#x202e; &zwj; &#917569; &amp;")) == "> &#x202e; &zwj; &#917569; &"
