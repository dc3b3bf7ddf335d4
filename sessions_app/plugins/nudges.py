"""Moved. Programs written for release 1.0 import it from here."""

from sessions_app.nudges import *  # noqa: F403
