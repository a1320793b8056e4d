"""Clues in the wording, for the lines that layout alone does not settle."""

import re
from typing import Literal

Contents = Literal["", "tasks", "done", "unwanted", "reference"]

LONGEST_LABEL = 200
_VERBS = frozenset(
    """add analyse analyze arrange ask brainstorm bring buy calculate cancel choose collect compare compose
    confirm create decide describe discuss draw estimate evaluate explain figure find finish fix follow get
    give go implement investigate invite learn look make mow organise organize pay pick prepare proofread
    put read recommend remember remind remove renew replace reply reword rewrite sell send submit suggest
    summarise summarize take tell think tidy translate wash write""".split()  # noqa: SIM905
)
# "Book club" is a title and "Book the hall" a task, so these need more than one word after them.
_VERBS_OR_NOUNS = frozenset(
    """answer book call check clean draft edit email list order outline phone plan print research return
    review schedule set sort text update water""".split()  # noqa: SIM905
)
_NEVER_LAST = frozenset({"a", "an", "the", "and", "or", "but", "because", "whether", "of", "&"})
_SELDOM_LAST = frozenset({"to", "for", "with", "from", "at", "by", "as", "is", "be", "that", "than", "not"})

_WHEN = (
    r"(?:today|tonight|tomorrow|yesterday|(?:this |next |last |the )?(?:week(?:end)?|month|year)"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day|january|february|march|april|may|june|july|august"
    r"|september|october|november|december|so far)"
)
_CONTENTS: dict[Contents, re.Pattern[str]] = {}
_CONTENTS["done"] = re.compile(
    r"(?:already |recently |fully |what (?:s|is|was|has been) )?(?:done|completed?|finished|archived?|checked"
    r"|implemented|shipped|released|delivered|fixed|resolved|closed|merged"
    r"|erledigt|fertig|fait|terminée?s?|hech[oa]s?|completad[oa]s|fatto|feito|concluíd[oa]s|klaar|klart"
    rf"|gedaan|готово|сделано|выполнено|已完成|完成|完了|완료)"
    rf"(?: items?| tasks?| features?| work| bugs| issues| milestones)?(?: in| on)?(?: v| {_WHEN})?"
)
_CONTENTS["unwanted"] = re.compile(
    r"(?:cancell?ed|dropped|rejected|declined|abandoned|obsolete|duplicate|wontfix|non ?goals?|out of scope"
    r"|(?:\w+ ){0,4}(?:not|won t|never) (?:going to \w+|planned|doing|building|do|fix|build|in scope))"
    r"(?: items| tasks| ideas| features| for now| for v| yet)?"
)
_CONTENTS["tasks"] = re.compile(
    r"(?:\w+ )?(?:to ?dos?|to ?do list|backlog|next|next steps|action items|later|someday|wish ?list|bugs)"
    r"|tasks|ideas|in progress|known issues|(?:future|planned|remaining|pending|open)"
    r"(?: work| tasks| items| ideas| features| issues| enhancements| improvements)?"
)
_TITLE = re.compile(
    r"(?:\w+ ){0,2}(?:to ?dos?|to ?do list|tasks|task list|checklist|action items|next steps)"
    rf"(?: list)?(?: for \w+(?: \w+)?)?(?: {_WHEN})?|(?:plans? for |my )?{_WHEN}(?: list)?|(?:my )?list"
    rf"|{_WHEN} {_WHEN}|to ?do later"
    r"|(?:things|stuff) (?:to|i|we|for) .*|(?:here|these|below) (?:is|are|s) .*"
    r"|aufgaben|zu erledigen|à faire|tâches|tareas|pendientes|da fare|tarefas|задачи|дела|список дел"
    r"|待办(?:事项)?|やること(?:リスト)?|할 일"
)
_AREA = re.compile(
    r"work|home|house|personal|family|school|office|admin|commands|chores|shopping|groceries|misc|other"
    r"|urgent|later|someday|inbox|backlog|ideas|doing|in progress|open|(?:high|medium|low) priority"
)
_CONTENTS["reference"] = re.compile(
    r"notes?|references?|(?:useful )?links|resources|background|context|attendees|legend|overview|about"
    r"|introduction|(?:table of )?contents|conventions|guidelines|tech stack|licen[cs]e|see also"
    r"|current stat(?:e|us)|how to(?: run| use| build| contribute)?|usage"
)
_SIGN_OFF = re.compile(r"sent from my .*|(?:last )?updated|thanks|thank you|cheers|(?:kind |best )?regards")
_STAMP = re.compile(r"(?i)\d{1,4}[-./]\d\d?[-./]\d{1,4}|\d\d?:\d\d(?: ?[ap]m)?")
_DECORATED = re.compile(
    r"(\*\*|__)[^*_]++\1:?|[-=*~#]{2,}+ ?[^-=*~#]++[-=*~#]{2,}+|\[\[?[^\[\]]++\]\]?|【.*】"
)
FIELD = re.compile(r"[^\W\d][\w ]{0,20}: |\*\*[^*]{1,30}(?:\*\*:|:\*\*) ")  # as in "Owner: Sam"
_LETTERS = re.compile(r"[^\W\d_]+")


def _name(text: str) -> str:
    """The words alone: "✅ Done (3):" is named "done". Names are short, so long text has none."""
    return " ".join(_LETTERS.findall(text.lower())) if len(text) <= 100 else ""


def is_order(text: str) -> bool:
    """Whether it opens with an English verb of the kind that tasks open with, and is no paragraph."""
    words = text[:100].lower().strip("*_ ").split()
    if len(words) < 2 or (is_sentence(text) and ". " in text and not is_brief(text, 15)):
        return False
    if words[0] in _VERBS_OR_NOUNS:
        return words[1] != "for" and (len(words) > 2 or words[0] in ("call", "email"))
    return words[0] in _VERBS


def is_brief(text: str, words: int) -> bool:
    return len(text) <= 15 * words and len(text.split()) <= words


def is_sentence(text: str) -> bool:
    return text.rstrip("*_\"”')").endswith((".", "!", "?", "。"))


def must_go_on(text: str) -> bool:
    """Whether no sentence could stop where this text does."""
    return text.endswith(",") or text.rpartition(" ")[2] in _NEVER_LAST


def may_go_on(text: str) -> bool:
    return must_go_on(text) or text.rpartition(" ")[2] in _SELDOM_LAST


def names_finished(text: str) -> bool:
    """A bare "Archive" may be something to do, so it counts only with a label's colon."""
    return text.lower() != "archive" and contents(text) == "done"


def contents(heading: str) -> Contents:
    """What a heading says of the lines under it. One in quotes is only a name, as of a milestone."""
    name = "" if heading.startswith(tuple("'\"\u2018\u201c")) else _name(heading.partition(" (")[0])
    return next((kind for kind, names in _CONTENTS.items() if names.fullmatch(name)), "")


def names_a_list(text: str) -> bool:
    return bool(_TITLE.fullmatch(_name(text)) or _STAMP.fullmatch(text)) and not is_order(text)


def names_a_group(text: str) -> bool:
    named = contents(text) not in ("", "tasks") and text.lower() != "archive"
    return named or names_a_list(text) or bool(_AREA.fullmatch(_name(text)))


def is_label(text: str) -> bool:
    return len(text) <= LONGEST_LABEL and (text.endswith((":", "\uff1a")) or bool(_DECORATED.fullmatch(text)))


def signs_off(text: str) -> bool:
    return bool(_SIGN_OFF.fullmatch(_name(text)))
