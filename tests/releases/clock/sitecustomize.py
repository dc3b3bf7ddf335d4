"""Sets a server's clock back, so that a frozen install never ages. PYTHONPATH leads Python here."""

import os
from datetime import timedelta

from django.utils import timezone

BEHIND = timedelta(seconds=float(os.environ["REMBRIC_TEST_SECONDS_BEHIND"]))
real_now = timezone.now
timezone.now = lambda: real_now() - BEHIND
