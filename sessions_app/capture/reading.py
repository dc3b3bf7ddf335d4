"""Moved. Programs written for release 1.0 import it from here."""

from sessions_app.capture.queries import *  # noqa: F403
