"""What doctor says about the sweeps."""

from datetime import timedelta

from django.conf import settings

from memories import clock
from memories.models import SweepState
from memories.sweeps.registry import all_sweeps

OVERDUE_AFTER = timedelta(minutes=10)


def sweep_warnings() -> list[str]:
    """Sentences for any caller: they name no project and quote no text."""
    now = clock.now()
    states = list(SweepState.objects.filter(name__in=list(all_sweeps())).order_by("name"))
    warnings = [
        f"The sweep {state.name} is failing ({state.error}, {state.failures} in a row). "
        "The log has the details."
        for state in states
        if state.failures
    ]
    if settings.BROKER_URL and not states:
        warnings.append(
            "No worker has ever run, so nothing is learned or backed up. Start `rembric worker`."
        )
    overdue = [
        state.name
        for state in states
        if state.due_at < now - OVERDUE_AFTER and not (state.leased_until or now) > now
    ]
    if overdue:
        fix = (
            "Check that Redis and `rembric worker` are running."
            if settings.BROKER_URL
            else "Read the server's log, and restart it."
        )
        warnings.append(f"Sweeps are overdue: {', '.join(overdue)}. {fix}")
    return warnings
