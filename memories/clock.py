from datetime import UTC, datetime, timedelta
from typing import overload

from django.utils import timezone

TICK = timedelta(milliseconds=1)


def now() -> datetime:
    """The time to the millisecond, so that a time sent over the wire equals the stored one."""
    moment = timezone.now()
    return moment.replace(microsecond=moment.microsecond // 1000 * 1000)


@overload
def iso(moment: datetime) -> str: ...
@overload
def iso(moment: datetime | None) -> str | None: ...
def iso(moment: datetime | None) -> str | None:
    if moment is None:
        return None
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
