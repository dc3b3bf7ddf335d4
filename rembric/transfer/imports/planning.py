"""Moved. Programs written for release 1.0 import it from here."""

from rembric.transfer.imports.plans import *  # noqa: F403
