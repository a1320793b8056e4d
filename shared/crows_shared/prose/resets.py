"""Reading when a limit lifts from the message that reports it."""

import re
from datetime import datetime, timedelta

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_SPAN = r"(\d{1,9}(?:\.\d{1,12})?) ?(ms|s|m|h|d)(?:ec(?:ond)?|in(?:ute)?|(?:ou)?r|ay)?s?(?![a-z])"
_WAIT = rf"(?i)(?:again|resets?|retry)(?: in| after|delay\W+) ?((?:{_SPAN}(?:,? (?:and )?)?)+)"
_SECONDS = r"(?i)(?:resets_in_seconds|retry.after)\W{1,4}(\d{1,9})\b"
_UNIX_TIME = r"(?:\||resets_at\W{1,4})(\d{10})\b"
_CLOCK = (
    r"(?i)resets? (?:at |on )?(?:([a-z]{3}) (\d\d?),? (?:at )?)?"
    r"(1[0-2]|[1-9])(?::([0-5]\d))? ?([ap])m \(([\w/+-]{1,40})\)"
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def seconds_to_reset(text: str, now: float) -> float | None:
    """A time of day counts only with its zone. A moment needs `now`, and must lie ahead."""
    if wait := re.search(_WAIT, text):
        return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_SPAN, wait[1].lower()))
    if seconds := re.search(_SECONDS, text):
        return float(seconds[1])
    if now and (unix := re.search(_UNIX_TIME, text)):
        return int(unix[1]) - now if int(unix[1]) > now else None
    if now and (clock := re.search(_CLOCK, text)):
        try:
            return _until(clock, now)
        except (KeyError, ValueError, OSError):  # no such zone or date
            return None
    return None


def _until(clock: re.Match[str], now: float) -> float | None:
    from zoneinfo import ZoneInfo

    month, day, hour, minute, half, zone = clock.groups()
    today = datetime.fromtimestamp(now, ZoneInfo(zone)).replace(second=0, microsecond=0)
    then = today.replace(hour=int(hour) % 12 + 12 * (half.lower() == "p"), minute=int(minute or 0))
    if month:
        then = then.replace(month=_MONTHS.index(month.lower()) + 1, day=int(day))
    if then.timestamp() <= now:
        then = then.replace(year=then.year + 1) if month else then + timedelta(days=1)
    wait = then.timestamp() - now
    # A time that has only just passed is more likely a stale message than a wait of a whole day or year.
    return wait if wait < (32 * 86400 if month else 23 * 3600) else None
