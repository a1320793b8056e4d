"""The numbers of a Word file's clauses and lists. People cite them, but the file holds only their rules."""

import re
from collections import defaultdict

from crows_shared.documents.formats.office import Element

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_ROMAN = list(
    zip(
        (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1),
        ["m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"],
        strict=True,
    )
)


def value(element: Element, path: str) -> str:
    """The setting at a path such as "pPr/pStyle", or nothing."""
    found = None if element is None else element.find("/".join(W + step for step in path.split("/")))
    return "" if found is None else str(found.get(f"{W}val", ""))


class Numbering:
    def __init__(self, numbering: list[Element], styles: list[Element]) -> None:
        self._styles = {style.get(f"{W}styleId"): style for style in styles}
        self._lists = {rule.get(f"{W}numId"): rule for rule in numbering if rule.tag == f"{W}num"}
        self._levels = {
            rule.get(f"{W}abstractNumId"): {
                int(level.get(f"{W}ilvl")): level for level in rule.findall(f"{W}lvl")
            }
            for rule in numbering
            if rule.tag == f"{W}abstractNum"
        }
        self._counts: defaultdict[str, dict[int, int]] = defaultdict(dict)
        self._restarted: set[tuple[str, int]] = set()

    def label(self, paragraph: Element) -> str:
        """Counts the paragraph, so call it once for each, in order."""
        id, depth = self._setting(paragraph, "numId"), int(self._setting(paragraph, "ilvl") or 0)
        if (rule := self._lists.get(id)) is None:
            return ""
        shared = value(rule, "abstractNumId")  # lists with the same one count on from each other
        levels, counts = dict(self._levels.get(shared, {})), self._counts[shared]
        for override in rule.findall(f"{W}lvlOverride"):
            at = int(override.get(f"{W}ilvl"))
            if (own := override.find(f"{W}lvl")) is not None:
                levels[at] = own
            if (
                at == depth
                and (id, at) not in self._restarted
                and (start := value(override, "startOverride"))
            ):
                self._restarted.add((id, at))
                counts[at] = int(start) - 1
        for at in range(depth + 1):
            counts.setdefault(at, int(value(levels.get(at), "start") or 0) - (at == depth))
        counts[depth] += 1
        for deeper in [at for at in counts if at > depth]:
            del counts[deeper]
        level = levels.get(depth)
        if value(level, "numFmt") == "bullet":
            return "-"
        legal = level is not None and level.find(f"{W}isLgl") is not None

        def number(found: re.Match[str]) -> str:
            at = int(found[1]) - 1
            return _spelt(counts.get(at, 1), "decimal" if legal else value(levels.get(at), "numFmt"))

        return re.sub(r"%(\d)", number, value(level, "lvlText"))

    def _setting(self, paragraph: Element, name: str) -> str:
        """The paragraph's own, or else that of its style or of one that this is based on."""
        found, style = value(paragraph, f"pPr/numPr/{name}"), value(paragraph, "pPr/pStyle")
        seen = set()
        while not found and style in self._styles and style not in seen:
            seen.add(style)
            found, style = (
                value(self._styles[style], f"pPr/numPr/{name}"),
                value(self._styles[style], "basedOn"),
            )
        return found


def _spelt(number: int, form: str) -> str:
    if form == "none":
        return ""
    if form.endswith("Letter"):
        spelt = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif form.endswith("Roman"):
        spelt = ""
        for worth, letters in _ROMAN:
            times, number = divmod(number, worth)
            spelt += letters * times
    else:
        spelt = f"{number:02}" if form == "decimalZero" else str(number)
    return spelt.upper() if form.startswith("upper") else spelt
