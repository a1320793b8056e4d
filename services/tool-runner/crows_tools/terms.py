"""Text as the terms that are indexed and looked for, in any script and with no knowledge of its language."""

import re
import unicodedata

_UNSPACED = (
    "\u0e00-\u0eff\u0f00-\u0fff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Tibetan, Burmese, Khmer
    "\u3005\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"  # kana and Han
    "\uac00-\ud7af"  # Hangul has spaces, but its particles are written on to the word
)
_RUN = re.compile(rf"([{_UNSPACED}]+)|\d+|[^\s\d{_UNSPACED}]+")


def terms(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text).casefold()
    text = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in text)
    found: list[str] = []
    for run in _RUN.finditer(text):
        word = run[0]
        found += [word[at : at + 2] for at in range(max(1, len(word) - 1))] if run[1] else [word]
    return found
