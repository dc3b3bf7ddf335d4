"""Moved. Programs written for release 1.0 import it from here."""

from sessions_app.learning.subagents import *  # noqa: F403
