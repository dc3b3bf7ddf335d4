"""Moved. Programs written for release 1.0 import it from here."""

from memories.proposals import *  # noqa: F403
