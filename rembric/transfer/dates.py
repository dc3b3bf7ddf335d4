"""Dates as programs and people write them. Without a zone it is UTC; without a day, the first."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

from memories import clock
from memories.errors import InvalidInput

ORDERS = ("day-first", "month-first")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_TIME = re.compile(
    r"(?:,?\s+(?:at\s+)?|T)(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*([ap]m)?\s*"
    r"(?:z|utc|gmt)?\s*([+-]\d\d(?::?\d\d)?)?$",
    re.IGNORECASE,
)
_YEAR_LAST = re.compile(r"(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")


def parse(field: str, value: object, order: str = "") -> datetime:
    """`order` is one of `ORDERS`, for a date such as 01/02/2026."""
    moment = None
    with suppress(ValueError, OverflowError):
        if isinstance(value, datetime):
            moment = value
        elif isinstance(value, int | float) and not isinstance(value, bool):
            moment = _from_number(value)
        elif isinstance(value, str) and len(value) < 100:
            moment = _from_text(" ".join(value.split()), order)
    if moment is None or not 1900 <= moment.year < 3000:
        raise InvalidInput(f"{field}: is not a date that can be read. Write it as 2026-01-31.")
    moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return moment.replace(microsecond=moment.microsecond // 1000 * 1000)


def orders_allowed(text: str) -> set[str]:
    """The orders in which the text can be read. Empty when the order makes no difference."""
    match = _YEAR_LAST.match(text.strip())
    if match is None or int(match[1]) == int(match[3]):
        return set()
    if match[2] == "." and int(match[3]) <= 12:  # Dots put the day first, unless told otherwise.
        return set()
    months = {"day-first": match[3], "month-first": match[1]}
    return {order for order, month in months.items() if int(month) <= 12}


def _from_number(number: float) -> datetime | None:
    if 20_000 < number < 80_000:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    if number < 1e8:
        return None
    return _EPOCH + timedelta(milliseconds=number if number > 1e11 else number * 1000)


def _from_text(text: str, order: str) -> datetime | None:
    with suppress(ValueError):
        if re.match(r"\d{4}-|\d{8}(T|$)", text):
            return datetime.fromisoformat(text)
    if month := re.fullmatch(r"(\d{4})(?:[/.年-](\d\d?)月?)?|(\d\d?)[/.-](\d{4})", text):
        return datetime(int(month[1] or month[4]), int(month[2] or month[3] or 1), 1, tzinfo=UTC)
    if re.fullmatch(r"\d+([.,]\d+)?", text):
        return _from_number(float(text.replace(",", ".")))
    if re.fullmatch(r"\w{3}, \d\d? \w{3} \d{4} [\d:]+ \S+", text):
        moment = parsedate_to_datetime(text)  # It drops a zone whose name it does not know.
        return moment if moment.tzinfo or text.endswith("-0000") else None
    time = _TIME.search(text)
    day = _day(text[: time.start()] if time else text, order)
    if day is None or time is None:
        return day
    hour = int(time[1]) % 12 + 12 * (time[4].lower() == "pm") if time[4] else int(time[1])
    zone = datetime.fromisoformat(f"2000-01-01T00:00{time[5] or 'Z'}").tzinfo
    seconds = timedelta(seconds=float((time[3] or "0").replace(",", ".")))
    return day.replace(hour=hour, minute=int(time[2]), tzinfo=zone) + seconds


def _day(text: str, order: str) -> datetime | None:
    if match := re.fullmatch(r"(\d{4})[/.年-](\d\d?)[/.月-](\d\d?)日?", text):
        year, month, day = map(int, match.groups())
    elif match := _YEAR_LAST.fullmatch(text):
        allowed = orders_allowed(text)
        if len(allowed) == 2 and not order:
            return None
        day, month, year = int(match[1]), int(match[3]), int(match[4])
        if "month-first" in ({order} if order else allowed):
            day, month = month, day
    else:
        words = [word[:3] for word in re.findall("[a-z]{3,}", text.lower()) if word[:3] in _MONTHS]
        numbers = re.findall(r"\d+", text)
        if re.fullmatch(r"[A-Za-z]+[., -]+\d{4}", text):
            numbers.insert(0, "1")
        if len(words) != 1 or len(numbers) != 2 or ":" in text:
            return None
        day, year = map(int, sorted(numbers, key=lambda number: len(number) == 4))
        month = _MONTHS.index(words[0]) + 1
    if year < 100:
        year += 1900 if year >= 69 else 2000
        if year > clock.now().year + 1:  # As in 26-01-31, whose year came first.
            return None
    return datetime(year, month, day, tzinfo=UTC)
