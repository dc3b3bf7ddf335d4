"""Moved. Programs written for release 1.0 import it from here."""

from sessions_app.recall.builder import *  # noqa: F403
