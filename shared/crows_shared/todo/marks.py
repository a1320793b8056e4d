"""The marks on one line: its bullet, and the box, keyword or tag that says whether it is open."""
# ruff: noqa: RUF001 (look-alike characters are the subject here)

import re
from collections.abc import Iterable, Mapping
from typing import Literal

from crows_shared.todo import words

State = Literal["", "open", "done", "cancelled", "crossed"]
"""A cross means cancelled beside empty boxes and not yet done beside ticks alone, so the list decides."""

KEYWORDS: dict[str, State] = {
    **dict.fromkeys(("TODO", "DOING", "WAITING", "STARTED", "IN-PROGRESS", "WIP", "SOMEDAY"), "open"),
    **dict.fromkeys(("NOW", "NEXT", "LATER", "WAIT", "HOLD"), "open"),
    **dict.fromkeys(("DONE", "Done:", "done:", "COMPLETED"), "done"),
    **dict.fromkeys(("CANCELED", "CANCELLED"), "cancelled"),
}
_EVERYDAY_WORDS = ("NOW", "NEXT", "LATER", "WAIT", "HOLD")
_TICKS = "✓✔✅☑☒🗹🗸√"
_GLYPHS: dict[str, State] = {
    **dict.fromkeys("☐□▢◻⬜🔲🔳❏❑", "open"),
    **dict.fromkeys(_TICKS, "done"),
    **dict.fromkeys("❌❎✗✘✖", "crossed"),
}

_BULLET = re.compile(
    r"(?:-{1,2}>|={1,2}>|--|[-*+–—])(?=\s|$)"
    r"|[-–](?=[^\W\d_]|\[)|\*(?=[^\W\d_][^*]*+$)"
    r"|[•◦▪▫‣⁃·∙・●○■◆◇❖►▶▸➢➤➔➜→⇒🔹🔸👉①-⑳\uf0a7\uf0a8\uf0b7\uf076\uf0d8\uf0fc]\ufe0f?|\d\ufe0f?\u20e3"
    r"|[o§](?=\t|  )"
    r"|\d{1,4}(?:\.\)|[.)])(?=\s|$|[^\W\d_]{2}|\[)|\(\d{1,3}\)(?=\s)"
    r"|\d{1,3}[、．）]|\d{1,2}(?::| [-–])(?= \D)"
)
# These are bullets only as part of a sequence: "E. coli" and "1.5 litres" are not.
COUNTER = re.compile(
    r"(?:\(?(?:[a-z]|[ivx]{2,4})\)|(?:[a-zA-Z]|[ivxIVX]{2,4})[.)]|\d\d?(?:\.\d\d?)+\.?)(?=\s)"
)
_BOX = re.compile(r"\\?\[ {0,2}([^\w\s\]]\ufe0f?|[a-zX_]|) {0,2}\\?\](?![(\]])|\(([ xX])\)(?=\s)")
_SPELLED_BOX = re.compile(r"(FALSE\t|\[TODO\]|\[todo\])|TRUE\t|(?i:[\[(]done[\])])(?= )|:white_check_mark:")
_TODO_TXT_DONE = re.compile(r"x\s+(?![=<>*/]|(?:rays?|axis)\b)")
_DONE_TAG = re.compile(r"(?<!\S)@(?:done|cancell?ed)(?:\([^()]*+\)|(?=$| +[@#]))")
_DONE_WORD = r"(?:done|completed|finished|implemented|shipped|resolved|cancell?ed|erledigt)"
_DATE = r"(?: (?:on )?\d[\d./-]*+)?"
_DONE_ENDING = re.compile(
    rf"(?i:(?:\s[-–—]{{1,2}}>?|\s=>|\s→|:|\t)\s*+\**{_DONE_WORD}{_DATE}[.!*]*+"
    rf"|.[(\[](?:{_DONE_WORD}|complete|fixed)"
    r"(?:[ ,:]++(?:\d|on |last |yesterday|today)[^()\[\]]*+)?[)\]]|\s\[x\])$"
)
_BARE_DONE = re.compile(
    rf"(?:\s\**(?:DONE|COMPLETED?|FIXED)[.!*]*+|[{_TICKS}]\ufe0f?(?i: ?\**(?:{_DONE_WORD}|complete)\**)?)"
    rf"(?:{_DATE}| \([^()]*+\))$|❌ \d{{4}}-\d\d-\d\d$"
)
_STILL_TO_DO = re.compile(r"(?i:^(?:get|have) .*|\b(?:it|are|when|once|until|nearly|almost|half|say|says))$")
_STRUCK = re.compile(r"(?:~~[^~]++~~|~[^~\d][^~]*+~|<(s|del|strike)>[^<]++</\1>)\s*+(?:$|[-–—:(.,](?!>)(.*))")


def take_bullet(text: str, pattern: re.Pattern[str] = _BULLET) -> tuple[str, str]:
    """The bullet or number, if there is one, and the text after it."""
    found = pattern.match(text)
    return (found[0], text[found.end() :].lstrip()) if found else ("", text)


def take_box(text: str) -> tuple[State, str]:
    """The state that a leading checkbox or tick gives, and the text after it."""
    if state := _GLYPHS.get(text[:1]):
        return state, text[1:].lstrip("\ufe0e\ufe0f").lstrip()
    if box := _SPELLED_BOX.match(text):
        return "open" if box[1] else "done", text[box.end() :].lstrip()
    if not (box := _BOX.match(text)):
        return "", text
    mark, rest = (box[1] or box[2] or " ")[0], text[box.end() :].lstrip()
    if mark in "xXv×" or _GLYPHS.get(mark) in ("done", "crossed"):
        return "done", rest
    return "cancelled" if mark == "-" else "open", rest


def take_keyword(text: str, keywords: Mapping[str, State], bulleted: bool) -> tuple[State, str]:
    """The state that a leading keyword or todo.txt's "x" gives, and the text after it."""
    if not bulleted and (done := _TODO_TXT_DONE.match(text)):
        return "done", text[done.end() :]
    word, _, rest = text.partition(" ")
    state = keywords.get(word) or keywords.get(word.strip("*:"))
    if not state or not rest:
        return "", text
    if not bulleted and (word in _EVERYDAY_WORDS or words.names_a_list(text) or words.names_finished(text)):
        return "", text
    return state, rest.lstrip().removeprefix("- ")


def row_state(cells: Iterable[str]) -> State:
    """Whether any of a table row's cells says that it is closed."""
    cells = ["done" if cell in ("x", "X", "100%") or take_box(cell)[0] == "done" else cell for cell in cells]
    said = {words.contents(cell) for cell in cells if cell.lower() != "archive"}
    return "cancelled" if "unwanted" in said else "done" if "done" in said else ""


def closing_state(text: str, marked_open: bool) -> State:
    """The state given by marks that can only be read once wrapped lines are joined."""
    if struck := _STRUCK.match(text):
        remark = (struck[2] or "").strip()
        return "" if words.is_order(remark) or "instead" in remark else "cancelled"
    if text.count("\u0336") * 2 >= len(text.replace(" ", "")) > 0:
        return "cancelled"
    ending = text[-120:]
    if _DONE_TAG.search(ending) or _DONE_ENDING.search(ending):
        return "done"
    if bare := _BARE_DONE.search(ending):
        if marked_open and bare[0][0] in _TICKS and len(bare[0]) <= 2:
            return ""  # An empty box outweighs a tick with no date, which may be decoration.
        # "Mark the ticket as DONE" and "Get the taxes DONE" are still to do.
        before = ending[: bare.start()].rstrip()
        still_to_do = "DONE" in bare[0] and _STILL_TO_DO.search(before)
        return "" if still_to_do or words.may_go_on(before.lower().rstrip(",")) else "done"
    return ""
