"""The fixed forms of an order to Boss."""

import re

_AND = r" ?, ?(?:and )?| and "
_NAMES = rf"[^ ,]+?(?:(?:{_AND})[^ ,]+?)*"
_NEST = r"#?(\S+?)"  # the page writes a nest as #name
_FORMS = {
    "spin": r"spin up ([^ :]+?)(?: as (\w+))?(?: ?: ?(.+?))?",
    "create": rf"create nest {_NEST}(?: with ({_NAMES}))?",
    "add": rf"add ({_NAMES}) to {_NEST}",
    "remove": rf"remove ({_NAMES}) from {_NEST}",
}
LONGEST_ORDER = 4000

Order = tuple[str, tuple[str, ...]]


def parse_orders(text: str) -> list[Order]:
    """One order a line, or none unless every line is in a fixed form."""
    orders = []
    for line in filter(None, (" ".join(line.split()) for line in text.splitlines())):
        matches = ((verb, re.fullmatch(f"{form}[.!]?", line, re.IGNORECASE)) for verb, form in _FORMS.items())
        if not (order := next(((verb, match.groups("")) for verb, match in matches if match), None)):
            return []
        orders.append(order)
    return orders


def split_names(names: str) -> list[str]:
    return re.split(_AND, names, flags=re.IGNORECASE)
