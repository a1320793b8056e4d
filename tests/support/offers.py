"""What a yes to an ask would grant, going only by the words that the owner reads."""

import re
from typing import NamedTuple


class Offer(NamedTuple):
    item: float = 0  # the item's budget rises to this
    run: float = 0  # its list's rises by this
    dollars: float = 0  # and the day's by this


def offer_in(words):
    def figure(pattern):
        found = re.search(pattern.replace("N", r"([\d,]+(?:\.\d+)?)"), words)
        return float(found[1].replace(",", "")) if found else 0

    run = figure("needs N more") + figure("by the difference, N")
    return Offer(figure("budget of N tokens"), run, figure(r"another \$N"))
