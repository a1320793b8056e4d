"""The headings and row names of reports that both the terminal and the page show."""

LIMITS = {
    "Spending": {
        "dollars_per_day": "US dollars a day, at list prices",
        "tokens_per_item": "Tokens for one item or request",
        "tokens_per_list": "Tokens for one run of a list",
        "max_items": "Items in one run, unless it flies them all",
    },
    "Flying": {
        "flock_cap": "Flights at once",
        "murder_size": "Crows in a murder or conspiracy",
        "max_subtasks": "Subtasks in a split",
        "crow_timeout": "Seconds that a model may be silent",
        "requests_per_minute": "Requests a minute from one requester",
        "max_hops": "Times that crows may pass a thread on",
        "lease": "Seconds that an outside crow's claim lasts",
    },
    "Oversight": {
        "jev_threshold": "The risk that quarantines a crow",
        "spot_checks": "The share of unreviewed work that is spot-checked",
        "max_spun_crows": "Crows that Boss may have spun up",
        "idle_after": "Seconds idle before Boss proposes retiring a spun crow",
    },
}
"""What each limit means, in groups."""

WAITING = {
    "case": "quarantine cases",
    "action": "actions to approve",
    "permission": "offers of standing permission",
    "output": "outputs",
    "doubt": "doubtful deliveries",
    "budget": "budgets to raise",
    "note": "proposed notes",
    "plan": "plans",
    "order": "guessed orders",
    "draft": "drafted lists",
    "retire": "proposed retirements",
    "stalled": "stalled jobs",
    "undone": "items left undone",
    "unreviewed": "unreviewed results",
}
"""What a digest counts as waiting for the owner."""

TALLIES = {
    "clear": "Clear",
    "doubtful": "Doubtful",
    "breach": "Breach",
    "unchecked": "Unchecked",
    "good_flagged": "Flagged, and you found it good",
    "bad_flagged": "Flagged, and you found it bad",
    "bad_passed": "Clear, and you found it bad",
}
"""The rows of a replay."""

# The parts of a plan to forget.
GOING = "This goes, also from the briefs, cases and asks that show it"
QUOTING = "This repeats it, and goes too"
STAYING = "This stays, though it has some of the same words"
