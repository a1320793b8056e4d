"""The templates, and the few ways that they write a value."""

import re
from datetime import datetime
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from crows_gateway.page import markup
from crows_shared.display import actions, diffs, labels, results, runs
from crows_shared.display.counts import count
from crows_shared.display.excerpts import excerpts, origin, place
from crows_shared.display.markup import plain
from crows_shared.display.results import what_has_changed
from crows_shared.policy import grants
from crows_shared.protocol.bands import RISK_NAMES, risks
from crows_shared.protocol.names import clip
from crows_shared.protocol.views import AskView

_ADVICE = re.compile(
    r"(?<=[?.]) Answer y(,[a-z ,]*)? or n( with a reason for the crow)?\."
    r"( Until you say y, nothing flies\.)?$"
    r'|\nType exactly "reinstate .* off the roster\.\Z',
    re.MULTILINE,
)


def _when(at: datetime) -> Markup:
    """The browser rewrites it in the owner's time zone."""
    return Markup(f'<time datetime="{at.isoformat(timespec="seconds")}">{at:%d %b %H:%M} UTC</time>')


def _dollars(cost: float | None) -> str:
    if cost is None:
        return "not known"
    return runs.dollars(cost) if cost else "$0.00"


def _count(number: int, noun: str = "", plural: str = "") -> str:
    return count(number, noun, plural) if noun else f"{number:,}"


def _number(value: float) -> str:
    return f"{value:,.15g}"


def _grants(ask: AskView) -> bool:
    """Whether a yes lets the flock spend more than a limit allows."""
    return ask.kind == "budget" or bool(ask.plan and ask.plan.needs)


def _for_buttons(text: str) -> str:
    """An ask's own closing words on what to type, which on the page would not answer it."""
    text = _ADVICE.sub("", text, count=1)
    return re.sub(r" y(?= grants that to this \w+ alone\.$)", " A yes", text)


def _as_text(value: object) -> object:
    return plain(value) if type(value) is str else value


_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    finalize=_as_text,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    "markdown": markup.markdown,
    "marked": markup.marked,
    "referring": markup.referring,
    "highlighted": markup.highlighted,
    "cite": markup.cite,
    "excerpts": excerpts,
    "origin": origin,
    "passage": markup.passage,
    "what_has_changed": what_has_changed,
    "place": place,
    "when": _when,
    "dollars": _dollars,
    "counted": _count,
    "number": _number,
    "for_buttons": _for_buttons,
    "arguments": actions.arguments,
    "in_brief": actions.in_brief,
    "ending": actions.ending,
    "consent": actions.consent,
    "clip": clip,
    "risks": risks,
    "diff_files": diffs.files,
    "gist": runs.gist,
    "left_out": runs.left_out,
    "spent": runs.spent,
    "standing": results.standing,
    "terms": runs.terms,
    "warnings": runs.warnings,
}
_templates.globals |= {
    "OWN_EDITS": runs.OWN_EDITS,
    "RISK_NAMES": RISK_NAMES,
    "ASKS": grants.ASKS,
    "labels": labels,
}
_templates.tests["granting"] = _grants


def html(template: str, **context: Any) -> str:
    return _templates.get_template(template).render(context)
