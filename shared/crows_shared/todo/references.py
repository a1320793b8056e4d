"""The words by which an entry names itself, or another that it comes after. `links` looks them up."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from crows_shared.prose.citations import without_code
from crows_shared.todo.recurring import without_dates

Span = tuple[str, str]
"""An id, and the end of its range if it starts one."""
Kind = Literal["number", "id", "name", "previous", "none"]


class Reference(NamedTuple):
    kind: Kind
    first: str = ""
    last: str = ""  # of a range
    said: str = ""  # the whole mark
    firm: bool = True  # false: it may be prose, so it counts only if it fits an earlier entry
    sure: bool = False  # it is a mark even if nothing in the list looks like it


_NOUN = r"(?:items?|tasks?) "
_NUMBER = r"\d{1,5}(?:\.\d{1,3}){0,2}"
_ISSUE = r"(?:(?!t\d)[a-z][a-z\d]{0,9}-|#)\d{1,7}(?!\.?\w)"
_KEY = rf"(?:{_ISSUE}|[a-z]{{1,10}}-?{_NUMBER}[a-z]?|#?{_NUMBER})"
_ONE = rf"(?:{_NOUN})?{_KEY}(?![\w%/]|[:.]\d)"
_TO = r"(?: ?[-\u2013] ?| to | through |\.\.)"
_ASIDE = r" \([^()\n]{1,80}\)"
_AND = rf"(?:{_ASIDE})?(?:,? (?:and|&) |, ?| ?\+ ?)"
_SEVERAL = rf"(?P<several>{_ONE}(?:(?:{_TO}|{_AND}){_ONE}){{0,200}})"
_PREVIOUS = r"(?P<previous>(?:the )?(?:(?:previous|preceding|above) (?:item|task)|(?:item|task) above)\b)"
_DEPENDS = r"depend(?:s|ing|ent)?(?: only)? on|blocked[- ]by"
_LEADS = (
    rf"{_DEPENDS}|after|requires|needs|wait(?:s|ing)? (?:for|on)|(?:builds?|building|based) on"
    r"|(?:results?|outputs?) (?:of|from)"
)
_EVERYDAY_LEAD = re.compile(r"requires|needs|wait|based", re.IGNORECASE)
_KEYS = r"after|depends[-_ ]?on|depends|deps?|dependencies|blocked[-_ ]?by|prerequisites?"

_MARK = re.compile(
    rf"(?:⛔\ufe0f? ?(?P<stop>[\w-]++(?:, ?[\w-]++)*+)(?! (?:\d|above))"
    rf"|(?<![\w/-])(?P<key>{_KEYS})\**::?\**(?P<space> *+)(?=(?P<value>[^\n;)\]]{{0,300}}))"
    rf"|\b(?:(?P<lead>{_LEADS}) (?:both )?|(?={_NOUN}|the |previous|preceding))(?:{_SEVERAL}|{_PREVIOUS}))",
    re.IGNORECASE,
)
_HINT = re.compile(r"⛔|item|task|after|dep|block|wait|requi|needs|build|based|result|output")
_VALUE = re.compile(rf"{_SEVERAL}|{_PREVIOUS}|(?P<none>none|nothing)(?! of)\b", re.IGNORECASE)
_PART = re.compile(rf"(?:{_NOUN})?(?P<first>{_KEY})(?:{_TO}(?:{_NOUN})?(?P<last>{_KEY}))?")
_HAS_NOUN = re.compile(_NOUN, re.IGNORECASE)
_DRESSED = re.compile(
    rf"(?:\*\*|[`\[])((?:{_NOUN})?[a-z]{{1,10}}[- ]?{_NUMBER}[a-z]?)(?:\*\*|[`\]])", re.IGNORECASE
)
_NOT_ITS_OWN = re.compile(rf"(?:\bnot|n['\u2019]t|\bno longer|\bt\d+|\b{_NOUN}{_NUMBER}) $", re.IGNORECASE)
_ENDED = re.compile(r" *+(?:$|[^\w\s'\u2019-]|\w+:\S)", re.MULTILINE)
_THIS_LIST = r"(?:th(?:e|is) )?(?:todo )?(?:list|plan|above)\b"
_ELSEWHERE = re.compile(rf" (?:of|on) (?!{_THIS_LIST})", re.IGNORECASE)
_MAYBE_ELSEWHERE = re.compile(
    rf" (?:in|from|under) (?!{_THIS_LIST})(?:(?:the|this|that|my|our|their|his|her|each)\b|\S+(?:\.\w|'s))",
    re.IGNORECASE,
)
_NO_LINK = re.compile(
    r"\b(?:agenda|line|menu|invoice|order|action|work|catalog(?:ue)?|stock|list|quiz|exam|survey"
    r"|before|blocks|unblocks|unlike|not|except|than|without|independent of)[ -]$",
    re.IGNORECASE,
)

_TAG = re.compile(r"(?:🆔\ufe0f? ?|(?<![\w/-])(?:id:(?=\w)|id:: ?))([\w-]++)")
_LABEL = re.compile(
    r"[\[(*]*+(?:(?:task|item) #?(?P<number>\d++(?:\.\d++)*+)"
    r"|(?P<outline>\d++(?:\.\d++)++|\d++(?=[.)] ))[.)]? "
    r"|(?:task )?(?P<id>#\d++|(?:t\d++|[a-z]{1,10}(?:-\d++|\d\d++|\d(?=[\]:.)])))(?:\.\d++)*+[a-z]?)"
    r"(?![\w-]))",
    re.IGNORECASE,
)
_STEP = re.compile(r"^[ \t]*+[-*+] \[.\]\*? (.+)", re.MULTILINE)
_FIELDS = re.compile(r"\s+(?:[📅⏳🛫✅❌➕🔁⏫🔼🔽🔺⏬🆔⛔].*|@done\b.*|\[\w+:: .*)")  # noqa: RUF001

_ORDERING = re.compile(
    rf"\b(?:(?P<before>blocks?|before)|{_DEPENDS}|after|requires?|needs?)\b", re.IGNORECASE
)
_NO_ORDERING = re.compile(r"\b(?:not|no|parallel|independent\w*)\b|n['\u2019]t", re.IGNORECASE)
_ID = r"\b[a-z]{1,10}-?\d{1,5}[a-z]?\b"
_IDS = re.compile(rf"({_ID})(?:{_TO}({_ID}|\d{{1,5}}\b))?")
_REMARK = re.compile(r"\([^()\d]*+\)")


def name_of(text: str) -> str:
    """An entry's words, less the dates and marks that ticking it may add."""
    return _FIELDS.sub("", without_dates(text)).strip("\"'\u201c\u201d.")


def orderings(context: str) -> Iterator[tuple[list[Span], list[Span]]]:
    """The earlier and the later ids of each clause such as "T008 blocks T009, T015"."""
    for clause in re.split(r"[;\n]|\. ", _REMARK.sub("", context.casefold())):
        verbs = list(_ORDERING.finditer(clause))
        if len(verbs) == 1 and not _NO_ORDERING.search(clause):
            left, right = _IDS.findall(clause[: verbs[0].start()]), _IDS.findall(clause[verbs[0].end() :])
            if left and right:
                yield (left, right) if verbs[0]["before"] else (right, left)


def tags(text: str) -> list[str]:
    return [each.casefold() for each in _TAG.findall(text)] if "🆔" in text or "id:" in text else []


def label(text: str) -> tuple[str, str]:
    """The number or the id that an entry starts with."""
    found = _LABEL.match(text)
    return (found["number"] or found["outline"] or "", (found["id"] or "").casefold()) if found else ("", "")


def unlabelled(text: str) -> str:
    return text[found.end() :] if (found := _LABEL.match(text)) else text


def steps(notes: str) -> list[str]:
    """The entries with a box of their own under an entry."""
    return _STEP.findall(notes)


def references(text: str) -> Iterator[Reference]:
    if not _HINT.search(lower := text.lower()):
        return
    text = without_code(_DRESSED.sub(r"\1", text))
    for mark in _MARK.finditer(text):
        if mark["stop"]:
            is_field = bool(_ENDED.match(text, mark.end()))
            for id in re.findall(r"[\w-]+", mark["stop"].casefold()):
                yield Reference("id", id, said=mark[0], firm=is_field, sure=any(map(str.isdigit, id)))
        elif mark["key"]:
            if not (mark["key"].lower() == "after" and "before:" in lower):
                yield from _in_field(mark)
        else:
            yield from _in_prose(mark, text)


def _in_field(mark: re.Match[str]) -> Iterator[Reference]:
    value = mark["value"].strip() if mark["space"] else (mark["value"].split() or [""])[0]
    said, found = mark[0] + value, _VALUE.match(value)
    is_tag = not mark["space"] or "::" in mark[0]
    if found and found["none"]:
        yield Reference("none")
    elif found and found["previous"]:
        yield Reference("previous", said=said, sure=True)
    elif (
        found
        and not (is_tag and value[0].isalpha())
        and (_ENDED.match(value, found.end()) or value[0].isalpha())
    ):
        if not re.match(r"\d{4}-\d\d", value):
            yield from _parts(found["several"], mark[0] + found[0], firm=True, ended=True, numbered=True)
    elif is_tag:
        for id in re.findall(r"[\w-]+", value.casefold()):
            yield Reference("id", id, said=said, firm=id[0].isalpha(), sure="::" in mark[0])
    elif quoted := re.findall(r'["\u201c]([^"\u201d]+)["\u201d]', value) if value[:1] in '"\u201c' else []:
        yield from (Reference("name", name_of(each), said=said, sure=True) for each in quoted)
    else:
        names = dict.fromkeys(map(name_of, (value, *value.split(","))))
        yield from (Reference("name", each, said=said) for each in names if each)


def _in_prose(mark: re.Match[str], text: str) -> Iterator[Reference]:
    lead, several, end = mark["lead"], mark["several"], mark.end()
    has_noun = not several or bool(_HAS_NOUN.match(several))
    if has_noun and (_ELSEWHERE.match(text, end) or (not lead and _MAYBE_ELSEWHERE.match(text, end))):
        return
    ruled_out_by = _NOT_ITS_OWN if lead else _NO_LINK
    if lead != "after" and ruled_out_by.search(text, max(0, mark.start() - 20), mark.start()):
        return
    may_be_sure = not _EVERYDAY_LEAD.match(lead or "")  # as in "waiting on item 4471" or "needs T800 parts"
    if not several:
        yield Reference("previous", said=mark[0], firm=bool(lead), sure=may_be_sure)
    elif lead or has_noun:
        ended = bool(_ENDED.match(text, end))
        numbered = has_noun or (ended and bool(re.fullmatch(_DEPENDS, lead, re.IGNORECASE)))
        firm = bool(lead) and not (
            has_noun and _MAYBE_ELSEWHERE.match(text, end) and "result" not in lead.lower()
        )
        for each in _parts(several, mark[0], firm=firm, ended=ended, numbered=numbered):
            yield each._replace(sure=each.sure and may_be_sure)


def _parts(several: str, said: str, *, firm: bool, ended: bool, numbered: bool) -> Iterator[Reference]:
    """`numbered`: a bare number means an entry, and not an hour or an amount."""
    for part in _PART.finditer(re.sub(_ASIDE, "", several.casefold())):
        first, last = part["first"], part["last"] or ""
        if first[0] == "#" and _HAS_NOUN.match(several):
            first, last = first[1:], last.lstrip("#")
        if not first[0].isdigit():
            is_task = bool(re.fullmatch(r"t\d{3}[a-z]?", first))  # as spec-kit numbers them
            yield Reference("id", first, last, said, firm and (ended or is_task), is_task)
        elif numbered:
            is_plain = len(first) < 3 or bool(_HAS_NOUN.match(several))  # and no year or version
            yield Reference("number", first, last, said, firm, is_plain)
