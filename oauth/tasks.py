from datetime import timedelta

from memories.sweeps import sweep
from oauth.cleanup import clear_expired


@sweep(every=timedelta(hours=1))
def expired_credentials(seconds: float) -> int:
    return clear_expired()
