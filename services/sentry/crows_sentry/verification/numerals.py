"""Numbers that are written in words. A word that is missing here can only cause work to be held."""

import re

_SCALES = {
    1e2: r"hundred\b|百",
    1e9: r"mil millones|bn\b|billions?\b|bilh|mrd|mld|mil[lij]{0,2}[iy]?ard?|млрд|миллиард|мільярд"
    r"|مليار|بليون|พันล้าน|十[亿億]|tỷ",
    1e12: r"trillion|tn\b|billionen|bill[oó]n|трлн|триллион|[万萬][亿億]|兆|조|تريليون",
    1e6: r"mil[lij]{1,2}[oóõ]|milh|milyon|mio\b|mn\b|mln|млн|миллион|мільйон|مليون|ملايين|ล้าน|百[万萬]|triệu",
    1e3: r"thousand|k\b|tausend|tsd|mil\b|mille\b|mila\b|тыс|tys|[أآا]لا?ف|พัน|千(?![米克瓦万萬])",
    1e4: r"[万萬]|만|หมื่น",
    1e5: r"lakh|लाख|แสน",
    1e7: r"crore|करोड़|千[万萬]",
    1e8: r"[亿億]|억",
}
_BY_GROUP = sorted(_SCALES, key=lambda scale: scale == 1e2)  # 百万 is tried before 百
SCALE = re.compile("|".join(f"({_SCALES[scale]})" for scale in _BY_GROUP))
_IN_HEADING = re.compile(
    "thousand|million|billion|milliard|mio|mrd|tsd|тыс|млн|млрд|[千百]?[万萬]元|[千亿億]元"
)

_FROM_ONE = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen",
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth",
    "eins zwei drei vier fünf sechs sieben acht neun zehn elf zwölf",
    "uno dos tres cuatro cinco seis siete ocho nueve diez",
    "une deux trois quatre cinq six sept huit neuf dix onze douze",
    "один два три четыре пять шесть семь восемь девять десять",
)
_TENS = {
    word: 10 * n
    for n, word in enumerate(
        ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"], 2
    )
}
_WORDS = {word: n for words in _FROM_ONE for n, word in enumerate(words.split(), 1)} | _TENS
_WORDS |= {"zero": 0, "dozen": 12}
_SHARES = {
    "half": "50%",
    "a quarter of": "25%",
    "a hundred": "100",
    "a thousand": "1000",
    "a million": "1 million",
}
_SPELLED = re.compile(
    rf"\b(?:({'|'.join(_TENS)})[- ])?({'|'.join([*_WORDS, *_SHARES])})\b|([一二两三四五六七八九十]{{1,3}})"
)
_HAN = {character: n for n, character in enumerate("一二三四五六七八九", 1)} | {"两": 2}


def scale_of(found: re.Match[str] | None) -> float:
    """For a match of `SCALE`."""
    return _BY_GROUP[found.lastindex - 1] if found and found.lastindex else 1


def declared_scales(text: str) -> set[float]:
    """Those that follow no number, as "in millions" does above a table."""
    starts = (found.start() for found in _IN_HEADING.finditer(text))
    alone = (at for at in starts if not any(map(str.isdigit, text[max(0, at - 3) : at])))
    return {scale_of(SCALE.match(text, at)) for at in alone} - {1}


def in_digits(text: str) -> str:
    return _SPELLED.sub(_digits, text)


def _digits(found: re.Match[str]) -> str:
    if not found[3]:
        return _SHARES.get(found[2]) or str(_TENS.get(found[1], 0) + _WORDS[found[2]])
    tens, ten, ones = found[3].rpartition("十")
    return str((10 * _HAN.get(tens, 1) if ten else 0) + _HAN.get(ones, 0))
