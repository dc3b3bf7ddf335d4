"""Reads the times that a query names, in English or as ISO dates. Days are those of UTC."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np

from memories.errors import InvalidInput
from memories.search.columns import Floats

_DAY = 86_400
_MOST_PERIODS = 4
_YEARS_BACK = 10  # How many of its occurrences a date without a year stands for.

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_WEEKDAYS = "mon tue wed thu fri sat sun".split()  # noqa: SIM905
_NUMBERS = "zero one two three four five six seven eight nine ten".split()  # noqa: SIM905
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}

_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY_NUMBER = r"(?P<day>[0-3]?[0-9])(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)[0-9]{2})"
_COUNT = rf"(?P<count>[0-9]{{1,3}}|an?|a few|a couple of|{'|'.join(_NUMBERS)})"
_UNIT = r"(?P<unit>day|week|month|year)"
# A bare month or year needs a preposition: "may" is a verb, and 2048 a size.
_WITHIN = r"(?:in|during|of|from|since|early|late|mid|last)[ -]"
_TIMED = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?P<seconds>:\d\d)?")
_HINT = re.compile(rf"[0-9]|day|week|month|year|morning|night|{'|'.join(_MONTHS)}")
_EXPRESSIONS = [
    re.compile(rf"\b{pattern}\b")
    for pattern in (
        rf"{_YEAR}-(?P<month>[01][0-9])(?:-(?P<day>[0-3][0-9]))?",
        rf"{_DAY_NUMBER} (?:of )?(?!may (?![0-9])\w){_MONTH}(?:,? ?{_YEAR})?",
        rf"{_MONTH} {_DAY_NUMBER}(?:,? ?{_YEAR})?",
        rf"{_MONTH},? (?:of )?{_YEAR}",
        rf"{_WITHIN}{_MONTH}",
        rf"{_WITHIN}{_YEAR}",
        rf"{_COUNT} {_UNIT}s? (?P<ago>ago)",
        rf"(?:last|past) {_COUNT} {_UNIT}s",
        rf"(?P<which>last|past|this) {_UNIT}",
        r"(?P<named>today|this morning|yesterday|last night)",
        r"(?:last|on) (?P<weekday>mon|tues|wednes|thurs|fri|satur|sun)day",
    )
]


class Period(NamedTuple):
    start: datetime
    end: datetime


def periods_in(text: str, now: datetime) -> tuple[list[Period], str]:
    """The periods, and the rest of the text."""
    text = " ".join(text.lower().split())
    if not _HINT.search(text):
        return [], text
    today = now.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    found: list[list[Period]] = []
    for expression in _EXPRESSIONS:
        while len(found) < _MOST_PERIODS and (match := expression.search(text)):
            found.append(list(_read(match.groupdict(), today)))
            text = f"{text[: match.start()]} | {text[match.end() :]}"
    return [period for periods in found for period in periods], text


def period_named(name: str, text: str, now: datetime) -> Period:
    """For a filter: an ISO moment, or words for a day or a longer period, which is the latest."""
    if timed := _TIMED.match(text):
        try:
            moment = datetime.fromisoformat(text)
            moment = moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
            return Period(moment, moment + timedelta(seconds=1 if timed["seconds"] else 60))
        except (ValueError, OverflowError):
            raise InvalidInput(f"{name}: there is no such time.") from None
    # A bare weekday, month or year needs the preposition that it would have in a sentence.
    for wording in (text, f"on {text}", f"in {text}"):
        periods, _ = periods_in(wording[:100], now)
        if periods:
            return next((each for each in periods if each.start <= now), periods[0])
    raise InvalidInput(f"{name}: give a date such as 2026-03-14, or words such as 'last week'.")


def closeness(moments: Floats, periods: list[Period]) -> Floats:
    """1 inside a period. It fades within days, more slowly afterwards: people report late."""
    nearness = np.zeros(len(moments), np.float32)
    earliest, latest = moments.min(), moments.max()
    for period in periods:
        start, end = period.start.timestamp(), period.end.timestamp()
        corners = [start - 4 * _DAY, start, end, end + 14 * _DAY]
        if corners[0] < latest and earliest < corners[-1]:
            np.maximum(nearness, np.interp(moments, corners, [0, 1, 1, 0]), out=nearness)
    return nearness


def _read(parts: dict[str, str | None], today: datetime) -> Iterator[Period]:
    if unit := parts.get("unit"):
        yield _relative(unit, parts, today)
    elif named := parts.get("named"):
        yield _days(today - timedelta(named in ("yesterday", "last night")), 1)
    elif weekday := parts.get("weekday"):
        days_back = (today.weekday() - _WEEKDAYS.index(weekday[:3])) % 7 or 7
        yield _days(today - timedelta(days_back), 1)
    else:
        stated = parts.get("year")
        for year in [int(stated)] if stated else range(today.year, today.year - _YEARS_BACK, -1):
            try:
                yield _calendar(year, parts.get("month"), parts.get("day"))
            except ValueError:
                continue  # There is no such day.


def _relative(unit: str, parts: dict[str, str | None], today: datetime) -> Period:
    length = timedelta(_UNIT_DAYS[unit])
    tomorrow = today + timedelta(1)
    if parts.get("ago"):
        middle = today + timedelta(0.5) - _count(parts["count"] or "") * length
        return Period(middle - length / 2, middle + length / 2)
    if parts.get("which") not in ("this", "last"):
        return Period(today - _count(parts.get("count") or "one") * length, tomorrow)
    start = _start_of(unit, today)
    if parts["which"] == "this":
        return Period(start, tomorrow)
    return Period(_start_of(unit, start - timedelta(1)), start)


def _count(text: str) -> int:
    if text.isdigit():
        return int(text)
    return _NUMBERS.index(text) if text in _NUMBERS else {"a few": 3, "a couple of": 2}.get(text, 1)


def _start_of(unit: str, day: datetime) -> datetime:
    return {
        "day": day,
        "week": day - timedelta(day.weekday()),
        "month": day.replace(day=1),
        "year": day.replace(month=1, day=1),
    }[unit]


def _calendar(year: int, month: str | None, day: str | None) -> Period:
    if month is None:
        return Period(datetime(year, 1, 1, tzinfo=UTC), datetime(year + 1, 1, 1, tzinfo=UTC))
    number = int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1
    start = datetime(year, number, int(day or 1), tzinfo=UTC)
    return _days(start, 1) if day else Period(start, (start + timedelta(31)).replace(day=1))


def _days(start: datetime, count: int) -> Period:
    return Period(start, start + timedelta(count))
