from datetime import UTC, datetime

from django.utils import timezone


def now() -> datetime:
    """The time to the millisecond, so that a time sent over the wire equals the stored one."""
    moment = timezone.now()
    return moment.replace(microsecond=moment.microsecond // 1000 * 1000)


def iso(moment: datetime | None) -> str | None:
    if moment is None:
        return None
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
