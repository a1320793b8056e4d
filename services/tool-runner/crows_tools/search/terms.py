"""Text as the terms that are indexed and looked for. The rules go by script, so no language is detected."""

import re
import unicodedata

# Kana and Han have no spaces. Hangul has, but its particles are written on to the word.
_SYLLABLES = "\u3005\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff\uac00-\ud7af"
# Thai, Lao, Tibetan, Burmese and Khmer have no spaces. Hebrew and Arabic write articles on to the word.
SLICED = "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u0590-\u06ff"
_RUN = re.compile(f"([{_SYLLABLES}]+)|([{SLICED}]+)|([^{_SYLLABLES}{SLICED}]+)")
_PLAIN = re.compile(r"[($\"']*([A-Z]?[a-z]+|[A-Z]+|[0-9]+)[)%\"'.,:;]*")
_COMPOUND = re.compile(r"[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[^ ,_-]+(?:[_-]+[^ ,_-]+)*")
_PART = re.compile(r"[0-9]+|[A-Z]{2,}s(?![a-z])|[A-Z]+(?=[A-Z][a-z])|[A-Z]*[^0-9A-Z,_-]+|[A-Z]+")
_OPTIONAL_MARKS = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u065f\u0670\ufe00-\ufe0f]"
)
_POSSESSIVE = re.compile(r"(?<=\w)['\u2019]s\b")
_ROOT = 5
"""A word that is not ASCII is also indexed by this many letters, so that its ending does not matter."""
_KEPT_WORDS, _KEPT_LENGTH = 200_000, 30


def terms(word: str) -> list[str]:
    """A compound such as FY2018, parseDate or 1,250 gives its parts, and then itself."""
    if plain := _PLAIN.fullmatch(word):
        return [plain[1].lower()]
    found: list[str] = []
    for syllables, sliced, spaced in _RUN.findall(_folded(word)):
        if not spaced:
            found += syllables or [sliced[at : at + 3] for at in range(max(1, len(sliced) - 1))]
        for compound in _COMPOUND.findall(spaced):
            parts = [part.casefold() for part in _PART.findall(compound)]
            found += [part if part.isascii() else part[:_ROOT] for part in parts]
            if len(parts) > 1 or (not compound.isascii() and len(compound) > _ROOT):
                found.append("".join(parts))
    return found


class Terms(dict[str, str]):
    """Works out each word once. It holds the owner's words, so none may outlive the work that it is for."""

    def of(self, text: str) -> str:
        return " ".join(map(self.__getitem__, text.split()))

    def __missing__(self, word: str) -> str:
        found = " ".join(terms(word))
        if len(word) <= _KEPT_LENGTH and len(self) < _KEPT_WORDS:
            self[word] = found
        return found


class _Characters(dict[int, str]):
    """Every script's digits become 0 to 9, soft hyphens and joiners go, and most punctuation is a space."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        kind = unicodedata.category(character)
        if kind == "Nd":
            return str(unicodedata.decimal(character))
        if kind == "Cf" and character != "\u200b":
            return ""
        return character if kind[0] in "LMN" or character in ",_-" else " "


_CHARACTERS = _Characters()
_CHARACTERS.update({code: _CHARACTERS[code] for code in range(128)})


def _folded(word: str) -> str:
    if not word.isascii():
        word = unicodedata.normalize("NFC", _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKD", word)))
    return _POSSESSIVE.sub("", word).translate(_CHARACTERS)
