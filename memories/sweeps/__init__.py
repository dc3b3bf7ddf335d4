"""Background work. A sweep finds its work in the database, so a lost message loses nothing.

Declare one in an app's `tasks.py`:

    @sweep(every=timedelta(minutes=30))
    def trace_retention(seconds: float) -> int:
        ...  # Work in short transactions for about `seconds`. Return how many things were done.

It runs when it is due, under a lease, so never twice at once. One that did something and used all
its time runs again straight away. `wake("trace_retention")` runs it early, once the current
transaction has committed. In a test, call the function.
"""

from memories.sweeps.health import sweep_warnings
from memories.sweeps.registry import in_batches, sweep, wake

__all__ = ["in_batches", "sweep", "sweep_warnings", "wake"]
